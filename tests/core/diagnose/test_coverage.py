"""A sweep covers every scene, variant and clip, and plays step hooks."""

import math

import numpy as np
import pytest
from support.animated import two_panes, wrong_in_a_variant_and_a_clip
from support.files import FAULTS
from support.scenes import BLUE, group, pane, scene_of

import okeditor
from okeditor import Document, OkItem, OkObject, Renderer, View, load
from okeditor.core.analysis import sweep, worst_view


@pytest.fixture(scope="module")
def small():
    with Renderer(96, 72) as made:
        yield made


def test_a_fault_in_another_scene_is_found_and_named(small):
    document = load(FAULTS / "fault-in-second-scene.gltf")
    report = small.check(document)
    assert not report.passed()
    assert report.where.endswith("scene 1 'level'")
    assert report.findings[0].paths == ["/g/near", "/g/far"]
    assert small.check(document.scene).passed()
    assert [scene.is_active for scene in document.scenes] == [True, False]


def test_a_fault_in_a_variant_is_found_and_can_be_fixed(small):
    document = load(FAULTS / "fault-in-variant.gltf")
    report = small.check(document.scene)
    assert report.where.endswith("variant 'glass'")
    assert document.variant is None
    small.try_fix(document.scene, okeditor.fixes_for(document.scene, report.findings[0])[0]).apply(document.scene)
    assert small.check(document).wrong_pixels == 0


@pytest.mark.parametrize("faulty", [0, 6, 19])
def test_a_fault_in_any_of_many_clips_is_found(small, tmp_path, faulty):
    builder = two_panes(near_z=-1)
    for at in range(20):
        end = [0, 0, 0.2 if at == faulty else -2 - at / 10]
        builder.clip(f"clip {at}", (0, "translation", [0, 1], [[0, 0, -1], end], "LINEAR"))
    document = builder.load(tmp_path)
    report = small.check(document)
    assert report.where.endswith(f"of 'clip {faulty}'")
    assert report.scope == "20 clips"
    document.scene.playing = "clip 1"
    assert small.check(document).wrong_pixels == 0


def test_a_fault_that_needs_a_variant_and_a_clip_is_found(small, tmp_path):
    builder = wrong_in_a_variant_and_a_clip("LINEAR")
    assert "variant 'glass', at" in small.check(builder.load(tmp_path)).where


@pytest.mark.parametrize("kind", ["alpha", "visibility", "transmission"])
def test_a_fault_that_a_pointer_reveals_is_found(small, tmp_path, kind):
    builder = two_panes()
    near, material = builder.gltf["nodes"][0], builder.gltf["materials"][0]
    if kind == "alpha":
        material["pbrMetallicRoughness"]["baseColorFactor"][3] = 0
        pointer, values = "/materials/0/pbrMetallicRoughness/baseColorFactor", [[1, 0, 0, 0], [1, 0, 0, 0.5]]
    elif kind == "visibility":
        near["extensions"] = {"KHR_node_visibility": {"visible": False}}
        pointer, values = "/nodes/0/extensions/KHR_node_visibility/visible", [0, 1]
    else:
        material.update(alphaMode="OPAQUE", extensions={"KHR_materials_transmission": {}})
        pointer, values = "/materials/0/extensions/KHR_materials_transmission/transmissionFactor", [0, 1]
    assert small.check(builder.load(tmp_path)).wrong_pixels == 0
    builder.clip("show", (None, pointer, [0, 1], values, "STEP"))
    report = small.check(builder.load(tmp_path))
    assert report.where.endswith("at 1 s of 'show'")
    assert not report.passed()


def test_step_hooks_are_played_and_taken_back(small):
    class Creeping(OkItem):
        def step_self(self, dt):
            self.move(0, 0, dt)

    scene = scene_of(group("g", mover := pane("mover", -2, cls=Creeping), pane("still", 0, BLUE)))
    report = small.check(scene)
    worst = worst_view.worst(report.samples)
    assert worst.state.time > 2
    assert report.scope == "its step hooks"
    assert mover.position == (0, 0, -2)
    scene.seek(worst.state.time)
    assert small.check(scene, worst.view).wrong_pixels == report.wrong_pixels > 0


