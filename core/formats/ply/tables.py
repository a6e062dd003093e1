"""The elements of a PLY as columns of numbers. trimesh reads them, once they are known to be all there."""

import io
import re
import struct
from typing import Any, NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges
from okeditor.core.errors import LoadError
from okeditor.core.formats.reading import Reading
from okeditor.core.formats.text import numbers_of, plain_numbers, plain_text, shown

TYPES = {
    "char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I", "float": "f", "double": "d",
    "int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I", "float32": "f", "float64": "d",
    "int64": "q", "uint64": "Q", "float16": "e",
}  # fmt: skip
ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
LONGEST_HEADER = 1 << 20

_HEADER_END = re.compile(rb"(?<=[\r\n])[ \t]*end_header[ \t]*(?:\r\n|\n|\r|$)", re.IGNORECASE)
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
    rows = [
        (number, row)
        for number, row in enumerate(plain_numbers(data[end.end() :]).split(b"\n"), len(header) + 1)
        if row[:1] not in b"#c"
    ]
    at = 0
    for element in elements:
        reading.progress(0.3, f"Reading each {element.name}")
        if len(mine := rows[at : at + element.length]) < element.length:
            raise _truncated(element, len(mine))
        tables[element.name], at = _text(element, mine), at + element.length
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
    return order, [each for each in elements if each.length and each.properties], comments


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


def _text(element: Element, rows: list[tuple[int, bytes]]) -> Table:
    widths = np.array([len(row.split()) for _, row in rows])
    even = widths.min() == widths.max() and not any(each.count_type for each in element.properties)
    try:
        if even and widths[0] >= len(element.properties):
            columns = _through_trimesh(element, "", b"\n".join(row for _, row in rows))
            return {
                each.name: Column(column.ravel(), None, each.type)
                for each, column in zip(element.properties, columns, strict=True)
            }
    except (ValueError, KeyError):
        pass
    numbers = numbers_of(b" ".join(row for _, row in rows), int(widths.sum()))
    if numbers is None:
        number, row = next((each for each in rows if numbers_of(each[1], len(each[1].split())) is None), rows[0])
        raise LoadError(f"line {number}: {shown(row)} should be numbers")
    ends = np.cumsum(widths)
    at, table = ends - widths, {}
    for each in element.properties:
        sizes = numbers.take(at, mode="clip") if each.count_type else np.ones(len(at))
        at = at + bool(each.count_type)
        if not (fits := (sizes >= 0) & (sizes <= ends - at)).all():
            number, row = rows[fits.argmin()]
            raise LoadError(f"line {number}: {shown(row)} is too short for a {element.name}")
        sizes = sizes.astype(np.int64)
        table[each.name] = Column(numbers[concat_ranges(at, sizes)], sizes if each.count_type else None, each.type)
        at = at + sizes
    return table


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
