"""Keeps an output from replacing a file that it was made from."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from okeditor.core.errors import SaveError
from okeditor.core.formats.atomic_write import not_saved

_loaded: ContextVar[set[Path] | None] = ContextVar("loaded", default=None)


def same_file(a: str | Path, b: str | Path) -> bool:
    """Tells whether two paths name one existing file, even through a link or in another letter case."""
    with suppress(OSError, ValueError):
        return os.path.samefile(a, b)
    return False


def refuse_to_replace(output: Path, inputs: Iterable[str | Path]) -> None:
    """Raises SaveError if `output` is one of the `inputs`."""
    for each in inputs if output.exists() else ():
        if same_file(output, each):
            raise SaveError(not_saved(output, f"that would replace the input '{Path(each).name}': choose another name"))


@contextmanager
def recording_loads() -> Iterator[set[Path]]:
    """Collects the files of every model and texture that the block loads. They are a script's inputs."""
    files: set[Path] = set()
    token = _loaded.set(files)
    try:
        yield files
    finally:
        _loaded.reset(token)


def record_loaded(files: Callable[[], Iterable[Path]]) -> None:
    """Adds files to the current recording. `files` is called only if there is one, since finding them takes time."""
    if (recorded := _loaded.get()) is not None:
        recorded.update(files())