def test_what_a_hook_spawns_is_checked_and_offers_no_edit(small):
    class Spawner(OkObject):
        def step_self(self, dt):
            if not self.children:
                self.attach(group("pair", pane("near", 1), pane("far", 0, BLUE)))

    scene = scene_of(Spawner("spawner"))
    [finding] = small.check(scene).findings
    assert finding.paths == ["/spawner/pair/near", "/spawner/pair/far"]
    assert okeditor.fixes_for(scene, finding) == []
    assert not scene.roots[0].children


def test_a_time_narrows_the_sweep_to_that_moment_of_each_scene(small, tmp_path):
    builder = two_panes(near_z=-1)
    builder.add("nodes", name="empty")
    builder.clip("pass", (0, "translation", [0, 1], [[0, 0, -1], [0, 0, 1]], "LINEAR"))
    document = builder.load(tmp_path, scenes=[{"nodes": [3]}, {"nodes": [2]}])
    document.scene.seek(0.25)
    assert small.check(document).wrong_pixels == 0
    document.scene.seek(0.75)
    assert small.check(document).where.endswith("scene 1, at 0.75 s of 'pass'")


def with_lid(builder, z):
    """An opaque square, node 3, that hides both panes from the front when it is just before them."""
    return builder.add("nodes", name="lid", mesh=builder.pane([1, 1, 1, 1], half=2.5), translation=[0, 0, z])


@pytest.mark.parametrize("kind", ["variants", "scenes", "clips"])
def test_states_that_share_their_blended_content_cost_few_views(small, tmp_path, monkeypatch, kind):
    builder, drawn, compare = two_panes(), [], sweep.compare
    lid, members = with_lid(builder, -3), {}
    monkeypatch.setattr(sweep, "compare", lambda *given, **named: drawn.append(1) or compare(*given, **named))
    alone, plain = small.check(builder.load(tmp_path)), len(drawn)
    for at in range(40):
        if kind == "variants":
            builder.variant(
                f"paint {at}", {2: builder.add("materials", emissiveFactor=[at / 40, 0, 0], doubleSided=True)}
            )
        elif kind == "clips":
            builder.clip(f"clip {at}", (lid, "translation", [0, 1], [[0, 0, -3], [0, 0, -4 - at]], "LINEAR"))
        else:
            extra = builder.add("nodes", mesh=2, translation=[0, 0, -4 - at])
            members.setdefault("scenes", [{"nodes": [2, lid]}]).append({"nodes": [2, extra]})
    report = small.check(builder.load(tmp_path, **members))
    assert report.wrong_pixels == alone.wrong_pixels
    assert len(drawn) - plain <= 2 * plain


@pytest.mark.parametrize("kind", ["variant", "scene", "clip"])
def test_shared_content_that_is_hidden_at_first_is_found_once_it_shows(small, tmp_path, kind):
    builder, members = two_panes(near_z=0.01), {}
    lid = with_lid(builder, 0.02)
    assert small.check(builder.load(tmp_path)).wrong_pixels == 0
    if kind == "variant":
        builder.variant("open", {2: builder.add("materials", alphaMode="MASK", alphaCutoff=2)})
    elif kind == "clip":
        builder.clip("open", (lid, "translation", [0, 1], [[0, 0, 0.02], [0, 0, -1]], "STEP"))
    else:
        members["scenes"] = [{"nodes": [2, lid]}, {"name": "open", "nodes": [2]}]
    report = small.check(builder.load(tmp_path, **members))
    assert report.where.endswith("'open'")
    assert report.wrong_share > 0.2


@pytest.mark.parametrize("seed", range(4))
def test_skipping_views_of_shared_content_finds_what_drawing_them_all_does(small, tmp_path, monkeypatch, seed):
    builder, random = two_panes(), np.random.default_rng(seed)
    wall = builder.pane([1, 1, 1, 1], half=2.2)
    walls = [builder.add("nodes", mesh=wall, translation=random.uniform((-2, -2, 1.1), 2).tolist()) for _ in range(6)]
    document = builder.load(tmp_path, scenes=[{"nodes": [2, each]} for each in walls])
    fast = small.check(document)
    monkeypatch.setattr(sweep.Sweep, "_could_show_more", lambda self, bound: True)
    slow = small.check(document)
    assert fast.wrong_pixels == slow.wrong_pixels
    assert len(fast.samples) < len(slow.samples)


