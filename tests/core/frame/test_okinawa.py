"""Okinawa's sort of an item's blended ranges, and the note on what it does not support."""

from dataclasses import replace

import numpy as np
import pytest
from support.files import CASE_VIEW, FAULTS
from support.scenes import BLUE, GREEN, RED, pane, scene_of, square

from okeditor import Material, Mesh, OkItem, View, load
from okeditor.core.analysis.explain import explain
from okeditor.core.data.shapes import box
from okeditor.core.fix.context import FixContext
from okeditor.core.scene.object import row_of

BEHIND = View(eye=(0, 0, -10), size=CASE_VIEW.size)


def glass(color, alpha=0.5):
    return Material((*color, alpha), unlit=True)


def at(z, half=2.0, x=0.0, slope=0.0):
    points = square(half).positions
    return Mesh(points + np.outer(points[:, 0], (0, 0, slope)) + (x, 0, z), square().indices)


def item_of(*ranges, cls=OkItem):
    item = cls("item")
    for mesh, material in ranges:
        item.add_range(mesh, material=material)
    return item


def test_the_fault_with_two_blended_ranges_is_clean(renderer):
    scene = load(FAULTS / "two-blended-ranges.gltf").scene
    assert [draw.range for draw in scene.draw(CASE_VIEW)] == [1, 0]
    assert renderer.check(scene, CASE_VIEW).wrong_pixels == 0
    assert renderer.check(scene, replace(CASE_VIEW, engine="ironseed")).wrong_pixels > 1000


def test_only_blended_ranges_are_sorted_and_in_every_frame():
    solid = glass(GREEN, 1)
    scene = scene_of(item_of((at(1), glass(RED)), (at(2), solid), (at(-1), glass(BLUE)), (at(-2), solid)))
    assert [draw.range for draw in scene.draw(CASE_VIEW)] == [1, 3, 2, 0]
    assert [draw.range for draw in scene.draw(BEHIND, fresh=False)] == [1, 3, 0, 2]
    scene.find("/item").rotation = (0, np.pi, 0)
    assert [draw.range for draw in scene.draw(BEHIND, fresh=False)] == [1, 3, 2, 0]


def test_a_scene_without_such_items_works_out_no_centres(monkeypatch):
    scene = scene_of(pane("a"), item_of((at(1), glass(RED)), (at(2), glass(BLUE, 1))))
    monkeypatch.setattr(type(scene.queue()), "centres", None)
    assert len(scene.draw(CASE_VIEW)) == 3


def test_the_explanation_names_the_first_and_the_last_range():
    scene = scene_of(item_of((at(1), glass(RED)), (at(-1), glass(BLUE))), pane("plain", 3))
    frame = scene.draw(CASE_VIEW)
    item, plain = (explain(frame, row_of(each)[1]).details for each in scene.roots)
    assert item[-1].endswith("from range 1 at 11 to range 0 at 9.")
    assert "furthest first" not in " ".join(plain)


def test_misleading_centres_are_blamed_and_separate_roots_mend_them(renderer):
    # The slanted range is behind the small one where they overlap, though its centre is less deep.
    scene = scene_of(item_of((at(1, 8, x=7, slope=0.3), glass(RED)), (at(0, 1), glass(BLUE))))
    [finding] = renderer.check(scene, CASE_VIEW).findings
    assert finding.cause == "sort-origin"
    assert "at depths of 10 and 9." in finding.message
    [fix] = FixContext(scene.store, finding.queue).fixes_for(finding)
    list(fix.run(scene.store))
    assert renderer.check(scene, CASE_VIEW).wrong_pixels == 0


def test_nested_shells_tie_and_keep_their_listed_order(renderer):
    inner, outer = (box(), glass(BLUE)), (Mesh(box().positions * 3, box().indices), glass(RED))
    assert renderer.check(scene_of(item_of(inner, outer)), CASE_VIEW).wrong_pixels == 0
    [finding] = renderer.check(scene_of(item_of(outer, inner)), CASE_VIEW).findings
    assert finding.cause == "sort-tie"
    assert finding.fix.startswith("List 'item' (range 1) before 'item' (range 0)")


def test_what_a_hook_submits_keeps_its_place(renderer):
    class Submitting(OkItem):
        def draw_self(self, queue):
            super().draw_self(queue)
            queue.submit(at(-1), glass(BLUE))

    [finding] = renderer.check(scene_of(item_of((at(1), glass(RED)), cls=Submitting)), CASE_VIEW).findings
    assert finding.cause == "same-root"
    assert "what it submits is not sorted" in finding.message


@pytest.mark.parametrize(
    ("material", "lacking"),
    [
        ({"double_sided": True}, "two-sided materials"),
        ({"transmission": 1}, "transmission"),
        ({"depth_write": True}, "blending with a depth write"),
        ({"alpha_mode": "mask", "alpha_cutoff": 0.25}, "a cut-off other than 0.5"),
        ({"alpha_mode": "mask"}, None),
        ({"alpha_cutoff": 0.25}, None),
        ({"alpha": 1, "depth_write": True}, None),
    ],
)
def test_what_the_engine_does_not_support_gets_a_note_and_passes(renderer, material, lacking):
    scene = scene_of(pane("a", **material))
    report = renderer.check(scene, CASE_VIEW)
    note = f"Okinawa does not support {lacking} ('a'). Here they are drawn as the scene asks."
    assert (report.notes, report.advice, report.passed(0)) == ([note] if lacking else [], [], True)
    assert renderer.check(scene, replace(CASE_VIEW, engine="threejs")).notes == []


def test_one_note_covers_all_that_is_not_supported(renderer):
    scene = scene_of(*(pane(name, z, double_sided=True) for z, name in enumerate("abc")), pane("d", 4, transmission=1))
    scene.find("/b").scaling = (-1, 1, 1)
    [note] = renderer.check(scene, CASE_VIEW).notes
    assert "two-sided materials ('a' and 2 more), transmission ('d') or mirrored items ('b')." in note
