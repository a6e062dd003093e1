"""Reads typed numbers and arithmetic in the user's locale, and has the spin boxes that do so."""

import re
from functools import partial

from PySide6.QtCore import QLocale
from PySide6.QtGui import QValidator
from PySide6.QtWidgets import QDoubleSpinBox, QSpinBox

from okeditor.core.data.arithmetic import evaluate
from okeditor.core.errors import EditError


def parse_number(text: str, locale: QLocale) -> float:
    """Returns the value of a number, or of arithmetic such as 1/100. It raises an EditError for any other text."""
    return evaluate(text, partial(_one_number, locale))


def _one_number(locale: QLocale, text: str) -> float:
    """Accepts a decimal comma or point. It refuses a text such as 1,000, where the comma might group digits."""
    if re.fullmatch(rf"[1-9]\d{{0,2}}{re.escape(locale.groupSeparator())}\d{{3}}", text):
        whole, _, rest = text.partition(locale.groupSeparator())
        raise EditError(f"'{text}' is ambiguous: write {whole}{rest} or {whole}{locale.decimalPoint()}{rest}")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        value, understood = locale.toDouble(text)
        if not understood:
            raise
        return value


def _typed_value(box: QSpinBox | QDoubleSpinBox, text: str) -> float | None:
    """Returns what a spin box's text comes to, if that is in its range."""
    try:
        value = parse_number(text.removesuffix(box.suffix()), box.locale())
    except EditError:
        return None
    return value if box.minimum() <= value <= box.maximum() else None


def _validate(box: QSpinBox | QDoubleSpinBox, text: str) -> QValidator.State:
    """Lets anything be typed. If the text is not acceptable in the end, Qt puts the old value back."""
    return QValidator.State.Intermediate if _typed_value(box, text) is None else QValidator.State.Acceptable


class WholeNumberBox(QSpinBox):
    def __init__(self) -> None:
        super().__init__()
        self.setKeyboardTracking(False)

    def validate(self, text: str, position: int) -> object:
        return _validate(self, text)

    def valueFromText(self, text: str) -> int:
        return self.value() if (value := _typed_value(self, text)) is None else round(value)


class NumberBox(QDoubleSpinBox):
    def __init__(self) -> None:
        super().__init__()
        self.setKeyboardTracking(False)

    def validate(self, text: str, position: int) -> object:
        return _validate(self, text)

    def valueFromText(self, text: str) -> float:
        return self.value() if (value := _typed_value(self, text)) is None else value
