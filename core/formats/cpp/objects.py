"""Reads a scene's objects in the terms of the engine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.skin import PosedMesh
from okeditor.core.data.traits import NO_TRAITS, Traits, read_traits
from okeditor.core.data.transforms import (
    POSITION,
    ROTATION,
    SCALE,
    compose,
    euler_from_quaternion,
    quaternion_from_euler,
)
from okeditor.core.formats.cpp.layout import SCENE
from okeditor.core.formats.cpp.tables import Ranges, Tables
from okeditor.core.store.store import Store

_CARRIED_TRAITS = ("speed", "spin")


class EngineObject(NamedTuple):
    """`transform` is the position, rotation and scaling. `visible` counts the ancestors, unlike the engine's.

    `residual` is any shear that those lack, to be baked into the mesh. `losses` say what the engine cannot be given.
    """

    name: str
    parent: int
    transform: tuple[float, ...]
    ranges: Ranges
    visible: bool
    traits: Traits
    world: Array
    residual: Array | None
    losses: tuple[str, ...]

    def add_to(self, tables: Tables, parent: int, transform: Sequence[float]) -> int:
        for what in self.losses:
            tables.leave_out(what, self.name)
        is_mirrored = bool(self.ranges) and bool(np.linalg.det(self.world[:3, :3]) < 0)
        options = {
            "visible": self.visible,
            "traits": self.traits,
            "is_mirrored": is_mirrored,
            "residual": self.residual,
        }
        return tables.add(self.name, parent, transform, self.ranges, **options)  # type: ignore[arg-type]


def engine_transforms(trs: Array) -> Array:
    """Converts n x 10 TRS to n x 9: a position, the pitch, yaw and roll, and a scaling."""
    angles = euler_from_quaternion(trs[:, ROTATION])
    return np.hstack([trs[:, POSITION], np.round(angles, 9), trs[:, SCALE]])


def trs_from_engine(transforms: Array) -> Array:
    """The inverse of `engine_transforms`."""
    return np.hstack([transforms[:, :3], quaternion_from_euler(transforms[:, 3:6]).reshape(-1, 4), transforms[:, 6:]])


def engine_objects(store: Store, roots: Sequence[int]) -> dict[int, EngineObject]:
    """Returns the objects as they were authored, by node id and in preorder."""
    data, order, waiting = store.data, list[tuple[int, int]](), [(root, SCENE) for root in reversed(roots)]
    while waiting:
        order.append(own := waiting.pop())
        waiting += [(child, own[0]) for child in reversed(data.children.get(own[0], ()))]
    nodes = np.array([node for node, _ in order], np.int64)
    trs = data.nodes.trs[nodes]
    authored, plain, transforms = data.authored_matrices(nodes), compose(trs), engine_transforms(trs).tolist()
    is_sheared = np.asarray(~np.isclose(authored, plain, rtol=1e-5, atol=1e-6).all((1, 2)))
    found, in_engine = dict[int, EngineObject](), dict[int, Array]()  # The world matrices that differ in the engine.
    for at, (node, parent) in enumerate(order):
        above = found.get(parent)
        world, residual = above.world @ authored[at] if above else authored[at], None
        if is_sheared[at] or parent in in_engine:
            in_engine[node] = in_engine.get(parent, above.world if above else np.eye(4)) @ plain[at]
            residual = np.linalg.pinv(in_engine[node]) @ world
        primitives = data.primitives_of(node)
        ranges = tuple(
            (store.mesh_at_rest(each), data.materials[data.primitives.material[each]]) for each in primitives
        )
        traits = read_traits(data.extras[node])[0] if node in data.extras else NO_TRAITS
        losses = {
            "animation": node in data.animated,
            "skins and morphs, but for the pose at rest": any(
                isinstance(data.meshes[data.primitives.mesh[each]], PosedMesh) for each in primitives
            ),
            "lights": node in data.lights,
            "cameras, but for their places": node in data.lenses,
        }
        for name in Traits.__struct_fields__ if traits != NO_TRAITS else ():
            losses[f"the trait '{name}'"] = name not in _CARRIED_TRAITS and getattr(traits, name) is not None
        visible = node not in data.invisible and (above is None or above.visible)
        lost = tuple(what for what, is_lost in losses.items() if is_lost)
        found[node] = EngineObject(
            data.names[node], parent, tuple(transforms[at]), ranges, visible, traits, world, residual, lost
        )
    return found
