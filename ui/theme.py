"""The light and dark themes, and icons in their colours."""

from dataclasses import asdict, dataclass
from functools import cache
from string import Template

from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from okeditor.resources import FOLDER
from okeditor.ui.icon_font import font_icon


@dataclass(frozen=True)
class Theme:
    """The colours that theme.qss and the painting code use.

    `backdrop` is the viewport's background, and `studio` that of previews and thumbnails.
    """

    name: str
    window: str
    base: str
    button: str
    text: str
    muted: str
    line: str
    handle: str
    accent: str
    selection: str
    wrong: str
    right: str
    notice: str
    error: str
    backdrop: tuple[int, int, int]
    studio: tuple[int, int, int]


DARK = Theme(
    "dark", "#23262e", "#1b1d24", "#30343f", "#e2e5ec", "#98a0b0", "#363b47", "#4a5060", "#5aa2f5", "#2c4669",
    "#ff6b95", "#63d2a0", "#4a3f1e", "#5a2432", (44, 48, 58), (78, 85, 100),
)  # fmt: skip
LIGHT = Theme(
    "light", "#eff1f4", "#ffffff", "#f8f9fb", "#1d2129", "#5d6676", "#d3d7df", "#b4bac6", "#1f6fd0", "#cfe2fa",
    "#cf1250", "#15794e", "#fdf0c4", "#fbd9df", (176, 183, 195), (150, 158, 172),
)  # fmt: skip

_current = DARK


def theme() -> Theme:
    return _current


def apply_colors(chosen: Theme, target: QApplication | QWidget) -> None:
    """Makes a theme the current one, and gives its palette to the application if that is ours, or else our window."""
    global _current
    _current = chosen
    role, palette = QPalette.ColorRole, QPalette(QColor(chosen.button), QColor(chosen.window))
    texts = (role.WindowText, role.Text, role.ButtonText, role.HighlightedText, role.ToolTipText)
    colors = dict.fromkeys(texts, chosen.text) | {
        role.Base: chosen.base, role.AlternateBase: chosen.window, role.Highlight: chosen.selection,
        role.PlaceholderText: chosen.muted, role.Link: chosen.accent, role.Accent: chosen.accent, role.Mid: chosen.line,
    }  # fmt: skip
    for each, color in colors.items():
        palette.setColor(each, QColor(color))
    for each in texts:
        palette.setColor(
            QPalette.ColorGroup.Disabled, each, QColor(chosen.handle).lighter(135 if chosen is DARK else 85)
        )
    target.setPalette(palette)


def apply_style_sheet(target: QApplication | QWidget) -> None:
    template = Template((FOLDER / "theme.qss").read_text(encoding="utf-8"))
    sheet = template.substitute(asdict(_current), folder=FOLDER.as_posix())
    if sheet != target.styleSheet():  # Qt would polish every widget of every window again.
        target.setStyleSheet(sheet)


def icon(name: str, color: str | None = None) -> QIcon:
    """Returns a Material Design icon, by default in the colour of text."""
    return _icon(name, color or _current.text, _current.handle)


_icon = cache(font_icon)
