"""Draco-compressed geometry. Its decoder takes the memory that a header asks for, so the header is read here first."""

import io

import DracoPy
import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.errors import LoadError
from okeditor.core.formats.reading import Reading

# Faces and vertices that any data may hold, and those that each of its bytes adds. A flat grid reaches about 30.
FREE_ELEMENTS, ELEMENTS_PER_BYTE = 1_000_000, 256
_BYTES_PER_ELEMENT = 24
_HAS_METADATA, _POINT_CLOUD, _EDGEBREAKER = 0x80, 0, 1


def decode(data: bytes, reading: Reading, place: str) -> tuple[dict[int, Array], Array | None]:
    """The attributes by their Draco ids, and the indices."""
    try:
        elements = _declared(io.BytesIO(data))
        if elements > FREE_ELEMENTS + ELEMENTS_PER_BYTE * len(data):
            raise ValueError(f"{len(data):,} bytes cannot hold {elements:,} faces and vertices")
    except ValueError as error:
        raise LoadError(f"{place}: its Draco data is damaged ({error})") from None
    reading.spend(elements * _BYTES_PER_ELEMENT, place)
    try:
        decoded = DracoPy.decode(data)
    except Exception as error:  # DracoPy's errors share no base class.
        raise LoadError(f"{place}: its Draco data is damaged ({error})") from None
    faces = getattr(decoded, "faces", None)
    by_id = {each["unique_id"]: each["data"] for each in decoded.attributes if each["data"] is not None}
    return by_id, None if faces is None else np.asarray(faces, np.uint32).ravel()


def _declared(file: io.BytesIO) -> int:
    magic, (major, minor, geometry, method, _, flags) = _take(file, 5), _take(file, 6)
    if magic != b"DRACO":
        raise ValueError("it has no Draco header")
    if flags & _HAS_METADATA:
        for _ in range(_varint(file)):
            _varint(file)
            _skip_metadata(file)
        _skip_metadata(file)
    if geometry == _POINT_CLOUD:
        return int.from_bytes(_take(file, 4), "little")
    if (major, minor) != (2, 2):
        raise ValueError(f"it is version {major}.{minor}, and glTF uses 2.2")
    if method != _EDGEBREAKER:
        return _varint(file) + _varint(file)
    _take(file, 1)
    elements = _varint(file) + _varint(file)
    _take(file, 1)
    _varint(file)
    return elements + _varint(file)  # Each split adds a vertex.


def _skip_metadata(file: io.BytesIO) -> None:
    waiting = 1
    while waiting:
        for _ in range(_varint(file)):
            _take(file, _take(file, 1)[0])
            _take(file, _varint(file))
        waiting += _varint(file) - 1
        if waiting:
            _take(file, _take(file, 1)[0])


def _take(file: io.BytesIO, size: int) -> bytes:
    if len(data := file.read(size)) < size:
        raise ValueError("it ends too early")
    return data


def _varint(file: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 35, 7):
        [byte] = _take(file, 1)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("a number in its header has no end")
