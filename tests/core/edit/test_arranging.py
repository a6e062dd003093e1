"""Align, distribute, drop, sizes and box selection, against references that transform every vertex."""

from itertools import product

import numpy as np
import pytest
from support.scenes import everything, group, pane, scene_of

from okeditor import Document, EditError, Mesh, OkItem, View, load
from okeditor.core.data.vertical_gap import TriangleTree, first_contact
from okeditor.core.edit import transform_edits
from okeditor.core.frame.box_selection import frustum_planes, nodes_in_box
from okeditor.core.scene.object import row_of

CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
FACES = [0, 1, 3, 0, 3, 2, 4, 6, 7, 4, 7, 5, 0, 4, 5, 0, 5, 1, 2, 3, 7, 2, 7, 6, 0, 2, 6, 0, 6, 4, 1, 5, 7, 1, 7, 3]


def box(name, position=(0, 0, 0), size=(1, 1, 1), rotation=(0, 0, 0)):
    made = OkItem(name, Mesh(CORNERS, FACES))
    made.position, made.scaling, made.rotation = position, size, rotation
    return made


def vertices(node):
    """Every vertex of a subtree, in the world."""
    items = [each for each in everything([node]) if isinstance(each, OkItem)]
    placed = [(each.world_matrix, part.mesh.positions) for each in items for part in each.ranges]
    return np.vstack([points @ matrix[:3, :3].T + matrix[:3, 3] for matrix, points in placed])


def bottom(node):
    return vertices(node)[:, 1].min()


def tangle(seed):
    """Returns a document, and four lumps with a child each, under turned, stretched and mirrored parents."""
    rng = np.random.default_rng(seed)

    def scattered(node):
        node.position, node.rotation = rng.normal(size=3) * 3, rng.uniform(-3, 3, 3)
        node.scaling = rng.uniform(0.5, 2, 3) * rng.choice([-1, 1], 3)
        return node

    def lump(name):
        return scattered(OkItem(name, Mesh(rng.normal(size=(12, 3)))))

    lumps = [lump(f"lump{at}") for at in range(4)]
    for each in lumps:
        each.attach(lump("child"))
    return Document(scene_of(*(scattered(group(f"parent{at}", each)) for at, each in enumerate(lumps)))), lumps


@pytest.mark.parametrize(("axis", "side"), [*product("xyz", ("min", "center", "max"))])
def test_aligning_levels_the_vertices_and_moves_along_one_world_axis(axis, side):
    (document, lumps), column = tangle(len(side)), "xyz".index(axis)

    def level(points):
        low, high = points[:, column].min(), points[:, column].max()
        return {"min": low, "center": (low + high) / 2, "max": high}[side]

    before = [vertices(each) for each in lumps]
    document.align([lumps[0].children[0], *lumps], axis, side)
    for each, old in zip(lumps, before, strict=True):
        assert np.allclose(vertices(each), old + np.eye(3)[column] * (level(np.vstack(before)) - level(old)))
    document.align(lumps, axis, side)
    assert [step.name for step in document.history.steps] == ["Align"]
    document.undo()
    document.align(lumps, axis, side, to=lumps[2])
    assert [level(vertices(each)) for each in lumps] == pytest.approx([level(before[2])] * 4)


@pytest.mark.parametrize("gaps", [False, True])
def test_distributing_keeps_the_ends_and_the_order(gaps):
    document, lumps = tangle(7)

    def spans():
        return np.array([[vertices(each)[:, 0].min(), vertices(each)[:, 0].max()] for each in lumps])

    before = spans()
    order = np.argsort(before.sum(1))
    document.distribute([*lumps, lumps[1].children[0]], "x", gaps)
    after = spans()[order]
    assert np.allclose(after[[0, -1]], before[order][[0, -1]])
    assert np.ptp(after[1:, 0] - after[:-1, 1] if gaps else np.diff(after.mean(1))) < 1e-9
    assert len(document.history.steps) == 1


def test_what_cannot_be_arranged_is_refused_and_changes_nothing():
    document, lumps = tangle(1)
    with pytest.raises(EditError, match="2 or more"):
        document.align([lumps[0], lumps[0].children[0]], "x")
    with pytest.raises(EditError, match="3 or more"):
        document.distribute(lumps[:2], "x")
    with pytest.raises(EditError, match="one of x, y, z"):
        document.align(lumps, "w")
    with pytest.raises(EditError, match="above 0"):
        document.set_size(lumps, "x", 0)
    assert not document.history.steps


