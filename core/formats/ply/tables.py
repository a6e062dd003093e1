"""The elements of a PLY as columns of numbers. trimesh reads them, once they are known to be all there."""

import io
import re
import struct
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges
from okeditor.core.errors import LoadError
from okeditor.core.formats.reading import Reading
from okeditor.core.formats.text import NEWLINE, SPACE, numbers_of, plain_numbers, plain_text, shown, word_starts

TYPES = {
    "char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I", "float": "f", "double": "d",
    "int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I", "float32": "f", "float64": "d",
    "int64": "q", "uint64": "Q", "float16": "e",
}  # fmt: skip
ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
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
    """A property's values. For a list they are end to end, and `sizes` has each row's number of them."""

    values: Array
    sizes: Array | None
    type: str


Table = dict[str, Column]


def read_tables(data: bytes, reading: Reading) -> tuple[dict[str, Table], list[str]]:
    """The elements by name, and the comments."""
    if not _BINARY.search(data, 0, 4096):
        data = plain_text(data)
    if not data[:64].lstrip(b"\xef\xbb\xbf \r\n").lower().startswith(b"ply"):
        raise LoadError("it is not a PLY model: it does not start with 'ply'")
    if not (end := _HEADER_END.search(data, 0, LONGEST_HEADER)):
        raise LoadError("it is truncated: its header has no 'end_header'")
    header = plain_text(data[: end.start()]).split(b"\n")
    order, elements, comments = _header(header)
    tables = {}
    if order:
        at = end.end()
        for element in elements:
            reading.progress(0.3, f"Reading each {element.name}")
            tables[element.name], at = _binary(element, order, data, at)
        return tables, comments
    text = _Text(data[end.end() - 1 :], len(header))
    for element in elements:
        tables[element.name] = text.read(element, reading)
    return tables, comments


def _header(lines: list[bytes]) -> tuple[str, list[Element], list[str]]:
    order, elements, comments = None, list[Element](), []
    for number, line in enumerate(lines, 1):
        match line.decode().lower().split():
            case ["format", name, *_] if name in ORDERS:
                order = ORDERS[name]
            case ["element", name, length] if length.isascii() and length.isdigit() and len(length) < 19:
                elements.append(Element(name, int(length), []))
            case ["property", "list", count, kind, name] if (
                elements and kind in TYPES and TYPES.get(count, "f") not in "efd"
            ):
                elements[-1].properties.append(Property(name, kind, count))
            case ["property", kind, name] if elements and kind in TYPES:
                elements[-1].properties.append(Property(name, kind, None))
            case ["format" | "element" | "property", *_]:
                raise LoadError(f"line {number}: {shown(line)} is not understood")
            case ["comment", *_]:
                comments.append(line.decode()[len("comment") :].strip())
    if order is None:
        raise LoadError("its header names no format")
    for each in elements:
        if each.length and not each.properties:
            raise LoadError(f"its header gives the element '{each.name}' no property")
    return order, [each for each in elements if each.length], comments


def _truncated(element: Element, held: int) -> LoadError:
    return LoadError(f"it is truncated: it ends in {element.name} {held + 1:,} of {element.length:,}")


def _through_trimesh(element: Element, order: str, body: bytes) -> list[Any]:
    """One element alone, under plain names: trimesh would otherwise go on to build a mesh in its own way."""
    from trimesh.exchange.ply import load_ply

    form = next(name for name, each in ORDERS.items() if each == order)
    lines = ["ply", f"format {form} 1.0", f"element rows {element.length}"]
    for at, each in enumerate(element.properties):
        kind = each.type if order else "double"  # As text, a number that does not fit its type would wrap around.
        lines.append(f"property {f'list {each.count_type} ' if each.count_type else ''}{kind} p{at}")
    file = io.BytesIO("\n".join([*lines, "end_header\n"]).encode() + body)
    data = load_ply(file, skip_materials=True)["metadata"]["_ply_raw"]["rows"]["data"]
    return [data[f"p{at}"] for at in range(len(element.properties))]


