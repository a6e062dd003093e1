"""Which pairs of draws make the wrong pixels, and which draw is in front of which."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array, run_starts
from okeditor.core.diagnose.exact import Comparison
from okeditor.core.diagnose.layers import Layers, along

# Two fragments commute if swapping them moves no channel by this much, out of 255.
COMMUTES = 0.5
MAX_PAIR_TESTS = 30_000_000
PAIR_TESTS_PER_SLICE = 1_000_000


@dataclass(frozen=True, eq=False)
class Culprits:
    """Pairs of blended draws, the earlier first. Pair k's pixels are `pixels[starts[k]:][:counts[k]]`."""

    first: Array
    second: Array
    by_depth_write: Array
    starts: Array
    counts: Array
    pixels: Array
    sampled: bool


def _slices(layers: Layers) -> list[Layers]:
    pixels, depth = layers.stack.draw.shape
    step = max(PAIR_TESTS_PER_SLICE * 2 // depth**2, 1)
    return [layers.only(slice(start, start + step)) for start in range(0, pixels, step)]


def _swap_effect(layers: Layers, a: Array, b: Array) -> Array:
    covers, effect = 1 - layers.keeps, np.float32(0)
    for channel in np.moveaxis(layers.adds, 2, 0):
        effect = np.maximum(effect, np.abs(channel[:, a] * covers[:, b] - channel[:, b] * covers[:, a]))
    return np.asarray(effect)


def _covered_later(opaque: Array) -> Array:
    """Whether any later column is True."""
    covered: Array = np.cumsum(opaque[:, ::-1], axis=1)[:, ::-1] > opaque
    return covered


def find_culprits(comparison: Comparison, checkpoint: Checkpoint) -> Culprits:
    wrong = comparison.wrong.ravel()
    groups = [each.only(wrong[each.stack.pixel]) for each in comparison.layers]
    tests = sum(each.stack.draw.size * (each.stack.draw.shape[1] - 1) // 2 for each in groups)
    stride = -(-tests // MAX_PAIR_TESTS) or 1
    count = len(groups[0].draws) if groups else 1
    keys, rejections = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for layers in (piece for each in groups for piece in _slices(each.only(slice(None, None, stride)))):
        checkpoint()
        draw, pixel, level = layers.stack.draw.astype(np.int64), layers.stack.pixel, layers.level
        passed, opaque = layers.rejected_by < 0, layers.keeps == 0
        hidden_if_exact = np.empty_like(opaque)
        np.put_along_axis(hidden_if_exact, layers.exact_order, _covered_later(along(opaque, layers.exact_order)), 1)

        early, late = np.triu_indices(draw.shape[1], 1)
        inverted = (level[:, early] > level[:, late]) & passed[:, early] & passed[:, late]
        inverted &= ~(_covered_later(opaque & passed)[:, late] & hidden_if_exact[:, early])
        effect = _swap_effect(layers, early, late) * inverted
        # Many faint layers can add up to a wrong pixel with no pair that matters alone: blame the strongest.
        rows, pair = np.nonzero((effect > 0) & (effect >= np.minimum(effect.max(1, keepdims=True), COMMUTES)))
        keys.append((draw[rows, early[pair]] * count + draw[rows, late[pair]]) * len(wrong) + pixel[rows])

        rows, lost = np.nonzero(~passed & (layers.alpha > 0) & ~hidden_if_exact)
        rejections.append(draw[rows, layers.rejected_by[rows, lost]] * count + draw[rows, lost])
        keys.append(rejections[-1] * len(wrong) + pixel[rows])
    ordered = np.sort(np.concatenate(keys))
    pair, pixels = np.divmod(ordered[run_starts(ordered)], len(wrong))
    starts = run_starts(pair)
    first, second = np.divmod(pair[starts], count)
    by_depth_write = np.isin(pair[starts], np.concatenate(rejections))
    return Culprits(first, second, by_depth_write, starts, np.diff(starts, append=len(pair)), pixels, stride > 1)


class Overlaps:
    """Which blended draw is in front of which, anywhere in the picture."""

    def __init__(self, comparison: Comparison, checkpoint: Checkpoint) -> None:
        self._count = count = len(comparison.layers[0].draws)
        in_front, matters = [], []
        for each in comparison.layers:
            for layers in _slices(_distinct(each)):
                checkpoint()
                draw, level = layers.stack.draw.astype(np.int64), layers.level
                a, b = np.nonzero(~np.eye(draw.shape[1], dtype=bool))
                over = (level[:, a] > level[:, b]) & (layers.alpha[:, a] > 0) & (layers.alpha[:, b] > 0)
                keys = draw[:, a] * count + draw[:, b]
                in_front.append(np.unique(keys[over]))
                matters.append(np.unique(keys[over & (_swap_effect(layers, a, b) >= COMMUTES)]))
        self._in_front = np.unique(np.concatenate(in_front))
        front, back = np.divmod(np.unique(np.concatenate(matters)), count)
        one_way = ~self.in_front(back, front)
        self._ring = _strong_components(front[one_way].tolist(), back[one_way].tolist(), count)

    def in_front(self, front: Array, back: Array) -> Array:
        return np.isin(front * self._count + back, self._in_front)

    def in_one_cycle(self, a: Array, b: Array) -> Array:
        same: Array = self._ring[a] == self._ring[b]
        return same

    def ring_of(self, draw: int) -> Array:
        return np.flatnonzero(self._ring == self._ring[draw])


def _distinct(layers: Layers) -> Layers:
    """One pixel for each arrangement of draws, since neighbouring pixels mostly repeat one."""
    arrangement = layers.stack.draw.astype(np.int64) * 256 + layers.level
    weights = np.random.default_rng(0).integers(1, 2**62, arrangement.shape[1])
    return layers.only(np.unique(arrangement @ weights, return_index=True)[1])


def _strong_components(sources: list[int], targets: list[int], count: int) -> Array:
    """A label for each vertex, equal for those that reach one another (Kosaraju's two walks)."""
    forward, backward = defaultdict(list), defaultdict(list)
    for source, target in zip(sources, targets, strict=True):
        forward[source].append(target)
        backward[target].append(source)
    finished, seen = [], set()
    for start in list(forward):
        path = [] if start in seen else [start]
        seen.add(start)
        while path:
            if not forward[path[-1]]:
                finished.append(path.pop())
            elif (step := forward[path[-1]].pop()) not in seen:
                seen.add(step)
                path.append(step)
    label = np.arange(count)
    for start in reversed(finished):
        waiting = [start]
        while waiting:
            if (vertex := waiting.pop()) in seen:
                seen.remove(vertex)
                label[vertex] = start
                waiting += backward[vertex]
    return label
