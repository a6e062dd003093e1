"""Finds the pairs of draws that make the wrong pixels, and which draw is in front of which.

Within a pixel, two fragments are *inverted* if the nearer was drawn first. The pair is to blame if swapping the two
would change the colour, and if no opaque fragment hides them. Each pixel's n layers give n (n - 1) / 2 pairs, which
are tested at once: an array that is pixels x layers, indexed with the layer numbers of all pairs, is pixels x pairs.
That would cost the square of the depth, so in a long list only the few most misplaced layers are tested against all.

A primitive instance that is drawn twice, such as back faces and then front faces, is blamed under its first draw.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import cycle

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array, grouped, run_starts
from okeditor.core.diagnose.blending import showing_through
from okeditor.core.diagnose.compositing import Compositor, reordered, restored
from okeditor.core.diagnose.exact import Comparison
from okeditor.core.diagnose.pixel_sample import ALL_PAIRS_LAYERS, SUSPECTS, one_in, pair_tests
from okeditor.core.frame.pipeline_state import BlendEquation

# Two fragments commute if swapping them moves no channel by this much, out of 255.
COMMUTES = 0.5
MAX_OCCLUSION_TESTS = 3_000_000
PAIR_TESTS_PER_SLICE = 200_000


class InvertedPairs:
    """The pairs of draws that make wrong pixels. A check's `detect` takes this, and returns a mask of the pairs.

    `first` and `second` are indices of draws in `frame`. The first was drawn earlier, and is in front. The two are
    equal where a mesh overlaps itself. `by_depth_write` says that the first one's depth rejected the second,
    and `by_glass` that the first is glass which leaves the second out, whichever was drawn earlier.
    `pixels` has the pixels of all pairs, one pair after the other, and `pixel_counts` says how many each has.
    """

    def __init__(self, comparison: Comparison, checkpoint: Checkpoint) -> None:
        self.frame, self.comparison, self._checkpoint = comparison.frame, comparison, checkpoint
        # Keys number only the depth-sorted rows, which keeps them within 64 bits. `_draws` maps a number to the
        # row's first draw, and `_number` maps any draw to its row's number.
        judged = np.flatnonzero(self.frame.depth_sorted)
        _, first_use, row = np.unique(self.frame.rows[judged], return_index=True, return_inverse=True)
        self._draws, self._number = judged[np.sort(first_use)], np.zeros(len(self.frame), np.int64)
        self._number[judged] = np.searchsorted(self._draws, judged[first_use])[row]

        wrong = comparison.wrong.ravel()
        groups = [each.compositor for each in comparison.misordered.groups]
        groups = [each if (own := wrong[each.lists.pixel]).all() else each.only(own) for each in groups]

        # Each blame is one number, pair key * pixel count + pixel, so that a single sort groups the pixels by pair.
        blames, rejections = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for compositor in self._slices(groups, pair_tests):
            number, pixel = self._number[compositor.lists.draw], compositor.lists.pixel
            for is_rejection, (at, early, late) in enumerate(_blamed_layers(compositor)):
                pair = self._key(number[at, early], number[at, late])
                blames.append(pair * len(wrong) + pixel[at])
                if is_rejection:
                    rejections.append(pair)
        pair, self.pixels = np.divmod(_distinct(np.concatenate(blames)), len(wrong))
        self._starts = run_starts(pair)
        self._first, self._second = np.divmod(pair[self._starts], len(self._draws))

        self.first, self.second = self._draws[self._first], self._draws[self._second]
        is_lost, is_glass = (
            np.isin(pair[self._starts], np.concatenate(rejections)),
            self.frame.shows_backdrop[self.first],
        )
        self.by_depth_write, self.by_glass = is_lost & ~is_glass, is_lost & is_glass
        self.pixel_counts = np.diff(self._starts, append=len(pair))

    @property
    def errors(self) -> Array:
        """The visible error of each pair's pixels."""
        errors: Array = np.add.reduceat(self.comparison.error.ravel()[self.pixels].astype(np.int64), self._starts)
        return errors

    def __len__(self) -> int:
        return len(self.first)

    def pixels_of(self, pair: int) -> Array:
        """Returns the pixels of one pair, as y * width + x."""
        return self.pixels[self._starts[pair] : self._starts[pair] + self.pixel_counts[pair]]

    @property
    def cross(self) -> Array:
        """A mask of the pairs whose second draw is in front of the first somewhere else in the picture."""
        return np.isin(self._key(self._second, self._first), self._occlusion[0])

    @property
    def in_cycle(self) -> Array:
        """A mask of the pairs that lie on one cycle of draws, in which each is in front of the next."""
        mask: Array = self._component[self._first] == self._component[self._second]
        return mask

    @property
    def in_front(self) -> tuple[Array, Array]:
        """All pairs of draws, in the right order or not, that some order of whole draws could get right.

        The draws of the first array are in front of those of the second.
        """
        front, back = self._one_way
        is_free = self._component[front] != self._component[back]
        return self._draws[front[is_free]], self._draws[back[is_free]]

    def cycle_of(self, pair: int) -> Array:
        """Returns the draws that share a cycle with the first draw of a pair."""
        return self._draws_of_component[int(self._component[self._first[pair]])]

    @cached_property
    def _draws_of_component(self) -> dict[int, Array]:
        return dict(zip(np.unique(self._component).tolist(), grouped(self._draws, self._component), strict=True))

    def _key(self, a: Array, b: Array) -> Array:
        keys: Array = a * len(self._draws) + b
        return keys

    def _slices(self, groups: list[Compositor], tests: Callable[[int], int]) -> Iterator[Compositor]:
        """Splits the pixels so that the arrays of pixels x pairs stay small."""
        for group in groups:
            pixels, layers = group.lists.draw.shape
            step = max(PAIR_TESTS_PER_SLICE // tests(layers), 1)
            for start in range(0, pixels, step):
                self._checkpoint()
                yield group.only(slice(start, start + step))

    @cached_property
    def _occlusion(self) -> tuple[Array, Array]:
        """The keys (front, back) of all draws that overlap anywhere, and of those among them whose order shows."""
        samples = self.comparison.misordered, self.comparison.well_ordered
        kept = [
            (self._one_pixel_per_arrangement(each.compositor), sample) for sample in samples for each in sample.groups
        ]
        tests = sum(each.lists.draw.size * each.lists.draw.shape[1] // 2 for each, _ in kept)
        stride = -(-tests // MAX_OCCLUSION_TESTS)
        groups = [each.only(one_in(each.lists.pixel, stride * sample.stride)) for each, sample in kept]
        in_front, order_shows = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for compositor in self._slices(groups, lambda layers: layers**2):
            number, rank, visible = self._number[compositor.lists.draw], compositor.depth_rank, compositor.visible
            a, b = np.triu_indices(number.shape[1], 1)
            overlap = (rank[:, a] != rank[:, b]) & visible[:, a] & visible[:, b]
            keys = np.where(
                rank[:, a] > rank[:, b], self._key(number[:, a], number[:, b]), self._key(number[:, b], number[:, a])
            )
            in_front.append(_distinct(keys[overlap]))
            order_shows.append(_distinct(keys[overlap & (_swap_effect(compositor, a, b) >= COMMUTES)]))
        return _distinct(np.concatenate(in_front)), _distinct(np.concatenate(order_shows))

    @cached_property
    def _one_way(self) -> tuple[Array, Array]:
        """The front and the back of each pair whose order shows, and which does not cross."""
        in_front, order_shows = self._occlusion
        front, back = np.divmod(order_shows, len(self._draws))
        one_way = ~np.isin(self._key(back, front), in_front)
        return front[one_way], back[one_way]

    @cached_property
    def _component(self) -> Array:
        """Labels the strongly connected components of "is in front of". Pairs that cross are no part of a cycle."""
        front, back = self._one_way
        return _strong_components(front.tolist(), back.tolist(), len(self._draws))

    def _one_pixel_per_arrangement(self, compositor: Compositor) -> Compositor:
        """Neighbouring pixels mostly have the same draws at the same ranks. A random linear hash finds the repeats."""
        arrangement = self._number[compositor.lists.draw] << 16 | compositor.depth_rank
        weights = np.random.default_rng(0).integers(1, 2**62, arrangement.shape[1])
        return compositor.only(np.unique(arrangement @ weights, return_index=True)[1])


def _distinct(keys: Array) -> Array:
    """Like np.unique, which hashes first and is slower."""
    ordered = np.sort(keys)
    distinct: Array = ordered[run_starts(ordered)]
    return distinct


def _blamed_layers(compositor: Compositor) -> tuple[tuple[Array, Array, Array], tuple[Array, Array, Array]]:
    """Returns (pixel index, earlier layer, later layer) for the inversions, and then for the rejections by depth."""
    rank, order, passed = compositor.depth_rank, compositor.exact_order, compositor.rejected_by < 0
    opaque = (compositor.terms.transmittance == 0).all(2)
    hidden_as_drawn, hidden_if_exact = (
        _any_later(opaque & passed),
        restored(_any_later(reordered(opaque, order)), order),
    )

    if (layers := rank.shape[1]) <= ALL_PAIRS_LAYERS:
        early, late = np.triu_indices(layers, 1)
    else:
        suspect, other = np.repeat(_suspects(compositor), layers, axis=1), np.tile(np.arange(layers), SUSPECTS)
        early, late = np.minimum(suspect, other), np.maximum(suspect, other)
    # A rejected fragment gets a rank that is inverted with no other.
    inverted = _pick(np.where(passed, rank, -1), early) > _pick(np.where(passed, rank, layers), late)
    if opaque.any():
        inverted &= ~(_pick(hidden_as_drawn, late) & _pick(hidden_if_exact, early))
    effect = _swap_effect(compositor, early, late) * inverted
    if compositor.may_have(lambda each: each.blend.equation != BlendEquation.FUNC_ADD):
        # The other equations clamp, which that formula does not see. Where nothing else is to blame, any inversion is.
        unexplained = ~effect.any(1) & passed.all(1)
        effect[unexplained] = inverted[unexplained]
    # Many faint layers can add up to a wrong pixel with no pair that matters alone. Then the strongest is blamed.
    at, pair = np.nonzero(effect >= effect.max(1, keepdims=True).clip(1e-30, COMMUTES))
    early, late = (np.broadcast_to(each, effect.shape)[at, pair] for each in (early, late))

    lost_at, lost = np.nonzero(~passed & compositor.visible & ~hidden_if_exact)
    return (at, early, late), (lost_at, compositor.rejected_by[lost_at, lost], lost)


def _suspects(compositor: Compositor) -> Array:
    """Returns the layers that add most to each pixel's error: pixels x SUSPECTS.

    A layer adds more if the order changes how much of it shows, and if its colour is far from the pixel's own.
    """
    terms, order = compositor.terms, compositor.exact_order
    transmittance = terms.transmittance.mean(2) if terms.transmittance.shape[2] > 1 else terms.transmittance[..., 0]
    shows = showing_through(transmittance)[:, 1:]
    should_show = restored(showing_through(reordered(transmittance, order))[:, 1:], order)
    color = should_show[:, None] @ terms.premultiplied
    unlike = np.abs(terms.premultiplied - (1 - transmittance[..., None]) * color) @ np.ones(3, np.float32)
    return np.argpartition(-np.abs(shows - should_show) * unlike, SUSPECTS, axis=1)[:, :SUSPECTS]


def _pick(values: Array, layers: Array) -> Array:
    """Takes the same layers of every pixel, or each pixel's own."""
    return values[:, layers] if layers.ndim == 1 else reordered(values, layers)


def _swap_effect(compositor: Compositor, a: Array, b: Array) -> Array:
    """Returns, for pixels x pairs, how much swapping layers a and b would change the channel that changes most.

    With transmittance T and premultiplied colour P, b over a gives under Ta Tb + Pa Tb + Pb. The colour under both
    drops out of the difference between the two orders, which is Pa (1 - Tb) - Pb (1 - Ta).
    """
    terms, effect = compositor.terms, np.zeros(1, np.float32)
    covers = [(_pick(1 - each, a), _pick(1 - each, b)) for each in np.moveaxis(terms.transmittance, 2, 0)]
    for color, (a_covers, b_covers) in zip(np.moveaxis(terms.premultiplied, 2, 0), cycle(covers)):
        effect = np.maximum(effect, np.abs(_pick(color, a) * b_covers - _pick(color, b) * a_covers))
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
