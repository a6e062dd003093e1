"""Splits an OBJ or MTL file into statements.

A large OBJ has millions of lines, so the statements that hold numbers are found and parsed with numpy, on the file's
bytes, a chunk at a time. Only the few other statements, such as `o` and `usemtl`, go through a Python loop.
"""

import re
from collections.abc import Iterator

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, run_starts, starts_of
from okeditor.core.errors import LoadError
from okeditor.core.formats.text import (
    NEWLINE,
    SPACE,
    normalize_numbers,
    normalize_text,
    parse_numbers,
    quoted,
    word_starts,
    words_per_line,
)

NUMERIC_KEYWORDS = ("v", "vt", "vn", "f", "l", "p")
# A chunk is small enough for the processor's cache, and for searching it line by line for an error.
CHUNK_BYTES = 1 << 19

_SLASH, _HASH = b"/#"
_LOWER_CASE = 0x20  # The bit that makes an ASCII letter lower case.
_CONTINUATION = re.compile(rb"\\(?: +#.*| *)\n")
_CONTINUED = re.compile(rb"^(?:[^#\n]*\\(?: +#.*| *)\n)++.*", re.MULTILINE)
_COMMENT = re.compile(rb"#.*")
_CORNER = re.compile(rb"[-+]?\d+(?:/(?:[-+]?\d+)?){0,2}")
# A # starts a comment for certain if a space follows it. It may start one if anything but a digit follows it.
_CERTAIN_COMMENT = re.compile(r"(?:^| )#+(?: .*)?$")
_POSSIBLE_COMMENT = re.compile(r"(?:^| )#(?!\d).*")


