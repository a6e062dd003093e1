"""The move, rotate and scale handles: where they are in the picture, and what dragging one means."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.edit import transform_edits
from okeditor.core.frame.view import View
from okeditor.core.render.guides import grid_spacing
from okeditor.core.store.store import Store

# In pixels at a scale of 100%.
SIZE, GRIP = 85, 8
ANGLE_STEP, SCALE_STEP = math.radians(15), 0.1
ALL = (0, 1, 2)


class Tool(StrEnum):
    SELECT = "Select"
    MOVE = "Move"
    ROTATE = "Rotate"
    SCALE = "Scale"


@dataclass(frozen=True, eq=False)
class Handle:
    """`points` has the shape (n, 2), in pixels: a polyline for one axis, a square for two, or a dot for all three."""

    axes: tuple[int, ...]
    points: Array

    def distance(self, point: Array) -> float:
        """Returns the pixels from a point to the handle's nearest segment. A square or a dot is easier to hit."""
        if len(self.axes) > 1:
            return float(lengths(self.points.mean(0) - point)) / 1.5
        start, step = self.points[:-1], np.diff(self.points, axis=0)
        along = np.clip(((point - start) * step).sum(1) / np.maximum((step * step).sum(1), 1e-9), 0, 1)
        return float(lengths(start + step * along[:, None] - point).min())


class Gizmo:
    """Stands at the mean of the nodes' origins. `axes` has a unit vector in the world for each of X, Y and Z.

    Scaling is always along local axes, since translation, rotation and scale cannot express shear.
    """

    def __init__(self, store: Store, nodes: Array, view: View, tool: Tool, local: bool, ratio: float) -> None:
        self._store, self._nodes, self._view, self.tool, self._ratio = store, nodes, view, tool, ratio
        matrices = transform_edits.world_matrices(store, nodes)
        self.origin: Array = matrices[:, :3, 3].mean(0)
        own = matrices[-1, :3, :3].T
        usable = (local or tool == Tool.SCALE) and lengths(own).all()
        self.axes: Array = own / lengths(own)[:, None] if usable else np.eye(3)
        x, y, self._depth = view.project(self.origin)
        self.center = np.array([x, y])
        self.handles = self._handles() if self._depth > 0 else []

    def _handles(self) -> list[Handle]:
        view = self._view
        # The axes, scaled to the length in the world that covers SIZE pixels at the gizmo's depth.
        reach = self.axes * lengths(
            view.unproject(SIZE * self._ratio, 0, self._depth) - view.unproject(0, 0, self._depth)
        )
        towards_eye = np.abs(self.axes @ self._ray(self.center)[1])

        def at(offsets: Array) -> Array:
            return view.project(self.origin + offsets)[:, :2]

        if self.tool == Tool.ROTATE:
            angle = np.linspace(0, math.tau, 49)[:, None]
            return [Handle((k,), at(np.cos(angle) * reach[k - 2] + np.sin(angle) * reach[k - 1])) for k in ALL]
        square = np.array([[0.3, 0.3], [0.5, 0.3], [0.5, 0.5], [0.3, 0.5]])
        # An axis that points at the eye, or a plane seen edge on, cannot be dragged.
        return [
            *(Handle((k,), at(np.array([[0.16], [1]]) * reach[k])) for k in ALL if towards_eye[k] < 0.985),
            *(
                Handle(((k + 1) % 3, (k + 2) % 3), at(square @ reach[[k - 2, k - 1]]))
                for k in ALL
                if towards_eye[k] > 0.2
            ),
            Handle(ALL, self.center[None]),
        ]

    def handle_at(self, point: Array) -> Handle | None:
        nearest = min(self.handles, key=lambda handle: handle.distance(point), default=None)
        return nearest if nearest and nearest.distance(point) <= GRIP * self._ratio else None

    def _ray(self, point: Array) -> tuple[Array, Array]:
        """Returns the origin and unit direction, in the world, of the ray through a pixel."""
        start = self._view.unproject(point[0], point[1], 0)
        direction = self._view.unproject(point[0], point[1], self._depth) - start
        return start, direction / lengths(direction)

    def _on_plane(self, point: Array, normal: Array) -> Array:
        """Returns where the ray through a pixel meets the plane through the gizmo's origin."""
        start, direction = self._ray(point)
        side = math.copysign(1, self._ray(self.center)[1] @ normal)
        # Beyond the plane's horizon the cursor would otherwise mean a point behind the eye.
        reached: Array = start + direction * (
            (self.origin - start) @ normal * side / max(direction @ normal * side, 0.02)
        )
        return reached

    def drag(self, handle: Handle, start: Array, now: Array, snap: bool) -> tuple[Callable[[], None], str]:
        """Returns the command for a drag between two pixels, and its amount as text."""
        store, nodes, chosen, sight = self._store, self._nodes, list(handle.axes), self._ray(self.center)[1]

        def snapped(value: Array | float, step: float) -> Array:
            return np.round(np.divide(value, step)) * step if snap else np.asarray(value)

        if self.tool == Tool.ROTATE:
            axis = self.axes[chosen[0]]
            angle = float(snapped(self._angle(axis, start, now), ANGLE_STEP))
            return lambda: transform_edits.rotate(store, nodes, axis, angle, self.origin), f"{math.degrees(angle):.1f}°"
        if self.tool == Tool.SCALE:
            arm = start - self.center
            grown = (
                2 ** ((now - start) @ (1, -1) / (SIZE * self._ratio))
                if handle.axes == ALL
                else (now - self.center) @ arm / (arm @ arm)
            )
            factors = np.ones(3)
            factors[chosen] = factor = max(float(snapped(grown, SCALE_STEP)), SCALE_STEP if snap else 0.01)
            return lambda: transform_edits.scale(store, nodes, factors, self.axes, self.origin), f"x {factor:.3g}"
        # A move follows the cursor on a plane. For one axis, that is the plane through it that best faces the eye.
        if len(chosen) == 1:
            normal = sight - self.axes[chosen[0]] * (sight @ self.axes[chosen[0]])
        else:
            normal = self._view.axes[2] if handle.axes == ALL else np.cross(*self.axes[chosen])
        normal = normal / lengths(normal)
        amounts = (self._on_plane(now, normal) - self._on_plane(start, normal)) @ np.linalg.pinv(self.axes[chosen])
        amounts = snapped(amounts, grid_spacing(self._view) / 2)
        return lambda: transform_edits.move(store, nodes, amounts @ self.axes[chosen]), ", ".join(
            f"{each:.4g}" for each in amounts
        )

    def _angle(self, axis: Array, start: Array, now: Array) -> float:
        sight = self._ray(self.center)[1]
        if abs(axis @ sight) < 0.2:  # Edge on, the ring turns as if its near side were pushed.
            push = self._view.axes[:2] @ np.cross(sight, axis) * (1, -1)
            return float((now - start) @ push / (SIZE * self._ratio))
        a, b = (self._on_plane(point, axis) - self.origin for point in (start, now))
        return math.atan2(np.cross(a, b) @ axis, a @ b)
