"""The inspector's inputs."""

import math
from collections.abc import Callable

from PySide6.QtCore import QEvent, QLocale, Qt
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QIcon,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QCheckBox,
    QColorDialog,
    QComboBox,
    QFormLayout,
    QLayout,
    QLineEdit,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.color import to_linear, to_srgb
from okeditor.core.engines.registry import engine_named
from okeditor.ui.widgets.basic import label, tip
from okeditor.ui.widgets.numbers import parse_number

PADDING = 12


class NumberField(QLineEdit):
    """Takes a number or arithmetic, or a sideways drag. A drag is one undo step, and Esc takes it back.

    `step` returns the change for one pixel of a drag. `emptied` is the edit that deleting the text makes, if any.
    """

    def __init__(
        self, context: DocumentContext, name: str, apply: Callable[[float], object], step: Callable[[], float],
        limits: tuple[float, float] = (-math.inf, math.inf), emptied: Callable[[], object] | None = None,
    ) -> None:  # fmt: skip
        super().__init__()
        self._emptied = emptied
        self._context, self._name, self._apply, self._step, self._limits = context, name, apply, step, limits
        self._value: float | None = None
        self._pressed: tuple[float, float] | None = None
        self.dragging = False
        self.setAccessibleName(name)
        self.setToolTip(tip(name, "Type a number or arithmetic such as 1/100, or drag sideways."))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.editingFinished.connect(self.commit)

    def show_value(self, value: float | None, otherwise: str = "mixed") -> None:
        """Shows a value, or for None a placeholder. Text that the user is typing is left alone."""
        self._value = value
        self.setPlaceholderText(otherwise)
        if not (self.hasFocus() and self.isModified()):
            self.setText("" if value is None else self._format(value).replace(".", QLocale().decimalPoint()))
            self.setCursorPosition(0)

    def _format(self, value: float) -> str:
        """Formats a value with as many digits as fit, since clipping the text could hide its exponent."""
        forms = [f"{round(value, 10) + 0.0:.{digits}g}" for digits in range(6, 1, -1)]
        room = self.width() - PADDING
        return next((each for each in forms if self.fontMetrics().horizontalAdvance(each) <= room), forms[0])

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if not self.hasFocus():
            self.show_value(self._value, self.placeholderText())

    def commit(self) -> None:
        if self.isModified():
            self.setModified(False)
            if text := self.text().strip():
                self._context.edit(lambda: self._apply(parse_number(text, QLocale())))
            elif self._emptied:
                self._context.edit(self._emptied)
            self.show_value(self._value, self.placeholderText())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.hasFocus() or event.button() != Qt.MouseButton.LeftButton:
            super().mousePressEvent(event)
        else:
            self._pressed = event.position().x(), self._value or 0.0

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None:
            return super().mouseMoveEvent(event)
        (x, start), step = self._pressed, self._step()
        if not self.dragging and abs(event.position().x() - x) > 3 and self._value is not None:
            self.setFocus()
            self.dragging = True
            self._context.begin_drag(f"Set {self._name.lower()}")
        if self.dragging:
            value = min(max(start + round(event.position().x() - x) * step, self._limits[0]), self._limits[1])
            if not self._context.drag(lambda: self._apply(value)):
                self._end_drag(keep=False)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed and not self.dragging:
            self.setFocus()
            self.selectAll()
        self._end_drag(keep=True)

    def _end_drag(self, keep: bool) -> None:
        dragging, self.dragging, self._pressed = self.dragging, False, None
        if dragging:
            self._context.end_drag(keep)
            self.clearFocus()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._end_drag(keep=False)
        super().focusOutEvent(event)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            undoing = event.matches(QKeySequence.StandardKey.Undo) or event.matches(QKeySequence.StandardKey.Redo)
            # With nothing typed, Undo means the document's, and Space means Play.
            if self.dragging or ((undoing or event.key() == Qt.Key.Key_Space) and not self.isModified()):
                event.setAccepted(self.dragging)
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._end_drag(keep=False)
            self.setModified(False)
            self.show_value(self._value, self.placeholderText())
        elif not self.dragging:
            super().keyPressEvent(event)


class ColorButton(QToolButton):
    """Shows and takes linear RGB."""

    def __init__(self, name: str, apply: Callable[[tuple[float, ...]], object]) -> None:
        super().__init__()
        self._color, self._apply = QColor(), apply
        self.setAccessibleName(name)
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.clicked.connect(self._ask)

    def show_color(self, linear: tuple[float, ...]) -> None:
        self._color = QColor.fromRgbF(*to_srgb(linear[:3]).tolist())
        swatch = QPixmap(32, 32)
        swatch.fill(self._color)
        self.setIcon(QIcon(swatch))
        self.setText(self._color.name())

    def _ask(self) -> None:
        color = QColorDialog.getColor(self._color, self, self.accessibleName())
        if color.isValid():
            self._apply(tuple(to_linear([color.redF(), color.greenF(), color.blueF()]).clip(0, 1).tolist()))


class Choice(QComboBox):
    """Lets the wheel scroll the inspector, where it would otherwise edit whatever passes under the cursor."""

    def __init__(self, name: str, chosen: Callable[[int], object]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.activated.connect(chosen)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def check_box(text: str, explanation: str, toggled: Callable[[bool], object]) -> QCheckBox:
    box = QCheckBox(text)
    box.setToolTip(tip(explanation))
    box.clicked.connect(lambda: toggled(box.isChecked()))
    return box


def why_ignored(context: DocumentContext, what: str) -> str:
    """Says why fields that are saved in `extras.okinawa` are greyed out. It is empty if the engine reads them."""
    engine = engine_named(context.camera.view.engine)
    return "" if engine.reads_okinawa_extras else f"{engine.title} ignores {what}: it does not read extras.okinawa."


class Section(QWidget):
    """A heading over a form. A section about a node has `show_node`, which returns whether it applies to that node."""

    def __init__(self, title: str | None = None, tooltip: str = "") -> None:
        """Without a title it shows no heading, as a part of another section."""
        super().__init__()
        self.form = QFormLayout(self)
        self.form.setContentsMargins(0, 0, 0, 0)
        self.form.setVerticalSpacing(4)
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.heading = label(title or "", "heading", tooltip=tooltip)
        self.form.addRow(self.heading)
        if title is None:
            self.form.setRowVisible(self.heading, False)

    def add_row(self, title: str, field: QWidget | QLayout, tooltip: str = "") -> None:
        """Adds a field whose label has a tooltip. Qt makes the label, so that screen readers tie the two together."""
        self.form.addRow(title, field)
        if tooltip:
            self.form.labelForField(field).setToolTip(tip(tooltip))
