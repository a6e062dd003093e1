"""The lines of an OBJ or MTL file."""

import re

from okeditor.core.errors import LoadError
from okeditor.core.formats.reading import decode_text

# A # inside a word is part of a name, and 3ds Max writes "Material #25".
_COMMENT = re.compile(r"(?:^|(?<=[ \t]))#(?!(?<=[ \t]#)\d+[ \t]*$).*", re.MULTILINE)
_BREAK = re.compile(r"\\[ \t]*\n")


def lines_of(data: bytes) -> list[str]:
    """Without comments. A continued line is joined and followed by blanks, so that line numbers hold."""
    text = decode_text(data).replace("\r\n", "\n").replace("\r", "\n").replace("\t", " ").replace("\xa0", " ")
    if text.rstrip("\0").count("\0") > len(text) // 20:
        raise LoadError("it is not a text file")
    text = text.replace("\0", "").replace("\x1a", "").replace("\ufeff", "")
    lines = [_uncommented(line) if "#" in line else line for line in text.split("\n")]
    if _BREAK.search(text):
        for at in range(len(lines) - 2, -1, -1):
            if lines[at].rstrip().endswith("\\"):
                lines[at], lines[at + 1] = f"{lines[at].rstrip()[:-1]} {lines[at + 1]}", ""
    return lines


def _uncommented(line: str) -> str:
    named = line.lstrip().startswith(("usemtl", "newmtl", "o ", "g ", "mtllib", "map_"))
    return _COMMENT.sub("", line) if named else line.partition("#")[0]


def name_in(rest: str) -> str:
    return " ".join(rest.split()).strip('"')


def numbers_in(rest: str, line: int) -> list[float]:
    """A comma can only be a decimal comma: these formats separate numbers with spaces."""
    try:
        return [float(word.replace(",", ".")) for word in rest.split()]
    except ValueError:
        raise LoadError(f"line {line + 1}: '{rest.strip()[:60]}' should be numbers") from None
