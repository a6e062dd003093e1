import numpy as np
import pytest
from support.scenes import differing, scene_of

from okeditor import Material, Mesh, OkItem, View
from okeditor.core.data.shapes import lathe
from okeditor.core.edit import triangle_sorting
from okeditor.core.edit.mesh_splitting import with_sorted_triangles


def facing_z(z, x=0.0):
    return [(x - 1, -1, z), (x + 1, -1, z), (x, 1, z)]


@pytest.mark.parametrize("seed", range(5))
def test_rasterizing_equals_casting_one_ray_at_a_time(seed):
    triangles = np.random.default_rng(seed).uniform(-1, 1, (4, 3, 3))
    low, side, expected = triangles.min((0, 1)), np.ptp(triangles[..., :2], axis=(0, 1)).max(), []
    for cell, place in enumerate(np.ndindex(triangle_sorting.GRID, triangle_sorting.GRID)):
        point, found = low[:2] + (np.array(place) + 0.5) / triangle_sorting.GRID * side, []
        for face, triangle in enumerate(triangles):
            matrix = np.vstack([triangle[:, :2].T, np.ones(3)])
            weights = np.linalg.solve(matrix, [*point, 1])
            if np.linalg.det(matrix) > 0 and (weights > 0).all():
                found.append((weights @ triangle[:, 2], face))
        expected += [(cell, face, nearness) for nearness, face in sorted(found)]
    assert np.stack(triangle_sorting._rasterize(triangles), 1) == pytest.approx(np.reshape(expected, (-1, 3)))


def test_a_stack_is_put_far_to_near_and_coplanar_layers_keep_their_order():
    stack = np.array([facing_z(0.3), facing_z(0.1, 0.2), facing_z(0.1), facing_z(0.2), facing_z(0)])
    assert triangle_sorting.view_independent_order(stack).tolist() == [4, 1, 2, 3, 0]


@pytest.mark.parametrize("triangles", [np.zeros((3, 3, 3)), np.array([facing_z(0)]), np.zeros((0, 3, 3))])
def test_what_covers_nothing_keeps_its_order(triangles):
    assert triangle_sorting.view_independent_order(triangles).tolist() == list(range(len(triangles)))


def test_a_concave_shape_comes_out_nearly_right_from_every_side(renderer):
    def ring(radius, height):
        angles = np.linspace(0, 2 * np.pi, 9)
        across, up = np.cos(angles), np.sin(angles)
        return lathe(np.stack([radius + 0.15 * across, height + 0.15 * up, across, up], 1), 12)

    rings = ring(0.5, 0), ring(0.3, 0.4)
    positions = np.concatenate([each.positions[each.indices] for each in rings])
    mesh = Mesh(positions, colors=np.random.default_rng(0).random((len(positions) // 3, 3)).repeat(3, 0))
    before = scene_of(OkItem("rings", mesh, material=Material((1, 1, 1, 0.5), unlit=True, double_sided=True)))
    after = scene_of(
        OkItem("rings", with_sorted_triangles(mesh, (True, False)), material=Material((1, 1, 1, 0.5), unlit=True))
    )
    counts = np.zeros(2)
    for eye in np.random.default_rng(1).normal(size=(8, 3)):
        reports = [renderer.check(each, View(eye=tuple(eye / np.linalg.norm(eye) * 4))) for each in (before, after)]
        counts += [each.wrong_pixels for each in reports]
        assert differing(reports[0].exact, reports[1].exact) < 0.0003
    assert counts[1] < counts[0] / 4
