"""One scene from named meshes, for the formats that hold no more than that."""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.data.color import to_linear
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import Mesh, measure, with_alpha
from okeditor.core.data.transforms import IDENTITY_TRS, POSITION
from okeditor.core.formats.reading import Model, Reading
from okeditor.core.scene.scene import OkScene
from okeditor.core.store.store import Store

# A 32-bit float keeps about seven digits. A model is recentred when it lies this many times its own size from the
# origin; sooner at map coordinates, where its details are far smaller than it is.
FAR_SIZES, FAR_SIZES_ON_A_MAP, MAP_DISTANCE = 1000, 4, 10_000
# An object this many times its own size from the model's origin gets one of its own.
STRAY_SIZES = 100_000


class Part(NamedTuple):
    """A node. Its parent is an earlier part, by number. Its meshes' positions may still be 64-bit floats."""

    name: str
    ranges: list[tuple[Mesh, Material]]
    parent: int | None = None


def assemble(parts: list[Part], reading: Reading) -> Model:
    store = Store()
    scene = OkScene(reading.path.stem, store=store)
    parents = [scene.key if part.parent is None else part.parent for part in parts]
    counts = np.array([len(part.ranges) for part in parts])
    kinds = np.where(counts, KINDS.index(Kind.ITEM), KINDS.index(Kind.GROUP))
    trs = np.tile(IDENTITY_TRS, (len(parts), 1))
    trs[:, POSITION] = _recentre(parts, counts)
    nodes = store.add_nodes([part.name for part in parts], parent=parents, kind=kinds, trs=trs)
    for node, parent in enumerate(parents):
        store.data.children.setdefault(parent, []).append(node)
    ranges = [each for part in parts for each in part.ranges]
    distinct = {id(material): material for _, material in ranges}  # Hashing a material is slow.
    ids = {key: store.data.material_id(material) for key, material in distinct.items()}
    store.data.meshes += [mesh for mesh, _ in ranges]
    store.set_ranges(nodes, counts, np.arange(len(ranges)), np.array([ids[id(material)] for _, material in ranges]))
    return Model(store, [scene])


def _recentre(parts: list[Part], counts: Array) -> Array:
    """Turns the positions into 32-bit floats, taking out any offset that would round their shape away.

    Returns each part's translation. The roots share one offset where that is enough, so that they still sort as they
    would with their origins in one place.
    """
    meshes = [mesh for part in parts for mesh, _ in part.ranges]
    bounds, drawn = measure(meshes), np.flatnonzero(counts)
    low = np.minimum.reduceat(bounds["low"], starts_of(counts[drawn])).astype(np.float64)
    high = np.maximum.reduceat(bounds["high"], starts_of(counts[drawn])).astype(np.float64)
    [centre], [size] = _rounded_centres(low.min(0)[None], high.max(0)[None])
    distance = np.abs(centre).max()
    is_far = distance > size * (FAR_SIZES_ON_A_MAP if distance > MAP_DISTANCE else FAR_SIZES) > 0
    origins = np.tile(centre if is_far else np.zeros(3), (len(parts), 1))
    centres, sizes = _rounded_centres(low, high)
    stray = (np.abs(centres - origins[drawn]).max(1) > sizes * STRAY_SIZES) & (sizes > 0)
    origins[drawn[stray]] = centres[stray]
    for part, origin, moved in zip(parts, origins, np.any(origins, axis=1).tolist(), strict=True):
        for mesh, _ in part.ranges:
            mesh.positions = (mesh.positions - origin if moved else mesh.positions).astype(np.float32, copy=False)
    parents = np.array([-1 if part.parent is None else part.parent for part in parts])
    return np.where(parents[:, None] < 0, origins, origins - origins[parents])


def _rounded_centres(low: Array, high: Array) -> tuple[Array, Array]:
    """The centre of each box, rounded to a power of ten near its size so that it reads well, and its longest side."""
    sizes = (high - low).max(1)
    step = 10 ** np.floor(np.log10(np.maximum(sizes, 1e-30)))[:, None]
    return np.round((low + high) / 2 / step) * step + 0.0, sizes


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
