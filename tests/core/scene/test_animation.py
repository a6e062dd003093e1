import base64
import json
import subprocess

import numpy as np
import pytest
from support.animated import Builder, bending_pane, passing_panes
from support.files import CASE_VIEW, model, write_json
from support.scenes import differing, scene_of
from support.validator import TOOLS

from okeditor import LoadError, Mesh, OkItem, PathError, load
from okeditor.core.data.transforms import transform_points
from okeditor.core.formats.gltf.container import unpack

TIMES = [0, 0.07, 0.31, 0.66, 1.13, 1.9, 2.77, 5.5]


def in_threejs(path, vertices):
    """Node has no images, workers or files to offer three.js, so it gets the model without them."""
    container = unpack(path.read_bytes())
    gltf = json.loads(bytes(container.json))
    for buffer in gltf["buffers"]:
        if not buffer.get("uri", "").startswith("data:"):
            data = (path.parent / buffer["uri"]).read_bytes() if "uri" in buffer else container.binary
            buffer["uri"] = "data:application/octet-stream;base64," + base64.b64encode(data).decode()
    for name in ("extensionsUsed", "extensionsRequired"):
        gltf.pop(name, None)
    gltf["materials"] = [{} for _ in gltf.get("materials", ())]
    for node in () if vertices else gltf["nodes"]:
        node.pop("mesh", None), node.pop("skin", None)
    request = json.dumps({"gltf": gltf, "times": TIMES, "vertices": vertices})
    return json.loads(subprocess.check_output(["node", TOOLS / "pose.mjs"], input=request.encode()))


def assert_plays_as_in_threejs(path, vertices):
    scene, expected = load(path).scene, in_threejs(path, vertices)
    assert len(scene.animations) == len(expected)
    for animation, moments in zip(scene.animations, expected, strict=True):
        scene.playing, seen = animation, []
        for time, moment in zip(TIMES, moments, strict=True):
            scene.seek(time)
            queue = scene.queue()
            nodes, theirs = list(map(int, moment["matrices"])), np.reshape([*moment["matrices"].values()], (-1, 4, 4))
            assert len(nodes) == len(queue.traversal.nodes)
            ours = queue.transforms.matrix[nodes].transpose(0, 2, 1)
            assert ours == pytest.approx(theirs, abs=2e-4 * np.abs(theirs).max())
            seen.append(ours.ravel())
            assert len(moment["points"]) == (len(queue) if vertices else 0)
            for node, points in moment["points"].items():
                rows = np.flatnonzero(queue.node == int(node))
                posed = transform_points(queue.transforms.matrix[int(node)], queue.mesh(rows[0]).positions)
                slack, (low, high) = 2e-4 * np.abs(points).max(), queue.boxes(rows)
                np.testing.assert_allclose(posed, points, atol=slack)
                assert (low - slack <= posed).all()
                assert (posed <= high + slack).all()
                seen[-1] = np.append(seen[-1], posed)
        assert np.ptp(seen, axis=0).max() > 1e-3


@pytest.mark.parametrize(
    ("name", "vertices"),
    [("Fox", True), ("CesiumMan", True), ("RecursiveSkeletons", False), ("InterpolationTest", False),
     ("AnimatedMorphCube", True), ("LittlestTokyo", False), ("RiggedSimple", True)],
)  # fmt: skip
def test_models_play_as_in_threejs(validator, name, vertices):
    assert_plays_as_in_threejs(model(name), vertices)


def test_random_channels_and_a_skin_with_morph_targets_play_as_in_threejs(validator, tmp_path):
    random, builder, channels = np.random.default_rng(6), Builder(), []
    builder.gltf["nodes"] = [{"name": f"n{at}", "children": [at + 1] if at % 3 < 2 else []} for at in range(12)]
    for node in range(12):
        for path, width in (("translation", 3), ("rotation", 4), ("scale", 3)):
            interpolation = str(random.choice(["STEP", "LINEAR", "CUBICSPLINE"]))
            times = np.sort(random.uniform(0.1, 3, random.integers(2, 6)))
            values = random.normal(size=(len(times) * (3 if interpolation == "CUBICSPLINE" else 1), width))
            channels.append((node, path, times, values / np.linalg.norm(values, axis=1)[:, None], interpolation))
    builder.clip("all", *channels)
    assert_plays_as_in_threejs(write_json(tmp_path / "random.gltf", builder.done()), False)
    assert_plays_as_in_threejs(write_json(tmp_path / "bend.gltf", bending_pane()), True)


