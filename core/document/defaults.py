"""Reads okeditor.toml, which gives the models at and below its folder an engine and limits."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

from okeditor.core.errors import LoadError
from okeditor.core.formats.load_context import decode_text, one_line, read_file
from okeditor.core.frame.view import MAX_SIZE, View
from okeditor.core.plugins import DEFAULT_ENGINE, engines_in
from okeditor.core.sources import is_url

FILE_NAME, FORMAT_VERSION = "okeditor.toml", 1
MAX_WRONG = 0.1
# The sources of a value that are not files.
OPTION, SCRIPT = "the command line", "the script's view"

_Side = Annotated[int, msgspec.Meta(ge=1, le=MAX_SIZE)]
# For each key: the field of Defaults, the type of its value, and that type in words.
_KEYS: dict[str, tuple[str, Any, str]] = {
    "engine": ("engines", str | list[str], 'a name such as "godot", or a list of names'),
    "max-wrong": ("max_wrong", Annotated[float, msgspec.Meta(ge=0, le=100)], "a number from 0 to 100, such as 0.5"),
    "size": ("size", tuple[_Side, _Side], f"a width and a height of up to {MAX_SIZE}, such as [1920, 1080]"),
}


@dataclass(frozen=True)
class Defaults:
    """What a model is judged by. `max_wrong` is in percent of a view's pixels.

    `sources` says, by field, where each value came from that is not okeditor's own: usually the path of a file.
    """

    engines: tuple[str, ...] = (DEFAULT_ENGINE,)
    max_wrong: float = MAX_WRONG
    size: tuple[int, int] = View.size
    sources: Mapping[str, str] = field(default_factory=dict)

    @property
    def engine(self) -> str:
        """The engine for whatever shows only one."""
        return self.engines[0]

    def overridden(self, source: str, **values: Any) -> "Defaults":
        """A value of None overrides nothing."""
        given = {name: value for name, value in values.items() if value is not None}
        return replace(self, **given, sources={**self.sources, **dict.fromkeys(given, source)})

    def under_script(self, view: View | None) -> "Defaults":
        """The engine of the view that a script shows comes after an option, and before a file.

        A view that names no engine has Okinawa, so that one alone gives way to a file.
        """
        source = self.sources.get("engines")
        if view is None or source == OPTION or (source and view.engine == DEFAULT_ENGINE):
            return self
        return self.overridden(SCRIPT, engines=(view.engine,))


def defaults_for(model: str | os.PathLike[str]) -> Defaults:
    """Takes each key from the nearest okeditor.toml that has it. Raises LoadError if one of them has a fault.

    So a folder can have a limit of its own, and still keep the project's engine. A URL has the defaults of the
    working folder.
    """
    defaults = Defaults()
    for folder in reversed(_folders_above(model)):
        if os.path.lexists(file := folder / FILE_NAME):
            try:
                defaults = defaults.overridden(str(file), **_read(file))
            except (LoadError, ValueError, RecursionError) as error:
                raise LoadError(one_line(f"{file}: {error}")) from None
    return defaults


def _folders_above(model: str | os.PathLike[str]) -> list[Path]:
    """Nearest first. A model behind a link belongs to the project that links to it, and then to the one it lies in."""
    model = "page" if is_url(os.fspath(model)) else model
    named, real = Path(os.path.abspath(model)).parents, Path(os.path.realpath(model)).parents
    return [*(folder for folder in named if folder not in real), *real]


def _read(file: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(decode_text(read_file(file)))
    except tomllib.TOMLDecodeError as error:
        raise LoadError(f'it is not valid TOML: {error}. A line looks like engine = "godot"') from None
    if (version := table.pop("version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise LoadError(f"it has version {version!r}, and this okeditor reads only version = {FORMAT_VERSION}")
    values = {}
    for key, value in table.items():
        if key not in _KEYS:
            raise LoadError(f"{key!r} is not one of the keys {', '.join(_KEYS)} and version")
        name, kind, in_words = _KEYS[key]
        try:
            values[name] = msgspec.convert(value, kind)
        except msgspec.ValidationError:
            raise LoadError(f"{key} must be {in_words}, not {value!r}") from None
    if "engines" in values:
        values["engines"] = engines_in(values["engines"])
    return values