class _Text:
    """The rows of a text file. `body` starts with the end of the header's last line, which is line `first_line`."""

    def __init__(self, body: bytes, first_line: int) -> None:
        self._body, self._first_line, self._done = _COMMENT.sub(b"\n", plain_numbers(body)), first_line, 0
        values = np.frombuffer(self._body, np.uint8)
        self._ends = np.flatnonzero(values == NEWLINE)
        self._widths = np.diff(np.searchsorted(word_starts(values > SPACE), self._ends), prepend=0)
        self._rows = np.flatnonzero(self._widths)

    def read(self, element: Element, reading: Reading) -> Table:
        rows = self._rows[self._done :][: element.length]
        if len(rows) < element.length:
            raise _truncated(element, len(rows))
        self._done += len(rows)
        pieces = []
        for some in np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1):
            reading.progress(0.8 * some[0] / len(self._ends), f"Reading each {element.name}")
            pieces.append(self._piece(element, some))
        return {
            each.name: Column(np.concatenate(values), np.concatenate(sizes) if each.count_type else None, each.type)
            for each, column in zip(element.properties, zip(*pieces, strict=True), strict=True)
            for values, sizes in [zip(*column, strict=True)]
        }

    def _span(self, first: int, last: int) -> bytes:
        return self._body[self._ends[first - 1] + 1 : self._ends[last]]

    def _fault(self, row: int, cause: str) -> LoadError:
        return LoadError(f"line {self._first_line + row}: {shown(self._span(row, row))} {cause}")

    def _piece(self, element: Element, rows: Array) -> list[tuple[Array, Array]]:
        """Each property's values, and each row's number of them."""
        text, widths, ones = self._span(rows[0], rows[-1]), self._widths[rows], np.ones(len(rows), np.int64)
        even = (widths == len(element.properties)).all() and rows[-1] - rows[0] < len(rows)
        if even and not any(each.count_type for each in element.properties):
            with suppress(ValueError, KeyError):  # What follows finds the line.
                columns = _through_trimesh(element._replace(length=len(rows)), "", text)
                return [(column.reshape(len(rows)), ones) for column in columns]
        if (numbers := numbers_of(text, int(widths.sum()))) is None:
            bad = (row for row in rows.tolist() if numbers_of(self._span(row, row), self._widths[row]) is None)
            raise self._fault(next(bad, rows[0]), "should be numbers")
        ends = np.cumsum(widths)
        at, piece = ends - widths, []
        for each in element.properties:
            sizes = numbers.take(at, mode="clip") if each.count_type else ones
            at = at + bool(each.count_type)
            if not (fits := (sizes >= 0) & (sizes <= ends - at)).all():
                raise self._fault(rows[fits.argmin()], f"is too short for a {element.name}")
            sizes = sizes.astype(np.int64)
            piece.append((numbers[concat_ranges(at, sizes)], sizes))
            at = at + sizes
        return piece


def _binary(element: Element, order: str, data: bytes, start: int) -> tuple[Table, int]:
    """Returns where the next element starts, too."""
    if all(each.count_type is None for each in element.properties):
        size = sum(struct.calcsize(order + TYPES[each.type]) for each in element.properties)
        if (end := start + size * element.length) > len(data):
            raise _truncated(element, (len(data) - start) // size)
        columns = _through_trimesh(element, order, data[start:end])
        return {
            each.name: Column(column, None, each.type) for each, column in zip(element.properties, columns, strict=True)
        }, end
    # trimesh cannot read binary lists of differing lengths, such as triangles among quads.
    steps = [
        (
            each.count_type and struct.Struct(order + TYPES[each.count_type].upper()),
            struct.calcsize(order + TYPES[each.type]),
        )
        for each in element.properties
    ]
    places, at = [], start
    for row in range(element.length):
        for counter, size in steps:
            places.append(at)
            if not counter:
                at += size
            elif at + counter.size <= len(data):
                at += counter.size + size * counter.unpack_from(data, at)[0]
            else:
                at += counter.size
        if at > len(data):
            raise _truncated(element, row)
    edges, table = np.array([*places, at]), {}
    for number, (each, (counter, size)) in enumerate(zip(element.properties, steps, strict=True)):
        starts = edges[number : -1 : len(steps)] + (counter.size if counter else 0)
        lengths = edges[number + 1 :: len(steps)] - starts
        sizes = lengths // size
        at_any_byte = np.ndarray(len(data) - size + 1, order + TYPES[each.type], data, strides=1)
        values = at_any_byte[np.repeat(starts, sizes) + concat_ranges(0 * sizes, sizes) * size]
        table[each.name] = Column(values, sizes if counter else None, each.type)
    return table, at
