"""Reads and sets engine settings, and holds them against what the engines declare."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.engine_settings import (
    KEY,
    VERSION,
    EngineSettings,
    Owner,
    Setting,
    Value,
    is_known_version,
    read_settings,
    sections_in,
    with_settings,
)
from okeditor.core.data.text import printable
from okeditor.core.edit import materials, properties
from okeditor.core.engines.engine import Engine
from okeditor.core.engines.registry import engine_named
from okeditor.core.errors import EditError, SceneError
from okeditor.core.plugins import engine_names, is_engine
from okeditor.core.store.snapshot import Snapshot
from okeditor.core.store.store import Store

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
            return printable(f"the setting {name} must be {setting.expects}, not {value!r:.60}")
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


def checked_engine(name: str) -> Engine:
    if not isinstance(name, str) or not is_engine(name):
        raise SceneError(printable(f"there is no engine {name!r}: use {', '.join(engine_names())}"))
    return engine_named(name)


def _checked(engine: str, owner: Owner, values: Mapping[str, Any], held: EngineSettings) -> dict[str, Value | None]:
    """None removes a setting. That is allowed for a misspelt one too, if the owner has it."""
    whole = {each.name for each in checked_engine(engine).settings if each.owner == owner and each.kind is int}
    checked = {name: value.item() if isinstance(value, np.generic) else value for name, value in values.items()}
    for name, value in checked.items():
        if value is not None:
            problem = _problem(engine, owner, name, value)
        else:
            problem = None if name in held.of(engine) else _name_problem(engine, owner, name)
        if problem:
            raise EditError(problem)
    return {name: int(value) if name in whole and value is not None else value for name, value in checked.items()}


def _step_name(values: Mapping[str, Any]) -> str:
    return f"{'Unset' if all(each is None for each in values.values()) else 'Set'} {', '.join(values)}"


def set_on_objects(store: Store, nodes: Sequence[int], engine: str, values: Mapping[str, Any]) -> None:
    with store.edit(_step_name(values)):
        for node in nodes:
            extras = store.data.extras.get(node)
            checked = _checked(engine, "object", values, read_settings(extras))
            properties.set_extras(store, node, with_settings(extras, engine, checked))


def set_on_materials(store: Store, primitives: Array, engine: str, values: Mapping[str, Any]) -> None:
    """Sets them on the materials that these primitive instances show, for everything that shares those."""
    with store.edit(_step_name(values)):
        for index in np.unique(store.playback.shown_materials(primitives)).tolist():
            old = store.data.materials[index].engine_settings
            new = old.updated(engine, _checked(engine, "material", values, old))
            materials.change_materials(store, [index], engine_settings=new)


def by_name(settings: EngineSettings, engine: str, owner: Owner) -> dict[str, Value]:
    """Returns the settings that an engine takes from one object or material."""
    applied = settings.applied(engine, checked_engine(engine).settings, owner)
    return {setting.name: value for setting, value in applied.items()}


def materials_of(store: Store, nodes: Array) -> Array:
    """Returns the ids of the materials that these nodes' ranges have, in any variant."""
    primitives = store.snapshot().primitives_of(nodes)
    return np.concatenate([store.data.materials_under(each, primitives) for each in (None, *store.data.variants)])


def in_use(
    snapshot: Snapshot, engine: str, nodes: Array, material_ids: Array
) -> dict[tuple[Owner, int], dict[Setting, Value]]:
    """Returns the settings that an engine takes from these nodes and materials, by the owner's kind and id."""
    table, all_materials = snapshot.engine_settings, snapshot.primitives.materials
    own = nodes[np.isin(nodes, list(table)) & (snapshot.primitive_count[nodes] > 0)]
    held: dict[tuple[Owner, int], EngineSettings] = {("object", node): table[node] for node in own.tolist()}
    held |= {("material", at): all_materials[at].engine_settings for at in np.unique(material_ids).tolist()}
    declared = engine_named(engine).settings
    return {key: found for key, each in held.items() if each and (found := each.applied(engine, declared, key[0]))}
