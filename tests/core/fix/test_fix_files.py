"""A fix is plain data: it can be written to a file, and applied to another reading of the model."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.files import CASE_VIEW, CASES, FAULTS
from support.scenes import BLUE, RED, group, listing, pane, scene_of

import okeditor
from okeditor import Document, EditError, Fix, Material, Mesh, OkError, OkItem
from okeditor.core.data.shapes import sphere
from okeditor.core.fix.fix import _CLASS_OF_KIND

SAVED = Path(__file__).parents[2] / "saved"


def nested():
    shell = OkItem("shell", sphere(), material=Material((*BLUE, 0.5), double_sided=True))
    shell.scaling = (8, 8, 8)
    return scene_of(group("g", shell, pane("inside", 0, RED, half=1)))


def two_ranges():
    """Their centres tie, and the outer is listed first."""
    item = OkItem("item", sphere(), material=Material((*RED, 0.5)))
    item.add_range(sphere().positions / 2, sphere().indices, Material((*BLUE, 0.5)))
    return scene_of(item)


MAKERS = {
    **{path.stem: lambda path=path: okeditor.load(path) for path in sorted(CASES.glob("*.gltf"))},
    "fence": lambda: okeditor.load(FAULTS / "cutout-vanishes-in-mipmaps.gltf"),
    "sticker": lambda: okeditor.load(FAULTS / "black-under-clear-texels.gltf"),
    "atlas": lambda: okeditor.load(FAULTS / "solid-and-glass-in-one-atlas.gltf"),
    "nested": lambda: Document(nested()),
    "two ranges": lambda: Document(two_ranges()),
    "nearly solid": lambda: Document(scene_of(group("g", pane("near", 1, alpha=0.97), pane("far", 0, BLUE)))),
    "solid": lambda: Document(scene_of(pane("solid", alpha=1, alpha_mode="blend"))),
}


def offered(renderer, document):
    report = renderer.check(document.scene, CASE_VIEW)
    entries = *report.findings, *report.advice, *(each for each in report.root_causes if each.advice)
    return [fix for entry in entries for fix in okeditor.fixes_for(document, entry)]


def test_every_kind_of_fix_does_the_same_after_a_round_trip(renderer):
    kinds = set()
    for make in MAKERS.values():
        for fix in offered(renderer, make()):
            direct, other = make(), make()
            fix.make(direct.store)
            read = Fix.from_json(fix.to_json(), other.scene)
            assert read == fix
            read.apply(other.scene)
            assert other.to_bytes() == direct.to_bytes()
            kinds.add(fix.kind)
    only_searched_for = {"blend-glass", "merge-as-skin", "set-on-materials", "set-order", "stack-shells", "unshare"}
    assert kinds == _CLASS_OF_KIND.keys() - {"setting", *only_searched_for}


def test_it_finds_its_objects_by_path_and_is_one_undo_step(renderer):
    [promote, _] = offered(renderer, Document(scene_of(group("g", pane("near", 1), pane("far", 0, BLUE)))))[:2]
    # The artist has exported it again, with more objects, so that every id is another.
    again = Document(
        scene_of(pane("new", x=9), group("g", pane("also new", x=-9), pane("near", 1), pane("far", 0, BLUE)))
    )
    before = listing(again.scene.draw(CASE_VIEW))
    promote.apply(again.scene)
    assert {each.name for each in again.scene.roots} == {"new", "g", "near", "far"}
    again.undo()
    assert listing(again.scene.draw(CASE_VIEW)) == before


def test_a_fix_that_was_saved_at_version_1_still_applies(renderer):
    scene = okeditor.load(CASES / "one-root.gltf").scene
    assert renderer.check(scene, CASE_VIEW).wrong_pixels > 0
    Fix.from_json((SAVED / "fix-1.json").read_bytes(), scene).apply(scene)
    assert renderer.check(scene, CASE_VIEW).wrong_pixels == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "it has version 2"),
        ({"kind": "os.system"}, "no fix is of the kind 'os.system'"),
        ({"targets": "all"}, "Expected `array`"),
        ({"targets": []}, "needs at least one target"),
        ({"targets": [{"path": "/nowhere"}]}, "no object at '/nowhere'"),
        ({"targets": [{"path": "/g/near", "scene": 1}]}, "is for scene 1"),
        ({"targets": [{"path": "/spinner/rider"}]}, "would part /spinner/rider from an animation"),
        ({"kind": "sort-triangles", "targets": [{"path": "/lines"}]}, "has no triangles"),
        ({"kind": "split-shell", "targets": [{"path": "/lines"}, {"path": "/g/near"}]}, "has no triangles"),
        ({"kind": "split-shell", "targets": [{"path": "/g/near"}] * 2}, "needs two targets"),
        ({"kind": "opaque", "targets": [{"path": "/g/near", "range": 3}]}, "has no range 3"),
        ({"kind": "opaque", "targets": [{"path": "/g/near", "range": -1}]}, "has no range -1"),
        ({"kind": "opaque", "targets": [{"path": "/g"}]}, "/g has no range 0"),
        ({"kind": "opaque", "variant": "night"}, "the variant 'night'"),
        ({"kind": "split-shell"}, "needs two targets"),
        ({"kind": "reorder"}, "needs two objects"),
        ({"kind": "setting"}, "a setting of the engine"),
    ],
)
def test_a_fix_that_does_not_fit_is_refused_and_changes_nothing(change, message):
    spinner, lines = group("spinner", pane("rider")), OkItem("lines", Mesh(np.eye(6, 3), topology=2))
    spinner.spin = (0, 1, 0)
    document = Document(scene_of(group("g", pane("near", 1)), spinner, lines))
    saved = {"version": 1, "kind": "promote", "title": "t", "targets": [{"path": "/g/near", "range": 0}]} | change
    with pytest.raises(OkError, match=message):
        Fix.from_json(json.dumps(saved), document.scene).apply(document.scene)
    assert not document.dirty


@pytest.mark.parametrize("text", ["", "[]", "{", b"\xff\xfe{", "[" * 100_000], ids=range(5))
def test_text_that_is_no_fix_is_refused(text):
    with pytest.raises(OkError, match="the fix cannot be read"):
        Fix.from_json(text, scene_of())


def test_it_names_its_scene(renderer):
    def two_scenes():
        return Document(scene_of(pane("pane")), scene_of(pane("pane", alpha=1, alpha_mode="blend")))

    document, again = two_scenes(), two_scenes()
    document.set_scene(1)
    [fix] = offered(renderer, document)
    with pytest.raises(EditError, match="is for scene 1"):
        fix.apply(again.scene)
    Fix.from_json(fix.to_json(), again).apply(again)
    assert [scene.find("/pane").ranges[0].material.alpha_mode for scene in again.scenes] == ["blend", "opaque"]


def test_a_trial_on_another_reading_also_goes_by_path(renderer):
    solid = {"alpha": 1, "alpha_mode": "blend"}
    [fix] = offered(renderer, Document(scene_of(pane("x", **solid))))
    again = scene_of(pane("y", -1), pane("x", **solid))
    renderer.try_fix(again, fix, CASE_VIEW).apply(again)
    assert [each.ranges[0].material.alpha_mode for each in again.roots] == ["blend", "opaque"]


def test_the_fixes_of_a_search_go_by_path_when_they_are_applied_one_by_one(renderer):
    document = Document(nested())
    repair = renderer.try_fix(document, None, CASE_VIEW)
    for _ in range(3):  # These take the ids that the search gave to the nodes that it made.
        document.add("box", position=(99, 0, 0))
    for fix in repair.applied:
        fix.apply(document)
    assert repair.before > repair.after == renderer.check(document.scene, CASE_VIEW).wrong_pixels
