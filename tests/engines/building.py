"""Builds small glTF scenes out of panes and boxes."""

import itertools

import numpy as np
from PIL import Image

from engines.gltf_file import GltfFile

SQUARE = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) / 2
SQUARE_UVS, SQUARE_INDICES = np.array([[0, 1], [1, 1], [1, 0], [0, 0]]), np.array([0, 1, 2, 0, 2, 3])


def pane(size=1.0, at=(0, 0, 0)):
    """A shape is a list of quads, each four corners counter-clockwise. This one faces +Z."""
    return SQUARE[None] * size + at


def box(size=1.0, at=(0, 0, 0)):
    front = pane(at=(0, 0, 0.5))[0]
    faces = [np.roll(front * (side, 1, side), axis, 1) for axis, side in itertools.product(range(3), (1, -1))]
    return np.array(faces) * size + at


class SceneBuilder(GltfFile):
    def __init__(self):
        super().__init__({"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": []}]})

    def material(self, name, color, mode="BLEND", alpha_texture=None, **members):
        base = {"baseColorFactor": list(color), "metallicFactor": 0}
        if alpha_texture is not None:
            texels = np.dstack([np.full((*alpha_texture.shape, 3), 255), alpha_texture * 255]).astype(np.uint8)
            image = self.add("images", self.stored_picture(Image.fromarray(texels)))
            base["baseColorTexture"] = {"index": self.add("textures", {"source": image})}
        return self.add("materials", {"name": name, "alphaMode": mode, "pbrMetallicRoughness": base} | members)

    def primitive(self, quads, material, indexed=True):
        normals = np.cross(quads[:, 1] - quads[:, 0], quads[:, 2] - quads[:, 0])
        attributes = {
            "POSITION": quads.reshape(-1, 3),
            "NORMAL": np.repeat(normals / np.linalg.norm(normals, axis=1, keepdims=True), 4, 0),
            "TEXCOORD_0": np.tile(SQUARE_UVS, (len(quads), 1)),
        }
        indices = (SQUARE_INDICES + 4 * np.arange(len(quads))[:, None]).ravel()
        stored = {name: self.add_values(rows if indexed else rows[indices]) for name, rows in attributes.items()}
        primitive = {"attributes": stored, "material": material}
        return primitive | ({"indices": self.add_values(indices, 5123)} if indexed else {})

    def mesh(self, *primitives):
        return self.add("meshes", {"primitives": list(primitives)})

    def node(self, name, parent=None, **members):
        index = self.add("nodes", {"name": name} | members)
        (
            self.all("scenes")[0]["nodes"] if parent is None else self.all("nodes")[parent].setdefault("children", [])
        ).append(index)
        return index

    def item(self, name, quads, material, **members):
        return self.node(name, mesh=self.mesh(self.primitive(quads, material)), **members)
