"""The Pixel panel, which lists every fragment that reached one pixel."""

from PySide6.QtCore import QPoint, QRect, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QMouseEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QWidget

from okeditor.core.analysis.measuring import pixel_history
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted, pass_title
from okeditor.core.diagnose.pixel_history import Fragment, PixelHistory, Result
from okeditor.core.diagnose.wording import ordinal
from okeditor.ui.state.background import Priority
from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import paint_pass, paint_swatch
from okeditor.ui.widgets.basic import column, label, link, on_screen, rich_label, row, tip
from okeditor.ui.widgets.elided import Elide
from okeditor.ui.widgets.numbers import WholeNumberBox
from okeditor.ui.widgets.tree_table import TreeTableModel, TreeTableView
from okeditor.ui.workspace import Workspace

OBJECT, SOURCE, AFTER, EXACT_ORDER, RESULT = 1, 3, 5, 7, 8
CLICK = "Click a pixel in the viewport"
LOST_TO = "failed depth: "
_WRITING = (Result.WRITTEN, Result.BLENDED, Result.DEPTH_ONLY)


def _rgb(color: tuple[int, ...]) -> str:
    return ", ".join(map(str, color))


def _name(fragment: Fragment) -> str:
    return fragment.path.rpartition("/")[2]


def _as_culprit(fragment: Fragment) -> str:
    name = _name(fragment)
    return f"{name if len(name) <= 60 else f'{name[:30]}…{name[-29:]}'}, draw #{fragment.draw:,}"


class HistoryModel(TreeTableModel):
    HEADERS = ("Draw", "Object", "Depth", "Source", "Alpha", "After", "Blend order", "Exact order", "Result")
    HEADER_TIPS: tuple[str, ...] = (
        "Its place in the frame's order, counted from 0.",
        "",
        "Its distance along the view axis. Nearer surfaces hide further ones.",
        "The fragment's own colour, before blending.",
        "1 hides what is behind it, and 0 cannot be seen.",
        "The pixel's colour once this fragment was blended in.",
        "The place in which it was blended into this pixel.",
        "The place that it would have if this pixel's fragments were sorted from far to near.",
        "Whether it was drawn, or what rejected it.",
    )
    RIGHT_ALIGNED = (0, 2, 4)

    def __init__(self) -> None:
        super().__init__()
        self.fragments: list[Fragment] = []

    def culprit_of(self, entry: int) -> int | None:
        """Returns the entry of the fragment whose depth rejected this one."""
        if (draw := self.fragments[entry].against_draw) is None:
            return None
        earlier = (at for at in reversed(range(entry)) if self.fragments[at].draw == draw)
        return next((at for at in earlier if self.fragments[at].result in _WRITING), None)

    def link_rect(self, metrics: QFontMetrics, room: QRect, entry: int) -> QRect:
        """Returns where the culprit's name is in the room of a result."""
        if (culprit := self.culprit_of(entry)) is None:
            return QRect()
        box = room.adjusted(metrics.horizontalAdvance(LOST_TO), 0, 0, 0)
        box.setWidth(min(metrics.horizontalAdvance(_as_culprit(self.fragments[culprit])) + 2, box.width()))
        return box

    def _paint_link(self, painter: QPainter, room: QRect, entry: int, culprit: Fragment) -> None:
        metrics, font, alignment = painter.fontMetrics(), painter.font(), self.alignment(RESULT)
        box = self.link_rect(metrics, room, entry)
        painter.drawText(room, alignment, LOST_TO)
        font.setUnderline(True)
        painter.setFont(font)
        painter.setPen(QColor(theme().accent))
        painter.drawText(box, alignment, metrics.elidedText(_as_culprit(culprit), Elide.ElideMiddle, box.width()))

    def text(self, entry: int, column: int) -> str:
        f = self.fragments[entry]
        drawn, exact = (ordinal(place) if place else "-" for place in (f.drawn, f.exact))
        name, culprit = f"{_name(f)} (range {f.range})" if f.range else _name(f), self.culprit_of(entry)
        outcome = f.outcome if culprit is None else LOST_TO + _as_culprit(self.fragments[culprit])
        return (
            f"{f.draw:,}", name, f"{f.depth:.6g}", _rgb(f.color),
            f"{f.alpha:.2f}", _rgb(f.after), drawn, exact if f.drawn == f.exact else f"{exact}  ≠", outcome,
        )[column]  # fmt: skip

    def tooltip(self, entry: int) -> str:
        f = self.fragments[entry]
        return tip(f"{f.path}, range {f.range}", f"In the {pass_title(f.render_pass)}: {f.outcome}")

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        fragment = self.fragments[entry]
        if column == EXACT_ORDER and fragment.drawn != fragment.exact:
            painter.setPen(QColor(theme().wrong))
        elif fragment.drawn is None:
            painter.setPen(QColor(theme().muted))
        if column == OBJECT:
            paint_pass(painter, rect.left(), rect, fragment.render_pass)
            return rect.adjusted(20, 0, 0, 0)
        if column in (SOURCE, AFTER):
            return paint_swatch(painter, rect, fragment.color if column == SOURCE else fragment.after)
        if column == RESULT and (culprit := self.culprit_of(entry)) is not None:
            self._paint_link(painter, rect, entry, self.fragments[culprit])
            return QRect(rect.topLeft(), QSize(0, 0))
        return rect


