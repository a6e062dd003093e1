"""The few array idioms that everything else is built on."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from okeditor.core.errors import SceneError

Array = NDArray[Any]
Vec3 = tuple[float, float, float]

# Leaves a 32-bit float room to be multiplied.
LARGEST_NUMBER = 1e30


def starts_of(counts: Array) -> Array:
    """Where each piece starts when pieces of these lengths are laid end to end."""
    starts: Array = np.cumsum(counts, dtype=np.int64) - counts
    return starts


def concat_ranges(starts: Array, counts: Array) -> Array:
    """`range(start, start + count)` for every pair, joined."""
    joined: Array = np.repeat(starts - starts_of(counts), counts)
    joined += np.arange(len(joined))
    return joined


def slices(count: int) -> list[slice]:
    """For work on matrices: few enough at a time to stay in the processor's cache, and to need no large copies."""
    return [slice(start, start + 4096) for start in range(0, count, 4096)]


def run_starts(*columns: Array) -> Array:
    """The rows at which any column differs from the row before."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(changed)


def covered(starts: Array, counts: Array, length: int) -> Array:
    """A mask of the positions inside any of the ranges, which may overlap."""
    edges = np.bincount(starts, minlength=length + 1) - np.bincount(starts + counts, minlength=length + 1)
    mask: Array = np.cumsum(edges[:length]) > 0
    return mask


def lengths(vectors: Array) -> Array:
    result: Array = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return result


def normalized(vectors: Array) -> Array:
    """Of length 1, but for those of length 0."""
    unit: Array = vectors / np.maximum(lengths(vectors), 1e-300)[..., None]
    return unit


def along_axes(points: Array, axes: Array) -> Array:
    """points @ axes.T, without BLAS: on a tall array its threads cost ten times the work, and then spin."""
    columns = np.moveaxis(points, -1, 0)
    return np.moveaxis(np.array([columns[0] * x + columns[1] * y + columns[2] * z for x, y, z in axes]), 0, -1)


def read_only(array: Array) -> Array:
    """Makes the array read-only, without copying it, and returns it."""
    array.setflags(write=False)
    return array


def freeze(record: object) -> None:
    """Makes the arrays among an object's attributes read-only."""
    for value in vars(record).values():
        if isinstance(value, np.ndarray):
            read_only(value)


def vec3(values: Array) -> Vec3:
    return float(values[0]), float(values[1]), float(values[2])


def finite(values: ArrayLike, shape: tuple[int, ...], what: str) -> Array:
    """A user's numbers as float64, or an error that says what `what` must be."""
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError):
        array = np.array([])
    if array.shape != shape or not (np.abs(array) < LARGEST_NUMBER).all():
        amount = f"{' x '.join(map(str, shape))} finite numbers" if shape else "a finite number"
        raise SceneError(f"{what} must be {amount}, not {values!r}")
    return array


class Table:
    """Columns that grow together. Each is longer than `count`, and rows past it are not in use."""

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

    def copied(self) -> Self:
        twin = type(self)()
        twin.append(self.count, **self.rows(slice(self.count)))
        return twin

    def rows(self, ids: Array | slice) -> dict[str, Array]:
        return {name: self.__dict__[name][ids] for name in self.DEFAULTS}
