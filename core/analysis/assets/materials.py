"""Lists a model's materials: every one of its glTF, and then any others that its objects have."""

from collections.abc import Mapping

import numpy as np

from okeditor.core.analysis.assets.records import (
    NO_ALPHA,
    SOFT_ALPHA,
    MaterialAsset,
    TextureAsset,
    alike,
    mark_duplicates,
    see_through_ways,
)
from okeditor.core.analysis.assets.textures import alpha_content
from okeditor.core.analysis.assets.usage import Usage
from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.core.data.material import Material
from okeditor.core.edit.materials import look_without_name


def _count_in_file(usage: Usage) -> int:
    return usage.file.material_count if usage.file else 0


def listed_materials(usage: Usage) -> list[int]:
    return sorted({*range(_count_in_file(usage)), *usage.by_material})


def list_materials(
    usage: Usage, textures: Mapping[int, list[TextureAsset]], checkpoint: Checkpoint
) -> list[MaterialAsset]:
    """`textures` has those of each material, by its id."""
    assets, in_file = [], _count_in_file(usage)
    for at in listed_materials(usage):
        checkpoint()
        material, users, own = usage.data.materials[at], usage.users(usage.places_of([at])), textures.get(at, [])
        name = material.name or (f"materials[{at}]" if at < in_file else "unnamed")
        assets.append(
            MaterialAsset(
                name=name,
                title=name,
                index=at if at < in_file else None,
                **users,
                file_bytes=sum(each.file_bytes for each in own),
                gpu_bytes=sum(each.gpu_bytes for each in own),
                see_through=see_through_ways([material]),
                unused=not users["users"],
                alpha=_alpha(usage, material, users["primitive_ids"]),
                textures=len(own),
                material=material,
            )
        )
    for same in alike(assets, lambda each: look_without_name(each.material)):
        mark_duplicates(same)
    return assets


def _alpha(usage: Usage, material: Material, primitive_ids: Array) -> str:
    """Returns the softest of what its colour, its whole texture and its users' vertex colours hold."""
    meshes = (usage.data.meshes[at] for at in np.unique(usage.snapshot.primitives.mesh[primitive_ids]).tolist())
    fades = material.color[3] < 1 or any(each.colors is not None and each.colors[:, 3].min() < 1 for each in meshes)
    if fades or (material.alpha_is_animated and material.alpha_mode != "opaque"):
        return SOFT_ALPHA
    return alpha_content(material.texture.image)[0] if material.texture else NO_ALPHA
