"""Builds a frame from a plain list of draw calls, with no scene and no engine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.arrays import finite
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import Mesh, measure
from okeditor.core.data.paths import Names
from okeditor.core.data.primitives import PrimitiveInstances, passes_of
from okeditor.core.data.world_transforms import WorldTransforms
from okeditor.core.errors import SceneError
from okeditor.core.frame.frame import Camera, Frame, Pass
from okeditor.core.frame.frustum import cull
from okeditor.core.frame.pipeline_state import BlendFactor, PipelineState
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.view import View


class DrawCall(NamedTuple):
    """The material only shades. Blending, depth and culling are as `state` says. `matrix` is a world matrix."""

    name: str
    mesh: Mesh
    material: Material
    state: PipelineState = PipelineState()
    matrix: ArrayLike | None = None


def frame_from_calls(view: View, passes: Sequence[tuple[Pass, Sequence[DrawCall]]]) -> Frame:
    """Takes each pass with its calls, in order. Nothing is culled or sorted. A pass without a camera gets `view`."""
    calls = [call for _, listed in passes for call in listed]
    for call in calls:
        if (factor := call.state.blend.destination) in (BlendFactor.DST_COLOR, BlendFactor.ONE_MINUS_DST_COLOR):
            raise SceneError(f"{factor.name} can only be a source factor, and {call.name!r} has it as destination")
    # Each call is a node, a transform, a primitive instance and a row of the queue, all with the call's index.
    index, zeros = np.arange(len(calls)), np.zeros(len(calls), np.int64)
    meshes, materials = tuple(call.mesh for call in calls), tuple(call.material for call in calls)
    measured = measure(meshes)
    primitives = PrimitiveInstances(
        object(), len(calls), meshes, materials, index, index, index, index, passes_of(materials), **measured  # type: ignore[arg-type]
    )  # fmt: skip
    matrices = [np.eye(4) if call.matrix is None else finite(call.matrix, (4, 4), "matrix") for call in calls]
    transforms = WorldTransforms.of(np.reshape(matrices, (-1, 4, 4)), measured["low"], measured["high"])
    queue = Queue(Names(call.name for call in calls), primitives, transforms, index, zeros)

    camera = Camera(view, cull(queue, view)[1])
    states = {state: at for at, state in enumerate(dict.fromkeys(call.state for call in calls))}
    return Frame(
        queue,
        tuple(replace(each, camera=each.camera or camera) for each, _ in passes),
        tuple(states),
        rows=index,
        pass_index=np.repeat(np.arange(len(passes)), [len(listed) for _, listed in passes]),
        state_index=np.array([states[call.state] for call in calls], np.int64),
        repeat=zeros,
    )
