"""Limits on the size of a model. docs/files.md states each of them."""

from okeditor.core.errors import LoadError

MAX_DECODED_BYTES = 4 << 30
# Images are decoded a few at a time, so this bounds time and not memory. It is 512 textures of 4096 x 4096.
MAX_IMAGE_BYTES = 32 << 30
# The most nodes, meshes, materials, scenes or entries of any other list.
MAX_ENTRIES = 2_000_000
# A mesh has several accessors and buffer views.
MAX_ACCESSORS = 8 * MAX_ENTRIES
MAX_JSON_DEPTH = 128
MAX_DISTANCE = 1e25
# Triangulating a concave polygon can take time that is quadratic in its number of corners.
MAX_CONCAVE_CORNERS = 20_000
# About what our own tables take for each primitive instance.
BYTES_PER_PRIMITIVE_INSTANCE = 256
MAX_LAYERS = 20_000
# The process that reads USD or FBX is ended once it has shown no progress for this long. Its memory is limited too.
READER_SECONDS, READER_SECONDS_PER_MB = 20, 2
MAX_READER_BYTES = 2 * MAX_DECODED_BYTES
MAX_ARCHIVE_ENTRIES = 100_000
MAX_ARCHIVE_DEPTH = 3
# An archive may unpack to this many times its size, or to the given bytes if that is more. Models reach about 10 times.
MAX_ARCHIVE_RATIO, ANY_RATIO_BYTES = 100, 256 << 20


def check_bytes(size: int, location: str) -> None:
    if size > MAX_DECODED_BYTES:
        raise LoadError(f"{location}: the model would decode to more than the limit of {MAX_DECODED_BYTES >> 30} GB")


def check_image_bytes(size: int, location: str) -> None:
    if size > MAX_IMAGE_BYTES:
        raise LoadError(
            f"{location}: the model's images would decode to more than the limit of {MAX_IMAGE_BYTES >> 30} GB"
        )


def check_unpacked_bytes(size: int, packed_size: int) -> None:
    if size > MAX_DECODED_BYTES:
        raise LoadError(f"it would unpack to more than the limit of {MAX_DECODED_BYTES >> 30} GB")
    if size > max(ANY_RATIO_BYTES, MAX_ARCHIVE_RATIO * packed_size):
        raise LoadError(f"it would unpack to more than the limit of {MAX_ARCHIVE_RATIO} times its size")


def check_count(count: int, what: str, limit: int = MAX_ENTRIES) -> None:
    if count > limit:
        raise LoadError(f"it has more {what} than the limit of {limit:,}")
