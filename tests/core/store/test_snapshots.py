"""A snapshot never changes, taking one changes nothing, and one made step by step equals one made from scratch."""

import contextlib
from collections.abc import Mapping, MutableMapping, MutableSequence, MutableSet
from dataclasses import fields, is_dataclass

import numpy as np
import pytest
from support.animated import Builder
from support.random_edits import EDITS, random_edit
from support.scenes import everything, pane

from okeditor import Document, EditError, Image, Mesh, OkItem
from okeditor.core.data.kinds import LISTS
from okeditor.core.data.mesh import ATTRIBUTE_WIDTHS
from okeditor.core.data.origin import MeshOrigin, Origin
from okeditor.core.data.skin import PosedMesh
from okeditor.core.data.traits import TraitTable
from okeditor.core.data.tree_index import TreeIndex
from okeditor.core.edit import mesh_splitting
from okeditor.core.scene.object import row_of
from okeditor.core.store.snapshot import Snapshot
from okeditor.core.store.snapshot_cache import SnapshotCache

MORE_ACTIONS = ("undo", "redo", "play", "reset", "variant", "traits", "hide", "split", "move joint", "recolour")
SEEDS = range(8)


def rich_document(folder):
    """Returns a document with a skin, morph targets, a variant, animations, and a hook that spawns and recolours."""
    builder = Builder()
    skinning = {
        "JOINTS_0": builder.accessor([[0, 1, 0, 0]] * 4, "<u2"),
        "WEIGHTS_0": builder.accessor([[1, 0, 0, 0], [0.75, 0.25, 0, 0], [0, 1, 0, 0], [0.5, 0.5, 0, 0]]),
    }
    targets = [{"POSITION": builder.accessor(np.eye(4, 3)), "TEXCOORD_0": builder.accessor(np.eye(4, 2))}]
    texture = builder.texture([[[255, 0, 0, 128]]])
    builder.gltf["nodes"] = [
        {"name": "body", "mesh": builder.textured_pane(texture, attributes=skinning, targets=targets), "skin": 0},
        {"name": "hip", "children": [2]},
        {"name": "arm", "translation": [0, 1, 0]},
        {"name": "face", "mesh": builder.textured_pane(texture, targets=targets)},
        {"name": "glass", "mesh": builder.pane([0, 0, 1, 0.5]), "children": [5]},
        {"name": "wheel", "mesh": builder.pane([0, 1, 0, 1]), "extras": {"okinawa": {"spin": [0, 1, 0]}}},
    ]
    builder.add("skins", joints=[1, 2])
    builder.variant("green", {2: 3})
    builder.clip(
        "all",
        (2, "translation", [0, 1], [[0, 1, 0], [2, 1, 0]], "LINEAR"),
        (0, "weights", [0, 1], [0, 1], "LINEAR"),
        (3, "weights", [0, 1], [1, 0], "LINEAR"),
        (None, "/materials/2/pbrMetallicRoughness/baseColorFactor", [0, 1], [[0, 0, 1, 1], [1, 0, 0, 0]], "LINEAR"),
    )
    document = builder.load(folder)
    document.add("point light")
    document.scene.add_object(Spawner("spawner", Mesh(np.eye(3), colors=np.eye(3))))
    return document


class Spawner(OkItem):
    def step_self(self, dt):
        self.attach(pane("spark"))
        self.edit_material(color=(self.scene.time % 1, 0, 0, 1))
        self.move(dt, 0, 0)


def random_action(document, rng, kind):
    scene, store = document.scene, document.store
    if kind in ("play", "reset", "variant", "undo", "redo"):
        actions = {
            "play": lambda: scene.advance(rng.uniform(0.01, 0.1)),
            "reset": scene.reset,
            "variant": lambda: setattr(document, "variant", None if document.variant else "green"),
            "undo": document.undo,
            "redo": document.redo,
        }
        return actions[kind]()
    store.playback.undo_step_edits()  # Otherwise an object that a hook has spawned might be chosen.
    objects = list(everything(scene.roots))
    items = [each for each in objects if isinstance(each, OkItem) and each.ranges]
    if kind in EDITS or not items:
        return random_edit(document, rng, kind)
    item = items[rng.integers(len(items))]
    match kind:
        case "traits":
            item.speed = rng.integers(2, size=3)
        case "hide":
            item.visible = not item.visible
        case "recolour":
            item.edit_material(color=tuple(rng.random(4)))
        case "move joint":
            for each in objects:
                if each.name.startswith("hip"):
                    each.move(*rng.normal(size=3))
        case "split":
            splits = mesh_splitting.sort_triangles, mesh_splitting.split_sides, mesh_splitting.split_range
            if len(item.ranges[0].mesh.indices) < 40:  # Sorting a larger mesh is slow.
                with document.edit("Split"):
                    splits[rng.integers(3)](store, row_of(item)[1], 0)