class HistoryView(TreeTableView):
    """`followed` gives the entry of a culprit whose link was clicked, or whose victim's row was activated."""

    followed = Signal(int)

    def __init__(self, model: HistoryModel) -> None:
        super().__init__(model, "Pixel history")
        self._history = model
        self.set_widths(4, 17, 7, 14, 5, 14, 9, 9)
        # The result comes right after the object, so that a narrow panel cuts off other columns.
        self.horizontalHeader().setStretchLastSection(False)
        self.horizontalHeader().moveSection(RESULT, OBJECT + 1)
        self.setMouseTracking(True)
        self.entry_activated.connect(self._follow)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        others = self.horizontalHeader().length() - self.columnWidth(RESULT)
        self.setColumnWidth(RESULT, max(self.viewport().width() - others, 30 * self.fontMetrics().averageCharWidth()))

    def link_rect(self, entry: int) -> QRect:
        cell = self.visualRect(self.table.index(self.table.row_of(entry), RESULT))
        return self._history.link_rect(self.fontMetrics(), cell.adjusted(6, 0, -6, 0), entry)

    def _is_on_link(self, point: QPoint) -> bool:
        return (entry := self.entry_at(point)) >= 0 and self.link_rect(entry).contains(point)

    def _follow(self, entry: int) -> None:
        if (culprit := self._history.culprit_of(entry)) is not None:
            self.followed.emit(culprit)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self._is_on_link(point := event.position().toPoint()):
            self._follow(self.entry_at(point))
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        is_on_link = self._is_on_link(event.position().toPoint())
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if is_on_link else Qt.CursorShape.ArrowCursor)


