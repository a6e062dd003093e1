"""Holds engine settings against what the engines declare."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from okeditor.core.data.engine_settings import KEY, VERSION, Owner, is_known_version, sections_in
from okeditor.core.data.text import printable
from okeditor.core.engines.registry import engine_named
from okeditor.core.plugins import is_engine

_WITH_ARTICLE = {"object": "an object", "material": "a material"}


def _name_problem(engine: str, owner: Owner, name: str) -> str | None:
    title, declared = engine_named(engine).title, engine_named(engine).settings
    own = [each.name for each in declared if each.owner == owner]
    if name in own:
        return None
    if other := next((each.owner for each in declared if each.name == name), None):
        return f"in {title}, {name} belongs to {_WITH_ARTICLE[other]}, not to {_WITH_ARTICLE[owner]}"
    missing = printable(f"{title} has no {owner} setting {name!r:.60}")
    if close := get_close_matches(name[:60], own, 1):
        return f"{missing}: the nearest is {close[0]}"
    return f"{missing}: it has {', '.join(own) or 'none'}"


def _problem(engine: str, owner: Owner, name: str, value: object) -> str | None:
    """Says why an engine does not take this value under this name, or returns None if it does."""
    for setting in engine_named(engine).settings:
        if (setting.name, setting.owner) == (name, owner) and not setting.accepts(value):
            return printable(f"{name} must be {setting.expects}, not {value!r:.60}")
    return _name_problem(engine, owner, name)


def problems_in(extras: Any, owner: Owner) -> list[str]:
    """Lists why settings in these extras are not applied. Those of an engine that is not installed pass unread."""
    if not isinstance(extras, dict) or extras.get(KEY) is None:
        return []
    if not isinstance(extras[KEY], dict):
        return [f"{KEY} must be a JSON object"]
    if not is_known_version(extras):
        return [printable(f"{KEY} has version {extras[KEY]['version']!r:.20}, and this okeditor reads only {VERSION}")]
    found: list[str | None] = []
    for engine, values in sections_in(extras).items():
        if is_engine(engine) and isinstance(values, Mapping):
            found += [_problem(engine, owner, name, value) for name, value in values.items()]
        elif is_engine(engine):
            found.append(f"{KEY}.{engine} must be a JSON object")
    return list(filter(None, found))
