"""The Draws panel of a capture: every draw call of the frame, by pass, under the timeline."""

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter

from okeditor.core.analysis.explain import short_state
from okeditor.core.capture.capture import Capture
from okeditor.core.capture.explaining import call_text, draw_problems
from okeditor.core.capture.outline import Outline
from okeditor.core.capture.timeline import ON_SCREEN
from okeditor.core.context.capture_context import CaptureContext
from okeditor.core.data.arrays import Array, run_starts
from okeditor.core.data.text import counted, pass_title, printable
from okeditor.core.traversal.search import Search
from okeditor.ui.capture.searches import clear_for_another_file
from okeditor.ui.capture.workspace import CaptureWorkspace
from okeditor.ui.panels.draws import DrawsModel, ScrubbedList
from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import paint_icon, paint_pass
from okeditor.ui.widgets.basic import on_screen, tip
from okeditor.ui.widgets.tree_table import Sort, TreeTableModel, ranks_of

OBJECT, INDEX, MATERIAL, VERTICES, PIXELS, STATE, CALL = range(7)
_TIPS = dict(zip(DrawsModel.HEADERS, DrawsModel.HEADER_TIPS, strict=True)) | {
    "Material": "Its material, or where that is not known, its program.",
    "Call": "The WebGL function. Parts are instances, or the draws of a multi-draw call.",
}


class CallsModel(TreeTableModel):
    """An entry is a pass or a draw, and covers the draws from `first` up to `stop`. `entry_of` has each draw's entry.

    `written` has each draw's pixel count once that is known, and `problems` says why a draw is not understood.
    """

    HEADERS = ("Object", "Draw", "Material", "Vertices", "Pixels written", "State", "Call")
    HEADER_TIPS = tuple(_TIPS.get(each, "") for each in HEADERS)
    RIGHT_ALIGNED = (INDEX, VERTICES, PIXELS)

    def __init__(self, context: CaptureContext) -> None:
        super().__init__()
        self._context = context
        self.capture: Capture | None = None
        self.first = self.stop = self.entry_of = np.empty(0, np.int64)
        self.is_draw = np.empty(0, bool)
        self.written: Array | None = None
        self.problems: dict[int, str] = {}

    def show(self, capture: Capture | None, search: Search) -> None:
        is_same, self.capture = capture is self.capture, capture
        self.written = self.written if is_same else None
        if capture is None:
            self.entry_of = np.empty(0, np.int64)
            return self.set_flat(0)
        count, passes = len(capture.draws), run_starts(capture.draws.pass_index)
        matches = Outline(capture.hierarchy, capture).matching_draws(search) if search else np.ones(count, bool)
        if self.sorted_by:
            return self._show_sorted(self.sorted_by, capture, matches)
        # The entries are listed as passes and then draws. A stable sort by first draw turns that into preorder.
        first = np.append(passes, np.arange(count))
        order = np.argsort(first, kind="stable")
        self.first, self.stop = first[order], np.concatenate([passes[1:], [count], np.arange(count) + 1])[order]
        self.is_draw = is_draw = order >= len(passes)
        self.entry_of = np.flatnonzero(is_draw)
        matched = np.cumulative_sum(matches, dtype=np.int64, include_initial=True)
        self.set_entries(
            is_draw.astype(np.int64),
            np.where(is_draw, 1, self.stop - self.first + 1),
            self.expanded if is_same and len(self.expanded) == len(order) else np.ones(len(order), bool),
            matched[self.stop] > matched[self.first],
        )

    def _show_sorted(self, sort: Sort, capture: Capture, matches: Array) -> None:
        """Lists only the draws. Until their pixels are counted, that column keeps the frame's order."""
        count = len(matches)
        self.first, self.is_draw = np.arange(count), np.ones(count, bool)
        if sort.column == INDEX:
            values: Array = self.first
        elif sort.column == VERTICES:
            values = np.array([each.vertices for each in capture.record.draws], np.int64)
        elif sort.column == PIXELS:
            values = np.zeros(count) if self.written is None else self.written
        else:
            values = ranks_of([self.text(draw, sort.column).casefold() for draw in range(count)])
        self.first = sort.order(values)
        self.stop, self.entry_of = self.first + 1, np.argsort(self.first)
        self.set_flat(count, matches[self.first])

    def text(self, entry: int, column: int) -> str:
        if (capture := self.capture) is None:
            return ""
        frame, index = capture.draws, int(self.first[entry])
        if not self.is_draw[entry]:
            own = frame.passes[frame.pass_index[index]]
            title = pass_title(own.name).capitalize() + ("" if own.target in ON_SCREEN else f", to {own.target}")
            return {OBJECT: title, INDEX: counted(int(self.stop[entry]) - index, "draw")}.get(column, "")
        call = capture.record.draws[index]
        if column == OBJECT:
            return capture.hierarchy.paths.label(int(frame.node[index]))
        if column == MATERIAL:
            material = capture.hierarchy.materials.get(call.material)
            return printable(frame.queue.material(int(frame.rows[index])).name or (material.type if material else ""))
        if column == PIXELS:
            return "…" if self.written is None else f"{self.written[index]:,}" if self.written[index] >= 0 else "-"
        if column == STATE:
            return short_state(frame.states[frame.state_index[index]])
        return call_text(call) if column == CALL else f"{index if column == INDEX else call.vertices:,}"

    def tooltip(self, entry: int) -> str | None:
        if self.capture is None or not self.is_draw[entry]:
            return None
        index = int(self.first[entry])
        problem = [printable(f"It is not understood: {self.problems[index]}.")] if index in self.problems else []
        return tip(self.capture.draws[index].path, self.text(entry, STATE), self.text(entry, CALL), *problem)

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        until, index, is_draw = self._context.display.until, int(self.first[entry]), bool(self.is_draw[entry])
        if (until is not None and index > until) or (column and not is_draw):
            painter.setPen(QColor(theme().muted))
        if column != OBJECT or self.capture is None:
            return rect
        if is_draw and index == until:
            paint_icon(painter, rect.left(), rect, "arrow-right-bold", theme().accent)
        elif is_draw and index in self.problems:
            paint_icon(painter, rect.left(), rect, "help-circle-outline", theme().wrong)
        else:
            frame = self.capture.draws
            paint_pass(painter, rect.left(), rect, frame.passes[frame.pass_index[index]].name, not is_draw)
        return rect.adjusted(20, 0, 0, 0)


