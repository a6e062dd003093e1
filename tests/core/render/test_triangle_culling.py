"""Culling triangles, drawing occluders in advance and packing colours must leave every pixel and depth as it is."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from support.animated import bending_pane
from support.files import write_json
from support.scenes import alpha_texture, square

from okeditor import DrawCall, Material, Mesh, OkItem, Renderer, View, load
from okeditor.core.data.shapes import box, sphere
from okeditor.core.frame.draw_calls import frame_from_calls
from okeditor.core.frame.frame import Pass
from okeditor.core.frame.pipeline_state import ALPHA_BLEND, Cull, DepthTest, PipelineState
from okeditor.core.render import geometry, occlusion, triangle_culling
from okeditor.core.render.gl import has_llvmpipe_shortcuts
from okeditor.core.render.projection import Projection

SIZE = (150, 101)  # Neither side is a whole number of cells.
FRONT = View((0, 0, 10), size=SIZE)
OPAQUE, TWO_SIDED = PipelineState(), PipelineState(cull=Cull.NONE)
UNUSUAL_STATES = [
    PipelineState(depth_write=False),
    PipelineState(depth_test=DepthTest.ALWAYS),
    PipelineState(depth_test=DepthTest.ALWAYS, depth_write=False),
    PipelineState(depth_test=DepthTest.EQUAL),
    PipelineState(ALPHA_BLEND),
    PipelineState(color_mask=(True, False, True)),
    PipelineState(polygon_offset=(0, -2e6)),
    PipelineState(polygon_offset=(0, 2e6)),
    PipelineState(alpha_cutoff=0.9),
]


class Paths:
    """Draws with the shortcuts and without, and keeps the share of its triangles that each test left."""

    def __init__(self, fast, plain):
        self.fast, self.plain, self.shares = fast, plain, []

    def differences(self, frame, mode="shaded"):
        """Returns the number of pixels whose colour or depth differs."""
        results = []
        for renderer in (self.fast, self.plain):
            image = renderer.render(frame, mode=mode).image
            depth = renderer._run(lambda backend: backend.targets.get("frame", frame.view.size).read_depth_stencil())
            results.append(np.dstack([image, depth]))
        return int((results[0] != results[1]).any(2).sum())


@pytest.fixture(scope="module")
def renderers():
    with Renderer(*SIZE) as fast, Renderer(*SIZE) as plain:
        if not fast._run(lambda backend: has_llvmpipe_shortcuts()):
            pytest.skip("only llvmpipe takes these shortcuts")
        plain._run(lambda backend: backend.forgo_shortcuts())
        yield fast, plain


@pytest.fixture
def paths(renderers, monkeypatch):
    made, cull = Paths(*renderers), triangle_culling.TriangleCuller.cull

    def watched(culler, frame, *others):
        if kept := cull(culler, frame, *others):
            made.shares.append(len(kept.indices) / frame.queue.primitives.index_count[frame.primitive].sum())
        return kept

    monkeypatch.setattr(triangle_culling.TriangleCuller, "cull", watched)
    for name, value in (
        ("LEAST_TRIANGLES", 1),
        ("TRIANGLES_BEFORE_COMPILING", 0),
        ("CLUSTERS_IN_ROW", 16),
        ("MOST_ROWS", 8),
    ):
        monkeypatch.setattr(triangle_culling, name, value)
    return made


def placed(x=0.0, y=0.0, z=0.0, scale=(1, 1, 1)):
    matrix = np.diag([*scale, 1.0])
    matrix[:3, 3] = x, y, z
    return matrix


def frame_of(view, calls):
    return frame_from_calls(view, [(Pass("all"), calls)])


def call(mesh, color=(1, 0, 0), state=OPAQUE, matrix=None):
    return DrawCall("call", mesh, Material(color, alpha_mode="blend" if len(color) == 4 else "opaque"), state, matrix)


def soup(random, count, size):
    """Triangles in a cube of side 8, from half a pixel to about `size`, many of them slivers."""
    extents = np.exp(random.uniform(np.log(0.01), np.log(size), (count, 1, 3)))
    corners = random.uniform(-4, 4, (count, 1, 3)) + random.normal(size=(count, 3, 3)) * extents
    return Mesh(corners.reshape(-1, 3), np.arange(count * 3))


def random_view(random, centre):
    """From outside or inside, with fitted planes or planes that cut, and with or without perspective."""
    eye = centre + random.normal(size=3) * random.choice([1, 4, 9])
    lens = random.choice([{}, {}, {"near": 2.0, "far": 9.0}, {"ortho_height": 7.0}, {"fov": 110.0}])
    return View(tuple(eye), tuple(centre + random.normal(size=3)), size=SIZE, **lens)


@pytest.mark.parametrize("origin", [0.0, 3e6])
def test_random_draws_from_random_views(paths, origin):
    random, centre = np.random.default_rng(21), np.full(3, origin)
    holes = Material((1, 1, 0), alpha_mode="mask", texture=alpha_texture([[255, 0], [0, 255]]))
    lines = Mesh(random.uniform(-4, 4, (10, 3)), np.arange(10), topology=2)
    states = [OPAQUE, TWO_SIDED, PipelineState(cull=Cull.FRONT), PipelineState(depth_test=DepthTest.LEQUAL)]
    calls = []
    for mesh in [soup(random, 700, 0.3), soup(random, 30, 3), box(), square(), square(), sphere(), lines] * 2:
        matrix = placed(*centre + random.uniform(-2, 2, 3), random.choice([-2, -1, 1, 1, 2], 3))
        # Each is drawn twice in one place, so that every fragment of it is a tie.
        calls += [call(mesh, tuple(random.random(3)), states[random.integers(4)], matrix) for _ in range(2)]
    calls.append(DrawCall("cut-out", square(4), holes, TWO_SIDED, placed(*centre)))
    calls = [calls[at] for at in random.permutation(len(calls))]
    calls.append(
        call(sphere(), (0, 0, 1, 0.5), PipelineState(ALPHA_BLEND, depth_write=False), placed(*centre, (3, 3, 3)))
    )
    frames = [frame_of(random_view(random, centre), calls) for _ in range(30)]
    assert [paths.differences(frame) for frame in frames] == [0] * len(frames)
    assert np.median(paths.shares) < 0.25
    assert {Projection(frame.camera).logarithmic for frame in frames} == {False, True}


def test_corners_and_edges_within_rounding_of_a_pixel_centre(paths):
    random = np.random.default_rng(3)
    # One unit is one pixel. The corners lie on a grid of half pixels, give or take a step or two of the rasteriser's.
    grid = random.integers(-48, 48, (4000, 1, 2)) + random.integers(-2, 3, (4000, 3, 2)) / 2
    corners = np.dstack([grid + random.uniform(-1, 1, grid.shape) / 300, np.zeros((4000, 3))])
    mesh = Mesh(corners.reshape(-1, 3), np.arange(12_000))
    view = replace(FRONT, ortho_height=SIZE[1])
    for state in (OPAQUE, TWO_SIDED):
        assert paths.differences(frame_of(view, [call(mesh, state=state)])) == 0
    assert max(paths.shares) < 0.95


def test_a_mesh_far_from_its_own_origin_rounds_coarsely(paths):
    random = np.random.default_rng(7)
    far = Mesh(soup(random, 3000, 0.2).positions + 30_000)
    calls = [call(far, state=TWO_SIDED, matrix=placed(-30_000, -30_000, -30_000))]
    assert [paths.differences(frame_of(random_view(random, np.zeros(3)), calls)) for _ in range(8)] == [0] * 8


@pytest.mark.parametrize("state", UNUSUAL_STATES, ids=range(len(UNUSUAL_STATES)))
def test_an_unusual_state_before_among_and_after_occluders(paths, state):
    behind = call(soup(np.random.default_rng(4), 200, 0.3), (0, 1, 0), TWO_SIDED, placed(z=-3, scale=(0.7, 0.7, 0.2)))
    wall = call(square(3), (0, 0, 1))
    material = Material((1, 0, 0, 0.5), alpha_mode="blend" if state.see_through else "opaque")
    for z, half in ((-4, 4), (-4, 2), (0, 2), (2, 2)):
        unusual = DrawCall("unusual", square(half), material, state, placed(z=z))
        for calls in permutations([behind, wall, unusual]):
            assert paths.differences(frame_of(FRONT, calls)) == 0


def test_what_a_later_wall_hides_is_not_sent(paths):
    ball, wall = call(sphere(), state=TWO_SIDED, matrix=placed(z=-3, scale=(4, 4, 4))), call(square(4))
    assert paths.differences(frame_of(FRONT, [ball])) == 0
    assert paths.differences(frame_of(FRONT, [ball, wall])) == 0
    assert paths.shares[0] > 0.5
    assert paths.shares[1] < 0.1


def test_a_playing_scene_under_several_engines_has_the_same_pictures_and_findings(paths, monkeypatch, tmp_path):
    monkeypatch.setattr(geometry, "LARGEST_COPIED_MESH", 100)  # The spheres are instanced, and so are not tested.
    random, scene = np.random.default_rng(5), load(write_json(tmp_path / "a.gltf", bending_pane())).scene
    meshes, materials = [box(), box(), sphere()], [Material((1, 0, 0)), Material((0, 1, 0, 0.5))]
    for at in range(24):
        item = OkItem(str(at), meshes[at % 3], material=materials[at % 2])
        item.position, item.rotation = random.uniform(-3, 3, 3), random.uniform(-1, 1, 3)
        item.scale = random.choice([-2, 1, 2], 3)
        scene.add_object(item)
    for step, engine in enumerate(["okinawa", "threejs", "godot"] * 2):
        scene.seek(step / 6)
        frame = scene.draw(replace(FRONT, eye=(step - 2, 2, 8), engine=engine))
        assert paths.differences(frame) == 0
    frame = scene.draw(FRONT)
    assert paths.differences(frame, "order") == 0
    fast, plain = paths.fast.check(frame), paths.plain.check(frame)
    assert fast.wrong_pixels == plain.wrong_pixels > 0
    assert (fast.exact == plain.exact).all()
    assert min(paths.shares) < 0.5


def test_a_small_scene_is_not_tested_until_it_has_repaid_compiling(paths, monkeypatch):
    frame = frame_of(FRONT, [call(box())])
    paths.fast._run(lambda backend: setattr(backend._culler, "_triangles_seen", 0))
    monkeypatch.setattr(triangle_culling, "TRIANGLES_BEFORE_COMPILING", 30)
    for _ in range(4):
        paths.fast.render(frame)
    assert len(paths.shares) == 2


def test_each_level_holds_the_furthest_depth_of_its_squares():
    words = np.random.default_rng(6).integers(0, 2**32, (21, 35), np.uint32)
    levels = occlusion.furthest_depths(words)
    assert levels.shape == (4, 6, 9)
    for level, row, column in np.ndindex(levels.shape):
        top, left, side = (each * occlusion.CELL for each in (row, column, 2**level))
        furthest = words[top : top + side, left : left + side].max() >> 8
        assert levels[level, row, column] == np.float32(furthest / (2**24 - 1))
