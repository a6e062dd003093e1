"""Writes values as C++, and joins the files of resources/native into one."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from okeditor.resources import FOLDER

NATIVE = FOLDER / "native"
_UNSAFE_IN_A_STRING = re.compile(rb'[^ -~]|["\\?]')


def string(text: str) -> str:
    """Returns a literal of plain ASCII. Question marks are escaped too, since two of them can begin a trigraph."""
    escaped = _UNSAFE_IN_A_STRING.sub(lambda match: b"\\%03o" % match[0][0], text.encode(errors="replace"))
    return f'"{escaped.decode()}"'


def comment(text: str) -> str:
    """Returns one line. Nothing in the text can end it, or continue it with a backslash."""
    return "// " + re.sub(r"[^ -~]|\\|\?(?=\?)", "_", text)


def numbers(values: ArrayLike) -> list[str]:
    """Returns the shortest text of each value as a 32-bit float. It has no suffix, which braces do not need."""
    floats = np.nan_to_num(np.asarray(values, np.float64)).clip(-3e38, 3e38).astype(np.float32).ravel() + np.float32(0)
    whole = (floats == np.round(floats)) & (np.abs(floats) < 2**24)
    texts: list[str] = np.where(
        whole, np.where(whole, floats, 0).astype(np.int32).astype(str), floats.astype(str)
    ).tolist()
    return texts


def arguments(values: ArrayLike) -> str:
    return ", ".join(each if each.lstrip("-").isdigit() else f"{each}f" for each in numbers(values))


def braced(values: Iterable[str]) -> str:
    return "{" + ", ".join(values) + "}"


def joined(name: str) -> str:
    """Returns a file of resources/native, with those of them that it includes in their places, each once."""
    seen = set[str]()

    def expanded(own: str) -> str:
        if own in seen:
            return ""
        seen.add(own)
        text = (NATIVE / own).read_text(encoding="utf-8").replace("#pragma once\n", "")
        return re.sub(r'^#include "(\w+\.hpp)"\n', lambda match: expanded(match[1]), text, flags=re.MULTILINE)

    return expanded(name)


def header() -> str:
    """Returns okeditor.hpp, the one file that a game includes."""
    return f"#ifndef OKEDITOR_HPP\n#define OKEDITOR_HPP\n\n{joined('okeditor.hpp')}\n#endif\n"
