"""A scene that lacks something which the verdict needs is not judged, and never passes."""

import io

import numpy as np
import PIL.Image
import pytest
from support.animated import Builder, png, two_panes
from support.files import CASE_VIEW, CASES, FAULTS
from support.scenes import pane, scene_of

from okeditor import Document, NotJudged, OkItem, RenderListener, load
from okeditor.core.formats import load_context
from okeditor.core.render.fragment_buffer import FragmentBuffer
from okeditor.core.render.target import Target

NOISE = np.random.default_rng(0).integers(0, 256, (32, 32, 4))
SQUARE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl m\nf 1/1 2/1 3/1\n"


@pytest.mark.parametrize(("name", "cause"), [("missing-texture.gltf", "'pal.png'"), ("missing-mtl.obj", "'panes.mtl'")])
def test_a_missing_file_is_named_and_stops_a_fix(renderer, name, cause):
    document = load(FAULTS / name)
    for report in (renderer.check(document), renderer.check(document, CASE_VIEW)):
        assert cause in report.summary
        assert not report.passed(max_wrong=100)
    with pytest.raises(NotJudged, match=cause):
        renderer.try_fix(document, None)


@pytest.mark.parametrize("kept_bytes", [0, 1 << 20], ids=["decoded on demand", "decoded at once"])
@pytest.mark.parametrize(("mode", "judged"), [("OPAQUE", True), ("MASK", False), ("BLEND", False)])
def test_a_damaged_texture_matters_only_where_it_could_affect_alpha(
    renderer, tmp_path, monkeypatch, mode, judged, kept_bytes
):
    monkeypatch.setattr(load_context, "KEPT_IMAGE_BYTES", kept_bytes)
    (tmp_path / "a.png").write_bytes(png(NOISE)[:500])
    builder = Builder()
    builder.add("nodes", mesh=builder.textured_pane(builder.texture(None, "a.png")))
    builder.gltf["materials"][0]["alphaMode"] = mode
    report = renderer.check(builder.load(tmp_path), CASE_VIEW)
    assert report.passed() == judged
    assert "'a.png'" in (report.notes if judged else report.not_judged)[0]


def test_a_texture_that_only_a_variant_misses_counts_and_an_unused_one_does_not(renderer, tmp_path):
    builder = two_panes(near_z=-1)
    builder.add("nodes", mesh=(mesh := builder.pane([1, 1, 1, 1])), translation=[0, 0, -5])
    broken = builder.add("materials", doubleSided=True, normalTexture=builder.texture(None, "gone.png"))
    assert renderer.check(builder.load(tmp_path)).passed()
    builder.variant("sound", {mesh: 2})
    builder.variant("broken", {mesh: broken})
    assert "gone.png" in renderer.check(builder.load(tmp_path)).summary


@pytest.mark.parametrize(
    ("statement", "judged"),
    [
        ("map_Kd gone.png", False), ("map_d gone.png", False), ("norm gone.png", False), ("map_Kd cut.png", False),
        ("map_d cut.jpg", False), ("map_Kd cut.jpg", True), ("norm cut.png", True),
    ],
)  # fmt: skip
def test_the_maps_of_an_mtl(renderer, tmp_path, statement, judged):
    PIL.Image.fromarray(NOISE[..., :3].astype(np.uint8)).save(jpeg := io.BytesIO(), "JPEG")
    (tmp_path / "cut.jpg").write_bytes(jpeg.getvalue()[:700])
    (tmp_path / "cut.png").write_bytes(png(NOISE)[:500])
    (tmp_path / "a.mtl").write_text(f"newmtl m\n{statement}\n")
    (tmp_path / "a.obj").write_text(f"mtllib a.mtl\n{SQUARE}")
    assert renderer.check(load(tmp_path / "a.obj"), CASE_VIEW).passed() == judged


