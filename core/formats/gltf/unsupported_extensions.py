"""Lists the extensions in a glTF file that our renderer does not draw. Saving keeps all of them."""

from collections.abc import Iterator
from typing import Any

from okeditor.core.data.text import printable
from okeditor.core.data.undrawn import FACTORS
from okeditor.core.formats.gltf.references import objects_in
from okeditor.core.formats.gltf.schema import SUPPORTED_EXTENSIONS
from okeditor.core.formats.gltf.source import SourceFile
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
    "VRM": "Toon shading, outlines, expressions and springs; MToon's order is read",
    "VRMC_materials_mtoon": "Toon shading and outlines; its order is read",
    "VRMC_vrm": "Expressions, gaze and the humanoid",
}


def unsupported_extensions(store: Store, node: int | None) -> list[str]:
    """Returns a line for each such extension of a node, its meshes and their materials. None means the whole file."""
    if node is None:
        used = store.sources.file.member("extensionsUsed", []) if store.sources.file else []
        names = {name for name in used if isinstance(name, str)} if isinstance(used, list) else set()
    else:
        holders = objects_in(list(_entries(store, node)))
        names = {name for each in holders if isinstance(each.get("extensions"), dict) for name in each["extensions"]}
        materials = store.data.primitives.material[store.data.primitives_of(node)].tolist()
        names |= {FACTORS[name].extension for at in materials for name, _ in store.data.materials[at].undrawn_edits}
    return [
        f"{_TITLES[name]} ({name})" if name in _TITLES else printable(name)
        for name in sorted(names - SUPPORTED_EXTENSIONS)
    ]


def _entries(store: Store, node: int) -> Iterator[Any]:
    data, own = store.data, store.sources.origin(node)
    primitives = data.primitives_of(node)
    origins = {
        "nodes": [None if own and own.geometry_only else own],
        "meshes": [data.meshes[mesh].origin for mesh in data.primitives.mesh[primitives].tolist()],
        "materials": [data.materials[material].origin for material in data.primitives.material[primitives].tolist()],
    }
    for table, found in origins.items():
        for source, index in {each[:2] for each in found if each}:
            listed = isinstance(source, SourceFile) and index < len(source.array(table))  # The default material is not.
            if listed and b"extensions" in bytes(source.array(table)[index]):
                yield source.entry(table, index)
