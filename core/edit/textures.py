"""Edits the maps of materials: their images, samplers and UV transforms."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from okeditor.core.data.image import Image
from okeditor.core.data.material import Material, Texture, uv_transform, uv_transform_parts
from okeditor.core.edit.materials import change_each
from okeditor.core.store.store import Store

# The numbers of KHR_texture_transform. The rotation is in radians.
PLACEMENT = ("offset_u", "offset_v", "rotation", "scale_u", "scale_v")


def set_image(store: Store, ids: Sequence[int], name: str, image: Image | None) -> None:
    """Sets the image of one map, and keeps each material's own sampler and UVs. None removes the map.

    A map only scales its factor, so a first one also raises a factor of 0, or nothing would show.
    """

    def values(material: Material) -> dict[str, Any]:
        old = getattr(material, name)
        if image is None or old:
            return {name: image and replace(old, image=image)}
        if name == "emissive_texture" and not any(material.emissive):
            return {name: Texture(image), "emissive": (1, 1, 1)}
        if name == "transmission_texture" and not material.transmission:
            return {name: Texture(image), "transmission": 1}
        return {name: Texture(image)}

    change_each(store, ids, f"{'Set' if image else 'Remove'} {name.replace('_', ' ')}", values)


def change_map(store: Store, ids: Sequence[int], name: str, change: Callable[[Texture], Texture]) -> None:
    """Changes one map of those materials that have it."""

    def values(material: Material) -> dict[str, Any]:
        return {name: change(texture)} if (texture := getattr(material, name)) else {}

    change_each(store, ids, f"Change {name.replace('_', ' ')}", values)


def placement_of(texture: Texture) -> dict[str, float]:
    offset, rotation, scale = uv_transform_parts(texture.transform)
    return dict(zip(PLACEMENT, (*offset, rotation, *scale), strict=True))


def placed(texture: Texture, **numbers: float) -> Texture:
    """Returns the texture with some of the numbers in PLACEMENT changed."""
    offset_u, offset_v, rotation, *scale = (placement_of(texture) | numbers).values()
    return replace(texture, transform=uv_transform((offset_u, offset_v), rotation, scale))


def images_of(materials: Iterable[Material]) -> list[Image]:
    return list({texture.image: None for material in materials for texture in material.maps if texture})
