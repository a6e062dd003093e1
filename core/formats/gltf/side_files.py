"""Copies the files that a glTF names to the folder where it is saved."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

import msgspec

from okeditor.core.errors import LoadError
from okeditor.core.formats.atomic_write import SideFiles
from okeditor.core.formats.gltf.buffer_files import is_own
from okeditor.core.formats.gltf.buffers import file_names_of
from okeditor.core.formats.gltf.output import Output
from okeditor.core.formats.gltf.source import FILE_KEY, Json, SourceFile, decode, encode
from okeditor.core.formats.load_context import read_file
from okeditor.core.formats.path_resolution import FileRole, real_path


class SideFileCopier:
    """Handles the side files of one save. Afterwards, `changed` says whether any URI had to change."""

    def __init__(self, output: Output, base: SourceFile, side_files: SideFiles) -> None:
        self._output, self._base, self._side_files = output, base, side_files
        self._same_folder = side_files.folder == real_path(base.context.path).parent
        self.changed = False

    def buffers_and_images(self) -> None:
        output, base = self._output, self._base
        for name, role in (("buffers", FileRole.BUFFER), ("images", FileRole.IMAGE)):
            for index, entry in enumerate(output.base_entries(name)):
                if (uri := entry.get("uri", "data:")).startswith("data:"):
                    continue
                if role is FileRole.BUFFER and index in output.buffers:  # Its data has changed, and gets a new file.
                    continue
                if uri in output.withheld or uri not in base.context.side_files:
                    if not self._same_folder:
                        output.note(
                            f"'{uri[:80]}' was not copied: it is missing, or outside the model's folder and unused."
                        )
                elif role is FileRole.IMAGE:
                    self._copy(entry, "uri", role, base.image(index))
                else:
                    self._copy(entry, "uri", role, base.context.side_files[uri])
                    if entry["uri"] != uri:
                        self._note_left(uri, entry["uri"], "has changed or moved")

    def note_rewritten(self, old_uri: str, new_uri: str | None) -> None:
        """Tells the user of a buffer file that pruning has replaced or dropped. One of ours goes without a word."""
        if (data := self._base.context.side_files.get(old_uri)) is not None and not is_own(old_uri, data):
            self._note_left(old_uri, new_uri, "still holds what was taken out")

    def _note_left(self, old_uri: str, new_uri: str | None, state: str) -> None:
        if self._same_folder:
            now = f"The model's data is now in '{unquote(new_uri)}'. " if new_uri else ""
            self._output.note(f"{now}'{unquote(old_uri)}' {state}, and this model no longer uses it.")

    def files_of_extensions(self) -> None:
        """Copies the files that extensions name, such as sounds. Nothing else needs them, so they are read only now."""
        output, base = self._output, self._base
        handled = {entry.get("uri") for name in ("buffers", "images") for entry in base.read_only_entries(name)}
        if handled.issuperset(base.uris):
            return
        for name, member in list(output.members.items()):
            if name != "extras" and (name == "extensions" or b'"extensions"' in encode(member)):
                holder = {name: decode(encode(member)) if isinstance(member, msgspec.Raw) else _decoded(output, name)}
                output.members[name] = holder[name]
                for entry, key in _file_members(holder):
                    self._copy_asset(entry, key)

    def _copy_asset(self, entry: Json, key: str) -> None:
        uri, base = entry[key], self._base
        try:
            data = base.context.read(base.copied_to.get(uri) or base.context.locate(file_names_of(uri), FileRole.ASSET))
        except LoadError as error:
            if not self._same_folder and "://" not in uri:
                self._output.note(f"A file that an extension names was not copied: {str(error)[:200]}.")
        else:
            self._copy(entry, key, FileRole.ASSET, data)

    def _copy(self, entry: Json, key: str, role: FileRole, data: bytes) -> None:
        """Queues a copy of the file that `entry[key]` names, unless it is in place already, and updates the URI."""
        uri = entry[key]
        with suppress(LoadError):
            if self._same_folder and read_file(self._base.context.locate(file_names_of(uri), role)) == data:
                self._base.copied_to.pop(uri, None)
                return
        wanted = unquote(uri).replace("\\", "/")
        path = PurePosixPath(wanted)
        stays_inside = not path.is_absolute() and ".." not in path.parts and ":" not in wanted
        given = self._side_files.add(wanted if stays_inside else path.name, data)
        if role is not FileRole.BUFFER:
            self._side_files.when_written.append(
                lambda: self._base.copied_to.update({uri: self._side_files.folder / given})
            )
        if given != wanted:
            entry[key], self.changed = quote(given), True


def _decoded(output: Output, name: str) -> Any:
    """Returns a top-level member that has been edited, after decoding its remaining raw entries in place."""
    member = output.members[name]
    return [output.entry(name, index) for index in range(len(member))] if isinstance(member, list) else member


def _file_members(root: Json) -> Iterator[tuple[Json, str]]:
    """Yields each object inside an extension that names a file, with the key of that name."""
    pending: list[tuple[Any, bool]] = [(root, False)]
    while pending:
        value, in_extension = pending.pop()
        if isinstance(value, list):
            pending += [(each, in_extension) for each in value]
        for key, each in value.items() if isinstance(value, dict) else ():
            if not isinstance(each, str):
                if key != "extras":
                    pending.append((each, in_extension or key == "extensions"))
            elif in_extension and each and not each.startswith("data:") and re.search(f"{FILE_KEY}$", key):
                yield value, key
