"""Skins, morph weights and GPU instances, applied once to give a node's geometry at rest."""

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.mesh import TRIANGLES, Mesh
from okeditor.core.data.origin import MeshOrigin
from okeditor.core.data.skin import Rig, Skin
from okeditor.core.data.transforms import IDENTITY_TRS, POSITION, ROTATION, SCALE, cofactors, compose, transform_points
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.buffers import Buffers
from okeditor.core.formats.gltf.primitives import Attributes, PrimitiveReader
from okeditor.core.formats.gltf.schema import pick
from okeditor.core.formats.reading import Reading


def is_posed(node: schema.Node, mesh: schema.Mesh) -> bool:
    instanced = node.extensions is not None and node.extensions.instancing is not None
    return node.skin is not None or instanced or any(node.weights or mesh.weights)


def read_skins(gltf: schema.Gltf, buffers: Buffers) -> list[Skin]:
    skins = []
    for index, skin in enumerate(gltf.skins):
        place, count = f"skins[{index}]", len(skin.joints)
        pick(gltf.nodes, max(*skin.joints, skin.skeleton or 0), "node", place)
        binds = np.tile(np.eye(4), (count, 1, 1))
        if skin.inverse_bind_matrices is not None:
            binds = (
                buffers.floats(skin.inverse_bind_matrices, (16,), place)[:count].reshape(-1, 4, 4).transpose(0, 2, 1)
            )
        if len(binds) < count or not np.isfinite(binds).all():
            raise LoadError(f"{place}: its inverse bind matrices are too few, or NaN")
        skins.append(Skin(np.array(skin.joints), binds, skin.skeleton))
    return skins


class RestPose:
    def __init__(self, gltf: schema.Gltf, buffers: Buffers, primitives: PrimitiveReader, reading: Reading) -> None:
        self._gltf, self._buffers, self._primitives, self._reading = gltf, buffers, primitives, reading

    def mesh(self, index: int, source: schema.Mesh, origin: MeshOrigin, skin: Skin | None) -> Mesh:
        """A skinned mesh comes back as it was bound, with the rig that the store poses it by."""
        node, place = self._gltf.nodes[index], f"nodes[{index}]"
        primitive = source.primitives[origin.part]
        seen: Attributes = {}

        def deform(values: Attributes) -> None:
            self._morph(primitive, node.weights or source.weights, values, place)
            seen.update(values)

        # Damaged numbers pass through, and are refused with their place by check_meshes.
        with np.errstate(all="ignore"):
            mesh = self._primitives.read(primitive, origin, place, deform)
            if node.extensions and node.extensions.instancing and node.extensions.instancing.attributes:
                mesh = self._repeat(mesh, self._instances(node.extensions.instancing, place), place)
                mesh.origin = origin._replace(instanced=True)
                return mesh
        sets = [name[7:] for name in seen if name.startswith("JOINTS_") and f"WEIGHTS_{name[7:]}" in seen]
        if skin and sets:
            joints, weights = (np.hstack([seen[f"{kind}_{each}"] for each in sets]) for kind in ("JOINTS", "WEIGHTS"))
            weights = np.nan_to_num(weights).clip(0, 1e6)
            joints = np.where(weights > 0, joints, 0)
            if not (joints.min() >= 0 and joints.max() < len(skin.joints)):
                raise LoadError(f"{place}: a vertex uses joint {joints.max():g}, and its skin has {len(skin.joints)}")
            mesh.rig = Rig(mesh, joints.astype(np.int32), weights / np.maximum(weights.sum(1, keepdims=True), 1e-20))
        return mesh

    def _morph(self, primitive: schema.Primitive, weights: tuple[float, ...], values: Attributes, place: str) -> None:
        for weight, target in zip(weights, primitive.targets, strict=False):
            for name in ("POSITION", "NORMAL"):
                if weight and name in target and name in values:
                    offsets = self._buffers.floats(target[name], (3,), place)
                    if len(offsets) != len(values[name]):
                        raise LoadError(f"{place}: a morph target's {name} has the wrong number of values")
                    values[name] = values[name] + np.float32(weight) * offsets

    def _instances(self, instancing: schema.Instancing, place: str) -> Array:
        parts = {"TRANSLATION": POSITION, "ROTATION": ROTATION, "SCALE": SCALE}
        given = {
            name: self._buffers.floats(accessor, (4 if name == "ROTATION" else 3,), place)
            for name, accessor in instancing.attributes.items()
            if name in parts
        }
        counts = {len(values) for values in given.values()} or {1}
        if len(counts) > 1 or 0 in counts:
            raise LoadError(f"{place}: its instance attributes are empty or differ in length")
        self._reading.spend(min(counts) * 256, place)
        trs = np.tile(IDENTITY_TRS, (min(counts), 1))
        for name, values in given.items():
            trs[:, parts[name]] = values
        return compose(trs)

    def _repeat(self, mesh: Mesh, matrices: Array, place: str) -> Mesh:
        self._reading.spend(len(matrices) * (len(mesh.positions) * 64 + len(mesh.indices) * 4), place)
        if mesh.indices.max() >= len(mesh.positions):
            return mesh  # For check_meshes to refuse.
        values = {name: np.tile(column, (len(matrices), 1)) for name, column in mesh.attributes.items()}
        values["positions"] = transform_points(matrices[:, None], mesh.positions).reshape(-1, 3).astype(np.float32)
        mirrored = np.linalg.det(matrices) < 0
        if mesh.normals is not None:
            normals = mesh.normals @ (cofactors(matrices) * np.where(mirrored, -1, 1)[:, None, None]).transpose(0, 2, 1)
            values["normals"] = normals.reshape(-1, 3).astype(np.float32)
        indices = mesh.indices + (np.arange(len(matrices), dtype=np.uint32) * len(mesh.positions))[:, None]
        if mesh.corners == TRIANGLES:
            faces = indices.reshape(len(matrices), -1, 3)
            faces[mirrored] = faces[mirrored, :, ::-1]
        return Mesh.unchecked(indices=indices.ravel(), corners=mesh.corners, **values)
