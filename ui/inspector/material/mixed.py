"""Shows in one input a value of several materials, which may not agree."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox

from okeditor.ui.inspector.fields import ColorButton
from okeditor.ui.theme import icon

T = TypeVar("T")
MIXED = "mixed"


def common(values: Iterable[T]) -> T | None:
    """Returns the value that all have, or None if they differ."""
    first = next(rest := iter(values), None)
    return first if all(each == first for each in rest) else None


def show_choice(box: QComboBox, choices: Sequence[T], values: Iterable[T]) -> None:
    value = common(values)
    box.setPlaceholderText(MIXED)
    box.setCurrentIndex(-1 if value is None else choices.index(value))


def show_flag(box: QCheckBox, values: Iterable[bool]) -> None:
    """A click on a mixed box ticks it, and it then has only two states again."""
    value = common(map(bool, values))
    box.setCheckState(
        {True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked, None: Qt.CheckState.PartiallyChecked}[value]
    )
    box.setTristate(value is None)


def show_color(button: ColorButton, colors: Iterable[tuple[float, ...]]) -> None:
    color = common(each[:3] for each in colors)
    button.show_color(color or (1, 1, 1))
    if color is None:
        button.setIcon(icon("palette-outline"))
        button.setText(MIXED)
