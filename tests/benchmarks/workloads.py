"""The files that the benchmark opens, each made when it is first wanted."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from city import write_city, write_monoliths
from measuring import HERE

from okeditor import Document, Image, Mesh, OkItem, OkScene, load
from okeditor.core.data.material import MAPS
from okeditor.core.data.transforms import cofactors, transform_points

MODELS = Path(os.environ.get("OKEDITOR_MODELS", HERE.parents[2] / "shared" / "models"))


def public_models(*names):
    return [(name, path) for name in names for path in MODELS.glob(f"{name}/*.gl*")]


class Workloads:
    def __init__(self, folder, seed):
        self.folder, self.seed = Path(folder), seed

    def city(self, items, **options):
        tags = "".join(f"-{name}{value}" for name, value in options.items() if value)
        path = self.folder / f"{items}{tags}.glb"
        return path if path.exists() else write_city(path, items, seed=self.seed, **options)

    def monoliths(self):
        return write_monoliths(self.folder / "monoliths.glb", self.seed)

    def plain_copy(self, path):
        """A model within a radius of 1, with no compression, skin or light, since the peers cannot read them all."""
        queue, scene, images, materials = load(path).scene.queue(), OkScene(), {}, {}
        extent = queue.overview
        middle = (extent.min(0) + extent.max(0)) / 2
        radius = np.linalg.norm(extent - middle, axis=1).max()

        def as_png(texture):
            return texture and replace(texture, image=images.setdefault(texture.image, Image(texture.image.pixels)))

        for row in queue.subject().tolist():
            mesh, old, matrix = queue.mesh(row), queue.material(row), queue.transforms.matrix[queue.transform[row]]
            if old not in materials:
                materials[old] = replace(old, origin=None, **{name: as_png(getattr(old, name)) for name in MAPS})
            mirrored = np.linalg.det(matrix) < 0
            normals = None if mesh.normals is None else mesh.normals @ cofactors(matrix).T * (1 - 2 * mirrored)
            positions, indices = (transform_points(matrix, mesh.positions) - middle) / radius, mesh.indices
            plain = Mesh(
                positions, indices[::-1] if mirrored else indices, normals=normals, uvs=mesh.uvs, colors=mesh.colors
            )
            scene.add_object(OkItem(f"part {row}", plain, material=materials[old]))
        Document(scene).save(self.folder / f"{path.parent.name}.glb")
        return self.folder / f"{path.parent.name}.glb"
