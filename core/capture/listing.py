"""Lists a capture's draws as a Frame, so that all which reads a frame can read a capture."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from okeditor.core.capture.draw_states import DrawState
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.record import COPY, Call, Framebuffer
from okeditor.core.capture.timeline import Target, Timeline
from okeditor.core.data.arrays import run_starts
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import Mesh, measure
from okeditor.core.data.paths import Paths
from okeditor.core.data.primitives import PrimitiveInstances
from okeditor.core.data.world_transforms import WorldTransforms
from okeditor.core.frame.frame import BACKDROP, Frame, FrameCamera, Pass
from okeditor.core.frame.frustum import Planes
from okeditor.core.frame.pipeline_state import Glass
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.view import View

# A rectangle that fills the screen has no more vertices than this.
SCREEN_VERTICES = 6
BEHIND_GLASS = "behind glass"


@dataclass(frozen=True, eq=False)
class CapturedQueue(Queue):
    """A row is a node with one of its materials. A capture has no geometry, so every mesh is the same single point."""

    hierarchy: Hierarchy

    @cached_property
    def paths(self) -> Paths:
        return self.hierarchy.paths


def _pass_name(call: Call, state: DrawState, framebuffer: Framebuffer, is_in_scene: bool) -> str:
    if call.role:
        return {"backdrop": BEHIND_GLASS}.get(call.role, call.role)
    if not framebuffer.color or not any(state.pipeline.color_mask):
        return "depth pre-pass" if state.pipeline.depth_write else "stencil"
    if call.call == COPY:
        return "copy"
    is_screen = 0 < call.vertices <= SCREEN_VERTICES and call.parts == 1 and not is_in_scene
    if not state.tests_depth:
        return "full screen" if is_screen else "overlay"
    if state.pipeline.glass == Glass.BACKDROP:
        return "transmission"
    return "blended" if state.is_seen_through else "opaque"


def list_draws(timeline: Timeline) -> Frame:
    """Returns the frame of all the draws. `frame_for` makes it that of one target."""
    record, known = timeline.record, {each.id for each in timeline.record.scene.nodes}
    targets = [timeline.targets[at] for at in timeline.target_index.tolist()]
    names = [
        _pass_name(call, timeline.states[state], target.framebuffer, call.node in known)
        for call, state, target in zip(record.draws, timeline.state_index.tolist(), targets, strict=True)
    ]
    programs = [name or f"program {at + 1}" for at, name in enumerate(record.programs)]
    groups = [
        call.groups or (targets[draw].name, names[draw], programs[call.program], f"draw {draw}")
        for draw, call in enumerate(record.draws)
        if call.node not in known
    ]
    hierarchy = Hierarchy(record.scene, groups)

    # A material of the scene is known by its id. A draw without one has its program for a material, and is a range
    # of its own, numbered by the node's earlier draws to that target.
    leaves, rows, materials = iter(hierarchy.leaves), dict[tuple[int, object], int](), dict[object, str]()
    row_of_draw, earlier = [], Counter[tuple[int, Target]]()
    for call, target in zip(record.draws, targets, strict=True):
        node = hierarchy.node_with(call.node) if call.node in known else next(leaves)
        own = hierarchy.materials.get(call.material) if call.node in known else None
        key = call.material if own else (programs[call.program], earlier[node, target])
        earlier[node, target] += 1
        materials[key] = own.name if own else programs[call.program]
        row_of_draw.append(rows.setdefault((node, key), len(rows)))

    numbers = {name: at for at, name in enumerate(dict.fromkeys(names))}
    starts = run_starts(timeline.target_index, np.array([numbers[name] for name in names]), timeline.is_sorted)
    passes = [_pass(names[at], targets[at], bool(timeline.is_sorted[at])) for at in starts.tolist()]
    return Frame(
        _queue(hierarchy, list(rows), materials),
        tuple(passes),
        tuple(each.pipeline for each in timeline.states),
        rows=np.array(row_of_draw, np.int64),
        pass_index=np.repeat(np.arange(len(passes)), np.diff(starts, append=len(names))),
        state_index=timeline.state_index,
        repeat=np.zeros(len(names), np.int64),
    )


def _pass(name: str, target: Target, is_sorted: bool) -> Pass:
    return Pass(name, is_sorted, target.blend_space, target.name)


def frame_for(frame: Frame, target: Target) -> Frame:
    """The camera is not known. Its view only gives the picture its size."""
    camera = FrameCamera(View(size=target.size), Planes(1, np.inf))

    def as_seen(own: Pass) -> Pass:
        if own.target == target.name:
            return replace(own, camera=camera)
        return replace(own, depth_sorted=False, target=BACKDROP if own.name == BEHIND_GLASS else own.target)

    return replace(frame, passes=tuple(map(as_seen, frame.passes)), target=target.name)


def _queue(hierarchy: Hierarchy, rows: list[tuple[int, object]], names: dict[object, str]) -> CapturedQueue:
    numbers, zeros = {key: at for at, key in enumerate(names)}, np.zeros(len(rows), np.int64)
    plain, mesh = {name: Material(name=name) for name in set(names.values())}, Mesh([(0, 0, 0)], topology=1)
    measured = measure([mesh])
    primitives = PrimitiveInstances(
        object(),
        len(rows),
        [mesh],
        [plain[name] for name in names.values()],
        node=np.array([node for node, _ in rows], np.int64),
        transform=zeros,
        mesh=zeros,
        material=np.array([numbers[key] for _, key in rows], np.int64),
        render_pass=zeros,
        **{name: values[zeros] for name, values in measured.items()},  # type: ignore[arg-type]
    )
    owned = [own.materials if (own := hierarchy.object_at(node)) else () for node, _ in rows]
    ranges = [
        key[1] if isinstance(key, tuple) else each.index(key) if key in each else 0
        for each, (_, key) in zip(owned, rows, strict=True)
    ]
    transforms = WorldTransforms.of(np.eye(4)[None], measured["low"], measured["high"])
    return CapturedQueue(hierarchy.names, primitives, transforms, np.arange(len(rows)), np.array(ranges), hierarchy)
