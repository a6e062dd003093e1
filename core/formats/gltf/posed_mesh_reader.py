"""Reads the geometry that a node cannot share with others: skinned, morphed and GPU-instanced meshes."""

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.mesh import TRIANGLES, Mesh
from okeditor.core.data.origin import MeshOrigin
from okeditor.core.data.skin import PosedMesh, Rig, Skin
from okeditor.core.data.transforms import IDENTITY_TRS, POSITION, ROTATION, SCALE, cofactors, compose, transform_points
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.animation_reader import morph_count
from okeditor.core.formats.gltf.buffers import Buffers
from okeditor.core.formats.gltf.primitive_reader import ATTRIBUTES, COLOR_ATTRIBUTES, Attributes, PrimitiveReader
from okeditor.core.formats.gltf.schema import entry_at
from okeditor.core.formats.load_context import LoadContext


def posed_nodes(gltf: schema.Gltf, mesh_of: Array) -> Array:
    """Returns a mask, (nodes,), of those with a skin, morph weights or GPU instances. `mesh_of` is -1 for no mesh."""
    posed: Array = np.array([*(any(mesh.weights) for mesh in gltf.meshes), False])[mesh_of]
    for index in [at for at, node in enumerate(gltf.nodes) if node.skin is not None or node.weights or node.extensions]:
        node = gltf.nodes[index]
        instanced = node.extensions is not None and node.extensions.instancing is not None
        posed[index] = node.skin is not None or instanced or (any(node.weights) if node.weights else posed[index])
    return posed


def read_skins(gltf: schema.Gltf, buffers: Buffers) -> list[Skin]:
    skins = []
    for index, skin in enumerate(gltf.skins):
        location, count = f"skins[{index}]", len(skin.joints)
        entry_at(gltf.nodes, max(*skin.joints, skin.skeleton or 0), "node", location)
        binds = np.tile(np.eye(4), (count, 1, 1))
        if skin.inverse_bind_matrices is not None:
            binds = (
                buffers.floats(skin.inverse_bind_matrices, (16,), location)[:count].reshape(-1, 4, 4).transpose(0, 2, 1)
            )
        if len(binds) < count or not np.isfinite(binds).all():
            raise LoadError(f"{location}: its inverse bind matrices are too few, or NaN")
        skins.append(Skin(np.array(skin.joints), binds, skin.skeleton))
    return skins


def _influences(values: Attributes, count: int, skin: Skin | None, location: str) -> tuple[Array, Array]:
    """Returns the joints and the normalised weights, both (vertices, 4 * sets). Without a skin there are no sets."""
    sets = [name[7:] for name in values if name.startswith("JOINTS_") and f"WEIGHTS_{name[7:]}" in values]
    if not (skin and sets):
        return np.zeros((count, 0), np.int32), np.zeros((count, 0), np.float32)
    joints, weights = (np.hstack([values[f"{kind}_{each}"] for each in sets]) for kind in ("JOINTS", "WEIGHTS"))
    weights = np.nan_to_num(weights).clip(0, 1e6)
    joints = np.where(weights > 0, joints, 0)
    if not (joints.min() >= 0 and joints.max() < len(skin.joints)):
        raise LoadError(f"{location}: a vertex uses joint {joints.max():g}, and its skin has {len(skin.joints)}")
    weights[~weights.any(1), 0] = 1  # Other viewers do the same. With no weight, it would go to the origin.
    return joints.astype(np.int32), weights / weights.sum(1, keepdims=True)


