"""The two wrappings of a record and its arrays: a probe's message, and the .okframe file.

A message is the record's length as a little-endian uint32, the record as JSON, and the data.
A file is a ZIP archive of just `record.json` and `data.bin`.
"""

import io
import zipfile
import zlib
from pathlib import Path

import msgspec

from okeditor.core.capture.record import MAX_DATA_BYTES, MAX_RECORD_BYTES, Record, decode_record
from okeditor.core.errors import LoadError
from okeditor.core.formats.atomic_write import write_atomically
from okeditor.core.formats.load_context import read_file

_LIMITS = {"record.json": MAX_RECORD_BYTES, "data.bin": MAX_DATA_BYTES}


def read_message(path: Path) -> tuple[Record, bytes]:
    with path.open("rb") as file:
        length = int.from_bytes(file.read(4), "little")
        for name, size in zip(_LIMITS, (length, path.stat().st_size - length), strict=True):
            _check_size(name, size)
        return decode_record(file.read(length)), file.read()


def read_okframe(path: Path) -> tuple[Record, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(read_file(path))) as archive:
            return decode_record(_member(archive, "record.json")), _member(archive, "data.bin")
    except (zipfile.BadZipFile, KeyError, EOFError, zlib.error, RuntimeError, ValueError, OverflowError):
        raise LoadError("it is damaged, or is no capture") from None


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    info = archive.getinfo(name)
    _check_size(name, info.file_size)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile
    with archive.open(info) as file:
        return file.read(info.file_size + 1)  # With a length, no more than that is ever unpacked.


def _check_size(name: str, size: int) -> None:
    if size > _LIMITS[name]:
        raise LoadError(f"its {Path(name).stem} is larger than the limit of {_LIMITS[name] >> 20} MB")


def write_okframe(path: Path, record: Record, data: bytes) -> None:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("record.json", msgspec.json.encode(record))
        archive.writestr("data.bin", data)
    write_atomically(path, packed.getvalue())
