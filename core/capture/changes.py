"""Changes to the settings of a running app, and the lines of JavaScript that make them."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.record import Thing
from okeditor.core.engines.app_terms import AppTerms, Value, Values

_name_counts = WeakKeyDictionary[Hierarchy, Counter[str]]()


class Change(NamedTuple):
    """`id` is the probe's number for an object or a material, and `code` the statement that has the same effect."""

    id: int
    name: str
    value: Value
    code: str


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
        _name_counts[hierarchy] = Counter(each.name for each in hierarchy.objects)
    steps = []
    while (own := hierarchy.objects[node]).parent >= 0 and not (own.name and _name_counts[hierarchy][own.name] == 1):
        steps.append(hierarchy.children[own.parent].index(node))
        node = own.parent
    if own.parent >= 0:
        # As JSON a name is a string literal, and without "<" it cannot end an HTML script either.
        code = terms.by_name.format(name=json.dumps(own.name).replace("<", "\\u003c"))
    else:
        code = terms.root.format(index=steps.pop()) if steps else "scene"
    for index in reversed(steps):
        code = terms.child.format(parent=code, index=index)
    return code


def changes_to(hierarchy: Hierarchy, node: int, values: Values, material: Thing | None = None) -> list[Change]:
    """Returns the changes that give an object, or one of its materials, those of the values that it lacks."""
    terms, own = hierarchy.terms, hierarchy.object_at(node)
    if terms is None or own is None:
        return []
    thing, code = material or own, object_code(hierarchy, terms, node)
    if material and len(own.materials) > 1 and material.id in own.materials:
        code = terms.material_at.format(object=code, index=own.materials.index(material.id))
    elif material:
        code += ".material"
    return [
        Change(thing.id, name, value, f"{code}.{name} = {value_code(terms, name, value)};")
        for name, value in values.items()
        if name in thing.settings and thing.settings[name] != value
    ]


def code_of(changes: Iterable[Change]) -> str:
    """Returns a line for each setting, with the last value that it is given."""
    return "\n".join({(each.id, each.name): each.code for each in changes}.values())