def random_states(document, seed):
    """Yields before the first random action, and after each."""
    rng = np.random.default_rng(seed)
    yield "load"
    for kind in ["play", *rng.choice([*EDITS, *MORE_ACTIONS * 3, "play", "play", "undo", "undo"], 30).tolist()]:
        with contextlib.suppress(EditError):
            random_action(document, rng, kind)
        yield kind


def parts_of(value):
    """Returns what a value holds, or hands out on request, by name. For a plain value it returns None."""
    if isinstance(value, Origin | MeshOrigin):  # Only a format's own code looks into the opened file.
        return {name: part for name, part in value._asdict().items() if name != "source"}
    if isinstance(value, Mesh):
        posing = ("rig", "palette", "morph") if isinstance(value, PosedMesh) else ()
        return {name: getattr(value, name) for name in (*ATTRIBUTE_WIDTHS, "indices", "topology", "origin", *posing)}
    if isinstance(value, Image):
        return {"pixels": value.pixels, "alpha_histogram": value.alpha_histogram}
    if isinstance(value, TraitTable):
        return {**value, "having": value.having("spin"), "column": value.column("spin")}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple | list):
        return dict(enumerate(value))
    if not is_dataclass(value):
        return None
    parts = {each.name: getattr(value, each.name) for each in fields(value) if each.name != "owner"}
    if isinstance(value, Snapshot):
        parts["listed"] = tuple(map(value.listed, LISTS))
    if isinstance(value, TreeIndex):
        parts["depth"] = value.depth
    return parts


def reachable(value, path="", seen=None):
    """Yields the path and the value of everything that `value` reaches, except what `seen` has by id already."""
    seen = {} if seen is None else seen
    parts = None if id(value) in seen else parts_of(value)
    if parts is not None:
        seen[id(value)] = value
    if parts is not None or id(value) not in seen:
        yield path, value
    for name, part in (parts or {}).items():
        yield from reachable(part, f"{path}.{name}", seen)


def digest(value):
    """Returns a copy of everything that `value` reaches, as nested plain values that can be compared."""
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    if isinstance(value, set):
        return frozenset(value)
    parts = parts_of(value)
    return value if parts is None else {name: digest(part) for name, part in parts.items()}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_snapshot_never_changes(tmp_path, seed):
    document, digests = rich_document(tmp_path), {}
    for _ in random_states(document, seed):
        for snapshot in {document.store.snapshot(), document.store.shown()} - digests.keys():
            digests[snapshot] = digest(snapshot)
    document.history.go_to(0)
    document.store.snapshot()
    assert any(snapshot.time > 0 for snapshot in digests)
    for snapshot, taken in digests.items():
        assert digest(snapshot) == taken


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_that_a_snapshot_reaches_can_be_written(tmp_path, seed):
    document, seen, arrays = rich_document(tmp_path), {}, []
    for _ in random_states(document, seed):
        for path, value in reachable((document.store.snapshot(), document.store.shown()), seen=seen):
            assert not isinstance(value, MutableMapping | MutableSequence | MutableSet), path
            if isinstance(value, np.ndarray):
                arrays.append(path)
                with pytest.raises(ValueError, match="read-only"):
                    value[...] = value
    assert {"palette", "targets", "pixels", "depth", "column"} <= {path.rpartition(".")[2] for path in arrays}


def test_an_image_keeps_its_pixels_when_the_caller_reuses_the_array():
    pixels = np.zeros((1, 1, 4), np.uint8)
    image = Image(pixels)
    pixels += 1
    assert not image.pixels.any()


