"""Remembers what a document last read or wrote, so that a save does not replace another program's changes."""

from contextlib import suppress
from pathlib import Path

from okeditor.core.formats.atomic_write import digest_of_file
from okeditor.core.formats.gltf.source import SourceFile
from okeditor.core.formats.input_protection import same_file
from okeditor.core.formats.path_resolution import real_path


class FileDigests:
    """`source` is the glTF that the document was read from, if it was."""

    def __init__(self, source: SourceFile | None) -> None:
        self._source = source
        self._recorded: dict[Path, str | None] = {}

    @property
    def has_records(self) -> bool:
        """Whether any file has been written or accepted since the document was read."""
        return bool(self._recorded)

    def record(self, path: Path, digest: str | None) -> None:
        """None stands for contents that are not known, which then count as changed."""
        self._recorded[real_path(path)] = digest

    def accept(self, path: Path) -> None:
        """Treats the present contents of a file as seen, so that saving may replace them."""
        with suppress(OSError):
            self.record(path, digest_of_file(path))

    def of(self, path: Path) -> str | None:
        """Returns the digest of a file as the document last read or wrote it.

        It is an empty string if the document has done neither, and None if the contents are not known.
        """
        for known, digest in self._recorded.items():
            if known == real_path(path) or same_file(known, path):
                return digest
        return self._source.digest if self._source and same_file(self._source.context.path, path) else ""

    def has_changed(self, path: Path) -> bool:
        """Tells whether another program has changed the file. Deleting it does not count, as nothing can be lost."""
        with suppress(OSError):  # The write reports it.
            if path.is_file() and (known := self.of(path)) != "":
                return digest_of_file(path) != known
        return False
