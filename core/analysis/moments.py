"""Chooses the moments of a clip that are worth looking at: those in which it differs most from the others."""

import math
from collections.abc import Sequence

import numpy as np

from okeditor.core.data.animation import END_TOLERANCE, Animation, Channel, Tracks
from okeditor.core.data.arrays import Array
from okeditor.core.store.store import Store

MOMENTS = 8
# Moments are chosen among evenly spaced times, and this many of the keys and the points between them.
EVEN_CANDIDATES, KEY_CANDIDATES = 17, 64


def distinct_times(store: Store, playing: Sequence[Animation], duration: float, drifts: bool) -> list[float]:
    """Returns up to MOMENTS times, in rising order. With `drifts`, something also moves steadily without any clip.

    This is farthest-point sampling. The distance between two times is that of the one animated value that differs
    most, as a share of that value's range. So a short blink is chosen however much else moves, and a pose that is
    held is chosen once.
    """
    own = [[each for each in listed if each.animation in playing] for listed in store.data.all_channels()]
    times = _candidates([each for listed in own for each in listed], duration)
    tracks = Tracks(dict(enumerate(own)), playing)
    # Candidates x animated values. The first column is the time itself, if that matters.
    values = np.array([
        np.concatenate([[time if drifts else 0.0], *(rows.ravel() for _, _, rows in tracks.at(time))]) for time in times
    ])  # fmt: skip
    spread = np.ptp(values, axis=0)
    varying = spread > 1e-6 * np.abs(values).max(0)
    values = values[:, varying] / spread[varying]
    chosen, distance = list[int](), np.full(len(times), np.inf)
    while len(chosen) < MOMENTS and distance.max() > 0:
        chosen.append(int(distance.argmax()))
        distance = np.minimum(distance, np.abs(values - values[chosen[-1]]).max(1, initial=0))
    return sorted(times[at] for at in chosen)


def _candidates(channels: list[Channel], duration: float) -> list[float]:
    """Channels with few keys come first, since each of their keys may be an event."""
    keyed: Array = np.empty(0)
    for keys in sorted({id(each.times): each.times for each in channels}.values(), key=len):
        if (room := KEY_CANDIDATES - len(keyed)) <= 0:
            break
        new = np.setdiff1d(np.append(keys, (keys[1:] + keys[:-1]) / 2), keyed)
        keyed = np.append(keyed, new[:: math.ceil(len(new) / room) or 1])
    # Whole milliseconds read well in a command. The very end is there too, for a last key that is a step.
    times = np.append(keyed, np.linspace(0, duration, EVEN_CANDIDATES)).round(3)
    end = round(math.ceil(duration / END_TOLERANCE) * END_TOLERANCE, 6)
    return sorted({*times[(times >= 0) & (times <= duration)].tolist(), end})
