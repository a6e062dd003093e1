"""Where a frame is seen from, and the picture that it fills."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from okeditor.core.data.arrays import Array, Vec3, along_axes, finite, lengths, vec3
from okeditor.core.data.lens import Lens
from okeditor.core.errors import SceneError
from okeditor.core.plugins import DEFAULT_ENGINE, engine_names, is_engine

MAX_SIZE = 8192
THREE_QUARTERS: Vec3 = (0.55, 0.42, 0.9)


@dataclass(frozen=True)
class View:
    """`fov` is vertical, in degrees; `size` is in pixels; `background` is RGB from 0 to 255.

    With `ortho_height` there is no perspective. A near or far plane left out is fitted to the scene.
    `engine` says whose ordering rules the frame follows. `listener` is the render listener of its camera.
    """

    eye: Vec3 = (0.0, 0.0, 10.0)
    target: Vec3 = (0.0, 0.0, 0.0)
    fov: float = 50.0
    up: Vec3 = (0.0, 1.0, 0.0)
    size: tuple[int, int] = (1280, 720)
    background: tuple[int, int, int] = (52, 57, 67)
    near: float | None = None
    far: float | None = None
    ortho_height: float | None = None
    engine: str = DEFAULT_ENGINE
    listener: Any = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        for name in ("eye", "target", "up"):
            object.__setattr__(self, name, vec3(finite(getattr(self, name), (3,), name)))
        if not is_engine(self.engine):
            raise SceneError(f"engine must be one of {', '.join(engine_names())}, not {self.engine!r}")
        if self.eye == self.target:
            raise SceneError("eye and target must differ")
        Lens(self.fov, self.near, self.far, self.ortho_height)
        size, background = finite(self.size, (2,), "size"), finite(self.background, (3,), "background")
        if size.min() < 1 or size.max() > MAX_SIZE:
            raise SceneError(f"size must lie between 1 and {MAX_SIZE} pixels a side, not {size[0]:g}x{size[1]:g}")
        if background.min() < 0 or background.max() > 255:
            raise SceneError(f"background must be three numbers from 0 to 255, not {self.background!r}")
        object.__setattr__(self, "size", tuple(map(int, size)))
        object.__setattr__(self, "background", tuple(map(int, background)))

    def blank(self, fov: float | None = None) -> "View":
        """Returns a view with this one's size, background and engine, and the default camera."""
        return View(fov=fov or self.fov, size=self.size, background=self.background, engine=self.engine)

    @property
    def distance(self) -> float:
        return math.dist(self.eye, self.target)

    @cached_property
    def axes(self) -> Array:
        """The camera's right, up and back directions in the world, as the rows of a matrix."""
        back = np.subtract(self.eye, self.target) / self.distance
        right = np.cross(self.up, back)
        if lengths(right) < 1e-9:  # Looking along `up`.
            right = np.cross((0, 0, -back[1]) if abs(back[1]) > 0.5 else (0, 1, 0), back)
        right /= lengths(right)
        return np.array([right, np.cross(back, right), back])

    @cached_property
    def half_extent(self) -> Array:
        """Half the picture's width and height: at depth 1, or at any depth if orthographic."""
        height = self.ortho_height / 2 if self.ortho_height else math.tan(math.radians(self.fov) / 2)
        return np.array([height * self.size[0] / self.size[1], height])

    def to_eye_space(self, points: Array) -> Array:
        """Returns each point's offset to the right and upwards, and its depth along the view axis."""
        # In Fortran order each coordinate is contiguous, which numpy works through several times faster.
        return along_axes(np.subtract(points, self.eye, order="F"), self.axes * [[1], [1], [-1]])

    def project(self, points: Array) -> Array:
        """Returns pixel x and y from the top left, and depth. The pixel means nothing for a point behind the eye."""
        local = self.to_eye_space(points)
        if not self.ortho_height:
            local[..., :2] /= np.maximum(local[..., 2:], 1e-30)
        local[..., :2] = (local[..., :2] / self.half_extent * (1, -1) + 1) * self.size / 2
        return local

    def unproject(self, x: float, y: float, depth: float) -> Array:
        offset = (np.array([x, y]) * 2 / self.size - 1) * (1, -1) * self.half_extent
        point: Array = self.eye + np.array([*(offset if self.ortho_height else offset * depth), -depth]) @ self.axes
        return point

    def framing(self, points: Array, direction: Vec3 | None = None, margin: float = 1.12) -> "View":
        """Returns this view, moved until the points just fill it. `direction` points from the target to the eye."""
        turned = replace(self, eye=direction, target=(0, 0, 0)) if direction else self
        points = points.reshape(-1, 3) if points.size else np.array([[-1.0, -1, -1], [1, 1, 1]])
        center = (points.min(0) + points.max(0)) / 2
        local = along_axes(points - center, turned.axes)
        radius = float(lengths(local).max()) or 1.0
        # For each point, how far behind it the eye must be for it to lie inside the picture.
        reach = (np.abs(local[:, :2]) * margin / self.half_extent).max(1)
        if self.ortho_height:
            turned = replace(turned, ortho_height=self.ortho_height * float(reach.max()) or radius)
            distance = radius * 3
        else:
            distance = max(float((local[:, 2] + reach).max()), radius * 1.05)
        # Far from the origin, a smaller step would round away.
        distance = max(distance, float(np.abs(center).max()) * 1e-12)
        return replace(turned, eye=vec3(center + turned.axes[2] * distance), target=vec3(center), near=None, far=None)