def frozen(scene):
    """The scene's present pose as plain meshes, posed without the GPU."""
    queue, items = scene.queue(), []
    for row in range(len(queue)):
        mesh, matrix = queue.mesh(row), queue.transforms.matrix[queue.transform[row]]
        normals = None if mesh.normals is None else mesh.normals @ np.linalg.inv(matrix[:3, :3])
        plain = Mesh(transform_points(matrix, mesh.positions), mesh.indices, normals=normals, uvs=mesh.uvs)
        items.append(OkItem("", plain, material=queue.material(row)))
    return scene_of(*items)


@pytest.mark.parametrize("name", [None, "Fox", "CesiumMan", "AnimatedMorphCube"])
def test_the_gpu_poses_as_the_plain_reference_does(renderer, tmp_path, name):
    scene = load(model(name) if name else write_json(tmp_path / "a.gltf", bending_pane())).scene
    view, pictures = scene.draw(framing=CASE_VIEW).view, []
    for time in (0.4, 0.95):
        scene.seek(time)
        pictures.append((renderer.render(scene, view).image, frozen(scene)))
    assert differing(pictures[0][0], pictures[1][0]) > 0.003
    for image, reference in pictures:
        assert differing(image, renderer.render(reference, view).image, by=4) < 0.001


def test_pixel_history_and_previews_see_the_pose(renderer, tmp_path):
    scene = load(write_json(tmp_path / "a.gltf", bending_pane())).scene
    before = renderer.preview(scene.find("/pane")).image
    scene.seek(1)
    x, y = map(int, CASE_VIEW.project(scene.queue().mesh(0).positions[:3].T @ [0.1, 0.1, 0.8])[:2])
    assert x > 170
    assert [each.path for each in renderer.pixel(scene, x, y, CASE_VIEW).fragments] == ["/pane"]
    assert differing(before, renderer.preview(scene.find("/pane")).image) > 0.05
    scene.reset()
    assert not renderer.pixel(scene, x, y, CASE_VIEW).fragments


def test_clips_that_clash_play_one_at_a_time_and_others_together():
    fox, cubes = load(model("Fox")).scene, load(model("InterpolationTest")).scene
    assert [each.name for each in fox.playing] == ["Survey"]
    assert len(cubes.playing) == 9
    fox.playing = "2"
    assert fox.playing[0].name == "Run"
    with pytest.raises(PathError, match="'Survey', 'Walk', 'Run'"):
        fox.playing = "Fly"


def test_a_copy_plays_with_its_original_and_an_edit_keeps_the_moment(tmp_path):
    document = load(write_json(tmp_path / "a.gltf", passing_panes()))
    red = document.scene.find("/red")
    twin = red.duplicate()
    document.scene.seek(1.5)
    red.scale = (2, 2, 2)
    assert document.scene.time == 1.5
    assert twin.position == red.position == pytest.approx((0, 0, 0.49))
    assert red.render_matrix[0, 0] == 2
    document.save(tmp_path / "b.gltf")
    assert load(tmp_path / "b.gltf").scene.find("/red").position == (0, 0, -1)


@pytest.mark.parametrize(
    ("times", "values", "words"),
    [([1, 0], [[0, 0, 0]] * 2, "times go backwards"), ([0, 1], [[0, np.nan, 0]] * 2, "NaN")],
)
def test_damaged_keys_are_refused_with_their_place(tmp_path, times, values, words):
    builder = Builder()
    builder.add("nodes")
    builder.clip("a", (0, "scale", [0, 1], [[1, 1, 1]] * 2, "STEP"), (0, "translation", times, values, "LINEAR"))
    with pytest.raises(LoadError, match=rf"animations\[0\]\.channels\[1\]: .*{words}"):
        load(write_json(tmp_path / "a.gltf", builder.done()))


def test_a_channel_with_too_few_values_is_left_out_with_a_notice(tmp_path):
    builder = Builder()
    builder.add("nodes")
    builder.clip("a", (0, "scale", [0, 1], [[2, 2, 2]] * 2, "STEP"), (0, "translation", [0, 1], [[1, 1, 1]], "LINEAR"))
    document = load(write_json(tmp_path / "a.gltf", builder.done()))
    document.scene.seek(0.5)
    assert "channels[1]" in document.notices[0]
    assert document.scene.roots[0].scale == (2, 2, 2)