def digest_of_scene_data(data):
    tables = {name: vars(data)[name] for name in ("nodes", "primitives", "matrices")}
    rows = {name: table.rows(slice(table.count)) for name, table in tables.items()}
    # Meshes and materials never change, so it is enough that they are still the same objects.
    return digest(
        vars(data) | rows | {"meshes": list(map(id, data.meshes)), "materials": list(map(id, data.materials))}
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_taking_a_snapshot_leaves_the_scene_data_alone(tmp_path, seed):
    document = rich_document(tmp_path)
    store = document.store
    for kind in random_states(document, seed):
        before, version = digest_of_scene_data(store.data), store.version
        store.shown()
        assert digest_of_scene_data(store.data) == before, kind
        assert store.version == version


def assert_same_snapshots(made, reference, nodes):
    """Compares what concerns `nodes`. A primitive instance that has been replaced may keep an older pose."""

    def comparable(snapshot):
        primitives, own = snapshot.primitives, snapshot.primitives_of(nodes)
        columns = {name: value[own] for name, value in vars(primitives).items() if isinstance(value, np.ndarray)}
        meshes = [primitives.meshes[mesh] for mesh in columns["mesh"]]
        inexact = [columns.pop("low"), columns.pop("high"), *(mesh.positions for mesh in meshes)]
        inexact += [column[nodes] for column in vars(snapshot.transforms).values()]
        exact = parts_of(snapshot) | {"primitives": columns, "transforms": None, "materials": primitives.materials}
        return digest(exact | {"posed": primitives.posed, "variant": primitives.variant}), inexact

    (exact, inexact), (expected_exact, expected_inexact) = comparable(made), comparable(reference)
    assert exact == expected_exact
    for array, expected in zip(inexact, expected_inexact, strict=True):
        assert np.allclose(array, expected, atol=1e-4)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_incremental_snapshot_equals_one_made_from_scratch(tmp_path, seed):
    document = rich_document(tmp_path)
    store, playback = document.store, document.store.playback
    store.add_nodes([""] * 300)  # In a small store, the tree index is always made from scratch.
    for at, _ in enumerate(random_states(document, seed)):
        if seed % 2 and at % 3:  # Several changes then add up between two snapshots.
            continue
        nodes = np.arange(store.data.nodes.count)
        reference = SnapshotCache().current(store.data, store.version, playback.variant, playback.stepped_materials)
        assert_same_snapshots(store.snapshot(), reference, nodes)
        if playback.pose:
            assert_same_snapshots(store.shown(), playback.pose.copied().snapshot(store.data, reference), nodes)


def test_a_frame_made_from_the_one_before_equals_one_made_from_the_rest_pose(tmp_path):
    document = rich_document(tmp_path)
    document.scene.find("/spawner").delete()  # Its edits would give every step a new rest snapshot.
    store = document.store
    for _ in range(8):
        document.scene.advance(0.02)
        shown, rest = store.shown(), SnapshotCache().current(store.data, store.version, None, ())
        reference = store.playback.pose.copied().snapshot(store.data, rest)
        assert_same_snapshots(shown, reference, np.arange(store.data.nodes.count))


def test_a_material_edit_does_not_pose_the_skins_again(tmp_path):
    document = rich_document(tmp_path)
    body, arm = document.scene.find("/body"), document.scene.find("/hip/arm")
    posed = body.ranges[0].mesh
    body.edit_material(roughness=0.1)
    assert body.ranges[0].mesh is posed
    arm.move(1, 0, 0)
    assert not np.array_equal(body.ranges[0].mesh.positions, posed.positions)
    document.undo()
    assert np.array_equal(body.ranges[0].mesh.positions, posed.positions)


@pytest.mark.parametrize("way", ["paste", "split"])
def test_a_skinned_mesh_that_leaves_its_joints_keeps_its_pose(tmp_path, way):
    document = rich_document(tmp_path)
    body = document.scene.find("/body")
    document.scene.find("/hip/arm").move(1, 0, 0)
    posed = body.ranges[0].mesh.positions
    if way == "paste":
        [copy] = Document().paste(document.copy([body]))
    else:
        mesh_splitting.split_range(*row_of(body), 0)
        [copy] = body.children
    copy.edit_material(roughness=0.1)
    assert np.allclose(copy.ranges[0].mesh.positions, posed)
    assert np.allclose(row_of(copy)[0].snapshot().local_bounds(np.array([row_of(copy)[1]]))[1][0, 0], 3)


def test_a_fork_has_the_authored_scene_and_the_pose_and_ignores_later_changes(tmp_path):
    document = rich_document(tmp_path)
    store, authored = document.store, len(document.scene.draw())
    document.scene.advance(0.1)
    assert len(document.scene.draw()) > authored
    fork = store.fork()
    data, shown, stepping = digest_of_scene_data(fork.data), fork.shown(), set(fork.hooks.overriding["step_self"])
    assert shown.time == pytest.approx(0.1)
    assert len(shown.primitives_of(shown.tree.subtrees(np.array(document.scene.root_ids)))) == authored

    document.scene.find("/face").step_self = lambda dt: None
    for _ in random_states(document, 0):
        pass
    assert digest_of_scene_data(fork.data) == data
    assert fork.shown() is shown
    assert fork.hooks.overriding["step_self"] == stepping