def test_a_size_is_along_the_own_axes_and_in_world_units():
    crate = box("crate", size=(2, 3, 4), rotation=(0.3, 1, 0.2))
    parent = group("parent", crate)
    parent.scaling = (-10, 10, 10)
    document = Document(scene_of(parent, flat := pane("flat")))
    assert document.size_of(crate) == pytest.approx((20, 30, 40))
    document.set_size([crate], "y", 15)
    assert crate.scaling == pytest.approx((2, 1.5, 4))
    document.set_size([crate], "x", 5, linked=True)
    assert document.size_of(crate) == pytest.approx((5, 3.75, 10))
    crate.scaling = (1, 0, 1)
    assert document.size_of(crate) == pytest.approx((10, 0, 10))
    with pytest.raises(EditError, match="no size along Z"):
        document.set_size([flat], "z", 1)


def test_sizes_under_stretched_parents_match_the_vertices_and_can_be_set():
    document, lumps = tangle(3)
    for each in lumps:
        axes = each.world_matrix[:3, :3]
        expected = np.ptp(vertices(each) @ np.linalg.inv(axes).T, axis=0) * np.linalg.norm(axes, axis=0)
        assert document.size_of(each) == pytest.approx(expected)
    child_scale = lumps[0].children[0].scaling
    document.set_size([*lumps, lumps[0].children[0]], "z", 2)
    assert [document.size_of(each)[2] for each in lumps] == pytest.approx([2] * 4)
    assert lumps[0].children[0].scaling == child_scale


@pytest.mark.parametrize(
    ("old", "typed", "new"),
    [((1, 2, -3), 2, (2, 4, -6)), ((-1, 2, 3), 2, (2, 4, 6)), ((0, 0, 0), 2, (2, 2, 2)), ((0, 5, 5), 2, (2, 5, 5))],
)
def test_a_linked_scale_keeps_proportions_and_mirrors(old, typed, new):
    document = Document(scene_of(crate := box("crate", size=old)))
    transform_edits.set_linked_scale(document.store, np.array([row_of(crate)[1]]), 0, typed)
    assert crate.scaling == new


def test_dropped_objects_stack_slide_past_neighbours_and_are_saved(tmp_path):
    low, high = box("low", (0, 5, 0)), box("high", (0.5, 9, 0))
    beside, outside = box("beside", (-2.5, 7, 0)), box("outside", (50, 3, 0))
    holder = group("holder", high)
    holder.scaling, holder.rotation = (-1, 1, 1), (0, 0.5, 0)
    roof, ghost = box("roof", (0, 20, 0), (30, 1, 30)), box("ghost", (0, 3, 0))
    ghost.visible = False
    floor, table = box("floor", (0, -2, 0), (-20, 1, 20)), box("table", (0, 1, 0), (4, 2, 4))
    document = Document(scene_of(floor, table, roof, ghost, low, holder, beside, outside))
    for _ in range(2):
        document.drop([high, low, beside, outside])
    assert [bottom(each) for each in (low, high, beside, outside)] == pytest.approx([2, 3, -1.5, 0])
    assert [step.name for step in document.history.steps] == ["Drop"]
    document.save(tmp_path / "dropped.glb")
    assert bottom(load(tmp_path / "dropped.glb").scene.find("/holder/high")) == pytest.approx(3)


def test_a_drop_meets_edges_spikes_and_slopes():
    beam, plank = box("beam", (0, 1, 0), (10, 1, 0.1)), box("plank", (0, 5, 0), (0.1, 1, 10))
    spike = OkItem("spike", Mesh([(19, 0, 1), (21, 0, 1), (20, 0, -1), (20, 3, 0)], [0, 1, 3, 1, 2, 3, 2, 0, 3]))
    lid = box("lid", (20.3, 9, 0), (5, 1, 5))
    ramp, crate = box("ramp", (40, 0, 0), (10, 2**0.5, 10), (0, 0, np.pi / 4)), box("crate", (40, 9, 0))
    document = Document(scene_of(beam, plank, spike, lid, ramp, crate))
    document.drop([plank, lid, crate])
    assert [bottom(each) for each in (plank, lid, crate)] == pytest.approx([1.5, 3, 1.5], abs=1e-4)


def test_what_has_landed_on_the_back_of_a_sheet_stays_there():
    sheet, plank = pane("sheet", half=0.5), box("plank", (0, 9, 0), (10, 0.1, 0.5), (0, 0, 0.3))
    sheet.position, sheet.rotation = (0, 5, 0), (np.pi / 2, 0, 0)
    document = Document(scene_of(sheet, plank))
    for _ in range(2):
        document.drop([plank])
    assert plank.position[1] == pytest.approx(5 + 0.5 * np.tan(0.3) + 0.05 / np.cos(0.3), abs=1e-4)
    assert len(document.history.steps) == 1


