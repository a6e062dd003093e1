"""Ranks measured views against the limit of wrong pixels: which is the worst, and which pairs of objects fail."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from okeditor.core.analysis.viewpoints import Sample, Shares
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.findings import Finding
from okeditor.core.document.defaults import MAX_WRONG
from okeditor.core.frame.frame import Frame

# Views are ranked at a small size. Besides the worst, a few are counted at full size if they show this share of the
# limit, and so might be over it there.
NEARLY, RECOUNTED = 0.7, 3


def is_over(share: float, max_wrong: float) -> bool:
    return share * 100 > max_wrong * (1 + 1e-9)


def worst(samples: Sequence[Sample], max_wrong: float = MAX_WRONG) -> Sample:
    """Returns the view with the largest visible error. But one that fails comes first, however faint its error."""
    return max(samples, key=lambda each: (is_over(each.share, max_wrong), each.in_full, each.error))


def recount(samples: list[Sample], limit: float, in_full: Callable[[Sample], Sample]) -> Iterator[bool]:
    """Counts the worst view at full size, and goes on with others for as long as they could change the verdict.

    `in_full` measures one, which then replaces it in `samples`. It yields after each.
    """
    due, spare = max(samples, key=lambda each: (is_over(each.share, limit), each.error), default=None), RECOUNTED
    while due and not due.in_full:
        samples[samples.index(due)] = counted = in_full(due)
        yield True
        due = max((each for each in samples if not each.in_full), key=lambda each: each.share, default=counted)
        spare -= 1
        if is_over(counted.share, limit) or not is_over(due.share / (NEARLY if spare > 0 else 1), limit):
            return


def shares_by_paths(frame: Frame, pairs: Array, shares: Array) -> Shares:
    """Takes pairs of draws, and returns the largest share of each pair of objects."""
    nodes = frame.node[pairs]
    path = {node: frame.queue.paths.of(node) for node in np.unique(nodes).tolist()}
    order = np.argsort(shares, kind="stable")  # Of two shares for one key, the later stays.
    listed = zip(nodes[order].tolist(), shares[order].tolist(), strict=True)
    return {tuple(sorted({path[a], path[b]})): share for (a, b), share in listed}


def largest_shares(frame: Frame, findings: Sequence[Finding], samples: Sequence[Sample]) -> Shares:
    """Returns, for each pair of objects, the largest share that it makes wrong of this frame or of any swept view."""
    pairs, pixels = np.array([each.draws for each in findings], int).reshape(-1, 2), [each.pixels for each in findings]
    shares = shares_by_paths(frame, pairs, np.divide(pixels, math.prod(frame.view.size)))
    for paths, share in (item for sample in samples for item in sample.seen.items()):
        shares[paths] = max(shares.get(paths, 0), share)
    return shares
