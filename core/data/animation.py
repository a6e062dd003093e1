"""glTF animations, and keyframe sampling for many channels at once."""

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
    """One animation clip. It loops, but at exactly its duration it still shows the last keyframe."""

    name: str
    duration: float

    def local_time(self, time: float) -> float:
        """Converts the time since playback began to a time within the clip."""
        return time if time <= self.duration + END_TOLERANCE or not self.duration else time % self.duration


class Channel(NamedTuple):
    """The keyframes of one property, such as a node's "rotation".

    `values` has one row for each of `times`, or for CUBIC three: the in-tangent, the value and the out-tangent.
    """

    animation: Animation
    path: str
    interpolation: str
    times: Array
    values: Array


Channels = Mapping[int, Sequence[Channel]]


@dataclass(frozen=True, eq=False)
class MaterialAnimation:
    """A material's channels. A path is a field of the material, or "field.part" for a field made of several values.

    For each such field, `parts` has the values that its parts have when nothing is playing.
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
    """Chooses what plays by default: all animations if no two drive the same property, and otherwise the first.

    Some exporters write one animation for each object. `channels` has one sequence for each node and each material.
    """
    clash = any(len({each.path for each in own}) < len(own) for own in channels)
    return tuple(animations[:1] if clash else animations)


def _packed(arrays: Sequence[Array]) -> tuple[Array, Array, Array]:
    """Concatenates arrays, taking one that is listed several times only once.

    Returns the result, the length of each distinct array, and for each of `arrays` its index among the distinct ones.
    """
    distinct = {id(array): array for array in arrays}
    index = {key: at for at, key in enumerate(distinct)}
    counts = np.array([len(array) for array in distinct.values()])
    which = np.array([index[id(array)] for array in arrays])
    return np.concatenate(list(distinct.values()), dtype=np.float64), counts, which


class _ChannelBatch:
    """Channels that are sampled together, because they have the same animation, path, interpolation and width.

    A *timeline* is one array of keyframe times. Channels often share one, and it is searched once for all of them.
    """

    def __init__(self, members: Sequence[tuple[int, Channel]]) -> None:
        self.nodes = np.array([node for node, _ in members])
        self.first = members[0][1]
        # `_times` has the keyframes of all timelines end to end, and `_timeline` has each channel's timeline.
        self._times, counts, self._timeline = _packed([channel.times for _, channel in members])
        self._first_key = starts_of(counts)  # For each timeline, an index into `_times`.
        self._last_key = self._first_key + counts - 1
        # Complex numbers sort by the real part first. With the timeline there, one binary search serves them all.
        self._search_keys = np.repeat(np.arange(len(counts)), counts) + 1j * self._times
        self._values, counts, which = _packed([channel.values for _, channel in members])  # rows x width
        self._first_row = starts_of(counts)[which]  # For each channel, an index into `_values`.
        if self.first.path == "rotation" and self.first.interpolation != CUBIC:
            self._values = normalized(self._values)

    def at(self, time: float) -> Array:
        """Returns channels x width values. Outside its keyframes, a channel holds its first or last value."""
        # For each timeline, find the keyframes around `time`, and the fraction of the way from one to the other.
        found = np.searchsorted(self._search_keys, np.arange(len(self._first_key)) + 1j * time, "right") - 1
        before = np.maximum(found, self._first_key)
        after = np.minimum(before + 1, self._last_key)
        span = self._times[after] - self._times[before]
        fraction = np.clip((time - self._times[before]) / np.where(span > 0, span, np.inf), 0, 1)

        # For each channel, `a` and `b` are the first rows of those two keyframes in `_values`.
        rows_per_key = 3 if self.first.interpolation == CUBIC else 1
        a, b = (self._first_row + ((key - self._first_key) * rows_per_key)[self._timeline] for key in (before, after))
        t, is_rotation, take = fraction[self._timeline, None], self.first.path == "rotation", self._values.take

        if self.first.interpolation == STEP:
            values: Array = take(a, 0)
        elif self.first.interpolation == LINEAR:
            start, end = take(a, 0), take(b, 0)
            values = slerp(start, end, t) if is_rotation else start + (end - start) * t
        else:
            # A cubic Hermite spline. Row a + 2 is one keyframe's out-tangent, and row b is the next one's in-tangent.
            smoothstep = t * t * (3 - 2 * t)
            tangents = span[self._timeline, None] * t * (1 - t) * (take(a + 2, 0) * (1 - t) - take(b, 0) * t)
            values = take(a + 1, 0) * (1 - smoothstep) + take(b + 1, 0) * smoothstep + tangents
            values = normalized(values) if is_rotation else values
        return values


class Tracks:
    """The channels of some animations, ready to sample. Where two drive the same property, the later one wins."""

    def __init__(self, channels: Channels, animations: Collection[Animation]) -> None:
        self.animations = tuple(animations)
        groups: defaultdict[tuple[int, str, str, int], list[tuple[int, Channel]]] = defaultdict(list)
        rank = {animation: at for at, animation in enumerate(animations)}
        for node, own in channels.items():
            for each in own:
                if each.animation in rank:
                    key = rank[each.animation], each.path, each.interpolation, each.values.shape[1]
                    groups[key].append((node, each))
        self._batches = [_ChannelBatch(groups[key]) for key in sorted(groups)]

    def at(self, time: float) -> Iterator[tuple[str, Array, Array]]:
        """Yields a path, the ids of the nodes or materials that it drives, and a row of values for each of them."""
        for batch in self._batches:
            yield batch.first.path, batch.nodes, batch.at(batch.first.animation.local_time(time))
