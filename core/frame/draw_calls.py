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
from okeditor.core.frame.frame import SCREEN, Frame, FrameCamera, Pass
from okeditor.core.frame.frustum import cull
from okeditor.core.frame.pipeline_state import PipelineState, check_state
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.view import View


class DrawCall(NamedTuple):
    """The material gives colour, alpha and the alpha test, and `state` all the rest. `matrix` is a world matrix."""

    name: str
    mesh: Mesh
    material: Material
    state: PipelineState = PipelineState()
    matrix: ArrayLike | None = None


PassCalls = tuple[Pass, Sequence[DrawCall]] | tuple[Pass, Sequence[DrawCall], View]


def frame_from_calls(view: View, passes: Sequence[PassCalls], target: str = SCREEN) -> Frame:
    """Takes each pass with its calls, and with its own view if that is not `view`. Nothing is culled or sorted."""
    views = [entry[2] if len(entry) == 3 else view for entry in passes]
    for entry, own in zip(passes, views, strict=True):
        if entry[0].camera is not None or not isinstance(own, View) or own.size != view.size:
            raise SceneError(
                f"the pass {entry[0].name!r} takes its camera as a View of the frame's size, after its calls"
            )
        if entry[0].blend_space == "hdr":
            raise SceneError(f"the pass {entry[0].name!r} must blend in srgb or linear: only a capture has hdr")
    calls = [call for entry in passes for call in entry[1]]
    for call in calls:
        if not isinstance(call.mesh, Mesh) or not isinstance(call.material, Material):
            raise SceneError(f"the call {call.name!r} needs a Mesh and a Material")
        check_state(call.state, f"the call {call.name!r}")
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

    cameras = {own: FrameCamera(own, cull(queue, own)[1]) for own in views}
    states = {state: at for at, state in enumerate(dict.fromkeys(call.state for call in calls))}
    return Frame(
        queue,
        tuple(replace(entry[0], camera=cameras[own]) for entry, own in zip(passes, views, strict=True)),
        tuple(states),
        rows=index,
        pass_index=np.repeat(np.arange(len(passes)), np.array([len(entry[1]) for entry in passes], np.int64)),
        state_index=np.array([states[call.state] for call in calls], np.int64),
        repeat=zeros,
        target=target,
    )
