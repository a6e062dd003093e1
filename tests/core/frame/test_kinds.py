import json
from dataclasses import replace

import numpy as np
import pytest
from support.files import CASE_VIEW, triangle_gltf, write_json
from support.scenes import differing, group, pane, scene_of

from okeditor import Billboard, Document, EditError, Emitter, PathError, View, load
from okeditor.core.data.shapes import box, plane
from okeditor.core.data.traits import MAX_PARTICLES, RECORD_OF_KIND
from okeditor.core.traversal.particles import Emission, particle_meshes, particles
from okeditor.core.traversal.search import Search


@pytest.mark.parametrize("kind", RECORD_OF_KIND)
def test_each_kind_is_added_listed_saved_and_undone(renderer, validator, tmp_path, kind):
    document = Document()
    document.add("box", position=(4, 0, 0))
    added, scene = document.add(kind), document.scene
    assert added.kind == kind
    assert scene.objects_of(kind) == [added]
    assert len(scene.objects_of("item")) == 1
    assert np.flatnonzero(Search(f"kind:{kind}").nodes(scene.queue())).tolist() == [1]
    document.save(tmp_path / "a.glb")
    again = load(tmp_path / "a.glb").scene
    assert again.objects_of(kind)[0].traits == added.traits
    assert not validator.errors(tmp_path / "a.glb")
    view = replace(CASE_VIEW, eye=(1, 3, 9))
    picture = renderer.render(scene, view).image
    assert differing(picture, renderer.render(again, view).image) == 0
    drawn = kind not in ("trigger", "sound")
    assert (renderer.preview(added).image.std((0, 1)).max() > 3) == drawn
    assert not renderer.check(scene, view).wrong_pixels
    document.undo()
    assert not scene.objects_of(kind)
    assert (differing(picture, renderer.render(scene, view).image) > 0.001) == drawn


def test_items_are_static_unless_something_above_them_moves():
    scene = scene_of(group("mill", pane("sail")), pane("wall"))
    scene.find("/mill").spin = (0, 0, 1)
    assert [[each.name for each in scene.objects_of(kind)] for kind in ("static", "animated")] == [["wall"], ["sail"]]


@pytest.mark.parametrize("lens", [{}, {"near": 0.5, "far": 30}, {"ortho_height": 8}])
def test_the_sky_is_behind_everything_and_follows_the_camera(renderer, lens):
    scene, view = scene_of(pane("wall", -15, alpha=1)), replace(CASE_VIEW, **lens)
    bare = renderer.render(scene, view).image
    scene.add("sky")
    picture = renderer.render(scene, view)
    wall = bare[..., 0] > 0
    assert picture.draws[0].path == "/sky"
    assert wall.any()
    assert (picture.image[wall] == bare[wall]).all()
    assert picture.image[~wall][:, 2].min() > 50
    far_off = renderer.render(scene, replace(view, eye=(5000, 0, 10), target=(5000, 0, 0))).image
    assert differing(picture.image[~wall][None], far_off[~wall][None]) == 0
    assert scene.draw().view.target == pytest.approx((0, 0, -15))


