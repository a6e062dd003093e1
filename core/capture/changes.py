"""Changes to the settings of a running app, and the code that makes them."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.record import Thing
from okeditor.core.capture.script_code import object_code
from okeditor.core.data.text import counted
from okeditor.core.engines.app_terms import AppTerms, ScriptTerms, TreeTerms, Value, Values
from okeditor.core.errors import CaptureError
from okeditor.core.formats.cpp.layout import Layout

PLACE = "place"  # The name of a change that moves an object in the tree.
GONE = "that object is no longer there"
_layouts = WeakKeyDictionary[Hierarchy, Layout]()


class Change(NamedTuple):
    """`id` is the probe's number for an object or a material, and `code` the statement that has the same effect."""

    id: int
    name: str
    value: Value
    code: str


class Edit(NamedTuple):
    """Changes that the user asks for together, and what to call them."""

    title: str
    changes: Sequence[Change]


def value_code(terms: AppTerms, name: str, value: Value) -> str:
    """Writes a setting's value as a programmer would."""
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, tuple):
        return ", ".join(f"{each:.6g}" for each in value)
    if abs(value) > 1e308:
        return "-Number.MAX_VALUE" if value < 0 else "Number.MAX_VALUE"
    whole = int(value) if value == int(value) and abs(value) < 2**53 else None
    return terms.constants.get(name, {}).get(whole, str(whole)) if whole is not None else repr(value)


def layout_of(hierarchy: Hierarchy) -> Layout:
    """Returns the tree for writing C++, with its nodes as the numbers. Moves are made on a copy."""
    if hierarchy not in _layouts:
        names = {node: each.name for node, each in enumerate(hierarchy.objects)}
        parents = {node: each.parent for node, each in enumerate(hierarchy.objects)}
        members = {node for node, each in enumerate(hierarchy.objects) if each.is_member}
        _layouts[hierarchy] = Layout(names, parents, members)
    return _layouts[hierarchy]


def changes_to(hierarchy: Hierarchy, node: int, values: Values, material: Thing | None = None) -> list[Change]:
    """Returns the changes that give an object, or one of its materials, those of the values that it lacks."""
    terms, own = hierarchy.terms, hierarchy.object_at(node)
    if terms is None or own is None:
        return []
    thing = material or own
    wanted = {name: value for name, value in values.items() if name in thing.settings and thing.settings[name] != value}
    if not isinstance(terms, ScriptTerms):
        layout = layout_of(hierarchy)
        return [Change(own.id, name, value, layout.setter(node, name, value or 0)) for name, value in wanted.items()]
    code = object_code(hierarchy, terms, node)
    if material and own.slots:
        if (slot := dict(zip(own.materials, own.slots, strict=False)).get(material.id)) is None:
            return []
        code = terms.material_at.format(object=code, index=slot)
    elif material:
        code += ".material"
    return [
        Change(thing.id, name, value, f"{code}.{name} = {value_code(terms, name, value)};")
        for name, value in wanted.items()
    ]


def set_value(hierarchy: Hierarchy, object_id: int, material_id: int | None, name: str, value: Value) -> Edit:
    """Changes one setting of an object, or of one of its materials."""
    node, terms = hierarchy.node_with(object_id), hierarchy.terms
    if terms is None or node < 0 or not (material_id is None or material_id in hierarchy.materials):
        raise CaptureError(GONE)
    material = None if material_id is None else hierarchy.materials[material_id]
    if (old := (material or hierarchy.objects[node]).settings.get(name, ...)) is ...:
        raise CaptureError(f"'{hierarchy.paths.label(node)}' has no setting {name}")
    if np.shape(old) != np.shape(value) or not np.isfinite(value or 0).all():  # type: ignore[arg-type]
        raise CaptureError(f"{name} must be {'three finite numbers' if isinstance(old, tuple) else 'one value'}")
    if isinstance(terms, TreeTerms) and value not in terms.constants.get(name, [value]):
        raise CaptureError(f"{name} must be a number from 0 to {len(terms.constants[name]) - 1}")
    value = tuple(value) if isinstance(value, list | tuple) else value
    title = f"Set {name} of '{hierarchy.paths.label(node)}' to {value_code(terms, name, value)}"
    return Edit(title, changes_to(hierarchy, node, {name: value}, material))


def hide_or_show(hierarchy: Hierarchy, ids: Iterable[int]) -> Edit:
    """Hides objects with their descendants. If they are all hidden already, it shows them."""
    nodes, terms = hierarchy.nodes_with(ids), hierarchy.terms
    if terms is None or not nodes:
        raise CaptureError(GONE)
    what = f"'{hierarchy.paths.label(nodes[0])}'" if len(nodes) == 1 else counted(len(nodes), "object")
    reached = nodes if terms.hides_descendants else np.flatnonzero(hierarchy.subtree(nodes)).tolist()
    for verb, visible in (("Hide", False), ("Show", True)):
        if changes := [each for node in reached for each in changes_to(hierarchy, node, {terms.visible: visible})]:
            return Edit(f"{verb} {what}", changes)
    raise CaptureError(f"{what} has no setting {terms.visible} to hide it with")


def hidden_by(hierarchy: Hierarchy, changes: Iterable[Change]) -> list[int]:
    """Returns the nodes that these changes have left hidden. Those that the app hides are not among them."""
    name = hierarchy.terms.visible if hierarchy.terms else None
    last = {each.id: each.value for each in changes if each.name == name}
    return hierarchy.nodes_with(id for id, visible in last.items() if not visible)


def show_again(hierarchy: Hierarchy, changes: Iterable[Change]) -> Edit:
    values = {hierarchy.terms.visible: True} if hierarchy.terms else {}
    nodes = hidden_by(hierarchy, changes)
    return Edit("Show all", [each for node in nodes for each in changes_to(hierarchy, node, values)])


def code_of(changes: Iterable[Change]) -> str:
    """Returns the code for each setting, with the last value that it is given.

    Code finds an object by its place in the tree, so no statement is carried across a move.
    """
    statements, moves = dict[object, str](), 0
    for each in changes:
        moves += each.name == PLACE
        statements[moves, each.id, each.name] = each.code
    return "\n".join(statements.values())
