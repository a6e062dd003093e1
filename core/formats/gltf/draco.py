"""Decodes and encodes Draco-compressed geometry.

The decoder allocates whatever a header asks for, so we read the header first and check the sizes in it.
"""

import io

import DracoPy
import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.errors import LoadError
from okeditor.core.formats.load_context import LoadContext

# The data may declare this many faces and vertices, plus so many for each of its bytes. A flat grid has about 30.
BASE_ELEMENTS, ELEMENTS_PER_BYTE = 1_000_000, 256
_BYTES_PER_ELEMENT = 24
_HAS_METADATA, _POINT_CLOUD, _EDGEBREAKER = 0x80, 0, 1
_ATTRIBUTE_OF_TYPE = {0: "POSITION", 1: "NORMAL", 3: "TEXCOORD_0"}


def decode(data: bytes, context: LoadContext, location: str) -> tuple[dict[int, Array], Array | None]:
    """Returns the attributes by their Draco ids, and the indices, which a point cloud lacks."""
    try:
        elements = _declared_elements(io.BytesIO(data))
        if elements > BASE_ELEMENTS + ELEMENTS_PER_BYTE * len(data):
            raise ValueError(f"{len(data):,} bytes cannot hold {elements:,} faces and vertices")
        context.reserve(elements * _BYTES_PER_ELEMENT, location)
        decoded = DracoPy.decode(data)
    except LoadError:
        raise
    except Exception as error:  # DracoPy's errors share no base class.
        raise LoadError(f"{location}: its Draco data is damaged ({error})") from None
    faces = getattr(decoded, "faces", None)
    by_id = {each["unique_id"]: each["data"] for each in decoded.attributes if each["data"] is not None}
    return by_id, None if faces is None else np.asarray(faces, np.uint32).ravel()


def encode(
    attributes: dict[str, Array], indices: Array, normal_bits: int, uv_bits: int | None
) -> tuple[bytes, dict[str, int]]:
    """Encodes triangles in their order, and returns the data and each attribute's Draco id.

    Attributes are floats or unsigned bytes. DracoPy can round only unit normals and one set of UVs, besides positions,
    which we keep exact.
    """
    generic, rounded = dict(attributes), dict[str, object]()
    positions = generic.pop("POSITION")
    if "NORMAL" in generic and generic["NORMAL"].shape[1] == 3 and (abs(lengths(generic["NORMAL"]) - 1) < 0.1).all():
        rounded.update(normals=generic.pop("NORMAL").astype(float), normal_quantization_bits=normal_bits)
    if uv_bits and generic["TEXCOORD_0"].shape[1] == 2:
        rounded.update(tex_coord=generic.pop("TEXCOORD_0").astype(float), tex_coord_quantization_bits=uv_bits)
    ids = {name: unique_id for unique_id, name in enumerate(generic)}
    data = DracoPy.encode(
        np.array(positions),
        indices.astype(np.uint32).reshape(-1, 3),
        quantization_bits=0,
        compression_level=7,
        preserve_order=True,
        generic_attributes={ids[name]: np.array(values) for name, values in generic.items()} or None,
        **rounded,
    )
    for each in DracoPy.decode(data).attributes:  # The encoder chooses the other ids, and does not return them.
        if each["attribute_type"] in _ATTRIBUTE_OF_TYPE:
            ids[_ATTRIBUTE_OF_TYPE[each["attribute_type"]]] = each["unique_id"]
    return data, ids


def _declared_elements(file: io.BytesIO) -> int:
    """Reads the number of faces plus vertices from the header."""
    magic, (major, minor, geometry, method, _, flags) = _read_exactly(file, 5), _read_exactly(file, 6)
    if magic != b"DRACO":
        raise ValueError("it has no Draco header")
    if flags & _HAS_METADATA:
        for _ in range(_varint(file)):
            _varint(file)
            _skip_metadata(file)
        _skip_metadata(file)
    if geometry == _POINT_CLOUD:
        return int.from_bytes(_read_exactly(file, 4), "little")
    if (major, minor) != (2, 2):
        raise ValueError(f"it is version {major}.{minor}, and glTF uses 2.2")
    if method != _EDGEBREAKER:
        return _varint(file) + _varint(file)
    _read_exactly(file, 1)  # The traversal method.
    elements = _varint(file) + _varint(file)
    _read_exactly(file, 1)  # The number of attribute decoders.
    _varint(file)  # The number of symbols.
    return elements + _varint(file)  # Each split symbol adds a vertex.


def _skip_metadata(file: io.BytesIO) -> None:
    """Skips a metadata block, which holds key and value pairs, and then named blocks of the same form."""
    pending = 1
    while pending:
        for _ in range(_varint(file)):
            _read_exactly(file, _read_exactly(file, 1)[0])
            _read_exactly(file, _varint(file))
        pending += _varint(file) - 1
        if pending:
            _read_exactly(file, _read_exactly(file, 1)[0])


def _read_exactly(file: io.BytesIO, size: int) -> bytes:
    if len(data := file.read(size)) < size:
        raise ValueError("it ends too early")
    return data


def _varint(file: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 35, 7):
        [byte] = _read_exactly(file, 1)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("a number in its header has no end")
