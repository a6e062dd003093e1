import math

import pytest
from PySide6.QtCore import QLocale, Qt
from PySide6.QtTest import QTest

from okeditor import EditError
from okeditor.ui.widgets.numbers import NumberBox, WholeNumberBox, parse_number

GERMAN, ENGLISH = QLocale("de_DE"), QLocale("en_US")
VALUES = {
    "1/100": 0.01, "1 + 2*3": 7, "(1+2) * 3": 9, "8/4/2": 1, "1-2-3": -4, "-2^2": -4, "2**3**2": 512, "2^-1": 0.5,
    "1,5*2": 3, ",5+.25": 0.75, "1E-3*2": 0.002, "2*-3": -6, "\u22121\u00d74\u00f72": -2, "180/PI": 180 / math.pi,
    "1 000/4": 250, "0,125": 0.125,
}  # fmt: skip
BAD = [
    "", "1/0", "0^-1", "1+", "(1", "1)", "1 2", "2pi", "1..2", "1,2,3", "nan", "inf", "1e999", "1/1e999", "9^9^9", "1e",
    "(-8)^0.5", "1e200*1e200", "abs(1)", "1_0", "0x10", "(" * 120, "1" * 500,
]  # fmt: skip


@pytest.mark.parametrize("locale", [GERMAN, ENGLISH], ids=QLocale.name)
def test_arithmetic_is_worked_out_and_other_text_is_refused(locale):
    assert {text: parse_number(text, locale) for text in VALUES} == pytest.approx(VALUES)
    for text in BAD:
        with pytest.raises(EditError):
            parse_number(text, locale)
    with pytest.raises(EditError, match="ambiguous"):
        parse_number(f"1/1{locale.groupSeparator()}000", locale)


@pytest.mark.parametrize(("kind", "expected"), [(NumberBox, 12.75), (WholeNumberBox, 13)])
def test_a_spin_box_takes_arithmetic_and_keeps_its_value_on_bad_text(qtbot, kind, expected):
    qtbot.addWidget(box := kind())
    box.setSuffix(" s")
    for text in ("25,5/2", "3+", "50*50", "4x"):
        box.selectAll()
        QTest.keyClicks(box, text)
        QTest.keyClick(box, Qt.Key.Key_Return)
        assert box.value() == expected
        assert box.cleanText() == str(expected)