class PixelTable(QWidget):
    """One pixel's place, verdict and fragments. A subclass finds the history, and takes the choice of fragments."""

    def __init__(self, model: HistoryModel) -> None:
        super().__init__()
        self.history: PixelHistory | None = None
        self.model = model
        self.view = HistoryView(self.model)
        self.verdict, self.culprit = label(wrap=True), rich_label()
        self._boxes = [WholeNumberBox(), WholeNumberBox()]
        for box, name in zip(self._boxes, "XY", strict=True):
            box.setAccessibleName(f"Pixel {name}")
            box.setRange(0, 9999)
            box.setKeyboardTracking(False)
            box.valueChanged.connect(lambda: self.inspect(*(each.value() for each in self._boxes)))
        top = row(label("X"), self._boxes[0], label("Y"), self._boxes[1], self.verdict, grow=self.verdict)
        self.setLayout(column(top, self.culprit, self.view, margin=4, grow=self.view))
        self.setFocusProxy(self.view)
        self.view.chosen.connect(self._choose)
        self.view.followed.connect(self._go_to)
        self.culprit.linkActivated.connect(lambda entry: self._go_to(int(entry)))

    def inspect(self, x: int, y: int) -> None:
        raise NotImplementedError

    def select(self, nodes: list[int]) -> None:
        raise NotImplementedError

    def show_place(self, x: int, y: int) -> None:
        for box, value in zip(self._boxes, (x, y), strict=True):
            with QSignalBlocker(box):
                box.setValue(value)

    def show_history(self, history: PixelHistory | None, how: str = CLICK) -> None:
        self.history, self.model.fragments = history, history.fragments if history else []
        self.view.empty_text = "Nothing is drawn here." if history else f"{how} to see every fragment that reached it."
        self.model.set_flat(len(self.model.fragments))
        verdict = ""
        if history:
            verdict = (
                f"Wrong: it is {_rgb(history.color)}, and should be {_rgb(history.exact)}."
                if history.wrong
                else f"Right: {_rgb(history.color)}."
            )
            more = "" if history.complete else ", and more than can be listed"
            verdict = f"  {verdict}  {counted(len(history.fragments), 'fragment')}{more}."
        self.verdict.setText(verdict)
        pair = history.culprit if history else None
        self.culprit.setVisible(pair is not None)
        if pair:
            front, behind = (link(self.model.fragments.index(each), _as_culprit(each)) for each in pair)
            self.culprit.setText(
                f"{front}, draws a near face before one of its own that lies behind it."
                if pair[0].draw == pair[1].draw
                else f"{front}, is drawn before {behind}, but stands in front of it."
            )

    def _go_to(self, entry: int) -> None:
        self.view.choose(entry, Qt.KeyboardModifier.NoModifier)

    def _choose(self, entries: Array) -> None:
        self.view.show_selected(entries, False)
        self.select([self.model.fragments[entry].node for entry in entries.tolist()])


class PixelPanel(PixelTable):
    """`pixel` is the inspected pixel's x and y in the frame, from the top left."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(HistoryModel())
        context, self._background, self._hud = workspace.context, workspace.background, workspace.viewport.hud
        self._context = context
        self.pixel: tuple[int, int] | None = None
        context.settled.connect(self.refresh)
        context.scene_changed.connect(self._forget)
        context.scene_changed.connect(self._refresh_and_mark)
        workspace.panels_rearranged.connect(self._refresh_and_mark)
        workspace.viewport.pixel_clicked.connect(self.inspect)
        context.display_changed.connect(lambda: self._show(self.history))
        self._forget()

    def inspect(self, x: int, y: int) -> None:
        self.pixel = x, y
        self.show_place(x, y)
        self._refresh_and_mark()

    def _refresh_and_mark(self) -> None:
        self.refresh()
        self._hud.pixel = self.pixel if on_screen(self) else None
        self._hud.update()

    def _forget(self) -> None:
        self._background.cancel("pixel")
        self.pixel = None
        self._show(None)

    def refresh(self) -> None:
        if self.pixel is None or not on_screen(self):
            return
        draws, (x, y) = self._context.frame, self.pixel
        width, height = self._context.camera.frame_view.size
        if x >= width or y >= height:
            return self._forget()
        self._background.render(
            "pixel", Priority.NOW, lambda backend, check: pixel_history(backend, draws, x, y, check), self._show
        )

    def _show(self, history: PixelHistory | None) -> None:
        self.show_history(history, "Type a pixel of the frozen frame above" if self._context.camera.frozen else CLICK)

    def select(self, nodes: list[int]) -> None:
        self._context.selection.set(nodes)