class Statements:
    """An index of a file's lines. `lines` maps each of NUMERIC_KEYWORDS to the numbers of the lines with it.

    Lines are counted from 0. A line that is continued with a backslash is joined and followed by blank ones, so that
    later lines keep their numbers.
    """

    def __init__(self, data: bytes) -> None:
        text = normalize_text(data)
        if b"\\" in text and _CONTINUATION.search(text):
            text = _CONTINUED.sub(_joined, text + b"\n")
        self._lacks_final_newline = not data[-64:].rstrip(b"\0 \t").endswith((b"\n", b"\r"))
        self.text, chars = text, np.frombuffer(text, np.uint8)
        # These arrays are all (lines,): the byte offsets of each line, and then its first three bytes.
        self._ends = np.flatnonzero(chars == NEWLINE) + 1
        self._starts = np.append(0, self._ends[:-1])
        first, second, third = (chars.take(self._starts + at, mode="clip") for at in range(3))
        self._is_other = (first != NEWLINE) & (first != _HASH)
        self.lines: dict[str, Array] = {}
        for keyword in NUMERIC_KEYWORDS:
            matches = (first | _LOWER_CASE) == ord(keyword[0])
            matches &= (
                ((second | _LOWER_CASE) == ord(keyword[1])) & (third <= SPACE) if keyword[1:] else second <= SPACE
            )
            self.lines[keyword] = np.flatnonzero(matches)
            self._is_other &= ~matches

    def line(self, number: int) -> bytes:
        return self.text[self._starts[number] : self._ends[number]]

    def is_cut_off(self, number: int) -> bool:
        """Tells whether the file ends in the middle of this line."""
        return self._lacks_final_newline and not self.text[self._ends[number] :].strip()

    def count_of(self, *letters: str) -> int:
        """Counts the statements outside NUMERIC_KEYWORDS whose keyword starts with one of these letters."""
        first = np.frombuffer(self.text, np.uint8)[self._starts[self._is_other]] | _LOWER_CASE
        return int(np.isin(first, [ord(letter) for letter in letters]).sum())

    def others(self) -> Iterator[tuple[int, str, str]]:
        """Yields the line number, the keyword and the arguments of every statement outside NUMERIC_KEYWORDS."""
        for numbers in np.array_split(np.flatnonzero(self._is_other), len(self._is_other) // 65536 + 1):
            spans = zip(numbers.tolist(), self._starts[numbers].tolist(), self._ends[numbers].tolist(), strict=True)
            for number, start, end in spans:
                keyword, _, arguments = self.text[start : end - 1].decode().partition(" ")
                # A # may be part of a name: 3ds Max writes "Material #25".
                yield (
                    number,
                    keyword.lower(),
                    (_CERTAIN_COMMENT.sub("", arguments) if "#" in arguments else arguments).strip(),
                )

    def numbers(self, keyword: str, width: int) -> Iterator[Array]:
        """Parses `v`, `vt` or `vn` statements. Yields (statements, width) for each chunk, padded with NaN."""
        for lines, chunk in self._chunks(keyword):
            chars = np.frombuffer(chunk, np.uint8)
            starts = word_starts(chars > SPACE)
            counts = words_per_line(starts, np.flatnonzero(chars == NEWLINE))  # (statements,)
            numbers = parse_numbers(chunk, len(starts))  # (words,)
            if numbers is None:
                rows = zip(lines.tolist(), chunk.split(b"\n"), counts.tolist(), strict=False)
                bad = next((line for line, row, count in rows if parse_numbers(row, count) is None), int(lines[0]))
                raise LoadError(f"line {bad + 1}: {quoted(self.line(bad))} should be numbers")
            table = np.full((len(lines), width), np.nan)
            if counts.min() == counts.max():
                table[:, : counts[0]] = numbers.reshape(len(lines), counts[0])[:, :width]
            else:  # Fill the first `kept` cells of each row with the first `kept` numbers of its statement.
                kept = np.minimum(counts, width)
                table[np.arange(width) < kept[:, None]] = numbers[concat_ranges(starts_of(counts), kept)]
            yield table

    def corners(self, keyword: str) -> Iterator[tuple[Array, Array]]:
        """Parses `f`, `l` or `p` statements, whose corners are written as v, v/vt, v//vn or v/vt/vn.

        Yields two arrays for each chunk:
        - (3, corners): the v, vt and vn indices as they are written, with 0 for one that is left out.
        - (statements,): each statement's number of corners.
        """
        for lines, chunk in self._chunks(keyword):
            # Parse all the indices as one list. `starts`, `numbers` and the masks are all (indices,).
            chars = np.frombuffer(chunk, np.uint8)
            starts = word_starts((chars > SPACE) & (chars != _SLASH))
            numbers = parse_numbers(chunk.replace(b"/", b" "), len(starts), np.int64)

            # An index after a slash is a vt or a vn. It is a vn if it follows a vt, or two slashes.
            after_slash = chars[starts - 1] == _SLASH
            is_normal = after_slash & (np.roll(after_slash, 1) | (chars[starts - 2] == _SLASH))
            lacks_vertex = ((chars[1:] == _SLASH) & (chars[:-1] <= SPACE)).any()
            has_fourth_index = (after_slash[1:] & is_normal[:-1]).any()
            if numbers is None or lacks_vertex or has_fourth_index:
                raise _bad_corner(lines, chunk)

            # Each v begins a corner. Scatter every index to its row (0, 1 or 2) and its corner's column.
            corner_starts = starts[~after_slash]
            table = np.zeros((3, len(corner_starts)), np.int64)
            table[after_slash.view(np.int8) + is_normal, np.cumsum(~after_slash) - 1] = numbers
            yield table, words_per_line(corner_starts, np.flatnonzero(chars == NEWLINE))

    def _chunks(self, keyword: str) -> Iterator[tuple[Array, bytes]]:
        """Yields the lines with this keyword in chunks: their numbers, and their text without keyword or comments."""
        all_lines = self.lines[keyword]
        bytes_so_far = np.cumsum(self._ends[all_lines] - self._starts[all_lines])
        for lines in np.split(all_lines, run_starts(bytes_so_far // CHUNK_BYTES)[1:]) if len(all_lines) else ():
            # Consecutive lines are copied as one slice. `runs` has the index in `lines` at which each such run starts.
            runs = run_starts(lines - np.arange(len(lines)))
            starts, ends = self._starts[lines[runs]], self._ends[lines[np.append(runs[1:], len(lines)) - 1]]
            chunk = bytearray().join([self.text[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)])
            # Blank out the keyword at the start of each line.
            line_offsets = starts_of(self._ends[lines] - self._starts[lines])
            np.frombuffer(chunk, np.uint8)[line_offsets[:, None] + np.arange(len(keyword))] = SPACE
            text = normalize_numbers(bytes(chunk))
            yield lines, _COMMENT.sub(b"", text) if b"#" in text else text


def _joined(lines: re.Match[bytes]) -> bytes:
    """Joins continued lines into one, and adds a blank line for each line break that it removes."""
    text, count = _CONTINUATION.subn(b" ", lines[0])
    return text.lstrip(b" ") + b"\n" * count


def _bad_corner(lines: Array, chunk: bytes) -> LoadError:
    for line, row in zip(lines.tolist(), chunk.split(b"\n"), strict=False):
        for word in row.split():
            if not _CORNER.fullmatch(word):
                return LoadError(f"line {line + 1}: {quoted(word)} is not a corner such as 7 or 7/2/5")
    return LoadError(f"line {lines[0] + 1} or soon after: a corner is not such as 7 or 7/2/5")


def parse_name(arguments: str) -> str:
    return " ".join(arguments.split()).strip('"')


def without_comment(arguments: str) -> str:
    """Reads an ambiguous # as the start of a comment, so that "red #like this" becomes "red"."""
    return _POSSIBLE_COMMENT.sub("", arguments).strip() if "#" in arguments else arguments
