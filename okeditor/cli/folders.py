"""Finds the models in the folders that `check` is given, and those that it has to leave out."""

import os
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

import click

from okeditor.core.errors import LoadError
from okeditor.core.sources import CAPTURE_SUFFIX

# Formats of models that okeditor does not read.
OTHER_MODELS = frozenset((
    ".3dm", ".3ds", ".3mf", ".abc", ".b3dm", ".blend", ".c4d", ".dae", ".glxf", ".lwo", ".ma", ".max", ".mb", ".md2",
    ".md3", ".md5mesh", ".off", ".pmx", ".step", ".stp", ".vox", ".wrl", ".x3d",
))  # fmt: skip
_COMPRESSED = (".gz", ".br", ".zst")


@dataclass
class Found:
    """`skipped` has the reason for each model that is left out. `errors` are for the folders among `files`."""

    files: dict[str, None] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    def fail(self, folder: str, cause: str) -> None:
        self.files[folder], self.errors[folder] = None, f"{folder}: {cause}"


def find_models(names: tuple[str, ...]) -> Found:
    """A folder with no model is an error: a check of nothing must not pass."""
    from okeditor.core.document.script import is_script

    scripts = [name for name in names if is_script(name) and not os.path.isdir(name)]
    if 0 < len(scripts) < len(names):
        raise click.UsageError(
            f"{scripts[0]}: a script among models is not run, since a wildcard may have picked it: "
            "check scripts with a command of their own"
        )
    found = Found()
    for name in names:
        if not os.path.isdir(name):
            found.files.update(dict.fromkeys(_models_of(name, found) or [name]))
        elif models := [each for file in sorted(_walk(Path(name), found)) for each in _models_of(str(file), found)]:
            found.files.update(dict.fromkeys(models))
        elif name not in found.errors:
            found.fail(name, "there is no model in this folder")
    found.skipped = {file: why for file, why in sorted(found.skipped.items()) if file not in found.files}
    return found


def _models_of(file: str, found: Found) -> list[str]:
    """Returns the file itself or, for a zip, a path for each of its models. A zip may have none."""
    from okeditor.core.document.load import models_in_zip
    from okeditor.core.formats.archives import ZIP

    if not file.lower().endswith(ZIP):
        return [file]
    try:
        models, entries = models_in_zip(Path(file))
    except LoadError:  # Checking it gives the cause.
        return [file]
    for entry in entries:
        if (suffix := entry.suffix.lower()) in OTHER_MODELS and entry.stem not in {each.stem for each in models}:
            found.skipped[str(entry)] = f"okeditor does not read {suffix} files"
    return [file] if len(models) == 1 else [str(each) for each in models]


def _walk(top: Path, found: Found) -> list[Path]:
    """Follows links to folders, and enters each folder once: by its own name, if it has one here."""
    from okeditor.core.document.load import READERS

    models, entered, waiting = [], set[str](), deque([(top, False)])
    hidden_folders: list[tuple[Path, bool]] = []  # They come last, since a link may lead into one.
    while waiting or hidden_folders:
        folder, in_hidden = waiting.popleft() if waiting else hidden_folders.pop()
        if os.path.realpath(folder) in entered:
            continue
        entered.add(os.path.realpath(folder))
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            if not in_hidden:
                found.fail(str(folder), f"this folder cannot be read: {(error.strerror or '').lower()}")
            continue
        for entry in entries:
            path, hidden = folder / entry.name, in_hidden or entry.name.startswith(".")
            suffix = path.suffix.lower()
            if os.path.isdir(path):
                if not (hidden or entry.is_symlink()):
                    waiting.appendleft((path, False))
                elif not hidden:
                    waiting.append((path, False))
                elif not entry.is_symlink():
                    hidden_folders.append((path, True))
            elif (suffix in READERS or suffix == CAPTURE_SUFFIX) and not hidden:
                models.append(path)
            elif suffix in READERS or suffix == CAPTURE_SUFFIX:
                found.skipped[str(path)] = "it is hidden"
            elif hidden:
                continue
            elif suffix in OTHER_MODELS or (suffix in _COMPRESSED and Path(path.stem).suffix.lower() in READERS):
                found.skipped[str(path)] = f"okeditor does not read {suffix} files"
            elif entry.is_symlink() and not suffix and not os.path.exists(path):
                found.skipped[str(path)] = "it is a broken link, perhaps to a folder"
    return models
