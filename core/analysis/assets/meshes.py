"""Lists a model's meshes: every one of its glTF, and then those that came from edits, imports or other formats."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from okeditor.core.analysis.assets.records import MeshAsset, alike, mark_duplicates, see_through_ways, titled
from okeditor.core.analysis.assets.usage import Usage
from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array, digest_of_arrays
from okeditor.core.data.mesh import TRIANGLES, Mesh
from okeditor.core.edit.remeshing import unposed
from okeditor.core.formats.gltf.contents import Size, contents_of
from okeditor.core.formats.gltf.source import SourceFile


class _Entry(NamedTuple):
    """A mesh of a glTF, which need not be the document's own."""

    source: SourceFile
    mesh: int


# A mesh is an entry of a file, or else the primitives that its objects have.
_Key = _Entry | tuple[Mesh, ...]


class _Listed(NamedTuple):
    asset: MeshAsset
    key: _Key
    blocks: dict[Hashable, Size]
    materials: Hashable


def list_meshes(usage: Usage, checkpoint: Checkpoint) -> tuple[list[MeshAsset], Size]:
    """Also returns their total size, in which data that several meshes share counts once."""
    listed = []
    for key, places in _places_by_mesh(usage).items():
        checkpoint()
        listed.append(_describe(usage, key, np.sort(np.array(places, np.int64))))
    _find_duplicates(listed, checkpoint)
    blocks = {key: size for each in listed for key, size in each.blocks.items()}.values()
    total = Size(sum(each.file_bytes for each in blocks), sum(each.gpu_bytes for each in blocks))
    return [each.asset for each in listed], total


def _places_by_mesh(usage: Usage) -> dict[_Key, list[int]]:
    """Groups the places of `usage` by the mesh that their node draws. A mesh of the file that none draws has none."""
    # Nodes with the same sequence of mesh ids share a mesh, which is then looked up only once.
    by_ids, start = defaultdict[tuple[int, ...], list[int]](list), 0
    mesh_ids = usage.snapshot.primitives.mesh[usage.ids].tolist()
    for count in filter(None, usage.snapshot.primitive_count[usage.nodes].tolist()):
        by_ids[tuple(mesh_ids[start : start + count])] += range(start, start + count)
        start += count

    file, as_read = usage.file, dict[SourceFile, set[Mesh]]()

    def key_of(parts: tuple[Mesh, ...]) -> _Key:
        """The parts are a file's mesh if they are all of its primitives, and no edit has touched them."""
        if not (origin := parts[0].origin):
            return parts
        if origin.source not in as_read:
            as_read[origin.source] = set(map(unposed, origin.source.meshes))
        is_intact = len(parts) == contents_of(origin.source).meshes[origin.entry].primitives and all(
            each in as_read[origin.source] and each.origin and each.origin.entry == origin.entry for each in parts
        )
        return _Entry(origin.source, origin.entry) if is_intact else parts

    own = range(len(contents_of(file).meshes) if file else 0)
    places: dict[_Key, list[int]] = {_Entry(file, index): [] for index in own}
    for ids, found in by_ids.items():
        places.setdefault(key_of(tuple(unposed(usage.data.meshes[each]) for each in ids)), []).extend(found)
    return places


def _describe(usage: Usage, key: _Key, places: Array) -> _Listed:
    users = usage.users(places)
    material_ids = usage.snapshot.primitives.material[users["primitive_ids"]].tolist()
    materials = [usage.data.materials[each] for each in set(material_ids)]
    facts: dict[str, Any]
    if isinstance(key, _Entry):
        mesh = contents_of(key.source).meshes[key.mesh]
        blocks, own_materials = mesh.blocks, mesh.materials
        facts = {name: getattr(mesh, name) for name in ("name", "primitives", "triangles", "vertices")}
        facts["index"] = key.mesh if key.source is usage.file else None
    else:
        blocks = {part: Size(size := sum(each.nbytes for each in _arrays(part).values()), size) for part in key}
        own_materials = tuple(material_ids[: len(key)])
        facts = {
            "name": usage.data.names[users["nodes"][0]] or "unnamed",
            "index": None,
            "primitives": len(key),
            "triangles": sum(len(part.indices) // TRIANGLES for part in key if part.topology == TRIANGLES),
            "vertices": sum(len(part.positions) for part in key),
        }
    asset = MeshAsset(
        **facts,
        title=titled(facts["name"], usage.data.names[users["nodes"][0]] if len(places) else ""),
        **users,
        file_bytes=sum(each.file_bytes for each in blocks.values()),
        gpu_bytes=sum(each.gpu_bytes for each in blocks.values()),
        see_through=see_through_ways(materials),
        unused=not len(places),
    )
    return _Listed(asset, key, blocks, own_materials)


def _arrays(mesh: Mesh) -> dict[str, Array]:
    return mesh.attributes | {"indices": mesh.indices}


def _find_duplicates(listed: list[_Listed], checkpoint: Checkpoint) -> None:
    """Only meshes of equal size are compared by their data."""
    for suspects in alike(listed, lambda each: (each.asset.vertices, each.asset.gpu_bytes) if each.blocks else None):
        checkpoint()
        digests = _digests([each.key for each in suspects])
        for same in alike(suspects, lambda each: digests[each.key]):  # noqa: B023
            # glTF needs a second mesh to show the same data with other materials, and that wastes nothing.
            seen = defaultdict[frozenset[Hashable], set[Hashable]](set)
            wasteful = []
            for each in same:
                known = seen[frozenset(each.blocks)]
                if not known or each.materials in known:
                    wasteful.append(each.asset)
                known.add(each.materials)
            mark_duplicates(wasteful)


def _digests(keys: list[_Key]) -> dict[_Key, Hashable]:
    """Meshes with equal values have the same geometry. One whose data cannot be read gets None."""
    digests, by_file = dict[_Key, Hashable](), defaultdict[SourceFile, list[_Entry]](list)
    for key in keys:
        if isinstance(key, _Entry):
            by_file[key.source].append(key)
        else:
            digests[key] = tuple(
                (part.topology, *_arrays(part), digest_of_arrays(_arrays(part).values())) for part in key
            )
    for source, entries in by_file.items():
        digests.update(zip(entries, contents_of(source).mesh_digests([each.mesh for each in entries]), strict=True))
    return digests