class PosedMeshReader:
    def __init__(self, gltf: schema.Gltf, buffers: Buffers, primitives: PrimitiveReader, context: LoadContext) -> None:
        self._gltf, self._buffers, self._primitives, self._context = gltf, buffers, primitives, context

    def read(
        self, index: int, source: schema.Mesh, origin: MeshOrigin, skin: Skin | None, weights_animated: bool
    ) -> Mesh:
        """Reads one primitive for node `index`.

        Its morph targets are applied here, once, unless an animation drives their weights. A mesh that animation or
        joints can move is returned with its rig. GPU instances are expanded into one large mesh.
        """
        node, location = self._gltf.nodes[index], f"nodes[{index}]"
        primitive, weights = source.primitives[origin.part], np.zeros(morph_count(self._gltf, node.mesh))
        given = (node.weights or source.weights)[: len(weights)]
        weights[: len(given)] = given
        instancing = node.extensions.instancing if node.extensions else None
        morphs_later = weights_animated and not (instancing and instancing.attributes)
        attributes: Attributes = {}

        def deform(values: Attributes) -> None:
            for weight, target in zip(weights, () if morphs_later else primitive.targets, strict=False):
                for name in values.keys() & target.keys() & ATTRIBUTES.keys() if weight else ():
                    values[name] = values[name] + np.float32(weight) * self._offsets(
                        target, name, values[name], location
                    )
            if "COLOR_0" in values and any("COLOR_0" in target for target in primitive.targets) and not morphs_later:
                values["COLOR_0"] = values["COLOR_0"].clip(0, 1)
            attributes.update(values)

        # Damaged numbers pass through, and are refused with their place by check_meshes.
        with np.errstate(all="ignore"):
            mesh = self._primitives.read(primitive, origin, location, deform)
            if instancing and instancing.attributes:
                copies = self._repeat(mesh, self._instances(instancing, location), location)
                copies.origin = origin._replace(instanced=mesh)
                return copies
        if not attributes:  # The primitive turned out to be empty.
            return mesh
        count, weights = len(mesh.positions), weights if morphs_later else weights[:0]
        morphed = (
            {name for target in primitive.targets for name in target} & attributes.keys() if morphs_later else set()
        )

        def stacked(name: str, like: Array) -> Array:
            """Returns an attribute's offsets, (targets, vertices, width), with zeros for targets that lack it."""
            self._context.reserve(len(weights) * like.size * 4, location)
            offsets = np.zeros((len(weights), *like.shape), np.float32)
            for row, target in zip(offsets, primitive.targets, strict=False):
                if name in target:
                    row[:] = self._offsets(target, name, like, location)
            return offsets

        targets = np.concatenate([stacked(name, mesh.positions) for name in ("POSITION", "NORMAL")], axis=2)
        color_targets = {ATTRIBUTES[name]: stacked(name, attributes[name]) for name in morphed & COLOR_ATTRIBUTES}
        if not all((np.abs(each) < 1e15).all() for each in (targets, weights, *color_targets.values())):
            raise LoadError(f"{location}: a morph target or its weight is NaN or infinite")
        rig = Rig(
            mesh, *_influences(attributes if skin else {}, count, skin, location), targets, weights, color_targets
        )
        return PosedMesh(rig) if rig.skinned or len(targets) else mesh

    def _offsets(self, target: dict[str, int], name: str, like: Array, location: str) -> Array:
        """Returns a morph target's offsets of an attribute, shaped as `like`. Those of a colour may lack alpha."""
        values = self._buffers.floats(target[name], (3, 4) if name == "COLOR_0" else (like.shape[1],), location)
        if len(values) != len(like):
            raise LoadError(f"{location}: a morph target's {name} has the wrong number of values")
        return np.pad(values, ((0, 0), (0, like.shape[1] - values.shape[1])))

    def _instances(self, instancing: schema.Instancing, location: str) -> Array:
        """Returns the matrices of EXT_mesh_gpu_instancing, (instances, 4, 4)."""
        parts = {"TRANSLATION": POSITION, "ROTATION": ROTATION, "SCALE": SCALE}
        given = {
            name: self._buffers.floats(accessor, (4 if name == "ROTATION" else 3,), location)
            for name, accessor in instancing.attributes.items()
            if name in parts
        }
        counts = {len(values) for values in given.values()} or {1}
        if len(counts) > 1 or 0 in counts:
            raise LoadError(f"{location}: its instance attributes are empty or differ in length")
        self._context.reserve(min(counts) * 256, location)
        trs = np.tile(IDENTITY_TRS, (min(counts), 1))
        for name, values in given.items():
            trs[:, parts[name]] = values
        return compose(trs)

    def _repeat(self, mesh: Mesh, matrices: Array, location: str) -> Mesh:
        """Joins a transformed copy of the mesh for each instance. A mirrored copy has its winding reversed."""
        self._context.reserve(len(matrices) * (len(mesh.positions) * 64 + len(mesh.indices) * 4), location)
        if mesh.indices.max() >= len(mesh.positions):
            return mesh  # check_meshes will refuse it.
        values = {name: np.tile(column, (len(matrices), 1)) for name, column in mesh.attributes.items()}
        values["positions"] = transform_points(matrices[:, None], mesh.positions).reshape(-1, 3).astype(np.float32)
        mirrored = np.linalg.det(matrices) < 0
        if mesh.normals is not None:
            normals = mesh.normals @ (cofactors(matrices) * np.where(mirrored, -1, 1)[:, None, None]).transpose(0, 2, 1)
            values["normals"] = normals.reshape(-1, 3).astype(np.float32)
        indices = mesh.indices + (np.arange(len(matrices), dtype=np.uint32) * len(mesh.positions))[:, None]
        if mesh.topology == TRIANGLES:
            faces = indices.reshape(len(matrices), -1, 3)
            faces[mirrored] = faces[mirrored, :, ::-1]
        return Mesh.unchecked(indices=indices.ravel(), topology=mesh.topology, **values)
