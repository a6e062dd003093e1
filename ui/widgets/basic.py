"""Small widgets and layout helpers.

Qt renders any text that looks like HTML as HTML. Names from a file must therefore go through `label`, `tip` or `link`.
"""

import html
from collections.abc import Callable
from typing import cast

import numpy as np
from PySide6.QtCore import QEvent, QObject, QSettings, Qt, QTimer
from PySide6.QtGui import QAction, QFont, QFontDatabase, QImage, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPlainTextEdit,
    QSizePolicy,
    QSplitter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from okeditor.core.data.arrays import Array
from okeditor.core.data.text import printable
from okeditor.ui.theme import icon, theme

# The direction of each arrow key, as x and y on the screen.
ARROWS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}


def label(text: str = "", role: str = "", wrap: bool = False, tooltip: str = "") -> QLabel:
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    if tooltip:
        made.setToolTip(tip(tooltip))
    if wrap:  # One long word must not widen its panel.
        made.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made


def rich_label() -> QLabel:
    """Returns a label for HTML with links. The caller must escape whatever goes into it."""
    made = label(wrap=True)
    made.setTextFormat(Qt.TextFormat.RichText)
    made.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
    return made


def link(target: int, text: str) -> str:
    return f'<a href="{target}" style="color: {theme().accent}">{html.escape(text)}</a>'


def tip(*lines: str) -> str:
    """Returns the HTML of a tooltip with these lines of plain text."""
    return "<qt>" + "<br>".join(html.escape(line[:1000]) for line in lines) + "</qt>"


def abridged(lines: list[str], most: int) -> list[str]:
    """Returns the first lines, and one that counts the rest."""
    return lines if len(lines) <= most else [*lines[:most], f"And {len(lines) - most:,} more."]


def menu_text(text: str) -> str:
    """Escapes ampersands, which Qt would take for mnemonics."""
    return text.replace("&", "&&")


def fixed_font() -> QFont:
    return QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)


class CodeView(QPlainTextEdit):
    """Shows monospaced text to read and copy, such as a traceback."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFont(fixed_font())
        self.setReadOnly(True)
        self.setTabChangesFocus(True)

    def show_text(self, text: str, lines: int = 9, to_end: bool = True) -> None:
        """With `to_end`, it shows the text scrolled to its end, where a traceback has the cause."""
        text = "\n".join(printable(line[:2000]) for line in text.expandtabs().splitlines())
        if text != self.toPlainText():
            self.setPlainText(text)
            self.setFixedHeight(min(self.blockCount() + 2, lines) * self.fontMetrics().lineSpacing() + 18)
            if to_end:
                self.moveCursor(self.textCursor().MoveOperation.End)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.ensureCursorVisible()


class IconButton(QToolButton):
    def __init__(self, name: str, text: str, clicked: Callable[[], object], show_text: bool = False) -> None:
        super().__init__()
        self.setText(text)
        self.setToolTip(tip(text))
        self.setAccessibleName(text)
        self.show_icon(name)
        if show_text:
            self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.clicked.connect(lambda: clicked())

    def show_icon(self, name: str) -> None:
        self._name = name
        self.setIcon(icon(name))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.show_icon(self._name)
        super().changeEvent(event)


def menu_button(name: str, text: str, menu: QMenu, show_text: bool = False) -> IconButton:
    """Returns a button that opens a menu as soon as it is pressed."""
    button = IconButton(name, text, lambda: None, show_text)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setMenu(menu)
    return button


def action_button(action: QAction, show_text: bool = False) -> QToolButton:
    button = QToolButton()
    button.setDefaultAction(action)
    if show_text:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button


def toggle_button(text: str, tooltip: str) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tip(tooltip))
    button.setCheckable(True)
    return button


def add_checkable(menu: QMenu, text: str, checked: bool, triggered: Callable[[], object]) -> None:
    action = menu.addAction(menu_text(text), triggered)
    action.setCheckable(True)
    action.setChecked(checked)


def set_items(box: QComboBox, names: list[str], current: int) -> None:
    """Refills the box only if its items differ, since that would disturb a list that the user has open."""
    if names != [box.itemText(at) for at in range(box.count())]:
        box.clear()
        box.addItems(names)
    box.setCurrentIndex(current)


def _fill(layout: QBoxLayout, parts: tuple[QWidget | QLayout | None, ...], margin: int, grow: QObject | None) -> None:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(4)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, int(part is grow))
        else:
            layout.addWidget(part, int(part is grow))


def row(*parts: QWidget | QLayout | None, margin: int = 0, grow: QObject | None = None) -> QHBoxLayout:
    """Lays out parts side by side. A part that is None is empty space that stretches."""
    _fill(layout := QHBoxLayout(), parts, margin, grow)
    return layout


def column(*parts: QWidget | QLayout | None, margin: int = 0, grow: QObject | None = None) -> QVBoxLayout:
    _fill(layout := QVBoxLayout(), parts, margin, grow)
    return layout


def splitter(left: QWidget, right: QWidget, sizes: list[int]) -> QSplitter:
    made = QSplitter()
    made.setChildrenCollapsible(False)
    made.addWidget(left)
    made.addWidget(right)
    made.setSizes(sizes)
    return made


def widget_with(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def on_screen(widget: QWidget) -> bool:
    """Tells whether the user can see a widget. Qt's isVisible() is true even for a panel behind another tab."""
    return widget.isVisible() and not widget.visibleRegion().isEmpty()


def timer(owner: QObject, milliseconds: int, timeout: Callable[[], object], repeat: bool = False) -> QTimer:
    made = QTimer(owner)
    made.setInterval(milliseconds)
    made.setSingleShot(not repeat)
    made.timeout.connect(timeout)
    return made


def stored_list(settings: QSettings, key: str) -> list[str]:
    return cast(list[str], settings.value(key, [], list))


def horizontal_step(event: QKeyEvent) -> int:
    """Returns -1 for the Left key, 1 for the Right key, and 0 for any other."""
    return ARROWS.get(Qt.Key(event.key()), (0, 0))[0]


def to_qimage(pixels: Array, ratio: float = 1.0) -> QImage:
    """Copies RGBA bytes of shape (height, width, 4). `ratio` is the number of device pixels to a logical one."""
    pixels = np.ascontiguousarray(pixels)
    image = QImage(
        pixels.data, pixels.shape[1], pixels.shape[0], pixels.shape[1] * 4, QImage.Format.Format_RGBA8888
    ).copy()
    image.setDevicePixelRatio(ratio)
    return image