def test_what_is_sunk_is_lifted_but_not_onto_what_it_carries():
    floor, sunk = box("floor", (0, 0.5, 0), (20, 1, 20)), box("sunk", (5, 0.7, 0), rotation=(0.4, 0.2, 0.9))
    table, cup = box("table", (0, 5, 0), (4, 2, 4)), box("cup", (0, 6.1, 0), (0.5, 0.5, 0.5), (0.7, 0, 0))
    buried, plate = box("buried", (50, -9, 0)), box("plate", (1.9, 6.04, 0), (1, 0.1, 1))
    Document(scene_of(floor, sunk, table, cup, plate, buried)).drop([sunk, table, buried])
    assert [bottom(each) for each in (sunk, table, buried)] == pytest.approx([1, 1, -9.5])


@pytest.mark.parametrize("seed", range(3))
def test_the_tree_finds_the_gap_that_trying_every_triangle_does(seed):
    rng = np.random.default_rng(seed)
    upper, lower = (rng.uniform(-3, 3, (count, 1, 3)) + rng.normal(size=(count, 3, 3)) / 3 for count in (70, 300))
    upper[..., 1] += 10

    def gap(above):
        contact = first_contact(TriangleTree(above), TriangleTree(lower), np.inf, 1e-9, lambda: None)
        return contact.gap if contact else np.inf

    def sampled(triangle):
        """Casts rays down from a grid of points on one upper triangle."""
        shares = np.array([(a, b, 60 - a - b) for a in range(61) for b in range(61 - a)]) / 60
        points, ones = shares @ triangle, np.ones((len(lower), 1, 3))
        to_weights = np.linalg.inv(np.hstack([lower[..., ::2].swapaxes(1, 2), ones]))
        weights = to_weights @ np.vstack([points[:, ::2].T, np.ones(len(points))])
        heights = np.einsum("tcp,tc->tp", weights, lower[..., 1])
        return (points[:, 1] - heights)[(weights >= 0).all(1)].min(initial=np.inf)

    each = [gap(triangle[None]) for triangle in upper]
    assert gap(upper) == pytest.approx(min(each))
    assert 0 <= sampled(upper[np.argmin(each)]) - gap(upper) + 1e-9 < 0.1


@pytest.mark.parametrize("ortho_height", [None, 30])
def test_a_box_finds_the_objects_whose_triangles_reach_into_it(ortho_height):
    (document, _), rng = tangle(5), np.random.default_rng(0)
    view = View(eye=(5, 9, 60), target=(0, 0, 0), size=(400, 300), ortho_height=ortho_height)
    queue, shares = (
        document.scene.queue(),
        np.array([(a, b, 80 - a - b) for a in range(81) for b in range(81 - a)]) / 80,
    )
    pixels = {}
    for row, node in enumerate(queue.node.tolist()):
        matrix = queue.transforms.matrix[node]
        corners = (queue.mesh(row).positions @ matrix[:3, :3].T + matrix[:3, 3]).reshape(-1, 3, 3)
        pixels[node] = view.project((shares @ corners).reshape(-1, 3))[:, :2]
    counts = {False: 0, True: 0}
    for _, wholly in product(range(40), (False, True)):
        middle, half = rng.uniform((130, 80), (270, 220)), rng.uniform(30, 120, 2) if wholly else rng.uniform(1, 20, 2)
        found = set(
            nodes_in_box(queue, np.arange(len(queue)), frustum_planes(view, middle - half, middle + half), wholly)
        )
        outside_by = {node: (np.abs(points - middle) - half).max(1) for node, points in pixels.items()}
        distance = {node: each.max() if wholly else each.min() for node, each in outside_by.items()}
        assert found >= {node for node in pixels if distance[node] < 0}
        assert found <= {node for node in pixels if distance[node] < (1e-6 if wholly else 1.5)}
        counts[wholly] += len(found)
    assert min(counts.values()) > 20


def test_a_box_takes_a_floor_that_passes_behind_the_eye_only_below_the_horizon():
    queue = scene_of(box("floor", (0, -1, 0), (1000, 1, 1000)), box("behind", (0, 2, 9))).queue()
    view = View(eye=(0, 1, 0), target=(0, 1, -5), size=(400, 300))

    def found(top):
        planes = frustum_planes(view, np.array([190, top]), np.array([215, top + 60]))
        return [queue.names[node] for node in nodes_in_box(queue, np.arange(2), planes, False)]

    assert found(200) == ["floor"]
    assert found(50) == []
