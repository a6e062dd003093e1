"""The inventory of a document, which the Assets panel, Stats and `okeditor stats` all show."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from okeditor.core.analysis.assets.materials import list_materials, listed_materials
from okeditor.core.analysis.assets.meshes import list_meshes
from okeditor.core.analysis.assets.records import Asset, MaterialAsset, MeshAsset, TextureAsset, see_through_way
from okeditor.core.analysis.assets.textures import list_textures
from okeditor.core.analysis.assets.usage import Usage
from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.text import byte_size, counted
from okeditor.core.diagnose.wording import share
from okeditor.core.document.document import Document


@dataclass(frozen=True)
class Totals:
    """Over all scenes. Triangles count once for each user, and bytes once, unused assets included."""

    objects: int
    primitives: int
    triangles: int
    see_through_triangles: int
    mesh_file_bytes: int
    mesh_gpu_bytes: int
    texture_file_bytes: int
    texture_gpu_bytes: int
    unused: int
    duplicates: int


@dataclass(frozen=True, eq=False)
class Inventory:
    """Each list has the entries of the glTF first, in its order. `heaviest` has the meshes and textures by GPU size."""

    totals: Totals
    meshes: list[MeshAsset] = field(repr=False)
    materials: list[MaterialAsset] = field(repr=False)
    textures: list[TextureAsset] = field(repr=False)
    heaviest: list[Asset] = field(repr=False)

    @property
    def summary(self) -> list[tuple[str, str]]:
        """Returns the totals in words, each with a title."""
        totals = self.totals

        def split(meshes: int, textures: int) -> str:
            parts = f": textures {byte_size(textures)}, meshes {byte_size(meshes)}" if textures else ", all in meshes"
            return byte_size(meshes + textures) + (parts if meshes + textures else "")

        see_through = share(totals.see_through_triangles / totals.triangles) if totals.see_through_triangles else "none"
        kinds = (self.meshes, "mesh", "meshes"), (self.materials, "material", ""), (self.textures, "texture", "")
        return [
            ("Objects", f"{totals.objects:,}, with {counted(totals.primitives, 'primitive')}"),
            ("Triangles", f"{totals.triangles:,}, {see_through} see-through"),
            ("Assets", ", ".join(counted(len(assets), *nouns) for assets, *nouns in kinds)),
            ("On the GPU", split(totals.mesh_gpu_bytes, totals.texture_gpu_bytes)),
            ("In files", split(totals.mesh_file_bytes, totals.texture_file_bytes)),
            ("Waste", f"{totals.unused:,} unused, {counted(totals.duplicates, 'duplicate')}"),
        ]

    @property
    def headline(self) -> str:
        """Says in one line what makes the model heavy, and how much of it is see-through."""
        totals, words = self.totals, dict(self.summary)
        waste = f" {words['Waste']}." if totals.unused or totals.duplicates else ""
        return f"GPU {words['On the GPU']}. Triangles {words['Triangles']}.{waste}"

    def to_json(self) -> dict[str, Any]:
        """In this, `duplicate_of` is a position in the same list."""

        def plain(assets: Sequence[Asset]) -> list[dict[str, Any]]:
            position: dict[Asset | None, int] = {each: at for at, each in enumerate(assets)}
            names = [each.name for each in fields(assets[0]) if each.repr] if assets else []
            return [
                {name: getattr(each, name) for name in names} | {"duplicate_of": position.get(each.duplicate_of)}
                for each in assets
            ]

        lists = {"meshes": plain(self.meshes), "materials": plain(self.materials), "textures": plain(self.textures)}
        return {"totals": dict(vars(self.totals)), **lists}


def inventory(document: Document) -> Inventory:
    """Lists a document's meshes, materials and textures as they are now, with their users and sizes."""
    return inventory_of(Usage(document))


def inventory_of(usage: Usage, checkpoint: Checkpoint = never_cancelled) -> Inventory:
    meshes, mesh_size = list_meshes(usage, checkpoint)
    textures, of_material = list_textures(usage, listed_materials(usage), checkpoint)
    materials = list_materials(usage, of_material, checkpoint)
    is_see_through = np.array([bool(see_through_way(each)) for each in usage.data.materials], bool)
    everything: list[Asset] = [*meshes, *textures, *materials]
    totals = Totals(
        objects=len(usage.nodes),
        primitives=len(usage.ids),
        triangles=int(usage.triangles.sum()),
        see_through_triangles=int(usage.triangles[is_see_through[usage.snapshot.primitives.material[usage.ids]]].sum()),
        mesh_file_bytes=mesh_size.file_bytes,
        mesh_gpu_bytes=mesh_size.gpu_bytes,
        texture_file_bytes=sum(each.file_bytes for each in textures),
        texture_gpu_bytes=sum(each.gpu_bytes for each in textures),
        unused=sum(each.unused for each in everything),
        duplicates=sum(each.duplicate_of is not None for each in everything),
    )
    heaviest = sorted(everything[: len(meshes) + len(textures)], key=lambda each: -each.gpu_bytes)
    return Inventory(totals, meshes, materials, textures, heaviest)