@pytest.mark.parametrize("text", ["", "# Material Count: 0\n"])
def test_an_empty_mtl_gets_a_notice_and_is_judged(renderer, tmp_path, text):
    (tmp_path / "a.mtl").write_text(text)
    (tmp_path / "a.obj").write_text("mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    document = load(tmp_path / "a.obj")
    assert document.notices == ["'a.mtl' defines no material."]
    assert renderer.check(document).passed()


def test_an_import_brings_its_gaps_until_it_is_undone(renderer):
    document = Document()
    document.import_model(load(FAULTS / "missing-mtl.obj"))
    assert not renderer.check(document).passed()
    document.undo()
    assert renderer.check(document).passed()


@pytest.mark.parametrize(("name", "judged"), [("VENDOR_geometry", False), ("KHR_materials_clearcoat", True)])
def test_a_required_extension_that_could_hold_geometry(renderer, tmp_path, name, judged):
    document = two_panes(near_z=-1).load(tmp_path, extensionsUsed=[name], extensionsRequired=[name])
    assert renderer.check(document).passed() == judged


@pytest.mark.parametrize("hook", ["should_draw", "draw_self", "should_step", "step_self", "post_step"])
def test_a_hook_that_raises_once(renderer, hook):
    calls = []

    def raise_once(self, *arguments):
        calls.append(1)
        return 1 / (len(calls) - 1)

    scene = scene_of(pane("a", cls=type("Faulty", (OkItem,), {hook: raise_once})))
    assert renderer.check(scene).not_judged == ["a hook of /a raised ZeroDivisionError: division by zero"]


def test_a_hook_that_raised_on_the_way_to_a_time(renderer):
    class Faulty(OkItem):
        def step_self(self, dt):
            assert self.scene.time > 0.5, "too early"

    scene = scene_of(pane("a", cls=Faulty))
    scene.seek(1)
    assert not renderer.check(scene, CASE_VIEW).passed()
    assert not renderer.check(scene).passed()


def test_a_listener_that_raises(renderer):
    class Faulty(RenderListener):
        def fill_queues(self, queues):
            raise KeyError("queue")

    scene = scene_of(pane("a", alpha=1))
    scene.listener = Faulty()
    assert renderer.check(scene).not_judged == ["the render listener raised KeyError: 'queue'"]


@pytest.mark.parametrize("read", ["read_depth_stencil", "read"])
def test_a_capture_that_does_not_reproduce_the_frame(renderer, monkeypatch, read):
    """The driver's real answer is spoiled, as zink spoils it after a flush."""
    scene, owner = load(CASES / "one-root.gltf").scene, Target if read == "read_depth_stencil" else FragmentBuffer
    real = getattr(owner, read)

    def spoiled(*arguments):
        answer = real(*arguments)
        return answer * 0 if owner is Target else tuple(each * 0 for each in answer)

    monkeypatch.setattr(owner, read, spoiled)
    report = renderer.check(scene, CASE_VIEW)
    assert report.wrong_pixels == 0
    assert "do not add up to the frame" in report.summary
    with pytest.raises(NotJudged):
        renderer.try_fix(scene, None, CASE_VIEW)


def test_a_missing_texture_that_is_not_drawn_and_one_in_an_unknown_format(renderer, tmp_path):
    builder = Builder()
    builder.add("nodes", mesh=builder.textured_pane(builder.texture(None, "wood.exr")))
    (tmp_path / "wood.exr").write_bytes(b"v/1")
    assert renderer.check(builder.load(tmp_path)).passed()
    coat = {"clearcoatTexture": builder.texture(None, "coat.png")}
    builder.gltf["materials"][0]["extensions"] = {"KHR_materials_clearcoat": coat}
    assert "'coat.png' was not found" in renderer.check(builder.load(tmp_path)).summary


def test_a_channel_that_cannot_be_played(renderer, tmp_path):
    builder = two_panes(near_z=-1)
    builder.clip("a", (0, "translation", [0, 1], [[0, 0, -1], [0, 0, 1]], "BEZIER"))
    assert "unknown interpolation" in renderer.check(builder.load(tmp_path)).summary
