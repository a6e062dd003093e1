"""Chooses the views from which a sweep looks at one state of a scene."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from okeditor.core.analysis.close_ups import close_ups, close_view, direction, radius_of
from okeditor.core.analysis.depth_faults import DEEP
from okeditor.core.analysis.states import DocumentCopy, SceneState
from okeditor.core.data.arrays import Array, vec3
from okeditor.core.engines.building import blended_rows
from okeditor.core.errors import SceneError
from okeditor.core.frame.navigation import look, orbit
from okeditor.core.frame.view import View
from okeditor.core.scene.camera import view_through
from okeditor.core.traversal.scene_queue import SceneQueue

# Degrees around and above the scene.
ORBIT = [
    *((turn, 12) for turn in range(0, 360, 45)),
    *((turn, 50) for turn in range(20, 360, 90)),
    (30, -30),
    (210, -30),
]
BETWEEN = (68, 30), (160, -12), (290, 28)
# A moment is seen from three sides, so that one of them faces any upright pane. Each moment turns them on by a step.
MOMENT_SIDES, MOMENT_TURN, MOMENT_RISES = (0, 120, 240), 45, (12, 45, 12, -20)
CAMERAS_OF_A_MOMENT = 2
# Few people look from within the bounds of a blended object, and there its faults fill the picture.
INSIDE_WEIGHT = 0.05
# A fix that changes the look is also seen from these sides, this many times as far away as the orbit.
FAR, FAR_SIDES = "far from", {(15, 10): 2.5, (110, 30): 2.5, (200, 10): 5, (290, 45): 5}
# Motion is recorded at no more than this size.
WORKING_SIDE = 512

Shares = dict[tuple[str, ...], float]


@dataclass(frozen=True)
class Sample:
    """One view of one state. `share` is the part of its pixels that are wrong, or could not be judged.

    `error` is its visible error for each pixel of the picture, times `weight`: anything looks bad from close enough, so
    a view from half as far as the orbit counts a third. `in_full` says that both were counted at full size.
    `seen` has the share of each finding, by the paths of its objects. `camera` is the path of the one that it is from.
    """

    side: str
    view: View
    state: SceneState
    camera: str | None = None
    weight: float = 1.0
    share: float = 0.0
    error: float = 0.0
    in_full: bool = False
    seen: Shares = field(default_factory=dict, compare=False, repr=False)

    @property
    def name(self) -> str:
        return f"{self.side}, {self.state.name}" if self.state.name else self.side

    @property
    def reach(self) -> Literal["near", "around", "far"]:
        return "near" if self.weight < 1 else "far" if self.side.startswith(FAR) else "around"


def camera_views(copy: DocumentCopy, state: SceneState, queue: SceneQueue, picture: View) -> list[Sample]:
    position, samples = queue.traversal.position, []
    nodes = [node for node in copy.store.data.lenses if node < len(position) and position[node] >= 0]
    for node in sorted(nodes, key=lambda node: int(position[node])):
        try:
            view, path = view_through(copy.store, node, picture, queue.snapshot), queue.paths.of(node)
        except SceneError:  # A camera scaled to nothing sees nothing.
            continue
        samples.append(Sample(f"camera {path}", view, state, path))
    return samples if state.main else samples[:CAMERAS_OF_A_MOMENT]


def all_round_views(state: SceneState, queue: SceneQueue, picture: View) -> list[Sample]:
    """Returns orbits around the scene, and close views of the places where an order or a depth can go wrong."""
    orbits = [_orbit_view(state, picture, queue.overview, *side) for side in ORBIT]
    return orbits + [close_sample(name, view, state, queue) for name, view in close_ups(queue, picture)]


def far_views(state: SceneState, queue: SceneQueue, picture: View) -> list[Sample]:
    samples = []
    for side, factor in FAR_SIDES.items():
        view = _orbit_view(state, picture, queue.overview, *side).view
        eye = vec3(view.target + view.axes[2] * view.distance * factor)
        samples.append(Sample(f"{FAR} {_orbit_name(*side)}", replace(view, eye=eye), state))
    return samples


def further_views(copy: DocumentCopy, state: SceneState, queue: SceneQueue, picture: View) -> list[Sample]:
    """Returns close views of less likely places. A game's camera turns, so each that may lose precision does too."""
    samples = [close_sample(name, view, state, queue) for name, view in close_ups(queue, picture, further=True)]
    for each in camera_views(copy, state, queue, picture)[:CAMERAS_OF_A_MOMENT]:
        if each.view.near and radius_of(queue.overview) > each.view.near * DEEP:
            planes: dict[str, Any] = {"near": each.view.near, "far": each.view.far}
            turned = {turn: replace(look(each.view, math.radians(turn), 0), **planes) for turn in range(60, 360, 60)}
            samples += [Sample(f"{each.side} turned by {turn}°", view, state) for turn, view in turned.items()]
    return samples


