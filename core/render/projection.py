"""Turns a camera into the shaders' Camera uniform block."""

import math

import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.frame.frame import FrameCamera

# Past this ratio of far to near, 24 bits of ordinary depth would invent z-fighting.
LOG_DEPTH_RATIO = 5000
KEY_LIGHT, FILL_LIGHT = np.array([-0.45, 0.62, 0.64]), np.array([0.85, -0.05, 0.5])


class Projection:
    def __init__(self, camera: FrameCamera) -> None:
        view, planes = self.view, self.planes = camera.view, camera.planes
        # A logarithmic depth keeps our own choice of planes from making faults, and stands in for an engine's floats.
        self._fitted = view.near is None and view.far is None
        is_wide = planes.far > planes.near * LOG_DEPTH_RATIO
        self.logarithmic = not view.ortho_height and (is_wide if self._fitted else camera.float_depth)
        # Positions reach the GPU relative to the anchor, a grid point near the eye, so that 32-bit floats suffice far
        # from the origin. It follows from the view alone, so that one view always rounds the same way.
        cell = 2.0 ** math.ceil(math.log2(256 * (view.ortho_height or planes.near)))
        self.anchor: Array = np.round(np.array(view.eye) / cell) * cell

    def block(self) -> Array:
        """Returns the view-projection matrix and seven vectors, laid out as in camera.glsl."""
        view, (near, far) = self.view, self.planes
        (right, up, back), (half_width, half_height) = view.axes, view.half_extent
        to_eye = np.eye(4)
        to_eye[:3] = np.column_stack([view.axes, view.axes @ (self.anchor - view.eye)])
        lens = np.diag([1 / half_width, 1 / half_height, 0, 0])
        if view.ortho_height:
            lens[2:, 2:] = [[2 / (near - far), (far + near) / (near - far)], [0, 1]]
        elif self.logarithmic and self._fitted:
            lens[2:, 2:] = [[-0.999, -2 * near], [-1, 0]]
        else:
            lens[2:, 2:] = [[(far + near) / (near - far), 2 * far * near / (near - far)], [-1, 0]]
        across, down = np.zeros((2, 3)) if view.ortho_height else (right * half_width, up * half_height)
        vectors = np.zeros((7, 4))
        vectors[:3, :3] = back + across + down, -2 * across / view.size[0], -2 * down / view.size[1]
        vectors[3, :3] = view.eye - self.anchor
        vectors[4:6, :3] = [light @ view.axes / lengths(light) for light in (KEY_LIGHT, FILL_LIGHT)]
        vectors[6] = near, far, bool(view.ortho_height), 1 / math.log2(far / near) if self.logarithmic else 0
        return np.vstack([(lens @ to_eye).T, vectors]).astype(np.float32)

    def view_depth(self, window_depth: Array) -> Array:
        """Returns the distance along the view axis that a depth buffer's value stands for."""
        near, far = self.planes
        depth: Array
        if self.view.ortho_height:
            depth = near + window_depth * (far - near)
        elif self.logarithmic:
            depth = near * (far / near) ** window_depth
        else:
            depth = near * far / (far - window_depth * (far - near))
        return depth
