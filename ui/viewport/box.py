"""A box that is dragged over the viewport, and what it does to the selection."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from PySide6.QtCore import Qt

from okeditor.core.cancellation import Checkpoint
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.arrays import Array
from okeditor.core.frame.box_selection import frustum_planes, nodes_in_box
from okeditor.ui.state.background import Background


class Combine(StrEnum):
    REPLACE = "Select"
    ADD = "Add"
    REMOVE = "Deselect"

    @classmethod
    def for_keys(cls, keys: Qt.KeyboardModifier) -> "Combine":
        """Ctrl or Shift adds, as with a click. Both together take away."""
        held = [key for key in (Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier) if keys & key]
        return (cls.REPLACE, cls.ADD, cls.REMOVE)[len(held)]


@dataclass(frozen=True, eq=False)
class Box:
    """`start` and `end` are opposite corners, in device pixels."""

    start: Array
    end: Array
    combine: Combine
    wholly: bool = False

    @property
    def caption(self) -> str:
        return (
            f"{self.combine} what is wholly inside" if self.wholly else f"{self.combine} what it touches (Alt: inside)"
        )


def select_in_box(context: DocumentContext, background: Background, markers: list[tuple[int, Array]], box: Box) -> None:
    """Finds the objects on the worker. `markers` are the nodes and pixels of the icons, such as those of lights."""
    view, solo, scene, before = context.camera.view, context.display.solo, context.scene, context.selection.nodes
    frame = context.frame.seen_from(view) if context.camera.frozen else context.frame
    low, high = np.clip(np.sort([box.start, box.end], axis=0) + np.array([[0], [1]]), 0, view.size)
    marked = np.array([node for node, place in markers if (low <= place).all() and (place <= high).all()], np.int64)

    def find(checkpoint: Checkpoint) -> Array:
        rows = frame.rows[frame.pass_mask(lambda each: solo in (None, each.name))]
        found = np.union1d(
            nodes_in_box(frame.queue, rows, frustum_planes(view, low, high), box.wholly, checkpoint), marked
        )
        if box.combine == Combine.REMOVE:
            return before[~np.isin(before, found)]
        found = found[np.argsort(frame.queue.traversal.position[found])]
        return np.append(before, found[~np.isin(found, before)]) if box.combine == Combine.ADD else found

    def select(nodes: Array) -> None:
        """Leaves the selection alone if the user has gone on to something else."""
        if (
            context.scene is scene
            and np.array_equal(context.selection.nodes, before)
            and not context.document.history.open
        ):
            context.selection.set(nodes)

    background.compute("box selection", find, select)
