"""Changes to the settings of a running app, and the lines of JavaScript that make them."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.record import Thing
from okeditor.core.data.text import counted
from okeditor.core.engines.app_terms import AppTerms, Value, Values
from okeditor.core.errors import CaptureError

# The probe cuts a name at 200 units of UTF-16, so one of half as many characters may not be whole.
WHOLE_NAME = 100
_name_counts = WeakKeyDictionary[Hierarchy, Counter[str]]()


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
    if abs(value) > 1e308:
        return "-" * (value < 0) + "Number.MAX_VALUE"
    whole = int(value) if value == int(value) and abs(value) < 2**53 else None
    return terms.constants.get(name, {}).get(whole, str(whole)) if whole is not None else repr(value)


def object_code(hierarchy: Hierarchy, terms: AppTerms, node: int) -> str:
    """Returns an expression for an object, from the nearest ancestor whose name no other object has."""
    if hierarchy not in _name_counts:
        _name_counts[hierarchy] = Counter(each.name for each in hierarchy.objects if len(each.name) < WHOLE_NAME)
    steps = []
    while (own := hierarchy.objects[node]).parent >= 0 and not (own.name and _name_counts[hierarchy][own.name] == 1):
        steps.append(bisect_left(hierarchy.children[own.parent], node))
        node = own.parent
    root = node
    while hierarchy.objects[root].parent >= 0:
        root = hierarchy.objects[root].parent
    scene = f"scene{number + 1}" if (number := bisect_left(hierarchy.children[-1], root)) else "scene"
    if own.parent >= 0:
        # As JSON a name is a string literal, and without "<" it cannot end an HTML script either.
        code = terms.by_name.format(scene=scene, name=json.dumps(own.name).replace("<", "\\u003c"))
    else:
        code = terms.root.format(scene=scene, index=steps.pop()) if steps else scene
    for index in reversed(steps):
        code = terms.child.format(parent=code, index=index)
    return code


def changes_to(hierarchy: Hierarchy, node: int, values: Values, material: Thing | None = None) -> list[Change]:
    """Returns the changes that give an object, or one of its materials, those of the values that it lacks."""
    terms, own = hierarchy.terms, hierarchy.object_at(node)
    if terms is None or own is None:
        return []
    thing, code = material or own, object_code(hierarchy, terms, node)
    if material and own.slots:
        if (slot := dict(zip(own.materials, own.slots, strict=False)).get(material.id)) is None:
            return []
        code = terms.material_at.format(object=code, index=slot)
    elif material:
        code += ".material"
    return [
        Change(thing.id, name, value, f"{code}.{name} = {value_code(terms, name, value)};")
        for name, value in values.items()
        if name in thing.settings and thing.settings[name] != value
    ]


def set_value(hierarchy: Hierarchy, object_id: int, material_id: int | None, name: str, value: Value) -> Edit:
    """Changes one setting of an object, or of one of its materials."""
    node, terms = hierarchy.node_with(object_id), hierarchy.terms
    if terms is None or node < 0 or not (material_id is None or material_id in hierarchy.materials):
        raise CaptureError("that object is no longer in the page")
    title = f"Set {name} of '{hierarchy.paths.label(node)}' to {value_code(terms, name, value)}"
    material = None if material_id is None else hierarchy.materials[material_id]
    return Edit(title, changes_to(hierarchy, node, {name: value}, material))


def hide_or_show(hierarchy: Hierarchy, ids: Iterable[int]) -> Edit:
    """Hides objects with their descendants. If they are all hidden already, it shows them."""
    nodes, terms = hierarchy.nodes_with(ids), hierarchy.terms
    if terms is None or not nodes:
        raise CaptureError("that object is no longer in the page")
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
    """Returns a line for each setting, with the last value that it is given."""
    return "\n".join({(each.id, each.name): each.code for each in changes}.values())
