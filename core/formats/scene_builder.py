"""Builds a scene from named meshes. The readers of all formats but glTF end here."""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.data.color import to_linear
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import Mesh, measure, with_alpha
from okeditor.core.data.transforms import IDENTITY_TRS, POSITION
from okeditor.core.formats.load_context import LoadContext, Model
from okeditor.core.scene.scene import OkScene
from okeditor.core.store.store import Store

# A 32-bit float keeps about seven digits, so a model is recentred when it lies this many times its own size from the
# origin. At map coordinates that happens sooner, because there the details are far smaller than the model.
FAR_SIZES, FAR_SIZES_ON_A_MAP, MAP_DISTANCE = 1000, 4, 10_000
# An object that lies this many times its own size from the model's origin gets an origin of its own.
STRAY_SIZES = 100_000


class NodeSpec(NamedTuple):
    """A node to be created, with a mesh and a material for each of its primitives.

    `parent` is the index of an earlier node in the same list. The meshes' positions may still be 64-bit floats.
    """

    name: str
    primitives: list[tuple[Mesh, Material]]
    parent: int | None = None


def build_scene(specs: list[NodeSpec], context: LoadContext, trs: Array | None = None) -> Model:
    """Without `trs`, (nodes, 10), the meshes are in world space, and a model far from the origin is recentred."""
    store = Store()
    data, scene = store.data, OkScene(context.path.stem, store=store)
    parents = [scene.key if spec.parent is None else spec.parent for spec in specs]
    counts = np.array([len(spec.primitives) for spec in specs])
    kinds = np.where(counts, KINDS.index(Kind.ITEM), KINDS.index(Kind.GROUP))
    if trs is None:
        trs = np.tile(IDENTITY_TRS, (len(specs), 1))
        trs[:, POSITION] = _recentre(specs, counts)
    nodes = store.add_nodes([spec.name for spec in specs], parent=parents, kind=kinds, trs=trs)
    for node, parent in enumerate(parents):
        data.children.setdefault(parent, []).append(node)
    primitives = [each for spec in specs for each in spec.primitives]
    distinct = {id(material): material for _, material in primitives}  # Hashing a material is slow.
    ids = {key: data.material_id(material) for key, material in distinct.items()}
    meshes = np.array([data.mesh_id(mesh) for mesh, _ in primitives], np.int64)
    materials = np.array([ids[id(material)] for _, material in primitives], np.int64)
    store.set_ranges(nodes, counts, meshes, materials)
    return Model(store, [scene])


def _recentre(specs: list[NodeSpec], counts: Array) -> Array:
    """Converts the positions to 32-bit floats, first subtracting any offset that would round their shape away.

    `counts` (nodes,) has each node's number of primitives. Returns the nodes' translations, (nodes, 3). The roots share
    one offset where that is enough, so that they still sort as they would with their origins in one place.
    """
    meshes = [mesh for spec in specs for mesh, _ in spec.primitives]
    bounds, with_mesh = measure(meshes), np.flatnonzero(counts)
    # The bounding box of each node in `with_mesh`, (len(with_mesh), 3), and then that of the whole model.
    low = np.minimum.reduceat(bounds["low"], starts_of(counts[with_mesh])).astype(np.float64)
    high = np.maximum.reduceat(bounds["high"], starts_of(counts[with_mesh])).astype(np.float64)
    [centre], [size] = _rounded_centres(low.min(0)[None], high.max(0)[None])
    distance = np.abs(centre).max()
    is_far = distance > size * (FAR_SIZES_ON_A_MAP if distance > MAP_DISTANCE else FAR_SIZES) > 0
    # Each node's origin in the file's coordinates, (nodes, 3): the shared one, unless the node lies far from that.
    origins = np.tile(centre if is_far else np.zeros(3), (len(specs), 1))
    centres, sizes = _rounded_centres(low, high)
    stray = (np.abs(centres - origins[with_mesh]).max(1) > sizes * STRAY_SIZES) & (sizes > 0)
    origins[with_mesh[stray]] = centres[stray]
    for spec, origin, moved in zip(specs, origins, np.any(origins, axis=1).tolist(), strict=True):
        for mesh, _ in spec.primitives:
            mesh.positions = (mesh.positions - origin if moved else mesh.positions).astype(np.float32, copy=False)
    parents = np.array([-1 if spec.parent is None else spec.parent for spec in specs])
    return np.where(parents[:, None] < 0, origins, origins - origins[parents])


def _rounded_centres(low: Array, high: Array) -> tuple[Array, Array]:
    """Returns each box's centre, rounded to a power of ten near its size so as to read well, and its longest side."""
    sizes = (high - low).max(1)
    step = 10 ** np.floor(np.log10(np.maximum(sizes, 1e-30)))[:, None]
    return np.round((low + high) / 2 / step) * step + 0.0, sizes


def default_material(name: str, colored: bool) -> Material:
    """Makes a material for geometry that has none: grey, or white where grey would darken vertex colours."""
    return Material((1.0 if colored else 0.6,) * 3, name=name, double_sided=True)


def vertex_colors(encoded: Array, maximum: float) -> Array:
    """Converts sRGB rows, (vertices, 3 or 4) from 0 to `maximum`, to linear RGBA from 0 to 1."""
    colors = np.nan_to_num(encoded / maximum, nan=1).clip(0, 1)
    colors[:, :3] = to_linear(colors[:, :3])
    return with_alpha(colors.astype(np.float32))


def finite_float32(values: Array) -> Array:
    """Converts normals or UVs to finite 32-bit floats. Exporters write NaN for those of a degenerate face."""
    return np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0).clip(-1e9, 1e9).astype(np.float32)


def flip_v(uvs: Array) -> Array:
    """Converts UVs whose V runs up the image, as in OBJ and PLY, to glTF's and ours, whose V runs down."""
    flipped: Array = finite_float32(uvs) * np.array([1, -1], np.float32) + np.array([0, 1], np.float32)
    return flipped