def test_a_camera_of_another_scene_is_looked_through(small):
    document = Document(scene_of(pane("logo", alpha=1)), scene_of(group("g", pane("near", 1), pane("far", 0, BLUE))))
    document.scenes[1].add("camera", position=(0, 0, 2))
    report = small.check(document)
    assert report.where.startswith("camera /camera, scene 1")
    assert math.isclose(report.wrong_share, 1)
    assert small.check(document, View(eye=(0, 0, 2))).wrong_pixels == 0


@pytest.mark.parametrize("start", [1.1, 20.0])
def test_a_short_fault_is_found_among_other_clips_and_much_other_motion(small, tmp_path, start):
    builder, random = two_panes(near_z=-1), np.random.default_rng(0)
    keys = np.linspace(0, 30, 300)
    busy = [(builder.add("nodes"), "translation", keys, random.random((300, 3)), "LINEAR") for _ in range(5)]
    for name, z in (("idle", -1), ("attack", 1), ("walk", -1)):
        blink = (0, "translation", [0, start, start + 0.05], [[0, 0, -1], [0, 0, z], [0, 0, -1]], "STEP")
        builder.clip(name, *busy, blink)
    assert small.check(builder.load(tmp_path)).where.endswith("of 'attack'")


def test_a_last_key_that_is_a_step_is_seen_at_a_time_that_a_command_can_name(small, tmp_path):
    builder = two_panes(near_z=-1)
    builder.clip("end", (0, "translation", [0, 5 / 6], [[0, 0, -1], [0, 0, 1]], "STEP"))
    document = builder.load(tmp_path)
    worst = worst_view.worst(small.check(document).samples)
    document.scene.seek(float(f"{worst.state.time:.9g}"))
    assert small.check(document, worst.view).wrong_pixels > 0


@pytest.mark.parametrize("spark", [False, True])
@pytest.mark.parametrize("opening", [[2.6, 0, 0], [-2.6, 0, 0], [0, 2.6, 0], [0, 0, 2.6]])
def test_any_wall_of_a_box_that_opens_is_looked_through(small, tmp_path, opening, spark):
    builder = two_panes(near_z=0.5)
    wall, half = builder.pane([1, 1, 1, 1], half=2.6), math.sqrt(0.5)
    for axis, rotation in enumerate(([0, half, 0, half], [half, 0, 0, half], [0, 0, 0, 1])):
        for place in (np.eye(3)[axis] * 2.6).tolist(), (np.eye(3)[axis] * -2.6).tolist():
            node = builder.add("nodes", mesh=wall, rotation=rotation, translation=place)
            if place == opening:
                channels = [(node, "scale", [0, 0.1, 1], [[1] * 3, [0] * 3, [0] * 3], "STEP")]
    if spark:
        node = builder.add("nodes", mesh=0, scale=[0.01] * 3)
        channels.append((node, "translation", [0, 1], [[8, 0, 0], [8, 1, 0]], "LINEAR"))
    builder.clip("open", *channels)
    document = builder.load(tmp_path)
    assert not small.check(document).passed()


def test_a_scene_that_frames_shared_content_tighter_gets_its_own_views(small, tmp_path):
    builder = two_panes()
    builder.gltf["nodes"][2]["rotation"] = [math.sqrt(0.5), 0, 0, math.sqrt(0.5)]  # It faces down.
    ground = builder.add("nodes", mesh=builder.pane([1, 1, 1, 1], half=300), translation=[0, 0, -300])
    document = builder.load(tmp_path, scenes=[{"nodes": [2, ground]}, {"nodes": [2]}])
    orbits = [each for each in small.check(document).samples if each.side.startswith("orbit") and each.share > 0.01]
    assert {each.state.name for each in orbits} == {"scene 1"}
