"""What a glTF file holds that changes no pixel here. Saving keeps all of it."""

from collections.abc import Iterator
from typing import Any

from okeditor.core.data.text import printable
from okeditor.core.formats.gltf.reader import UNDERSTOOD
from okeditor.core.formats.gltf.source import Source
from okeditor.core.store.store import Store

_TITLES = {
    "KHR_materials_anisotropy": "Anisotropy",
    "KHR_materials_clearcoat": "Clearcoat",
    "KHR_materials_diffuse_transmission": "Diffuse transmission",
    "KHR_materials_dispersion": "Dispersion",
    "KHR_materials_ior": "Index of refraction",
    "KHR_materials_iridescence": "Iridescence",
    "KHR_materials_sheen": "Sheen",
    "KHR_materials_specular": "Specular strength and colour",
    "KHR_materials_volume": "Refraction; the volume's tint is drawn",
}


def undrawn(store: Store, node: int | None) -> list[str]:
    """A line for each extension of a node, its ranges and their materials; or with None, of the whole file."""
    if node is None:
        used = store.sources.file.member("extensionsUsed", []) if store.sources.file else []
        names = {name for name in used if isinstance(name, str)} if isinstance(used, list) else set()
    else:
        names = {name for entry in _entries(store, node) for name in _extensions_in(entry)}
    return [f"{_TITLES[name]} ({name})" if name in _TITLES else printable(name) for name in sorted(names - UNDERSTOOD)]


def _entries(store: Store, node: int) -> Iterator[Any]:
    primitives = store.data.primitives_of(node)
    own = store.sources.origin(node)
    origins = {
        "nodes": [None if own and own.geometry_only else own],
        "meshes": [store.data.meshes[mesh].origin for mesh in store.data.primitives.mesh[primitives].tolist()],
        "materials": [
            store.data.materials[material].origin for material in store.data.primitives.material[primitives].tolist()
        ],
    }
    for table, found in origins.items():
        for source, index in {each[:2] for each in found if each}:
            listed = isinstance(source, Source) and index < len(source.array(table))  # The default material is not.
            if listed and b"extensions" in bytes(source.array(table)[index]):
                yield source.entry(table, index)


def _extensions_in(entry: Any) -> Iterator[str]:
    waiting = [entry]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            if isinstance(extensions := value.get("extensions"), dict):
                yield from extensions
            waiting += [each for key, each in value.items() if key != "extras"]
        elif isinstance(value, list):
            waiting += value