def test_a_billboard_faces_the_eye_or_turns_only_about_its_own_up(renderer):
    card = pane("card", alpha=1)
    scene, sides = scene_of(card), [(0, 0, 10), (10, 0, 0), (0, 8, -6)]

    def covered():
        return [int(renderer.render(scene, replace(CASE_VIEW, eye=eye)).image[..., 0].sum()) // 255 for eye in sides]

    front = covered()[0]
    card.set_traits(billboard=Billboard())
    assert covered() == [front] * 3
    card.set_traits(billboard={"upright": True})
    assert covered() == [front, front, pytest.approx(front * 0.6, rel=0.1)]


def particles_of(emitter, time, most=MAX_PARTICLES):
    return particles([emitter], [time], [most])[:2]


def test_emitters_that_are_worked_out_together_look_as_they_do_alone():
    random = np.random.default_rng(1)
    emissions = [
        Emission(
            Emitter(rate=(0, 7, 900)[at % 3], gravity=at, size=at + 1, spread=10 * at, seed=at),
            (box, plane)[at % 2](),
            *(random.uniform(0, 9, shape) for shape in (None, 3, (3, 3))),
        )
        for at in range(12)
    ]

    def contents(mesh):
        return mesh and [each.tolist() for each in (mesh.indices, *mesh.attributes.values())]

    together = [contents(mesh) for mesh in particle_meshes(emissions, 200)]
    assert together == [contents(particle_meshes([each], 200)[0]) for each in emissions]
    assert [each is None for each in together] == [True, False, False] * 4


def test_particles_follow_from_the_seed_and_the_time():
    emitter = Emitter(rate=50, life=2, speed=3, spread=30)
    places, over = particles_of(emitter, 7.3)
    assert len(places) == 100
    assert over.min() >= 0
    assert over.max() <= 1
    assert (np.linalg.norm(places, axis=1) * np.cos(np.radians(30)) <= places[:, 1] + 1e-9).all()
    later, _ = particles_of(emitter, 7.4)
    np.testing.assert_allclose(np.cross(places[5:], later[:-5]), 0, atol=1e-9)
    assert not np.allclose(places, particles_of(Emitter(rate=50, life=2, speed=3, spread=30, seed=2), 7.3)[0])


def test_an_emitter_draws_blended_moves_in_time_and_stops_when_not_stepped(renderer):
    scene = scene_of()
    emitter = scene.add("emitter")
    first = renderer.render(scene, CASE_VIEW)
    assert [draw.render_pass for draw in first.draws] == ["blended"]
    scene.seek(0.5)
    later = renderer.render(scene, CASE_VIEW).image
    assert differing(first.image, later) > 0.002
    emitter.should_step = lambda dt: False
    scene.seek(1)
    assert differing(later, renderer.render(scene, CASE_VIEW).image) == 0
    emitter.set_traits(emitter={"rate": 0})
    assert not renderer.render(scene, CASE_VIEW).image[..., :3].any()


def test_fog_covers_by_the_thickness_in_front(renderer):
    scene = scene_of()
    fog = scene.add("fog")
    fog.scale = (4, 4, 4)
    fog.edit_material(color=(1, 1, 1, 0.75))

    def level(eye):
        return renderer.render(scene, View(eye, (0, 0, -5), background=(0, 0, 0))).image[128, 128, 0] / 255

    assert (level((0, 0, 10)), level((0, 0, 0))) == pytest.approx((0.75, 0.5), abs=0.03)
    scene.add_object(pane("wall", 0, (0, 0, 0), alpha=1))
    assert level((0, 0, 10)) == pytest.approx(0.5, abs=0.03)
    assert level((0, 0, -3)) == 0


def test_changing_a_terrain_rebuilds_its_mesh():
    document = Document()
    terrain = document.add("terrain")
    terrain.set_traits(terrain={"cells": 4})
    assert len(terrain.ranges[0].mesh.positions) == 25
    document.undo()
    assert len(terrain.ranges[0].mesh.positions) == 49 * 49


def test_a_variant_is_shown_and_edited_but_never_saved_as_the_default(tmp_path):
    gltf, name = triangle_gltf(materials=[{"name": "plain"}, {"name": "gold"}]), "KHR_materials_variants"
    mappings = {name: {"mappings": [{"material": 1, "variants": [0]}]}}
    gltf["meshes"][0]["primitives"][0] |= {"material": 0, "extensions": mappings}
    gltf |= {"extensionsUsed": [name], "extensions": {name: {"variants": [{"name": "rich"}, {"name": "poor"}]}}}
    document = load(write_json(tmp_path / "a.gltf", gltf))
    for variant, shown in (("poor", "plain"), (None, "plain"), ("rich", "gold")):
        document.variant = variant
        assert document.scene.draw()[0].material.name == shown
        assert not document.dirty
    item = document.scene.roots[0]
    item.edit_material(roughness=0.25)
    with pytest.raises(EditError, match="variant 'rich'"):
        item.make_material_unique()
    with pytest.raises(PathError, match="'rich', 'poor'"):
        document.variant = "royal"
    document.save(tmp_path / "b.gltf")
    saved = json.loads((tmp_path / "b.gltf").read_text())
    assert saved["meshes"] == gltf["meshes"]
    assert saved["materials"][0] == {"name": "plain"}
    assert saved["materials"][1]["pbrMetallicRoughness"]["roughnessFactor"] == 0.25


def test_too_many_particles_are_thinned_out_and_stay_the_same_ones():
    emitter = Emitter(rate=5000, life=2)
    (everyone, _), (some, over) = particles_of(emitter, 3), particles_of(emitter, 3, most=100)
    assert len(some) == 100
    assert np.ptp(over) > 0.95
    assert (some == everyone[99::100]).all()


def test_what_faces_the_eye_gets_no_advice_about_its_plain_mesh(renderer):
    scene = scene_of(pane("card", alpha=1), pane("sparks", color=(0, 1, 0), alpha=1, alpha_mode="blend"))
    assert {each.kind for each in renderer.check(scene, CASE_VIEW).advice} == {"needless-blend", "z-fighting"}
    scene.find("/sparks").set_traits(emitter=Emitter())
    assert not renderer.check(scene, CASE_VIEW).advice
