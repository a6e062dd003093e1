"""Marks an exported text file, so that a later export replaces it only if nobody has edited it since."""

import zlib
from contextlib import suppress
from pathlib import Path

from okeditor.core.errors import LoadError
from okeditor.core.formats.load_context import read_file


def with_checksum(body: bytes, comment: bytes = b"#") -> bytes:
    return b"%s Exported by okeditor, checksum %08x\n%s" % (comment, zlib.crc32(body), body)


def unedited_export(path: Path, comment: bytes = b"#") -> bytes | None:
    """Returns what follows the checksum line, if the file is one of our exports and nobody has changed it since."""
    with suppress(LoadError):
        data = read_file(path).replace(b"\r\n", b"\n")  # Git may have changed the line ends.
        if not data or data == with_checksum(data.partition(b"\n")[2], comment):
            return data.partition(b"\n")[2]
    return None
