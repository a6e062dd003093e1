"""Small numpy helpers that the rest of the package is built on."""

import hashlib
from collections.abc import Iterable
from copy import copy
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from okeditor.core.errors import SceneError

Array = NDArray[Any]
Vec3 = tuple[float, float, float]
T = TypeVar("T")

# The limit on any coordinate. It is well below the largest 32-bit float, so a GPU can still multiply it.
LARGEST_NUMBER = 1e30


def starts_of(counts: Array) -> Array:
    """Returns the exclusive prefix sum: where each piece starts when pieces of these lengths are laid end to end."""
    return np.cumsum(counts, dtype=np.int64) - counts


def concat_ranges(starts: Array, counts: Array) -> Array:
    """Concatenates `range(start, start + count)` for every pair: [5, 1] and [2, 3] give [5, 6, 1, 2, 3]."""
    joined: Array = np.repeat(starts - starts_of(counts), counts)
    joined += np.arange(len(joined))
    return joined


def slices(count: int) -> list[slice]:
    """Splits `count` matrices into batches that stay in the processor's cache and need no large temporary arrays."""
    return [slice(start, start + 4096) for start in range(0, count, 4096)]


def run_starts(*columns: Array) -> Array:
    """Returns the first row of each run of equal rows. A row is one entry of each column."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(changed)


def grouped(values: Array, keys: Array) -> list[Array]:
    """Splits the values into one array for each key, in the order of the keys."""
    order = np.argsort(keys, kind="stable")
    return np.split(values[order], run_starts(keys[order]))[1:]


def covered(starts: Array, counts: Array, length: int) -> Array:
    """Returns a mask of the `length` positions that lie inside any of the ranges, which may overlap."""
    # Count +1 where a range starts and -1 where it ends. The running sum is the number of ranges at a position.
    edges = np.bincount(starts, minlength=length + 1) - np.bincount(starts + counts, minlength=length + 1)
    return np.cumsum(edges[:length]) > 0


def lengths(vectors: Array) -> Array:
    result: Array = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return result


def normalized(vectors: Array) -> Array:
    """Scales each vector to length 1. A zero vector stays zero."""
    return vectors / np.maximum(lengths(vectors), 1e-300)[..., None]


def along_axes(points: Array, axes: Array) -> Array:
    """Computes `points @ axes.T` without BLAS, whose threads cost ten times the work on a tall array."""
    columns = np.moveaxis(points, -1, 0)
    return np.moveaxis(np.array([columns[0] * x + columns[1] * y + columns[2] * z for x, y, z in axes]), 0, -1)


def digest_of_arrays(arrays: Iterable[Array]) -> bytes:
    """Is equal for two sequences of arrays with the same lengths and bytes."""
    digest = hashlib.sha256()
    for each in arrays:
        digest.update(b"%d:" % each.size)
        digest.update(each.tobytes())
    return digest.digest()


def read_only(array: Array) -> Array:
    """Makes the array read-only, without copying it, and returns it."""
    array.setflags(write=False)
    return array


def freeze(record: object) -> None:
    """Makes the arrays among an object's attributes read-only."""
    for value in vars(record).values():
        if isinstance(value, np.ndarray):
            read_only(value)


def copy_with_attributes(record: T) -> T:
    """Copies an object one level deep, so that the copy has lists, dictionaries and arrays of its own."""
    twin = copy(record)
    vars(twin).update({name: copy(value) for name, value in vars(record).items()})
    return twin


def vec3(values: Array) -> Vec3:
    return float(values[0]), float(values[1]), float(values[2])


def finite(values: ArrayLike, shape: tuple[int, ...], what: str) -> Array:
    """Converts a user's numbers to float64. For a bad shape or value, it raises a SceneError that names `what`."""
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError):
        array = np.array([])
    if array.shape != shape or not (np.abs(array) < LARGEST_NUMBER).all():
        amount = f"{' x '.join(map(str, shape))} finite numbers" if shape else "a finite number"
        raise SceneError(f"{what} must be {amount}, not {values!r}")
    return array


class Table:
    """A growable structure of arrays. Each column is an attribute, and only its first `count` rows are in use.

    `DEFAULTS` gives each column's name, and the value that sets its type, its shape and what a new row holds.
    """

    DEFAULTS: ClassVar[dict[str, Array]]

    def __init__(self) -> None:
        self.count = 0
        self._capacity = 0
        self.__dict__.update({name: default[None][:0] for name, default in self.DEFAULTS.items()})

    def append(self, count: int, **values: ArrayLike) -> Array:
        """Adds rows, and returns their ids."""
        start, self.count = self.count, self.count + count
        if self.count > self._capacity:
            self._capacity = self.count + start // 2
            for name, default in self.DEFAULTS.items():
                column = np.empty((self._capacity, *default.shape), default.dtype)
                column[:start] = self.__dict__[name][:start]
                self.__dict__[name] = column
        for name, default in self.DEFAULTS.items():
            self.__dict__[name][start : self.count] = values.get(name, default)
        return np.arange(start, self.count)

    def __copy__(self) -> Self:
        twin = type(self)()
        twin.append(self.count, **self.rows(slice(self.count)))
        return twin

    def rows(self, ids: Array | slice) -> dict[str, Array]:
        """Returns these rows of every column: views for a slice, and copies for an array of ids."""
        return {name: self.__dict__[name][ids] for name in self.DEFAULTS}
