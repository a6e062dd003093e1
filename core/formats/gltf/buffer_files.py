"""Names the .bin files that hold a model's changed data, and removes them once a later save has replaced them.

Such a file has a checksum of its contents in its name. So it never overwrites other data, the rename of the model alone
commits a save, and a later save can tell that okeditor wrote it and that nobody has changed it.
"""

import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from okeditor.core.errors import LoadError
from okeditor.core.formats.atomic_write import digest_of
from okeditor.core.formats.gltf.container import MAGIC
from okeditor.core.formats.load_context import read_file
from okeditor.core.formats.path_resolution import real_path

GLTF_SUFFIXES = (".glb", ".gltf", ".vrm")
_BYTES_PER_READ = 1 << 20
_ENDING = re.compile(rb"-[0-9a-f]{8}\.bin")


def name_for(stem: str, data: bytes) -> str:
    return f"{stem}-{digest_of(data)[:8]}.bin"


def is_own(uri: str, data: bytes) -> bool:
    """Tells whether a buffer is a file of ours in the model's own folder, as it was written."""
    name = unquote(uri)
    return "/" not in name and bool(_ENDING.search(name.encode(errors="replace"))) and name.endswith(name_for("", data))


def endings_named_by(model: Path) -> set[str]:
    """Returns the endings, such as "-0123abcd.bin", of the files of ours that a model may name."""
    with suppress(OSError):
        return _read_endings(model)
    return set()


def _read_endings(model: Path) -> set[str]:
    if not model.is_file():
        return set()
    with model.open("rb") as file:
        header = file.read(20)  # In a GLB, it has the length of the JSON.
        length = int.from_bytes(header[12:16], "little") if header.startswith(MAGIC) else model.stat().st_size
        found, text = set[bytes](), header
        for start in range(0, length, _BYTES_PER_READ):
            # The end of the last read is searched again, since a name may lie across the two.
            text = text[-len(header) :] + file.read(min(length - start, _BYTES_PER_READ))
            found.update(_ENDING.findall(text))
    return {each.decode() for each in found}


def remove_replaced(model: Path, named_before: set[str]) -> None:
    """Removes the files of ours that a model named before it was saved, unless any model in its folder names them."""
    model = real_path(model)
    with suppress(OSError):  # A model that cannot be read may name any of them.
        unused = named_before and named_before - _read_endings(model)
        files = list(model.parent.iterdir()) if unused else []
        for other in (each for each in files if each.suffix.lower() in GLTF_SUFFIXES):
            unused -= _read_endings(other)
        for file in (each for each in files if each.name.endswith(tuple(unused))):
            with suppress(LoadError):
                if not file.is_symlink() and is_own(file.name, read_file(file)):
                    file.unlink()
