"""Skins, morph weights and GPU instances, applied once to give a node's geometry at rest."""

from functools import partial

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.mesh import TRIANGLES, Mesh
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


class RestPose:
    def __init__(
        self, gltf: schema.Gltf, buffers: Buffers, primitives: PrimitiveReader, reading: Reading, world: Array
    ) -> None:
        self._gltf, self._buffers, self._primitives, self._reading = gltf, buffers, primitives, reading
        self._world = world

    def meshes(self, index: int, mesh: schema.Mesh) -> list[Mesh]:
        node, place = self._gltf.nodes[index], f"nodes[{index}]"
        joints = None if node.skin is None else self._joints(index, node.skin)
        # Damaged numbers pass through, and are refused with their place by check_meshes.
        with np.errstate(all="ignore"):
            meshes = [
                self._primitives.read(each, place, partial(self._deform, each, node.weights or mesh.weights, joints, place))
                for each in mesh.primitives
            ]
            if node.extensions and node.extensions.instancing and node.extensions.instancing.attributes:
                matrices = self._instances(node.extensions.instancing, place)
                meshes = [self._repeat(each, matrices, place) for each in meshes]
        return meshes

    def _joints(self, node: int, index: int) -> Array:
        skin, place = pick(self._gltf.skins, index, "skin", f"nodes[{node}]"), f"skins[{index}]"
        pick(self._gltf.nodes, max(skin.joints, default=0), "node", f"{place}.joints")
        joints = self._world[list(skin.joints)]
        if skin.inverse_bind_matrices is not None:
            binds = self._buffers.floats(skin.inverse_bind_matrices, (16,), place)
            if len(binds) < len(joints):
                raise LoadError(f"{place}: it has {len(binds)} inverse bind matrices for {len(joints)} joints")
            joints = joints @ binds[: len(joints)].reshape(-1, 4, 4).transpose(0, 2, 1)
        # glTF ignores a skinned node's own transform, and our frame will apply it.
        relative: Array = np.linalg.pinv(self._world[node]) @ joints
        return relative

    def _deform(
        self, primitive: schema.Primitive, weights: tuple[float, ...], joints: Array | None, place: str, values: Attributes
    ) -> None:
        for weight, target in zip(weights, primitive.targets, strict=False):
            for name in ("POSITION", "NORMAL"):
                if weight and name in target and name in values:
                    offsets = self._buffers.floats(target[name], (3,), place)
                    if len(offsets) != len(values[name]):
                        raise LoadError(f"{place}: a morph target's {name} has the wrong number of values")
                    values[name] = values[name] + np.float32(weight) * offsets
        sets = [name[7:] for name in values if name.startswith("JOINTS_") and f"WEIGHTS_{name[7:]}" in values]
        if joints is None or not sets:
            return
        chosen, share = (np.hstack([values[f"{kind}_{each}"] for each in sets]) for kind in ("JOINTS", "WEIGHTS"))
        chosen = np.where(share > 0, chosen, 0).astype(np.int64)
        if chosen.min() < 0 or chosen.max() >= len(joints):
            raise LoadError(f"{place}: a vertex uses joint {chosen.max()}, and its skin has {len(joints)}")
        share = share / np.maximum(share.sum(1, keepdims=True), 1e-20)
        matrices = np.sum([joints[chosen[:, k]] * share[:, k, None, None] for k in range(share.shape[1])], axis=0)
        values["POSITION"] = transform_points(matrices, values["POSITION"]).astype(np.float32)
        if "NORMAL" in values:
            values["NORMAL"] = np.einsum("nij,nj->ni", cofactors(matrices), values["NORMAL"]).astype(np.float32)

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
