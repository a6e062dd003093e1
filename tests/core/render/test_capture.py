"""The two ways to capture fragments against each other, and the loop-free compositing against plain loops."""

from dataclasses import replace

import numpy as np
import pytest
from support.scenes import alpha_texture, square

from okeditor import (
    ADDITIVE_BLEND,
    ALPHA_BLEND,
    Blend,
    BlendEquation,
    BlendFactor,
    Cull,
    DepthTest,
    DrawCall,
    Material,
    Mesh,
    Pass,
    PipelineState,
    Renderer,
    View,
    frame_from_calls,
)
from okeditor.core.diagnose.blending import blend_layer, decoded, encoded
from okeditor.core.diagnose.compositing import Compositor
from okeditor.core.frame.fragments import FragmentLists
from okeditor.core.render import capture
from okeditor.core.render.projection import Projection

VIEW = View((0, 0, 5), size=(48, 36))
GLASS = PipelineState(ALPHA_BLEND, DepthTest.LEQUAL, depth_write=False, cull=Cull.NONE)


@pytest.fixture(scope="module")
def renderer():
    with Renderer(*VIEW.size) as made:
        if not made._run(lambda backend: backend.fragment_buffer):
            pytest.skip("this driver lacks OpenGL 4.3")
        yield made


def soup(random, faces, topology=3):
    corners = random.uniform(-2, 2, (faces * topology, 3))
    colors, uvs = random.random((len(corners), 4)), random.random((len(corners), 2))
    return Mesh(corners, np.arange(len(corners)), colors=colors, uvs=uvs, topology=topology)


def random_frame(seed, with_far_wall):
    """Deep draws, shallow ones, lines, points and holes, around a solid that hides a part of them."""
    random = np.random.default_rng(seed)
    solid = [DrawCall("solid", square(1), Material(), PipelineState())]
    if with_far_wall:  # That much range makes the depth logarithmic.
        far = np.eye(4)
        far[2, 3] = -1e5
        solid.append(DrawCall("far", square(1e4), Material(), PipelineState(), far))
    holes = Material((1, 1, 1, 0.9), texture=alpha_texture(random.integers(0, 2, (4, 4)) * 255), alpha_mode="blend")
    calls = [
        DrawCall(str(at), soup(random, faces, topology), random.choice([Material((1, 1, 1, 0.5)), holes]), GLASS)
        for at, (faces, topology) in enumerate(random.permutation([(150, 3), (300, 1), (40, 2), *[(2, 3)] * 40]))
    ]
    return frame_from_calls(VIEW, [(Pass("solid"), solid), (Pass("glass", depth_sorted=True), calls)])


def fragments_by_pixel(renderer, frame, peeled):
    def job(backend):
        kept = backend.fragment_buffer
        backend.fragment_buffer = None if peeled else kept
        lists = [each for captured in capture.capture_frame(backend, frame).passes for each in captured.lists]
        backend.fragment_buffer = kept
        return {
            pixel: (draws, words)
            for each in lists
            for pixel, draws, words in zip(each.pixel.tolist(), each.draw.tolist(), each.packed.tolist(), strict=True)
        }

    return renderer._run(job)


