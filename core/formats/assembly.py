"""One scene from named meshes, for the formats that hold no more than that."""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.color import to_linear
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import Mesh, with_alpha
from okeditor.core.data.store import Store
from okeditor.core.formats.reading import Model, Reading
from okeditor.core.scene.scene import OkScene


class Part(NamedTuple):
    """A node. Its parent is an earlier part, by number."""

    name: str
    ranges: list[tuple[Mesh, Material]]
    parent: int | None = None


def assemble(parts: list[Part], reading: Reading) -> Model:
    store = Store()
    scene = OkScene(reading.path.stem, store=store)
    parents = [scene.key if part.parent is None else part.parent for part in parts]
    counts = np.array([len(part.ranges) for part in parts])
    kinds = np.where(counts, KINDS.index(Kind.ITEM), KINDS.index(Kind.GROUP))
    nodes = store.add_nodes([part.name for part in parts], parent=parents, kind=kinds)
    for node, parent in enumerate(parents):
        store.children.setdefault(parent, []).append(node)
    ranges = [each for part in parts for each in part.ranges]
    distinct = {id(material): material for _, material in ranges}  # Hashing a material is slow.
    ids = {key: store.material_id(material) for key, material in distinct.items()}
    store.meshes += [mesh for mesh, _ in ranges]
    store.set_ranges(nodes, counts, np.arange(len(ranges)), np.array([ids[id(material)] for _, material in ranges]))
    return Model(store, [scene])


def plain_material(name: str, colored: bool) -> Material:
    """For what the file gives no material: grey, or white if that would darken the vertices' own colours."""
    return Material((1.0 if colored else 0.6,) * 3, name=name, double_sided=True)


def vertex_colors(encoded: Array, full: float) -> Array:
    """Rows of sRGB, with or without alpha, that run from 0 to `full`."""
    colors = np.nan_to_num(encoded / full, nan=1).clip(0, 1)
    colors[:, :3] = to_linear(colors[:, :3])
    return with_alpha(colors.astype(np.float32))


def as_attribute(values: Array) -> Array:
    """Normals or UVs as the GPU takes them. Exporters write NaN for those of a face without area."""
    return np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0).clip(-1e9, 1e9).astype(np.float32)


def flipped(uvs: Array) -> Array:
    """Our V runs down the image, and that of these formats runs up."""
    turned: Array = as_attribute(uvs) * np.array([1, -1], np.float32) + np.array([0, 1], np.float32)
    return turned
