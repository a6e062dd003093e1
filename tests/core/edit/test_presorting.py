"""Presorting, and the parts that it is made of, each against a plain slow reference."""

from itertools import permutations, product

import numpy as np
import pytest
from support.scenes import differing, scene_of

from okeditor import Material, Mesh, OkItem, View
from okeditor.core.cancellation import never_cancelled
from okeditor.core.data.shapes import lathe, sphere
from okeditor.core.data.vertex_mix import VertexMix
from okeditor.core.edit import ordering
from okeditor.core.edit.presorting import BOTH, FRONT, Spare, Surface, is_convex, misordered_share, presorted
from okeditor.core.edit.remeshing import face_normals, faces_of, joined, submesh, welded
from okeditor.core.edit.sight_lines import Overlaps, pierce
from okeditor.core.engines.vertex_cache import vertex_cache_order

GLASS = Material((1, 1, 1, 0.5), unlit=True)
TWO_SIDED = Material((1, 1, 1, 0.5), unlit=True, double_sided=True)


def facing_z(z, x=0.0):
    return [(x - 1, -1, z), (x + 1, -1, z), (x, 1, z)]


def corners_of(mesh):
    return mesh.positions[faces_of(mesh)].astype(np.float64)


def rings():
    angles = np.linspace(0, 2 * np.pi, 9)
    across, up = np.cos(angles), np.sin(angles)
    both = [lathe(np.stack([r + 0.15 * across, y + 0.15 * up, across, up], 1), 12) for r, y in ((0.5, 0), (0.3, 0.4))]
    mesh = joined(both, np.array([np.eye(4)] * 2))
    return Mesh(mesh.positions, mesh.indices, colors=np.random.default_rng(0).random((len(mesh.positions), 3)))


def random_pairs(seed, count, pairs):
    random = np.random.default_rng(seed)
    found = Overlaps(random.integers(count, size=pairs), random.integers(count, size=pairs), random.random(pairs))
    return found.between(np.arange(count))


@pytest.mark.parametrize("seed", range(5))
def test_piercing_equals_casting_one_ray_at_a_time(seed):
    triangles, expected = np.random.default_rng(seed).uniform(-9, 9, (4, 3, 3)), []
    for y, x in product(range(-9, 10), repeat=2):
        found = []
        for face, triangle in enumerate(triangles):
            matrix = np.vstack([triangle[:, :2].T, np.ones(3)])
            if ((weights := np.linalg.solve(matrix, [x, y, 1])) > 0).all():
                found.append((weights @ triangle[:, 2], face, np.linalg.det(matrix) < 0, *weights))
        expected += sorted(found)
    hits = pierce(triangles.transpose(2, 1, 0)[:, :, None])
    assert np.column_stack([hits.depth, hits.triangle, hits.is_back, hits.weights]) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("seed", range(5))
def test_the_order_is_close_to_the_best_of_all(seed):
    pairs = random_pairs(seed, 6, 30)
    least = min(pairs.cost(np.array(each)) for each in permutations(range(6)))
    assert pairs.cost(ordering.best_order(pairs, np.arange(6), never_cancelled)) <= least + 0.05 * pairs.weight.sum()


@pytest.mark.parametrize("seed", range(3))
def test_the_cost_of_each_move_is_that_of_making_it(seed):
    pairs, random = random_pairs(seed, 12, 60), np.random.default_rng(seed)
    rank, layer = random.permutation(12), random.integers(3, size=12)
    costs = ordering._costs_of_moving(pairs, rank, layer)
    for thing, to in product(range(12), range(costs.shape[1])):
        moved = np.where(np.arange(12) == thing, to, layer)
        change = pairs.cost(moved * 12 + rank) - pairs.cost(layer * 12 + rank)
        assert costs[thing, to] - costs[thing, layer[thing]] == pytest.approx(change, abs=1e-9)


def test_a_stack_is_put_far_to_near_and_coplanar_layers_keep_their_order():
    stack = np.array([facing_z(0.3), facing_z(0.1, 0.2), facing_z(0.1), facing_z(0.2), facing_z(0)])
    [(_, mesh)] = presorted([Surface(Mesh(stack.reshape(-1, 3)), GLASS, FRONT)])
    assert corners_of(mesh) == pytest.approx(stack[[4, 1, 2, 3, 0]], abs=1e-6)


