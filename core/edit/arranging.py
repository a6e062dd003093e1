"""Aligns and distributes subtrees along the world's axes, by the boxes around their vertices.

The offsets are worked out from a snapshot, so a worker can do that. `move_each` then makes the edit.
"""

from typing import Literal, get_args

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.edit.dimensions import extents, refuse_loose_skins
from okeditor.core.edit.transform_edits import Nodes, outermost
from okeditor.core.errors import EditError
from okeditor.core.store.snapshot import Snapshot
from okeditor.core.store.store import Store

Axis = Literal["x", "y", "z"]
Side = Literal["min", "center", "max"]
AXES: tuple[Axis, ...] = get_args(Axis)
SIDES: tuple[Side, ...] = get_args(Side)


def movable(store: Store, nodes: Nodes) -> Array:
    """Returns the nodes that are to be arranged. One under another of them only goes along with it."""
    ids = outermost(store, nodes)
    refuse_loose_skins(store, ids)
    return ids


def alignment(
    snapshot: Snapshot,
    nodes: Array,
    axis: Axis,
    side: Side,
    to: int | None = None,
    checkpoint: Checkpoint = never_cancelled,
) -> Array:
    """Returns the offsets that bring one side of each subtree level with that of `to`, or of the box around all.

    The subtree that holds `to` stays where it is.
    """
    column, share = axis_index(axis), _index(side, SIDES, "side") / 2
    _refuse_too_few(nodes, 2 if to is None else 1, "aligning")
    low, high = (each[:, column] for each in extents(snapshot, nodes, None, checkpoint))
    target_low, target_high = low, high
    if to is not None:
        target_low, target_high = (each[:, column] for each in extents(snapshot, np.array([to]), None, checkpoint))
    shift = (target_low.min() - low) * (1 - share) + (target_high.max() - high) * share
    if to is not None:
        shift[np.isin(nodes, snapshot.tree.lineage(to))] = 0
    return _offsets(shift, column, low, high)


def distribution(
    snapshot: Snapshot, nodes: Array, axis: Axis, gaps: bool, checkpoint: Checkpoint = never_cancelled
) -> Array:
    """Returns the offsets that space the subtrees' centres evenly, or that make the `gaps` between them equal.

    They keep the order of their centres, and the first and the last stay where they are.
    """
    column = axis_index(axis)
    _refuse_too_few(nodes, 3, "distributing")
    low, high = (each[:, column] for each in extents(snapshot, nodes, None, checkpoint))
    order = np.argsort(low + high, kind="stable")
    centre, width = (low + high)[order] / 2, (high - low)[order] if gaps else np.zeros(len(nodes))
    packed = np.cumsum(width) - width / 2  # Where the centres would be with no gaps at all.
    shift = np.empty(len(nodes))
    shift[order] = packed + np.linspace(centre[0] - packed[0], centre[-1] - packed[-1], len(nodes)) - centre
    return _offsets(shift, column, low, high)


def axis_index(axis: Axis) -> int:
    return _index(axis, AXES, "axis")


def _index(name: str, choices: tuple[str, ...], what: str) -> int:
    if name not in choices:
        raise EditError(f"the {what} must be one of {', '.join(choices)}, not {name!r}")
    return choices.index(name)


def _refuse_too_few(nodes: Array, least: int, doing: str) -> None:
    if len(nodes) < least:
        raise EditError(f"{doing} takes {least} or more objects, not counting those under another of them")


def _offsets(shift: Array, column: int, low: Array, high: Array) -> Array:
    """Turns distances along one axis into vectors. What is only rounding becomes zero, and so makes no undo step."""
    offsets = np.zeros((len(shift), 3))
    offsets[:, column] = np.where(np.abs(shift) > 1e-11 * np.abs([low, high]).max(), shift, 0)
    return offsets
