"""Camera controls: orbit, look, fly, pan and zoom. Each returns a new view whose planes will be fitted again."""

import math
from dataclasses import replace

import numpy as np

from okeditor.core.data.arrays import Array, Vec3, vec3
from okeditor.core.frame.view import View

STEEPEST = math.radians(89.9)
SIDES: dict[str, Vec3] = {
    "Front": (0, 0, 1),
    "Back": (0, 0, -1),
    "Right": (1, 0, 0),
    "Left": (-1, 0, 0),
    "Top": (0, 1, 0),
    "Bottom": (0, -1, 0),
}


def _placed(view: View, eye: Array, target: Array, scale: float = 1.0) -> View:
    # The view stays as it is if the eye would come so close to the target, or go so far, that doubles lose it.
    reach = float(np.abs(eye - target).max())
    if not max(float(np.abs(eye).max()) * 1e-11, 1e-12) < reach < 1e15:
        return view
    height = view.ortho_height and view.ortho_height * scale
    return replace(view, eye=vec3(eye), target=vec3(target), near=None, far=None, ortho_height=height)


def turned(back: Array, up: Array, yaw: float, pitch: float) -> Array:
    # From straight above, the heading shows only in which way is up.
    heading = back if abs(back[1]) < 0.9999999 else -up * back[1]
    around = math.atan2(heading[0], heading[2]) + yaw
    rise = min(max(math.asin(min(max(back[1], -1), 1)) + pitch, -STEEPEST), STEEPEST)
    return np.array([math.sin(around) * math.cos(rise), math.sin(rise), math.cos(around) * math.cos(rise)])


def orbit(view: View, yaw: float, pitch: float) -> View:
    back = turned(view.axes[2], view.axes[1], yaw, pitch) * view.distance
    return _placed(replace(view, up=(0, 1, 0)), view.target + back, np.array(view.target))


def look(view: View, yaw: float, pitch: float) -> View:
    back = turned(view.axes[2], view.axes[1], yaw, pitch) * view.distance
    return _placed(replace(view, up=(0, 1, 0)), np.array(view.eye), view.eye - back)


def fly(view: View, offset: Array) -> View:
    """Moves the eye and the target by an offset along the camera's right, up and back."""
    shift = offset @ view.axes
    return _placed(view, view.eye + shift, view.target + shift)


def pan(view: View, dx: float, dy: float) -> View:
    """Moves sideways by some pixels, so that what lies at the target's depth follows the cursor."""
    return fly(view, view.axes @ (view.unproject(0, 0, view.distance) - view.unproject(dx, dy, view.distance)))


def zoom(view: View, x: float, y: float, scale: float, depth: float | None = None) -> View:
    """Zooms on the point under a pixel, which stays there. Given its `depth`, the target moves to that depth too."""
    if view.ortho_height:
        shift = (view.unproject(x, y, view.distance) - view.target) * (1 - scale)
        return _placed(view, view.eye + shift, view.target + shift, scale)
    depth = depth or view.distance
    point = view.unproject(x, y, depth)
    eye = point + (view.eye - point) * scale
    return _placed(view, eye, eye - view.axes[2] * depth * scale)


def from_side(view: View, side: str) -> View:
    return _placed(
        replace(view, up=(0, 1, 0)), view.target + np.multiply(SIDES[side], view.distance), np.array(view.target)
    )


def with_perspective(view: View, perspective: bool) -> View:
    """Switches between a perspective and an orthographic lens. Things at the target's depth keep their size."""
    height = 2 * math.tan(math.radians(view.fov) / 2)
    if not perspective:
        return replace(view, ortho_height=view.ortho_height or height * view.distance, near=None, far=None)
    distance = view.ortho_height / height if view.ortho_height else view.distance
    return _placed(replace(view, ortho_height=None), view.target + view.axes[2] * distance, np.array(view.target))
