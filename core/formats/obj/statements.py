"""The statements of an OBJ or MTL file. Those with numbers are found and parsed in bulk."""

import re
from collections.abc import Iterator

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, run_starts, starts_of
from okeditor.core.errors import LoadError
from okeditor.core.formats.text import NEWLINE, SPACE, numbers_of, plain_numbers, plain_text, shown, word_starts

BULK = ("v", "vt", "vn", "f", "l", "p")
# Small enough for the processor's cache, and for finding a bad line in it one by one.
CHUNK_BYTES = 1 << 19

_SLASH, _HASH = b"/#"
_BREAK = re.compile(rb"\\(?: +#.*| *)\n")
_CONTINUED = re.compile(rb"^(?:[^#\n]*\\(?: +#.*| *)\n)++.*", re.MULTILINE)
_COMMENT = re.compile(rb"#.*")
_CORNER = re.compile(rb"[-+]?\d+(?:/(?:[-+]?\d+)?){0,2}")
_NOTE = re.compile(r"(?:^| )#+(?: .*)?$")
_REMARK = re.compile(r"(?:^| )#(?!\d).*")


class Statements:
    """Lines are counted from 0. A continued line is joined and followed by blank ones, so that their numbers hold."""

    def __init__(self, data: bytes) -> None:
        text = plain_text(data)
        if b"\\" in text and _BREAK.search(text):
            text = _CONTINUED.sub(_joined, text + b"\n")
        self._unfinished = not data[-64:].rstrip(b"\0 \t").endswith((b"\n", b"\r"))
        self.text, values = text, np.frombuffer(text, np.uint8)
        self._ends = np.flatnonzero(values == NEWLINE) + 1
        self._starts = np.append(0, self._ends[:-1])
        first, second, third = (values.take(self._starts + at, mode="clip") for at in range(3))
        self._other = (first != NEWLINE) & (first != _HASH)
        self.lines: dict[str, Array] = {}
        for keyword in BULK:
            matches = (first | 0x20) == ord(keyword[0])  # In either case.
            matches &= ((second | 0x20) == ord(keyword[1])) & (third <= SPACE) if keyword[1:] else second <= SPACE
            self.lines[keyword] = np.flatnonzero(matches)
            self._other &= ~matches

    def line(self, number: int) -> bytes:
        return self.text[self._starts[number] : self._ends[number]]

    def is_cut_off(self, number: int) -> bool:
        """Whether the file ends in the middle of this line."""
        return self._unfinished and not self.text[self._ends[number] :].strip()

    def count_of(self, *letters: str) -> int:
        """How many of the other statements start with one of these."""
        first = np.frombuffer(self.text, np.uint8)[self._starts[self._other]] | 0x20
        return int(np.isin(first, [ord(letter) for letter in letters]).sum())

    def others(self) -> Iterator[tuple[int, str, str]]:
        """The line, keyword and rest of every statement that is not in `lines`."""
        for numbers in np.array_split(np.flatnonzero(self._other), len(self._other) // 65536 + 1):
            spans = zip(numbers.tolist(), self._starts[numbers].tolist(), self._ends[numbers].tolist(), strict=True)
            for number, start, end in spans:
                keyword, _, rest = self.text[start : end - 1].decode().partition(" ")
                # A # may be part of a name: 3ds Max writes "Material #25".
                yield number, keyword.lower(), (_NOTE.sub("", rest) if "#" in rest else rest).strip()

    def numbers(self, keyword: str, most: int) -> Iterator[Array]:
        """A row of `most` numbers for each statement, with NaN where it has fewer. In chunks."""
        for lines, chunk in self._chunks(keyword):
            values = np.frombuffer(chunk, np.uint8)
            starts = word_starts(values > SPACE)
            sizes, numbers = _per_line(starts, values), numbers_of(chunk, len(starts))
            if numbers is None:
                rows = zip(lines.tolist(), chunk.split(b"\n"), sizes.tolist(), strict=False)
                bad = next((line for line, row, size in rows if numbers_of(row, size) is None), int(lines[0]))
                raise LoadError(f"line {bad + 1}: {shown(self.line(bad))} should be numbers")
            table = np.full((len(lines), most), np.nan)
            if sizes.min() == sizes.max():
                table[:, : sizes[0]] = numbers.reshape(len(lines), sizes[0])[:, :most]
            else:
                kept = np.minimum(sizes, most)
                table[np.arange(most) < kept[:, None]] = numbers[concat_ranges(starts_of(sizes), kept)]
            yield table

    def corners(self, keyword: str) -> Iterator[tuple[Array, Array]]:
        """Each corner's three indices as written, with 0 for one left out, and the corners of each statement."""
        for lines, chunk in self._chunks(keyword):
            values = np.frombuffer(chunk, np.uint8)
            starts = word_starts((values > SPACE) & (values != _SLASH))
            numbers = numbers_of(chunk.replace(b"/", b" "), len(starts), np.int64)
            later = values[starts - 1] == _SLASH
            third = later & (np.roll(later, 1) | (values[starts - 2] == _SLASH))
            slash_first = ((values[1:] == _SLASH) & (values[:-1] <= SPACE)).any()
            if numbers is None or slash_first or (later[1:] & third[:-1]).any():
                raise _bad_corner(lines, chunk)
            firsts = starts[~later]
            table = np.zeros((3, len(firsts)), np.int64)
            table[later.view(np.int8) + third, np.cumsum(~later) - 1] = numbers
            yield table, _per_line(firsts, values)

    def _chunks(self, keyword: str) -> Iterator[tuple[Array, bytes]]:
        """Lines with this keyword, and their text without it."""
        every = self.lines[keyword]
        size = np.cumsum(self._ends[every] - self._starts[every])
        for lines in np.split(every, run_starts(size // CHUNK_BYTES)[1:]) if len(every) else ():
            runs = run_starts(lines - np.arange(len(lines)))
            starts, ends = self._starts[lines[runs]], self._ends[lines[np.append(runs[1:], len(lines)) - 1]]
            chunk = bytearray().join([self.text[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)])
            places = starts_of(self._ends[lines] - self._starts[lines])
            np.frombuffer(chunk, np.uint8)[places[:, None] + np.arange(len(keyword))] = SPACE
            text = plain_numbers(bytes(chunk))
            yield lines, _COMMENT.sub(b"", text) if b"#" in text else text


def _joined(lines: re.Match[bytes]) -> bytes:
    text, count = _BREAK.subn(b" ", lines[0])
    return text.lstrip(b" ") + b"\n" * count


def _per_line(starts: Array, values: Array) -> Array:
    return np.diff(np.searchsorted(starts, np.flatnonzero(values == NEWLINE)), prepend=0)


def _bad_corner(lines: Array, chunk: bytes) -> LoadError:
    for line, row in zip(lines.tolist(), chunk.split(b"\n"), strict=False):
        for word in row.split():
            if not _CORNER.fullmatch(word):
                return LoadError(f"line {line + 1}: {shown(word)} is not a corner such as 7 or 7/2/5")
    return LoadError(f"line {lines[0] + 1} or soon after: a corner is not such as 7 or 7/2/5")


def name_in(rest: str) -> str:
    return " ".join(rest.split()).strip('"')


def without_remark(rest: str) -> str:
    """The other reading of "red #like this", in which the # starts a comment."""
    return _REMARK.sub("", rest).strip() if "#" in rest else rest
