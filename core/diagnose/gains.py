"""Works out what mending one cause would gain, by blending the wrong pixels' fragments again without that fault."""

from collections.abc import Sequence

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.compositing import Compositor, reordered, restored
from okeditor.core.diagnose.exact import TOLERANCE, Comparison, largest_channel
from okeditor.core.diagnose.findings import Finding
from okeditor.core.diagnose.pixel_sample import KeptPixels, one_in

# A share is a sum over many pixels, so a sample with this many fragments gives it to about a percent.
SAMPLED_FRAGMENTS = 200_000


class Gains:
    def __init__(self, comparison: Comparison, checkpoint: Checkpoint) -> None:
        self._comparison, self._checkpoint = comparison, checkpoint
        groups = comparison.misordered.groups
        stride = -(-sum(each.compositor.lists.draw.size for each in groups) // SAMPLED_FRAGMENTS)
        # For each group: its pixels, their exact colours, their error, and how much of that later passes leave.
        self._groups: list[tuple[KeptPixels, Array, Array, Array]] = []
        for group in groups:
            own = group.only(one_in(group.compositor.lists.pixel, stride * comparison.misordered.stride))
            exact = own.compositor.far_to_near(own.under)
            error = _error(own.compositor.as_drawn(own.under), exact)
            shown = np.minimum(comparison.error.ravel()[own.compositor.lists.pixel] / np.maximum(error, 1e-6), 1)
            self._groups.append((own, exact, error, shown))
        self._sampled_error = sum(float(error @ shown) for _, _, error, shown in self._groups)
        self._of_depth = {each.draws: each.gain / comparison.visible_error for each in comparison.depth_faults}

    def of(self, findings: Sequence[Finding], made_solid: Array | None) -> float:
        """Returns the share of the visible error that goes with these findings, or if some rows are made solid."""
        frame = self._comparison.frame
        if made_solid is None and findings[0].cause in ("z-fighting", "depth-precision"):
            return sum(self._of_depth[each.draws] for each in findings)
        rows = frame.rows[np.array([each.draws for each in findings])]
        is_member, is_blamed = np.zeros(len(frame.queue), bool), np.zeros(self._comparison.error.size, bool)
        is_member[rows if made_solid is None else made_solid] = True
        is_blamed[np.concatenate([each.where for each in findings])] = True
        mend = (
            _as_solid if made_solid is not None else _within_rows if (rows[:, 0] == rows[:, 1]).all() else _between_rows
        )

        gain = 0.0
        for group, exact, error, shown in self._groups:
            self._checkpoint()
            if len(chosen := np.flatnonzero(is_blamed[group.compositor.lists.pixel])):
                compositor, under = group.only(chosen)
                row = frame.rows[compositor.lists.draw]
                member, kept = is_member[row], compositor.kept
                if kept is not None:  # What a member has lost, or has made another lose, comes back.
                    by_member = reordered(member, compositor.rejected_by.clip(0))
                    kept = np.where(
                        member & by_member if made_solid is None else member | by_member, np.float32(1), kept
                    )
                mended = compositor.blended(under, mend(compositor, member, row), kept)
                gain += float((error[chosen] - _error(mended, exact[chosen])) @ shown[chosen])
        return gain / max(self._sampled_error, 1e-6) * (1 - sum(self._of_depth.values()))


def _error(color: Array, exact: Array) -> Array:
    error: Array = np.maximum(largest_channel(np.abs(color - exact)) - TOLERANCE, 0)
    return error


# Each of these takes a mask of the fragments that belong to the cause, and the row of each fragment. It returns the
# order in which each pixel's layers would be blended without that cause.


def _as_solid(compositor: Compositor, member: Array, row: Array) -> Array:
    """The nearest solid fragment hides what is behind it. What is in front of it keeps its order."""
    place, layers = _exact_place(compositor), member.shape[1]
    nearest = np.where(member & compositor.visible, place, -1).max(1, keepdims=True)
    return np.argsort(np.where(place <= nearest, place, layers + np.arange(layers)), axis=1)


def _within_rows(compositor: Compositor, member: Array, row: Array) -> Array:
    """Each member's own fragments are sorted, and it keeps its turn."""
    as_drawn = np.broadcast_to(np.arange(member.shape[1]), member.shape)
    return _sorted_in_groups(as_drawn, row, np.where(member, _exact_place(compositor), as_drawn))


def _between_rows(compositor: Compositor, member: Array, row: Array) -> Array:
    """The members are sorted against one another, but each one's own fragments keep their order."""
    as_drawn = np.broadcast_to(np.arange(member.shape[1]), member.shape)
    together = _sorted_in_groups(as_drawn, member, np.where(member, _exact_place(compositor), as_drawn))
    return _sorted_in_groups(together, row, as_drawn)


def _exact_place(compositor: Compositor) -> Array:
    order = compositor.exact_order
    return restored(np.broadcast_to(np.arange(order.shape[1]), order.shape).copy(), order)


def _sorted_in_groups(order: Array, group: Array, key: Array) -> Array:
    """Sorts each group's layers by their keys, among the places that the group has in `order`."""
    places = np.argsort(reordered(group, order), axis=1, kind="stable")
    return restored(np.lexsort((key, group), axis=1), places)
