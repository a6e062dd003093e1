"""Parses a PLY's header, and its elements into columns of numbers.

In PLY an *element* is a table, such as "vertex" or "face", and a *property* is one of its columns. A list property has
several values in each row, after their count.
"""

import re
import struct
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges
from okeditor.core.errors import LoadError
from okeditor.core.formats.load_context import LoadContext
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

# PLY's number types, as the format characters that both struct and numpy understand.
TYPES = {
    "char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I", "float": "f", "double": "d",
    "int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I", "float32": "f", "float64": "d",
    "int64": "q", "uint64": "Q", "float16": "e",
}  # fmt: skip
BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
LONGEST_HEADER = 1 << 20
ROWS_AT_ONCE = 50_000

_HEADER_END = re.compile(rb"(?<=[\r\n])[ \t]*end_header[ \t]*(?:\r\n|\n|\r|$)", re.IGNORECASE)
_COMMENT = re.compile(rb"\n(?:#|comment).*")
_BINARY = re.compile(rb"format\s+binary", re.IGNORECASE)


class Property(NamedTuple):
    name: str
    type: str
    count_type: str | None  # Only a list has one.


class Element(NamedTuple):
    name: str
    length: int
    properties: list[Property]


class Column(NamedTuple):
    """A property's values. Those of a list lie end to end, and `sizes` (rows,) has each row's number of them."""

    values: Array
    sizes: Array | None
    type: str


Table = dict[str, Column]


def read_tables(data: bytes, context: LoadContext) -> tuple[dict[str, Table], list[str]]:
    """Returns the elements by name, and the header's comments."""
    if not _BINARY.search(data, 0, 4096):
        data = normalize_text(data)
    if not data[:64].lstrip(b"\xef\xbb\xbf \r\n").lower().startswith(b"ply"):
        raise LoadError("it is not a PLY model: it does not start with 'ply'")
    if not (end := _HEADER_END.search(data, 0, LONGEST_HEADER)):
        raise LoadError("it is truncated: its header has no 'end_header'")
    header = normalize_text(data[: end.start()]).split(b"\n")
    order, elements, comments = _parse_header(header)
    tables = {}
    if order:
        at = end.end()
        for element in elements:
            context.progress(0.3, f"Reading each {element.name}")
            read = _read_rows_with_lists if any(each.count_type for each in element.properties) else _read_fixed_rows
            tables[element.name], at = read(element, order, data, at)
        return tables, comments
    text = _TextBody(data[end.end() - 1 :], len(header))
    for element in elements:
        tables[element.name] = text.read(element, context)
    return tables, comments


def _parse_header(lines: list[bytes]) -> tuple[str, list[Element], list[str]]:
    """Returns the byte order (empty for text), the elements that have any rows, and the comments."""
    order, elements, comments = None, list[Element](), []
    for number, line in enumerate(lines, 1):
        match line.decode().lower().split():
            case ["format", name, *_] if name in BYTE_ORDERS:
                order = BYTE_ORDERS[name]
            case ["element", name, length] if length.isascii() and length.isdigit() and len(length) < 19:
                elements.append(Element(name, int(length), []))
            case ["property", "list", count, kind, name] if (
                elements and kind in TYPES and TYPES.get(count, "f") not in "efd"
            ):
                elements[-1].properties.append(Property(name, kind, count))
            case ["property", kind, name] if elements and kind in TYPES:
                elements[-1].properties.append(Property(name, kind, None))
            case ["format" | "element" | "property", *_]:
                raise LoadError(f"line {number}: {quoted(line)} is not understood")
            case ["comment", *_]:
                comments.append(line.decode()[len("comment") :].strip())
    if order is None:
        raise LoadError("its header names no format")
    for each in elements:
        if each.length and not each.properties:
            raise LoadError(f"its header gives the element '{each.name}' no property")
    return order, [each for each in elements if each.length], comments


def _truncated(element: Element, complete_rows: int) -> LoadError:
    return LoadError(f"it is truncated: it ends in {element.name} {complete_rows + 1:,} of {element.length:,}")


