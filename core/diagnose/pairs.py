"""Finds the pairs of draws that make the wrong pixels, and which draw is in front of which.

Within a pixel, two fragments are *inverted* if the nearer was drawn first. The pair is to blame if swapping the two
would change the colour, and if no opaque fragment hides them. Each pixel's n layers give n (n - 1) / 2 pairs, which
are tested at once: an array that is pixels x layers, indexed with the layer numbers of all pairs, is pixels x pairs.

A primitive instance that is drawn twice, such as back faces and then front faces, is blamed under its first draw.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array, run_starts
from okeditor.core.diagnose.compositing import Compositor, reordered
from okeditor.core.diagnose.exact import Comparison
from okeditor.core.frame.pipeline_state import BlendEquation

# Two fragments commute if swapping them moves no channel by this much, out of 255.
COMMUTES = 0.5
MAX_PAIR_TESTS = 30_000_000
PAIR_TESTS_PER_SLICE = 1_000_000


class InvertedPairs:
    """The pairs of draws that make wrong pixels. A check's `detect` takes this, and returns a mask of the pairs.

    `first` and `second` are indices of draws in `frame`. The first was drawn earlier, and is in front. The two are
    equal where a mesh overlaps itself. `by_depth_write` says that the first one's depth rejected the second,
    and `by_glass` that the first is glass which leaves the second out, whichever was drawn earlier.
    """

    def __init__(self, comparison: Comparison, checkpoint: Checkpoint) -> None:
        self.frame, self._overlaps, self._checkpoint = comparison.frame, comparison.overlaps, checkpoint
        # Keys number only the depth-sorted rows, which keeps them within 64 bits. `_draws` maps a number to the
        # row's first draw, and `_number` maps any draw to its row's number.
        judged = np.flatnonzero(self.frame.depth_sorted)
        _, first_use, row = np.unique(self.frame.rows[judged], return_index=True, return_inverse=True)
        self._draws, self._number = judged[np.sort(first_use)], np.zeros(len(self.frame), np.int64)
        self._number[judged] = np.searchsorted(self._draws, judged[first_use])[row]

        wrong = comparison.wrong.ravel()
        groups = [each.only(wrong[each.lists.pixel]) for each in self._overlaps]
        tests = sum(each.lists.draw.size * (each.lists.draw.shape[1] - 1) // 2 for each in groups)
        stride = -(-tests // MAX_PAIR_TESTS) or 1
        self.sampled = stride > 1

        # Each blame is one number, pair key * pixel count + pixel, so that a single sort groups the pixels by pair.
        blames, rejections = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for compositor in self._slices([each.only(slice(None, None, stride)) for each in groups]):
            number, pixel = self._number[compositor.lists.draw], compositor.lists.pixel
            for is_rejection, (at, early, late) in enumerate(_blamed_layers(compositor)):
                pair = self._key(number[at, early], number[at, late])
                blames.append(pair * len(wrong) + pixel[at])
                if is_rejection:
                    rejections.append(pair)
        ordered = np.sort(np.concatenate(blames))
        pair, self._pixels = np.divmod(ordered[run_starts(ordered)], len(wrong))
        self._starts = run_starts(pair)
        self._first, self._second = np.divmod(pair[self._starts], len(self._draws))

        self.first, self.second = self._draws[self._first], self._draws[self._second]
        is_lost, is_glass = (
            np.isin(pair[self._starts], np.concatenate(rejections)),
            self.frame.shows_backdrop[self.first],
        )
        self.by_depth_write, self.by_glass = is_lost & ~is_glass, is_lost & is_glass
        self.pixel_counts = np.diff(self._starts, append=len(pair))

    def __len__(self) -> int:
        return len(self.first)

    def pixels_of(self, pair: int) -> Array:
        """Returns the pixels of one pair, as y * width + x."""
        return self._pixels[self._starts[pair] : self._starts[pair] + self.pixel_counts[pair]]

    @property
    def cross(self) -> Array:
        """A mask of the pairs whose second draw is in front of the first somewhere else in the picture."""
        return np.isin(self._key(self._second, self._first), self._occlusion[0])

    @property
    def in_cycle(self) -> Array:
        """A mask of the pairs that lie on one cycle of draws, in which each is in front of the next."""
        mask: Array = self._component[self._first] == self._component[self._second]
        return mask

    def cycle_of(self, pair: int) -> Array:
        """Returns the draws that share a cycle with the first draw of a pair."""
        return self._draws_of_component[int(self._component[self._first[pair]])]

    @cached_property
    def _draws_of_component(self) -> dict[int, Array]:
        order = np.argsort(self._component, kind="stable")
        starts = run_starts(self._component[order])
        return dict(zip(self._component[order[starts]].tolist(), np.split(self._draws[order], starts[1:]), strict=True))

    def _key(self, a: Array, b: Array) -> Array:
        keys: Array = a * len(self._draws) + b
        return keys

    def _slices(self, groups: list[Compositor]) -> Iterator[Compositor]:
        """Splits the pixels so that the arrays of pixels x pairs stay small."""
        for group in groups:
            pixels, layers = group.lists.draw.shape
            step = max(PAIR_TESTS_PER_SLICE * 2 // layers**2, 1)
            for start in range(0, pixels, step):
                self._checkpoint()
                yield group.only(slice(start, start + step))

    @cached_property
    def _occlusion(self) -> tuple[Array, Array]:
        """The keys (front, back) of all draws that overlap anywhere, and of those among them whose order shows."""
        in_front, order_shows = [], []
        for compositor in self._slices([self._one_pixel_per_arrangement(each) for each in self._overlaps]):
            number, rank, visible = self._number[compositor.lists.draw], compositor.depth_rank, compositor.visible
            a, b = np.nonzero(~np.eye(number.shape[1], dtype=bool))
            over, keys = (
                (rank[:, a] > rank[:, b]) & visible[:, a] & visible[:, b],
                self._key(number[:, a], number[:, b]),
            )
            in_front.append(np.unique(keys[over]))
            order_shows.append(np.unique(keys[over & (_swap_effect(compositor, a, b) >= COMMUTES)]))
        return np.unique(np.concatenate(in_front)), np.unique(np.concatenate(order_shows))

    @cached_property
    def _component(self) -> Array:
        """Labels the strongly connected components of "is in front of". Pairs that cross are no part of a cycle."""
        in_front, order_shows = self._occlusion
        front, back = np.divmod(order_shows, len(self._draws))
        one_way = ~np.isin(self._key(back, front), in_front)
        return _strong_components(front[one_way].tolist(), back[one_way].tolist(), len(self._draws))

    def _one_pixel_per_arrangement(self, compositor: Compositor) -> Compositor:
        """Neighbouring pixels mostly have the same draws at the same ranks. A random linear hash finds the repeats."""
        arrangement = self._number[compositor.lists.draw] * 256 + compositor.depth_rank
        weights = np.random.default_rng(0).integers(1, 2**62, arrangement.shape[1])
        return compositor.only(np.unique(arrangement @ weights, return_index=True)[1])


def _blamed_layers(compositor: Compositor) -> tuple[tuple[Array, Array, Array], tuple[Array, Array, Array]]:
    """Returns (pixel index, earlier layer, later layer) for the inversions, and then for the rejections by depth."""
    rank, order, passed = compositor.depth_rank, compositor.exact_order, compositor.rejected_by < 0
    opaque = (compositor.terms.transmittance == 0).all(2)
    hidden_as_drawn, hidden_if_exact = _any_later(opaque & passed), np.empty_like(opaque)
    np.put_along_axis(hidden_if_exact, order, _any_later(reordered(opaque, order)), 1)

    early, late = np.triu_indices(rank.shape[1], 1)
    inverted = (rank[:, early] > rank[:, late]) & passed[:, early] & passed[:, late]
    inverted &= ~(hidden_as_drawn[:, late] & hidden_if_exact[:, early])
    effect = np.where(inverted, _swap_effect(compositor, early, late), np.float32(0))
    if any(each.blend.equation != BlendEquation.FUNC_ADD for each in compositor.frame.states):
        # The other equations clamp, which that formula does not see. Where nothing else is to blame, any inversion is.
        unexplained = ~effect.any(1) & passed.all(1)
        effect[unexplained] = inverted[unexplained]
    # Many faint layers can add up to a wrong pixel with no pair that matters alone. Then the strongest is blamed.
    at, pair = np.nonzero((effect > 0) & (effect >= np.minimum(effect.max(1, keepdims=True), COMMUTES)))

    lost_at, lost = np.nonzero(~passed & compositor.visible & ~hidden_if_exact)
    return (at, early[pair], late[pair]), (lost_at, compositor.rejected_by[lost_at, lost], lost)


def _swap_effect(compositor: Compositor, a: Array, b: Array) -> Array:
    """Returns, for pixels x pairs, how much swapping layers a and b would change the channel that changes most.

    With transmittance T and premultiplied colour P, b over a gives under Ta Tb + Pa Tb + Pb. The colour under both
    drops out of the difference between the two orders, which is Pa (1 - Tb) - Pb (1 - Ta).
    """
    terms, effect = compositor.terms, np.zeros(1, np.float32)
    coverage = np.broadcast_to(1 - terms.transmittance, terms.premultiplied.shape)
    for color, covers in zip(np.moveaxis(terms.premultiplied, 2, 0), np.moveaxis(coverage, 2, 0), strict=True):
        effect = np.maximum(effect, np.abs(color[:, a] * covers[:, b] - color[:, b] * covers[:, a]))
    return effect


def _any_later(mask: Array) -> Array:
    """Says for each layer whether the mask is True in any later layer of its pixel."""
    later: Array = np.cumsum(mask[:, ::-1], axis=1)[:, ::-1] > mask
    return later


def _strong_components(sources: list[int], targets: list[int], count: int) -> Array:
    """Labels each vertex of a graph so that those that reach one another are equal (Kosaraju's algorithm)."""
    forward, backward = defaultdict(list), defaultdict(list)
    for source, target in zip(sources, targets, strict=True):
        forward[source].append(target)
        backward[target].append(source)
    # A depth-first search lists the vertices in the order in which it finishes them.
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
    # From the last to finish, each search along reversed edges then covers exactly one component.
    label = np.arange(count)
    for start in reversed(finished):
        waiting = [start]
        while waiting:
            if (vertex := waiting.pop()) in seen:
                seen.remove(vertex)
                label[vertex] = start
                waiting += backward[vertex]
    return label
