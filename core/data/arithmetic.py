"""Evaluates the arithmetic that is typed into a number field. It is parsed here, and never run as Python."""

import math
import re
from collections.abc import Callable

from okeditor.core.data.text import printable
from okeditor.core.errors import EditError

MAX_CHARACTERS = 120  # It also limits the depth of the recursion.
_OTHER_SPELLINGS = str.maketrans({"\u2212": "-", "\u00d7": "*", "\u00f7": "/", "\u03c0": "pi"})
# Digits with their separators, of which a space or an apostrophe must be followed by a group of three; an exponent.
_NUMBER = re.compile(r"(?:[\d.,\u066b\u066c]|(?<=\d)[\s'\u2019](?=\d{3}(?!\d)))+(?:e[-+]?\d+)?")
_TOKEN = re.compile(rf"{_NUMBER.pattern}|pi|\S")


def evaluate(text: str, read_number: Callable[[str], float] = float) -> float:
    """Returns the value of a text with + - * / ^, brackets and pi, or raises an EditError.

    `read_number` converts one number as the user's locale writes it, and raises a ValueError if it cannot.
    """
    if len(text) > MAX_CHARACTERS:
        raise EditError(f"a number cannot be longer than {MAX_CHARACTERS} characters")
    parser = _Parser(_TOKEN.findall(text.lower().translate(_OTHER_SPELLINGS).replace("**", "^")), read_number)
    try:
        return parser.whole()
    except EditError:
        raise
    except ZeroDivisionError:
        raise EditError(f"'{printable(text)}' divides by zero") from None
    except (ValueError, OverflowError):
        raise EditError(f"'{printable(text)}' is not a finite number, or arithmetic such as 1/100") from None


def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise OverflowError
    return value


class _Parser:
    """A recursive descent parser, with a method for each level of precedence. Bad syntax raises a ValueError."""

    def __init__(self, tokens: list[str], read_number: Callable[[str], float]) -> None:
        self._rest, self._read_number = tokens[::-1], read_number

    def _take(self, *wanted: str) -> str:
        """Takes the next token if it is one of these, and otherwise returns an empty string."""
        return self._rest.pop() if self._rest and self._rest[-1] in wanted else ""

    def whole(self) -> float:
        value = self._sum()
        if self._rest:
            raise ValueError
        return value

    def _sum(self) -> float:
        value = self._product()
        while sign := self._take("+", "-"):
            value = value + self._product() if sign == "+" else value - self._product()
        return _finite(value)

    def _product(self) -> float:
        value = self._power()
        while sign := self._take("*", "/"):
            value = value * self._power() if sign == "*" else value / self._power()
        return value

    def _power(self) -> float:
        """As in mathematics, -2^2 is -4, and 2^3^2 is 2^9."""
        if sign := self._take("+", "-"):
            return self._power() if sign == "+" else -self._power()
        base = self._operand()
        return math.pow(base, self._power()) if self._take("^") else base

    def _operand(self) -> float:
        if self._take("pi"):
            return math.pi
        if self._take("("):
            value = self._sum()
            if self._take(")"):
                return value
        elif self._rest and _NUMBER.fullmatch(self._rest[-1]):
            return _finite(self._read_number(re.sub(r"[\s'\u2019]", "", self._rest.pop())))
        raise ValueError
