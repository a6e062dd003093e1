"""glTF animations, and their value at any time, for all channels at once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, normalized, read_only, starts_of
from okeditor.core.data.transforms import POSITION, ROTATION, SCALE, slerp

PART_OF_PATH = {"translation": POSITION, "rotation": ROTATION, "scale": SCALE}
WEIGHTS, VISIBLE = "weights", "extensions/KHR_node_visibility/visible"
STEP, LINEAR, CUBIC = "STEP", "LINEAR", "CUBICSPLINE"
# A duration is a 32-bit float, and a time that is written in decimals may pass it by this many seconds.
END_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Animation:
    """One clip. It loops, and at its very end still shows the last key."""

    name: str
    duration: float

    def clock(self, time: float) -> float:
        return time if time <= self.duration + END_TOLERANCE or not self.duration else time % self.duration


class Channel(NamedTuple):
    """`values` has a row for each time; or for CUBIC three: the tangent in, the value and the tangent out."""

    animation: Animation
    path: str
    interpolation: str
    times: Array
    values: Array


Channels = Mapping[int, Sequence[Channel]]


@dataclass(frozen=True, eq=False)
class MaterialAnimation:
    """A material's channels. A path is a field of the material, or "field.part" if the field is made of several values.

    `parts` has those values as they are at rest, for each such field.
    """

    channels: tuple[Channel, ...]
    parts: Mapping[str, Mapping[str, Any]]

    def __post_init__(self) -> None:
        for channel in self.channels:
            read_only(channel.times)
            read_only(channel.values)
        parts = {field: MappingProxyType(dict(values)) for field, values in self.parts.items()}
        object.__setattr__(self, "parts", MappingProxyType(parts))

    @property
    def fields(self) -> set[str]:
        return {channel.path.partition(".")[0] for channel in self.channels}


def default_animations(channels: Iterable[Sequence[Channel]], animations: Sequence[Animation]) -> tuple[Animation, ...]:
    """All of them if no two move the same thing, as an exporter writes one for each object. Otherwise the first.

    `channels` has those of each node and of each material.
    """
    clash = any(len({each.path for each in own}) < len(own) for own in channels)
    return tuple(animations[:1] if clash else animations)


class _Bundle:
    """Channels of one animation, path, interpolation and width. Those with the same times share the search."""

    def __init__(self, members: Sequence[tuple[int, Channel]]) -> None:
        self.nodes = np.array([node for node, _ in members])
        self.first = members[0][1]
        distinct = list({id(channel.times): channel.times for _, channel in members}.values())
        place = {id(times): at for at, times in enumerate(distinct)}
        self._timing = np.array([place[id(channel.times)] for _, channel in members])
        self._counts = np.array([len(times) for times in distinct])
        self._starts, self._times = starts_of(self._counts), np.concatenate(distinct, dtype=np.float64)
        # Complex numbers sort by the real part first, so one search serves every list of times.
        self._keys = np.repeat(np.arange(len(distinct)), self._counts) + 1j * self._times
        tables = list({id(channel.values): channel.values for _, channel in members}.values())
        first_row = dict(zip(map(id, tables), starts_of(np.array(list(map(len, tables)))).tolist(), strict=True))
        self._rows = np.array([first_row[id(channel.values)] for _, channel in members])
        self._values = np.concatenate(tables, dtype=np.float64)
        if self.first.path == "rotation" and self.first.interpolation != CUBIC:
            self._values = normalized(self._values)

    def at(self, time: float) -> Array:
        last = self._starts + self._counts - 1
        found = np.searchsorted(self._keys, np.arange(len(last)) + 1j * time, "right") - 1
        before = np.maximum(found, self._starts)
        after = np.minimum(before + 1, last)
        span = self._times[after] - self._times[before]
        share = np.clip((time - self._times[before]) / np.where(span > 0, span, np.inf), 0, 1)[self._timing, None]
        per_key = 3 if self.first.interpolation == CUBIC else 1
        a, b = (self._rows + ((key - self._starts) * per_key)[self._timing] for key in (before, after))
        turning, take = self.first.path == "rotation", self._values.take
        if self.first.interpolation == STEP:
            held: Array = take(a, 0)
            return held
        if self.first.interpolation == LINEAR:
            start, end = take(a, 0), take(b, 0)
            between: Array = slerp(start, end, share) if turning else start + (end - start) * share
            return between
        rest, arrived = 1 - share, share * share * (3 - 2 * share)
        bend = span[self._timing, None] * share * rest * (take(a + 2, 0) * rest - take(b, 0) * share)
        values: Array = take(a + 1, 0) * (1 - arrived) + take(b + 1, 0) * arrived + bend
        return normalized(values) if turning else values


class Tracks:
    """The channels of some animations. Where two move the same thing, the later animation wins."""

    def __init__(self, channels: Channels, animations: Collection[Animation]) -> None:
        self.animations = tuple(animations)
        groups: defaultdict[tuple[int, str, str, int], list[tuple[int, Channel]]] = defaultdict(list)
        rank = {animation: at for at, animation in enumerate(animations)}
        for node, own in channels.items():
            for each in own:
                if each.animation in rank:
                    key = rank[each.animation], each.path, each.interpolation, each.values.shape[1]
                    groups[key].append((node, each))
        self._bundles = [_Bundle(groups[key]) for key in sorted(groups)]

    def at(self, time: float) -> Iterator[tuple[str, Array, Array]]:
        """Paths, each with some nodes and a row of values for each."""
        for bundle in self._bundles:
            yield bundle.first.path, bundle.nodes, bundle.at(bundle.first.animation.clock(time))
