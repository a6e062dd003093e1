"""The blend, depth and culling state of each row, as the engine sets it."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import BLENDED, OPAQUE, OVERLAY, Material
from okeditor.core.data.mesh import TRIANGLES
from okeditor.core.data.primitives import PrimitiveInstances
from okeditor.core.data.world_transforms import WorldTransforms


class Blend(IntEnum):
    OFF = 0
    ALPHA = 1
    ADDITIVE = 2


class Cull(IntEnum):
    """The winding that is dropped: a mirrored transform turns back faces into front ones."""

    NONE = 0
    CLOCKWISE = 1
    COUNTERCLOCKWISE = 2


class State(NamedTuple):
    blend: Blend
    depth_test: bool
    depth_write: bool
    cull: Cull


def _blend(material: Material) -> Blend:
    if material.alpha_mode == "additive":
        return Blend.ADDITIVE
    return Blend.ALPHA if material.blends else Blend.OFF


@dataclass(frozen=True, eq=False)
class States:
    """The material sets the blend function and the culling; the pass sets the depth test and write, off for the sky."""

    blend: Array
    depth_test: Array
    depth_write: Array
    cull: Array

    @classmethod
    def of(
        cls,
        primitives: PrimitiveInstances,
        transforms: WorldTransforms,
        primitive: Array,
        render_pass: Array,
        sky: Array,
    ) -> "States":
        by_material = np.array([(_blend(m), m.depth_write, m.double_sided) for m in primitives.materials], np.int8)
        blend, writes, two_sided = by_material.reshape(-1, 3).T.take(primitives.material[primitive], 1)
        culled = (two_sided == 0) & (primitives.topology[primitive] == TRIANGLES)
        return cls(
            blend,
            (render_pass != OVERLAY) & ~sky,
            ((render_pass == OPAQUE) & ~sky) | ((render_pass == BLENDED) & (writes > 0)),
            culled * (np.int8(Cull.CLOCKWISE) + transforms.mirrored[primitives.transform[primitive]]),
        )

    def __getitem__(self, row: int) -> State:
        return State(
            Blend(self.blend[row]), bool(self.depth_test[row]), bool(self.depth_write[row]), Cull(self.cull[row])
        )
