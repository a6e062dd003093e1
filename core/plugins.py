"""Finds the engines and checks that installed packages add. It needs no numpy, so that `--help` stays quick."""

from functools import cache
from typing import Any

from okeditor.core.errors import OkError

# Each of these is a module of `okeditor.core.engines`. The first is the default.
BUILT_IN_ENGINES = ("okinawa", "ironseed", "threejs", "babylon", "godot", "unity", "playcanvas", "filament", "bevy")
DEFAULT_ENGINE = BUILT_IN_ENGINES[0]
ENGINE_GROUP, CHECK_GROUP = "okeditor.engines", "okeditor.checks"


@cache
def _entry_points() -> Any:
    from importlib.metadata import entry_points

    return entry_points()


def plugin_names(group: str) -> list[str]:
    return sorted(_entry_points().select(group=group).names)


def engine_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN_ENGINES, *plugin_names(ENGINE_GROUP)]))


def is_engine(name: str) -> bool:
    return name in BUILT_IN_ENGINES or name in plugin_names(ENGINE_GROUP)


def engines_in(names: str | list[str]) -> tuple[str, ...]:
    """Reads a list of engines, or one text with commas between them. "all" stands for every engine."""
    found: list[str] = []
    for name in map(str.strip, names.split(",") if isinstance(names, str) else names or [""]):
        if name != "all" and not is_engine(name):
            raise ValueError(f"{name!r} is not one of the engines {', '.join(map(repr, engine_names()))}")
        found += engine_names() if name == "all" else [name]
    return tuple(dict.fromkeys(found))


def load_plugin(group: str, name: str, expected: Any) -> Any:
    """Imports an entry point. A broken one is an error, since a verdict without it could be a false pass."""
    entry = _entry_points().select(group=group)[name]
    try:
        plugin = entry.load()
    except Exception as error:
        raise OkError(f"the plugin '{name}' ({entry.value}) cannot be loaded: {error!r}") from error
    if not isinstance(plugin, expected):
        raise OkError(f"the plugin '{name}' ({entry.value}) is not an instance of a class that {group} takes")
    return plugin
