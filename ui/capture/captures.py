"""The Captures panel, which lists every capture of the window with its verdict."""

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter

from okeditor.core.context.capture_list import Listed
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import printable
from okeditor.ui.capture.workspace import CaptureWorkspace
from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import paint_icon
from okeditor.ui.widgets.basic import tip
from okeditor.ui.widgets.tree_table import TreeTableModel, TreeTableView

NAME, BEFORE, SAVED = 0, 4, 5


def verdict_icon(entry: Listed) -> str:
    if entry.verdict is None or entry.verdict.not_judged:
        return "help-circle-outline" if entry.verdict or entry.failure else "timer-sand"
    return "check-circle-outline" if entry.verdict.passed(entry.limit) else "alert-circle"


class CapturesModel(TreeTableModel):
    HEADERS = ("Capture", "Frame", "Draws", "Wrong pixels", "Before", "Saved", "Change")
    HEADER_TIPS = (
        "",
        "How many frames the program had drawn.",
        "",
        "",
        "The wrong pixels of the capture before the change. The two compare only if the scene stood still.",
        "",
        "What was done to the program just before this capture.",
    )
    RIGHT_ALIGNED = (1, 2, 3, 4)

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Listed] = []

    def text(self, entry: int, column: int) -> str:
        each = self.entries[entry]
        frame, draws, saved = each.capture.record.frame, len(each.capture.draws), "yes" if each.path else "no"
        return (each.name, f"{frame:,}", f"{draws:,}", _wrong(each), _wrong(each.before), saved, each.change)[column]

    def tooltip(self, entry: int) -> str:
        each = self.entries[entry]
        lines = [str(each.path or each.name), each.capture.record.source, each.effect, each.failure]
        return tip(*map(printable, filter(None, lines)))

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        if column in (BEFORE, SAVED):
            painter.setPen(QColor(theme().muted))
        if column != NAME:
            return rect
        name, colors = verdict_icon(self.entries[entry]), theme()
        color = {"alert-circle": colors.wrong, "check-circle-outline": colors.right}.get(name, colors.muted)
        paint_icon(painter, rect.left(), rect, name, color)
        return rect.adjusted(21, 0, 0, 0)


def _wrong(entry: Listed | None) -> str:
    if entry is None:
        return ""
    if entry.wrong_pixels is None:
        return "not judged" if entry.verdict or entry.failure else "…"
    return f"{entry.wrong_pixels:,}"


class CapturesPanel(TreeTableView):
    def __init__(self, workspace: CaptureWorkspace) -> None:
        super().__init__(model := CapturesModel(), "Captures")
        context = self._context = workspace.context
        self._captures = model
        self.set_widths(22, 7, 7, 12, 9, 6)
        self.empty_text = "Each capture that you take or open is listed here."
        self.chosen.connect(self._choose)
        context.captures.changed.connect(self._list)
        context.scene_changed.connect(self._list)
        context.captures.judged.connect(lambda entry: self.viewport().update())

    def _list(self) -> None:
        entries = self._captures.entries = list(self._context.captures.entries)
        self.table.set_flat(len(entries))
        self.show_selected(np.flatnonzero([each is self._context.current for each in entries]), True)

    def _choose(self, entries: Array) -> None:
        if len(entries):
            self._context.show(self._captures.entries[int(entries[0])])