class _TextBody:
    """Reads the elements of a text file, in order.

    `body` starts with the newline that ends the header. That makes the header's last line, which is `first_line` of the
    file, line 0 here.
    """

    def __init__(self, body: bytes, first_line: int) -> None:
        self._body, self._first_line, self._rows_read = _COMMENT.sub(b"\n", normalize_numbers(body)), first_line, 0
        chars = np.frombuffer(self._body, np.uint8)
        self._ends = np.flatnonzero(chars == NEWLINE)  # (lines,): the byte offset of each line's end.
        self._widths = words_per_line(word_starts(chars > SPACE), self._ends)  # (lines,)
        self._rows = np.flatnonzero(self._widths)  # The lines that are not blank.

    def read(self, element: Element, context: LoadContext) -> Table:
        rows = self._rows[self._rows_read :][: element.length]
        if len(rows) < element.length:
            raise _truncated(element, len(rows))
        self._rows_read += len(rows)
        pieces = []
        for batch in np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1):
            context.progress(0.8 * batch[0] / len(self._ends), f"Reading each {element.name}")
            pieces.append(self._parse_rows(element, batch))
        table = {}
        for each, *parts in zip(element.properties, *pieces, strict=True):
            values, sizes = map(np.concatenate, zip(*parts, strict=True))
            table[each.name] = Column(values, sizes if each.count_type else None, each.type)
        return table

    def _span(self, first: int, last: int) -> bytes:
        return self._body[self._ends[first - 1] + 1 : self._ends[last]]

    def _error(self, row: int, cause: str) -> LoadError:
        return LoadError(f"line {self._first_line + row}: {quoted(self._span(row, row))} {cause}")

    def _parse_rows(self, element: Element, rows: Array) -> list[tuple[Array, Array]]:
        """Parses these lines. Returns, for each property, its values and each row's number of them."""
        widths = self._widths[rows]
        if (numbers := parse_numbers(self._span(rows[0], rows[-1]), int(widths.sum()))) is None:
            bad = (row for row in rows.tolist() if parse_numbers(self._span(row, row), self._widths[row]) is None)
            raise self._error(next(bad, rows[0]), "should be numbers")

        # All rows are read in step, a property at a time. `cursor` and `row_ends`, both (rows,), index `numbers`.
        row_ends = np.cumsum(widths)
        cursor, columns = row_ends - widths, []
        for each in element.properties:
            sizes = np.ones(len(rows), np.int64)
            if each.count_type:
                sizes, cursor = numbers.take(cursor, mode="clip"), cursor + 1
            if not (fits := (sizes >= 0) & (sizes <= row_ends - cursor)).all():
                raise self._error(rows[fits.argmin()], f"is too short for a {element.name}")
            sizes = sizes.astype(np.int64)
            columns.append((numbers[concat_ranges(cursor, sizes)], sizes))
            cursor = cursor + sizes
        return columns


def _read_fixed_rows(element: Element, order: str, data: bytes, start: int) -> tuple[Table, int]:
    """Reads a binary element without lists. Returns it, and the offset at which the next element starts."""
    row_type = np.dtype([("", order + TYPES[each.type]) for each in element.properties])
    if (end := start + row_type.itemsize * element.length) > len(data):
        raise _truncated(element, (len(data) - start) // row_type.itemsize)
    rows = np.frombuffer(data, row_type, element.length, start)
    return {each.name: Column(rows[f"f{at}"], None, each.type) for at, each in enumerate(element.properties)}, end


def _read_rows_with_lists(element: Element, order: str, data: bytes, start: int) -> tuple[Table, int]:
    """Reads a binary element with lists. Returns it, and the offset at which the next element starts."""
    # For each property: the format of its count if it is a list, and the bytes of one value.
    layout = [
        (
            each.count_type and struct.Struct(order + TYPES[each.count_type].upper()),
            struct.calcsize(order + TYPES[each.type]),
        )
        for each in element.properties
    ]

    # Where a row starts depends on all the counts before it, so finding the offsets takes a loop.
    offsets, at = [], start
    for row in range(element.length):
        for count_format, size in layout:
            offsets.append(at)
            if not count_format:
                at += size
            elif at + count_format.size <= len(data):
                at += count_format.size + size * count_format.unpack_from(data, at)[0]
            else:
                at += count_format.size
        if at > len(data):
            raise _truncated(element, row)

    # `edges` is (rows * properties + 1,): the byte offset of every cell, row by row, and then the end.
    edges, table = np.array([*offsets, at]), {}
    for number, (each, (count_format, size)) in enumerate(zip(element.properties, layout, strict=True)):
        starts = edges[number : -1 : len(layout)] + (count_format.size if count_format else 0)  # (rows,)
        sizes = (edges[number + 1 :: len(layout)] - starts) // size
        # With a stride of one byte, item N of this view is the value that starts at byte N, aligned or not.
        value_at = np.ndarray(len(data) - size + 1, order + TYPES[each.type], data, strides=1)
        values = value_at[np.repeat(starts, sizes) + concat_ranges(np.zeros_like(sizes), sizes) * size]
        table[each.name] = Column(values, sizes if count_format else None, each.type)
    return table, at
