"""Finds the npm packages of a web engine: in the project's node_modules, or else in okeditor's cache."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
import platformdirs

from okeditor.core.data.text import printable
from okeditor.core.engines.registry import engine_named
from okeditor.core.errors import CaptureError

INSTALL_COMMAND = "okeditor install-engines"


@dataclass(frozen=True)
class WebEngine:
    """`pinned` has the version of each package that the cache gets. The engine's own package comes first.

    A project may have the `other_packages` in place of those. Only a VRM needs the `vrm_package`.
    With `has_decoders`, Draco, meshopt and KTX2 are built into its loader. An engine that `needs_new_page` for each
    model has an order that depends on what it has loaded before.
    """

    name: str
    pinned: Mapping[str, str]
    other_packages: tuple[str, ...] = ()
    vrm_package: str = ""
    has_decoders: bool = False
    needs_new_page: bool = False

    @property
    def title(self) -> str:
        return engine_named(self.name).title

    @property
    def module(self) -> str:
        """Its loader, as a path in resources/viewer."""
        return f"/{self.name}.js"


WEB_ENGINES = {
    each.name: each
    for each in (
        WebEngine("threejs", {"three": "0.188.0", "@pixiv/three-vrm": "3.5.5"}, vrm_package="@pixiv/three-vrm"),
        WebEngine(
            "babylon", {"babylonjs": "9.28.0", "babylonjs-loaders": "9.28.0"}, ("@babylonjs/core", "@babylonjs/loaders")
        ),
        WebEngine("playcanvas", {"playcanvas": "2.24.3"}),
        WebEngine("filament", {"filament": "1.53.4"}, has_decoders=True, needs_new_page=True),
    )
}


@dataclass(frozen=True)
class Installation:
    """`packages` has the folder of each by its name. `folder` is the node_modules with the engine's own."""

    engine: WebEngine
    version: str
    folder: Path
    packages: Mapping[str, Path]
    is_cached: bool

    @property
    def title(self) -> str:
        return f"{self.engine.title} {self.version}"

    @property
    def origin(self) -> str:
        return "okeditor's cache" if self.is_cached else printable(str(self.folder))


class _Manifest(msgspec.Struct):
    version: str


def web_engine(name: str) -> WebEngine:
    if name not in WEB_ENGINES:
        raise CaptureError(f"'{printable(name)}' is no web engine, so it cannot be run: use {', '.join(WEB_ENGINES)}")
    return WEB_ENGINES[name]


def cache_of(engine: WebEngine) -> Path:
    return platformdirs.user_cache_path("okeditor", appauthor=False) / "engines" / engine.name


def find_installation(engine: WebEngine, near: Iterable[Path], for_vrm: bool = False) -> Installation:
    """Looks as Node does, from each of these folders upwards, and then in the cache.

    A project that has the engine without its loader is an error: its verdict would be that of another version.
    """
    pinned = tuple(name for name in engine.pinned if for_vrm or name != engine.vrm_package)
    folders = [*dict.fromkeys(each for start in near for each in _upwards(start)), cache_of(engine) / "node_modules"]
    lacking = ""
    for at, folder in enumerate(folders):
        is_cached = at == len(folders) - 1
        if is_cached and lacking:
            break
        for names in (each for each in (engine.other_packages, pinned) if each and _has(folder, each[0])):
            above = [folder] if is_cached else list(_upwards(folder.parent))
            found = {name: each / name for name in names for each in reversed(above) if _has(each, name)}
            if len(found) == len(names):
                return Installation(engine, _version_of(folder / names[0]), folder, found, is_cached)
            lacking = lacking or f"{folder} has {names[0]}, but not {', '.join(sorted({*names} - {*found}))}"
    if lacking:
        raise CaptureError(printable(f"{lacking}, which {engine.title} needs to load this model: install that too"))
    raise CaptureError(
        f"{engine.title} is in no node_modules above the model or the working folder: install {' and '.join(pinned)} "
        f"in your project, or run '{INSTALL_COMMAND} --engine {engine.name}'"
    )


def _upwards(start: Path) -> Iterator[Path]:
    start = start.resolve()
    return (each / "node_modules" for each in (start, *start.parents))


def _has(folder: Path, name: str) -> bool:
    try:
        return (folder / name / "package.json").is_file()
    except OSError:
        return False


def _version_of(package: Path) -> str:
    try:
        return printable(msgspec.json.decode((package / "package.json").read_bytes(), type=_Manifest).version[:40])
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise CaptureError(printable(f"{package / 'package.json'} cannot be read: {error}")) from None
