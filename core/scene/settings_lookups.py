"""Works out what generated code must look for in a loaded model, to reach each object and material with settings."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.engine_settings import Owner, Setting, Value
from okeditor.core.data.text import printable
from okeditor.core.data.tree_index import preorder
from okeditor.core.engines.module_form import ModuleForm
from okeditor.core.scene.engine_settings import in_use
from okeditor.core.store.store import Store

Values = dict[Setting, Value]
Arguments = tuple[str | int | list[int], ...]


class Lookup(NamedTuple):
    owner: Owner
    label: str  # What an error calls it.
    arguments: Arguments | None  # For the template's function. With None, no code could find it.
    values: Values


class LoadedLayout:
    """The saved file as one engine's loader lays it out."""

    def __init__(self, store: Store, engine: str, form: ModuleForm) -> None:
        self._store, self._data, self._engine, self._form = store, store.data, engine, form
        keys = list(store.scenes)
        keys = keys if form.loads_all_scenes else [keys[store.sources.default_scene]]
        self._roots = [root for key in keys for root in store.data.children[key]]
        self._nodes = np.array(self._in_loading_order(), np.int64)
        # The primitive instance of each of the loader's meshes.
        self.meshes: Array = store.snapshot().primitives_of(self._nodes)

    def _in_loading_order(self) -> list[int]:
        nodes, tree = preorder(self._roots, self._data.children), self._store.snapshot().tree
        if not self._form.skins_follow_children:
            return nodes
        # A skinned node goes after the last of its descendants, and after any skinned node among those.
        turns = [(at + (int(tree.size[n]) - 0.5 if n in self._data.skins else 0), -at) for at, n in enumerate(nodes)]
        return [node for _, node in sorted(zip(turns, nodes, strict=True))]

    @cached_property
    def _materials(self) -> dict[str, Array]:
        """The material of each mesh under each variant. The file's own materials are under the empty name."""
        return {each or "": self._data.materials_under(each, self.meshes) for each in (None, *self._data.variants)}

    def lookups(self) -> list[Lookup]:
        used = in_use(self._store.snapshot(), self._engine, self._nodes, np.concatenate([*self._materials.values()]))
        objects, materials = (
            {index: values for (kind, index), values in used.items() if kind == owner}
            for owner in ("object", "material")
        )
        of_objects = {"order": self._objects_by_order, "path": self._objects_by_path}.get(self._form.objects_by)
        of_materials = {"order": self._materials_by_order, "name": self._materials_by_name}.get(self._form.materials_by)
        return [
            *(of_objects(objects) if of_objects else self._by_extras("object", objects)),
            *(of_materials(materials) if of_materials else self._by_extras("material", materials)),
        ]

    def _label(self, owner: Owner, index: int) -> str:
        if owner == "object":
            return printable(f"the object {self._store.path(index)}")
        name = self._data.materials[index].name
        return printable(f"the material {name}") if name else "a material with no name"

    def _objects_by_order(self, objects: dict[int, Values]) -> Iterator[Lookup]:
        places = _places(self._store.snapshot().primitives.node[self.meshes])
        for node, values in objects.items():
            yield Lookup("object", self._label("object", node), (self._data.names[node], places[node]), values)

    def _materials_by_order(self, materials: dict[int, Values]) -> Iterator[Lookup]:
        """A material is reached through the meshes that have it, since a loader may have made several of it."""
        places = {variant: _places(each) for variant, each in self._materials.items()}
        for index, values in materials.items():
            name, label = self._data.materials[index].name, self._label("material", index)
            if all(each[index] == places[""][index] for each in places.values()):
                yield Lookup("material", label, (name, places[""][index]), values)
            else:
                shown = ((variant, each[index]) for variant, each in places.items() if each[index])
                yield from (Lookup("material", label, (name, own, variant), values) for variant, own in shown)

    def _objects_by_path(self, objects: dict[int, Values]) -> Iterator[Lookup]:
        children = self._data.children
        families = [self._roots, *(children.get(node, []) for node in self._nodes.tolist())]
        place = {node: at for family in families for at, node in enumerate(family)}
        for node, values in objects.items():
            path = [place[each] for each in self._data.lineage(node)]
            arguments = self._data.names[node], path, len(children.get(node, ()))
            yield Lookup("object", self._label("object", node), arguments, values)

    def _materials_by_name(self, materials: dict[int, Values]) -> Iterator[Lookup]:
        namesakes = defaultdict[str, list[int]](list)
        for index in np.unique(np.concatenate([*self._materials.values()])).tolist():
            namesakes[self._data.materials[index].name].append(index)
        for name, indices in namesakes.items():
            if not (values := next((materials[each] for each in indices if each in materials), None)):
                continue
            label = self._label("material", indices[0])
            if name and all(materials.get(each) == values for each in indices):
                yield Lookup("material", label, (name, self._needed(indices)), values)
            else:
                yield Lookup("material", f"{label}, which needs a name of its own in the file", None, values)

    def _by_extras(self, owner: Owner, owners: dict[int, Values]) -> Iterator[Lookup]:
        """All that have the same settings are found together, and counted."""
        alike = defaultdict[str, list[int]](list)
        for index, values in owners.items():
            alike[json.dumps({each.name: value for each, value in values.items()}, separators=(",", ":"))].append(index)
        for settings, indices in alike.items():
            label = self._label(owner, indices[0]) + (" or another with its settings" if len(indices) > 1 else "")
            count = len(indices) if owner == "object" else self._needed(indices)
            yield Lookup(owner, label, (settings, count), owners[indices[0]])

    def _needed(self, materials: list[int]) -> int:
        """Returns 1 if one of these must be in the loaded model, and 0 if that depends on the variant."""
        return int(all(np.isin(each, materials).any() for each in self._materials.values()))


def _places(values: Array) -> defaultdict[Hashable, list[int]]:
    """Lists where each value is."""
    places = defaultdict[Hashable, list[int]](list)
    for at, value in enumerate(values.tolist()):
        places[value].append(at)
    return places
