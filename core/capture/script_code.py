"""Writes the JavaScript that finds an object of a web app."""

import json
from bisect import bisect_left
from collections import Counter
from weakref import WeakKeyDictionary

from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.engines.app_terms import ScriptTerms

# The probe cuts a name at 200 units of UTF-16, so one of half as many characters may not be whole.
WHOLE_NAME = 100
_name_counts = WeakKeyDictionary[Hierarchy, Counter[str]]()


def object_code(hierarchy: Hierarchy, terms: ScriptTerms, node: int) -> str:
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
