"""Finds the order of some things that draws the least weight of their overlaps the wrong way round.

The best order is a minimum feedback arc set, which is NP-hard. Gradient descent on a smoothed cost finds its broad
shape, and sifting then moves one thing at a time to its best place.
"""

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.edit.sight_lines import Overlaps

# Descent ends in one of many local minima. With few pairs, there is time to try it with each of these step sizes.
STEPS, STEP_SIZES, PAIRS_IN_DESCENT = 150, (10, 2, 20), 100_000
FEW, SIFTS = 100, 5
# Another sift, or another layer, must take off this share of the cost.
LEAST_GAIN = 0.02
MAX_EXTRA_LAYERS, MOST_KINDS_TO_SPLIT, MAX_ROUNDS = 12, 64, 12
# An optimiser may shuffle each band. The bands are as wide as they can be while that puts only this share at risk.
RISKED_IN_BANDS = 0.004


def ranks(scores: Array) -> Array:
    return np.argsort(np.argsort(scores, kind="stable"))


def best_order(pairs: Overlaps, guess: Array, checkpoint: Checkpoint) -> Array:
    """Returns the rank of each thing. It is at least as good as sorting by `guess`, which decides what no pair does."""
    start = ranks(guess)
    if not pairs.cost(start):
        return start
    sizes = STEP_SIZES[: max(PAIRS_IN_DESCENT * 3 // 2 // len(pairs.far), 1) if len(start) > FEW else 1]
    rank = min(start, *(_descended(pairs, start, size, checkpoint) for size in sizes), key=pairs.cost)
    for _ in range(SIFTS):
        cost, rank = pairs.cost(rank), _sifted(pairs, rank, checkpoint)
        if pairs.cost(rank) >= cost * (1 - LEAST_GAIN):
            break
    return rank


def _descended(pairs: Overlaps, rank: Array, step_size: float, checkpoint: Checkpoint) -> Array:
    heaviest = np.sort(np.argsort(-pairs.weight)[:PAIRS_IN_DESCENT])
    (far, near, weight), count = (each[heaviest] for each in pairs), len(rank)
    total = np.maximum(np.bincount(far, weight, count) + np.bincount(near, weight, count), 1e-30)
    score, speed = (rank / count * 4 - 2).astype(np.float32), np.zeros(count, np.float32)
    for step in range(STEPS):
        checkpoint()
        # A sigmoid for each pair: near 0 if it is well in order, and near 1 if it is far out of order.
        inverted = 0.5 + np.tanh((score[far] - score[near]) / 2) / 2
        # Later steps give up on the pairs that are far out of order, so that those in a cycle stop pulling.
        pull = weight * (inverted * (1 - inverted * min(2 * step / STEPS, 1)))
        speed = 0.7 * speed + (np.bincount(near, pull, count) - np.bincount(far, pull, count)) / total
        score += step_size * (1.1 - step / STEPS) * speed
    return ranks(score)


def _sifted(pairs: Overlaps, rank: Array, checkpoint: Checkpoint) -> Array:
    # Each thing's neighbours, and what it costs to move it from just before each to just after.
    owner = np.append(pairs.far, pairs.near)
    by_owner, counts = np.argsort(owner, kind="stable"), np.bincount(owner, minlength=len(rank))
    others, changes = np.append(pairs.near, pairs.far)[by_owner], np.append(pairs.weight, -pairs.weight)[by_owner]
    place, starts = rank.astype(np.float64), starts_of(counts)
    wrong = rank[pairs.far] > rank[pairs.near]
    for done, thing in enumerate(np.unique(np.append(pairs.far[wrong], pairs.near[wrong])).tolist()):
        if not done % 256:
            checkpoint()
        own = slice(starts[thing], starts[thing] + counts[thing])
        places = place[others[own]]
        order = places.argsort()
        places, costs = places[order], changes[own][order].cumsum()  # Of a place after each, over one before all.
        now, best = places.searchsorted(place[thing]), costs.argmin()
        if min(costs[best], 0) < (costs[now - 1] if now else 0):
            if costs[best] >= 0:
                place[thing] = places[0] - 1
            else:
                place[thing] = places[best] + 1 if best + 1 == len(places) else (places[best] + places[best + 1]) / 2
    return ranks(place)


def in_layers(pairs: Overlaps, rank: Array, kind: Array, spare: int, checkpoint: Checkpoint) -> Array:
    """Deals things into draws that come one after another, and returns the number of each thing's draw.

    A draw holds things of one `kind`, in the order of `rank`. There is one for each kind, and up to `spare` more.
    """
    kinds, count = int(kind.max()) + 1, len(rank)

    def cost(layer: Array) -> float:
        return pairs.cost(layer * count + rank)

    def in_rounds(rounds: int) -> Array:
        """Cuts the order into stretches, each of which has a draw for every kind in it."""
        group = np.unique(rank * rounds // count * kinds + kind, return_inverse=True)[1]
        layer: Array = best_order(pairs.between(group), np.bincount(group, rank) / np.bincount(group), checkpoint)[
            group
        ]
        return layer

    def settled(layer: Array) -> Array:
        """Lets each thing move to the best layer of its kind. Each move draws others after it."""
        tried = [np.unique(layer, return_inverse=True)[1]]
        for _ in range(4):
            costs, kind_of_layer = _costs_of_moving(pairs, rank, now := tried[-1])[:, :-1], np.zeros(now.max() + 1, int)
            kind_of_layer[now] = kind
            costs[np.arange(count), now] -= 1e-12  # What gains nothing stays.
            tried.append(
                np.unique(np.where(kind_of_layer == kind[:, None], costs, np.inf).argmin(1), return_inverse=True)[1]
            )
        return min(tried, key=cost)

    layer, worthwhile = in_rounds(1), LEAST_GAIN * max(pairs.cost(rank), 0.02 * pairs.weight.sum())
    if not 1 < kinds <= MOST_KINDS_TO_SPLIT or not cost(layer):
        return layer
    # First, one layer at a time is put where it gains most. That finds the few that shells and containers need.
    for _ in range(min(spare, MAX_EXTRA_LAYERS)):
        checkpoint()
        spread = layer * 2 + 1  # The odd numbers are the layers, and the even ones the gaps around them.
        costs = _costs_of_moving(pairs, rank, spread)
        gains = np.maximum(costs[np.arange(count), spread, None] - costs[:, ::2], 0)
        by_kind = np.array([gains[kind == each].sum(0) for each in range(kinds)])
        chosen, gap = np.unravel_index(by_kind.argmax(), by_kind.shape)
        more = settled(np.where((kind == chosen) & (gains[:, gap] > 0), gap * 2, spread))
        if cost(more) >= cost(layer) - worthwhile:
            break
        layer = more
    # A tangle needs many more.
    if (rounds := min(spare // kinds + 1, MAX_ROUNDS)) > 1 and cost(layer) > pairs.cost(rank) + 10 * worthwhile:
        layer = min(layer, settled(in_rounds(rounds)), key=lambda each: cost(each) + each.max() * worthwhile / 2)
    return layer


def _costs_of_moving(pairs: Overlaps, rank: Array, layer: Array) -> Array:
    """Returns what each thing would cost in each layer, and in one after the last, if all the others stay."""
    (far, near, weight), width = pairs, int(layer.max()) + 3
    is_wrong, size = rank[far] > rank[near], len(rank) * width
    # A far thing costs from the layer after its near one on. A near thing costs up to the layer before its far one.
    steps = np.bincount(far * width + layer[near] + ~is_wrong, weight, size) + np.bincount(near * width, weight, size)
    steps -= np.bincount(near * width + layer[far] + is_wrong, weight, size)
    costs: Array = steps.reshape(-1, width).cumsum(1)[:, :-1]
    return costs


def bands_of(pairs: Overlaps, rank: Array) -> Array:
    """Cuts an order into as few stretches as will keep nearly all of its gain, however each stretch is shuffled."""
    is_right, count = rank[pairs.far] < rank[pairs.near], 1
    (far, near, weight), allowed = (each[is_right] for each in pairs), RISKED_IN_BANDS * pairs.weight.sum()
    while weight[(band := rank * count // len(rank))[far] == band[near]].sum() > allowed:
        count += count // 2 + 1
    return np.unique(band, return_inverse=True)[1]
