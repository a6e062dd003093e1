"""Calls ufbx safely, and converts its values to numpy. Only a child process may import this."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from okeditor.core.data.arrays import Array

_never_freed: list[Any] = []


def elements(collection: Iterable[Any]) -> list[Any]:
    """Returns the items of a ufbx list. Every list of anything but numbers and vectors must be read this way.

    ufbx 0.0.5 hands out nodes, textures and other elements without counting the reference. Dropping one, or an item
    that refers to one, would free an object that it still uses.
    """
    _never_freed.append(items := list(collection))
    return items


def integers(values: Any) -> Array:
    return np.fromiter(values, np.int64, len(values))


def rows(values: Any, width: int) -> Array:
    return np.fromiter(chain.from_iterable(values), np.float64, len(values) * width).reshape(-1, width)


def at_corners(attribute: Any, width: int) -> Array | None:
    """Returns a vertex attribute with a row for each corner."""
    if not attribute.exists or not len(attribute.values):
        return None
    return rows(attribute.values, width).take(integers(attribute.indices), 0, mode="clip")


def matrix_of(columns: Any) -> Array:
    matrix = np.eye(4)
    matrix[:3] = np.array(columns).T
    return matrix