def close_sample(name: str, view: View, state: SceneState, queue: SceneQueue) -> Sample:
    low, high = queue.boxes(np.flatnonzero(blended_rows(queue, view.engine)))
    is_inside = bool(((low < view.eye) & (view.eye < high)).all(1).any())
    weight = min(view.distance / view.framing(queue.overview).distance, 1) ** 1.5 * (INSIDE_WEIGHT if is_inside else 1)
    return Sample(name, view, state, weight=weight)


def changed_rows(queue: SceneQueue, at_rest: SceneQueue, engine: str) -> tuple[Array, Array]:
    """Returns the blended rows that are not as they are at rest, and those that are."""
    blended = np.flatnonzero(blended_rows(queue, engine))
    differs = _differs(queue, blended, at_rest, engine)
    return blended[differs], blended[~differs]


def moment_views(state: SceneState, queue: SceneQueue, at_rest: SceneQueue, picture: View, number: int) -> list[Sample]:
    """Returns views around the blended objects that have changed from rest. `number` counts the moments."""
    changed, unchanged = changed_rows(queue, at_rest, picture.engine)
    if len(queue.snapshot.traits.having("emitter")):  # Particles fly far from their emitter's own box.
        extent = queue.overview
    else:
        extent = queue.extent(changed if len(changed) else unchanged)
    samples = []
    for at, side in enumerate(MOMENT_SIDES):
        turn, rise = (side + number * MOMENT_TURN) % 360, MOMENT_RISES[(number + at) % len(MOMENT_RISES)]
        view = close_view(queue, picture, extent, direction(turn, rise))
        samples.append(close_sample(_orbit_name(turn, rise), view, state, queue))
    return samples


def _differs(queue: SceneQueue, rows: Array, other: SceneQueue, engine: str) -> Array:
    """Marks the rows that the other queue does not blend, or has with another transform, pose or material."""
    primitive, transform = queue.primitive[rows], queue.transform[rows]
    is_new = ~np.isin(primitive, other.primitive[blended_rows(other, engine)])
    if is_new.all():
        return is_new
    has_moved = (queue.transforms.matrix[transform] != other.transforms.matrix.take(transform, 0, mode="clip")).any(
        (1, 2)
    )
    pairs = zip(queue.primitives.materials, other.primitives.materials, strict=False)
    recoloured = np.isin(
        queue.primitives.material[primitive], [at for at, (now, before) in enumerate(pairs) if now is not before]
    )
    differs: Array = is_new | has_moved | recoloured | np.isin(primitive, queue.primitives.posed)
    return differs


def _orbit_name(turn: float, rise: float) -> str:
    return f"orbit {turn}°, {rise}° up"


def _orbit_view(state: SceneState, picture: View, extent: Array, turn: float, rise: float) -> Sample:
    return Sample(_orbit_name(turn, rise), picture.blank().framing(extent, direction(turn, rise)), state)


def scaled_down(view: View, side: float) -> View:
    scale = min(side / max(view.size), 1)
    return replace(view, size=(max(round(view.size[0] * scale), 1), max(round(view.size[1] * scale), 1)))


def views_beside(sample: Sample) -> list[Sample]:
    """Returns views a little to each side of one, for judging a fix that was chosen on it."""
    steps = (0.25, 0.12), (-0.25, 0.12), (0.2, -0.2), (-0.2, -0.2)
    return [
        replace(sample, side=f"beside {sample.side}", view=orbit(sample.view, *step), camera=None) for step in steps
    ]


def views_between(state: SceneState, queue: SceneQueue, picture: View) -> list[Sample]:
    """Returns orbits from sides that no sweep takes."""
    return [_orbit_view(state, picture, queue.overview, *side) for side in BETWEEN]
