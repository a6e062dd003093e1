"""Normalises the text of OBJ, MTL, PLY and STL files into bytes that numpy can search and parse in bulk."""

import re

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.errors import LoadError
from okeditor.core.formats.load_context import decode_text

NEWLINE, SPACE = b"\n "
# 0x1A is the end-of-file mark of DOS.
_BLANKS = bytes.maketrans(b"\r\t\f\v\x1a", b"\n    ")
_INDENT = re.compile(rb"\n +")
# How Microsoft's C library prints NaN and infinity.
_NOT_A_NUMBER = re.compile(rb"-?1[.,]#(?:IND|INF|QNAN|SNAN|J|QO|R|IO)\d*")


def normalize_text(data: bytes) -> bytes:
    """Converts text to UTF-8, with spaces as the only blanks, no indents, and a newline after every line."""
    if not data.isascii() or b"\0" in data:
        text = decode_text(data).rstrip("\0")
        if text.count("\0") > len(text) // 20:
            raise LoadError("it is not a text file")
        data = text.replace("\0", "").replace("\ufeff", "").replace("\xa0", " ").replace("\u2212", "-").encode()
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
    data = _INDENT.sub(b"\n", data.translate(_BLANKS)).lstrip(b" ")
    return data if data.endswith(b"\n") else data + b"\n"


def normalize_numbers(text: bytes) -> bytes:
    """Rewrites decimal commas and Microsoft's NaNs as numpy reads them.

    These formats separate numbers with spaces, so a comma inside a word can only be a decimal comma.
    """
    if b"#" in text:
        text = _NOT_A_NUMBER.sub(b"nan", text)
    if b"," in text:
        text = text.replace(b", ", b" ").replace(b",", b".")
    return text


def parse_numbers(text: bytes, count: int, kind: type = np.float64) -> Array | None:
    """Parses numbers that whitespace separates. Returns None unless the text is exactly `count` of them."""
    try:
        values: Array = np.fromstring(text, kind, sep=" ") if count else np.empty(0, kind)
    except ValueError:
        return None
    return values if len(values) == count else None


def word_starts(in_word: Array) -> Array:
    """Returns the offset at which each word starts, given a mask of the bytes in words. Byte 0 must not be in one."""
    return np.flatnonzero(in_word[1:] > in_word[:-1]) + 1


def words_per_line(starts: Array, line_ends: Array) -> Array:
    """Counts the words on each line, given the byte offsets at which words start and lines end."""
    return np.diff(np.searchsorted(starts, line_ends), prepend=0)


def quoted(text: bytes) -> str:
    """Quotes a piece of a file for a message."""
    return f"'{text.strip()[:60].decode(errors='ignore')}'"