@pytest.mark.parametrize("triangles", [np.zeros((3, 3, 3)), np.array([facing_z(0)])])
def test_what_covers_nothing_stays_as_it_is(triangles):
    [(_, mesh)] = presorted([Surface(Mesh(triangles.reshape(-1, 3)), GLASS, FRONT)], spare=Spare(4, 100))
    assert corners_of(mesh) == pytest.approx(triangles)


def test_surfaces_that_never_overlap_get_a_layer_each():
    apart = [Surface(Mesh(facing_z(0, x)), GLASS, FRONT) for x in (0, 5)]
    assert [at for at, _ in presorted(apart, spare=Spare(4, 10))] == [0, 1]


def test_only_a_solid_without_dents_is_convex():
    assert is_convex(sphere())
    assert not is_convex(rings())
    assert not is_convex(Mesh([*facing_z(0), *facing_z(0, 0.5)]))


@pytest.mark.parametrize("mirrored", [False, True])
def test_crossing_triangles_are_cut_within_what_may_be_spent(mirrored):
    upright, tilted = facing_z(0), [(-0.5, -0.5, -1), (0.5, -0.5, -1), (0, 0.5, 1)]
    mesh = Mesh([*upright, *tilted], colors=(np.array([*upright, *tilted]) + 1) / 2)
    surface = Surface(mesh, TWO_SIDED, BOTH, np.diag([-1.0 if mirrored else 1, 1, 1, 1]))
    [(_, whole)], [(_, cut)] = (presorted([surface], spare=Spare(0, spare)) for spare in (3, 4))
    assert (len(faces_of(whole)), len(faces_of(cut))) == (4, 8)
    assert misordered_share(Surface(cut, GLASS, FRONT)) < misordered_share(Surface(whole, GLASS, FRONT)) / 2
    assert np.abs(face_normals(corners_of(cut))).sum(0) == pytest.approx(np.abs(face_normals(corners_of(whole))).sum(0))
    assert cut.colors[:, :3] == pytest.approx((cut.positions + 1) / 2, abs=1e-5)


def test_a_concave_shape_comes_out_nearly_right_from_every_side(renderer):
    [(_, mesh)] = presorted([Surface(rings(), TWO_SIDED, BOTH)])
    before, after = scene_of(OkItem("a", rings(), material=TWO_SIDED)), scene_of(OkItem("a", mesh, material=GLASS))
    errors = np.zeros(2)
    for eye in np.random.default_rng(1).normal(size=(8, 3)):
        reports = [renderer.check(each, View(eye=tuple(eye / np.linalg.norm(eye) * 4))) for each in (before, after)]
        errors += [each.comparison.visible_error for each in reports]
        assert differing(reports[0].exact, reports[1].exact) < 0.0003
    assert errors[1] < errors[0] / 10


def test_the_order_survives_welding_and_a_vertex_cache_optimiser():
    def optimised(mesh):
        """As gltfpack does. Both sides of a vertex are welded here too, since nothing else tells them apart."""
        place = welded(mesh.positions)
        first = np.unique(place, return_index=True)[1]
        mesh = Mesh(mesh.positions[first], place[mesh.indices], colors=mesh.colors[first])
        return Surface(submesh(mesh, vertex_cache_order(mesh)), GLASS, FRONT)

    [(_, mesh)] = presorted([Surface(rings(), TWO_SIDED, BOTH)])
    assert misordered_share(optimised(mesh)) < misordered_share(Surface(mesh, GLASS, FRONT)) + 0.01 < 0.06
    without_bands = Mesh(mesh.positions.round(5), mesh.indices, colors=mesh.colors)
    assert misordered_share(optimised(without_bands)) > 0.25


@pytest.mark.parametrize("seed", range(3))
def test_a_mix_of_a_mix_and_of_skin_weights_equals_a_product_of_matrices(seed):
    random = np.random.default_rng(seed)

    def dense(columns, values, width):
        matrix = np.zeros((len(columns), width))
        np.add.at(matrix, (np.arange(len(columns))[:, None], columns), values)
        return matrix

    first, second = (VertexMix(random.integers(8, size=(8, 3)), random.dirichlet([1] * 3, 8)) for _ in range(2))
    both, values = dense(*second, 8) @ dense(*first, 8), random.random((8, 2))
    assert first.followed_by(second).of(values) == pytest.approx(both @ values)
    joints, weights = random.integers(4, size=(8, 4)), random.dirichlet([1] * 4, 8)
    assert dense(*first.followed_by(second).of_skin(joints, weights), 4) == pytest.approx(
        both @ dense(joints, weights, 4), abs=1e-6
    )