class CallsPanel(ScrubbedList):
    def __init__(self, workspace: CaptureWorkspace) -> None:
        context = workspace.context
        super().__init__(context, model := CallsModel(context))
        self._context, self._choosing, self.model = context, False, model
        self._counted: Capture | None = None
        self.view.set_widths(28, 9, 19, 8, 12, 26)
        clear_for_another_file(context, self.search)
        self.search.textChanged.connect(self._show)
        self.view.sort_changed.connect(self._show)
        self.view.chosen.connect(self._choose)
        self.view.entry_activated.connect(lambda entry: context.set_display(until=int(model.stop[entry]) - 1))
        context.scene_changed.connect(self._enter)
        context.report_changed.connect(self._mark_problems)
        context.selection_changed.connect(lambda: self._show_selection(not self._choosing))
        context.display_changed.connect(lambda: self.follow_scrub(model.entry_of))
        workspace.panels_rearranged.connect(self._count_pixels)
        self._enter()

    def _enter(self) -> None:
        self.offer_passes(self._context.passes)
        self.timeline.update()
        self._show()
        self._count_pixels()

    def _show(self) -> None:
        capture = self._context.capture
        self.model.show(capture, Search(self.search.text()))
        self.view.empty_text = "Nothing matches the filter." if capture else "The draws appear with the first capture."
        self._show_selection(False)

    def _mark_problems(self) -> None:
        self.model.problems = draw_problems(self.model.capture, self._context.report) if self.model.capture else {}
        self.view.viewport().update()

    def _count_pixels(self) -> None:
        """This replays every target, and so waits until the panel can be seen."""
        capture = self.model.capture

        def done(counts: Array) -> None:
            if capture is self.model.capture:
                self.model.written = counts
                if self.model.sorted_by:
                    self._show()
                self.view.viewport().update()

        if capture is not self._counted:
            self._counted = capture if on_screen(self) else None
            if self._counted:
                self._context.worker.compute("written", self._counted.pixels_written, done)

    def _show_selection(self, reveal: bool) -> None:
        if capture := self.model.capture:
            mine = capture.draws_under(capture.hierarchy.nodes_with(self._context.selection))
            self.view.show_selected(self.model.entry_of[mine][::-1], reveal)

    def _choose(self, entries: Array) -> None:
        context, model = self._context, self.model
        if model.capture:
            draws, self._choosing = model.first[entries[model.is_draw[entries]]], True
            context.choose(None)
            context.select_captured(model.capture.draws.node[draws].tolist())
            if len(draws) and context.display.until is not None:
                context.set_display(until=int(draws[-1]))
            self._choosing = False
