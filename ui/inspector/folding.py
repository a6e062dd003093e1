"""Sections that fold, in a column that keeps what is under the cursor in its place."""

from PySide6.QtCore import QEvent, QObject, QRect, QSettings, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMoveEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QLayout, QScrollArea, QSizePolicy, QWidget

from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import paint_icon
from okeditor.ui.widgets.basic import column, horizontal_step, row, timer, widget_with


class FoldHeader(QAbstractButton):
    """A heading with an arrow. It is checked while its section is unfolded."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.setText(title)
        self.setCheckable(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(100, self.fontMetrics().height() + 6)

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, font = theme(), self.font()
        font.setWeight(font.Weight.DemiBold)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colors.accent) if self.hasFocus() else Qt.GlobalColor.transparent)
            painter.setBrush(QColor(colors.handle if self.underMouse() else colors.line))
            painter.drawRoundedRect(self.rect().toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 3, 3)
            paint_icon(painter, 2, self.rect(), "chevron-down" if self.isChecked() else "chevron-right", colors.text)
            painter.setFont(font)
            painter.setPen(QColor(colors.text))
            room = QRect(20, 0, self.width() - 24, self.height())
            title = painter.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, room.width())
            painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, title)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := horizontal_step(event):
            self.setChecked(step > 0)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.toggle()
        else:
            super().keyPressEvent(event)


class Fold(QWidget):
    """A header over a body. The settings remember under `key` whether it is folded. `tools` go beside the header."""

    unfolded = Signal()

    def __init__(self, settings: QSettings, key: str, title: str, body: QWidget, *tools: QWidget) -> None:
        super().__init__()
        self._settings, self._key = settings, f"folded/{key}"
        self.header, self.body = FoldHeader(title), body
        self.setLayout(column(row(self.header, *tools, grow=self.header), body))
        is_folded = bool(settings.value(self._key, False, bool))
        self.header.setChecked(not is_folded)
        body.setHidden(is_folded)
        self.header.toggled.connect(self._show_body)

    def _show_body(self, shown: bool) -> None:
        self._settings.setValue(self._key, not shown)
        self.body.setVisible(shown)
        if shown:
            self.unfolded.emit()


class SteadyColumn(QScrollArea):
    """Scrolls to make up for sections that change their height, so that the one under the cursor stays where it is."""

    def __init__(self) -> None:
        super().__init__()
        # The strut keeps the content as tall as the scroll position needs. Qt would scroll back when it shrinks.
        self._strut = QWidget()
        self._strut.setFixedWidth(0)
        self._anchor: tuple[QWidget, int] | None = None  # The section to hold, and its y in the viewport.
        self._release = timer(self, 0, self._let_go)
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # A bar that came and went would change the width of every field.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().valueChanged.connect(self._prop_up)

    def set_parts(self, *parts: QWidget | QLayout) -> None:
        inner = column(*parts, None)
        inner.setContentsMargins(6, 4, 0, 4)
        outer = row(inner, self._strut, grow=inner)
        outer.setSpacing(0)
        self.setWidget(content := widget_with(outer))
        content.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # Or a click on a header would start typing in a field.
        for part in parts:
            if isinstance(part, Fold):
                part.installEventFilter(self)

    def reveal(self, fold: Fold) -> None:
        """Unfolds a section, and scrolls it to the top."""
        fold.header.setChecked(True)
        self._scroll_to(fold.y())

    def relax(self) -> None:
        """Lets it scroll back over any blank space at the end. That is for when it shows something else."""
        self._strut.setMinimumHeight(0)

    def _scroll_to(self, y: int) -> None:
        bar = self.verticalScrollBar()
        bar.setMaximum(max(bar.maximum(), y))
        bar.setValue(y)

    def _prop_up(self) -> None:
        scrolled = self.verticalScrollBar().value()
        self._strut.setMinimumHeight(scrolled + self.viewport().height() if scrolled else 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._prop_up()
        super().resizeEvent(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest and watched is self.widget():
            # Make room at once. Qt would first paint the sections squeezed into the old height.
            self.event(QEvent(QEvent.Type.LayoutRequest))
        elif isinstance(event, QMoveEvent) and isinstance(watched, Fold) and watched.underMouse():
            # One change can lay the column out several times, so the place is that before the first move.
            self._anchor = self._anchor or (watched, event.oldPos().y() - self.verticalScrollBar().value())
            self._hold()
            self._release.start()
        return super().eventFilter(watched, event)

    def _hold(self) -> None:
        if self._anchor and self._anchor[0].isVisible():
            self._scroll_to(self._anchor[0].y() - self._anchor[1])

    def _let_go(self) -> None:
        self._hold()
        self._anchor = None