@pytest.mark.parametrize("with_far_wall", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_both_ways_capture_the_same_fragments_in_bands_of_any_size(renderer, monkeypatch, seed, with_far_wall):
    frame = random_frame(seed, with_far_wall)
    assert Projection(frame.camera).logarithmic == with_far_wall
    whole = fragments_by_pixel(renderer, frame, peeled=False)
    assert max(len(draws) for draws, _ in whole.values()) > 20
    assert fragments_by_pixel(renderer, frame, peeled=True) == whole
    monkeypatch.setattr(capture, "BAND_FRAGMENTS", 600)  # Less than the deepest rows have.
    assert fragments_by_pixel(renderer, frame, peeled=False) == whole
    monkeypatch.setattr(capture, "BAND_FRAGMENTS", 6000)
    assert fragments_by_pixel(renderer, frame, peeled=True) == whole


def test_fragments_that_arrive_in_any_order_are_put_in_draw_order():
    random = np.random.default_rng(0)
    draw, face = np.divmod(np.sort([random.choice(60, 9, replace=False) for _ in range(20)]), 10)
    packed = random.integers(0, 2**32, (*draw.shape, 4), np.uint32)
    chosen = np.arange(20)[:, None], random.permuted(np.tile(np.arange(9), (20, 1)), axis=1)
    lists = capture.in_draw_order(FragmentLists(np.arange(20), draw[chosen], packed[chosen]), face[chosen])
    assert (lists.draw == draw).all()
    assert (lists.packed == packed).all()


def test_a_thousand_layers_are_all_judged(renderer):
    def frame(depths):
        calls = []
        for z in depths:
            matrix = np.eye(4)
            matrix[2, 3] = z / 1000
            calls.append(DrawCall("pane", square(), Material((z / 1000, 0, 0, 0.2), unlit=True), GLASS, matrix))
        return frame_from_calls(replace(VIEW, size=(8, 8)), [(Pass("glass", depth_sorted=True), calls)])

    report = renderer.check(frame(range(1000, 0, -1)))
    assert not report.not_judged
    assert not report.comparison.too_deep
    assert report.wrong_pixels > 30
    assert np.abs(report.exact.astype(int) - renderer.render(frame(range(1, 1001))).image).max() <= 3


def random_compositor(random, states, layers, space="srgb"):
    calls = [DrawCall("pane", square(), Material(), states[at]) for at in random.integers(0, len(states), layers)]
    frame = frame_from_calls(VIEW, [(Pass("glass", depth_sorted=True, blend_space=space), calls)])
    packed = random.integers(0, 2**32, (30, layers, 4), np.uint32)
    depth = random.integers(1, 9, (30, layers))
    packed[..., 1], packed[..., 3] = depth.astype(np.float32).view(np.uint32), depth << 8 | 255
    return Compositor(FragmentLists(np.arange(30), np.tile(np.arange(layers), (30, 1)), packed), frame, frame.passes[0])


@pytest.mark.parametrize("seed", range(12))
def test_the_depth_test_rejects_what_a_loop_does(seed):
    random = np.random.default_rng(seed)
    states = [GLASS._replace(depth_test=test, depth_write=writes) for test in DepthTest for writes in (False, True)]
    compositor = random_compositor(random, states, 12)
    for depths, found in zip(compositor.lists.buffer_depth, compositor.rejected_by.tolist(), strict=True):
        expected, writer = [], -1
        for layer, draw in enumerate(compositor.frame):
            passes = writer < 0 or draw.state.depth_test.passes(depths[layer], depths[writer])
            expected.append(-1 if passes else writer)
            writer = layer if passes and draw.state.depth_write else writer
        assert found == expected


@pytest.mark.parametrize("space", ["srgb", "linear"])
@pytest.mark.parametrize("layers", [3, 37])
@pytest.mark.parametrize(
    "other", [ALPHA_BLEND, ADDITIVE_BLEND, *(Blend(*ALPHA_BLEND[:2], way) for way in BlendEquation)]
)
def test_layers_are_blended_as_a_loop_does(other, layers, space):
    random = np.random.default_rng(layers)
    inverting = Blend(BlendFactor.ONE_MINUS_DST_COLOR, BlendFactor.ZERO)
    blends = [ALPHA_BLEND, other, other, *[inverting] * (other != ALPHA_BLEND)]
    compositor = random_compositor(random, [GLASS._replace(blend=each) for each in blends], layers, space)
    under, terms = random.integers(0, 256, (30, 3), np.uint8), compositor.terms.in_space(space)
    for pixel, found in enumerate(compositor.far_to_near(under)):
        color = decoded(under, space)
        for layer in sorted(range(layers), key=lambda at: -compositor.lists.depth[pixel, at]):
            color = blend_layer(color, terms, layer)
        assert found == pytest.approx(encoded(color, space)[pixel], abs=0.1)
