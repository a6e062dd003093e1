"""Converts between sRGB, the encoding of screens and images, and the linear values that materials hold."""

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.arrays import Array


def to_linear(encoded: ArrayLike) -> Array:
    values = np.clip(np.asarray(encoded, np.float64), 0, 1e6)
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: ArrayLike) -> Array:
    values = np.clip(np.asarray(linear, np.float64), 0, 1)
    return np.where(values <= 0.0031308, values * 12.92, 1.055 * values ** (1 / 2.4) - 0.055)


BYTE_TO_LINEAR = to_linear(np.arange(256) / 255).astype(np.float32)
