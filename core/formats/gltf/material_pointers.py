"""The properties of a material that KHR_animation_pointer can animate, and that our renderer draws."""

from collections.abc import Mapping, Sequence
from typing import Any

from okeditor.core.data.animation import Channel, MaterialAnimation
from okeditor.core.formats.gltf import schema

_PBR, _GLOSSY = "pbrMetallicRoughness", "extensions/KHR_materials_pbrSpecularGlossiness"
_TRANSMISSION, _VOLUME = "extensions/KHR_materials_transmission", "extensions/KHR_materials_volume"
_TEXTURES = {
    f"{_PBR}/baseColorTexture": "texture",
    f"{_PBR}/metallicRoughnessTexture": "metallic_roughness_texture",
    f"{_GLOSSY}/diffuseTexture": "texture",
    f"{_GLOSSY}/specularGlossinessTexture": "specular_glossiness_texture",
    "normalTexture": "normal_texture",
    "occlusionTexture": "occlusion_texture",
    "emissiveTexture": "emissive_texture",
    f"{_TRANSMISSION}/transmissionTexture": "transmission_texture",
    f"{_VOLUME}/thicknessTexture": "thickness_texture",
}
# For each pointer below /materials/N/: the path of its channel, and how many numbers it has.
MATERIAL_PATHS = {
    f"{_PBR}/baseColorFactor": ("color", 4),
    f"{_PBR}/metallicFactor": ("metallic", 1),
    f"{_PBR}/roughnessFactor": ("roughness", 1),
    f"{_GLOSSY}/diffuseFactor": ("color", 4),
    f"{_GLOSSY}/specularFactor": ("specular", 3),
    f"{_GLOSSY}/glossinessFactor": ("glossiness", 1),
    "alphaCutoff": ("alpha_cutoff", 1),
    "normalTexture/scale": ("normal_scale", 1),
    "occlusionTexture/strength": ("occlusion_strength", 1),
    "emissiveFactor": ("emissive.factor", 3),
    "extensions/KHR_materials_emissive_strength/emissiveStrength": ("emissive.strength", 1),
    f"{_TRANSMISSION}/transmissionFactor": ("transmission", 1),
    f"{_VOLUME}/thicknessFactor": ("absorption.thickness", 1),
    f"{_VOLUME}/attenuationDistance": ("absorption.distance", 1),
    f"{_VOLUME}/attenuationColor": ("absorption.color", 3),
} | {
    f"{pointer}/extensions/KHR_texture_transform/{part}": (f"{field}.{part}", width)
    for pointer, field in _TEXTURES.items()
    for part, width in (("offset", 2), ("rotation", 1), ("scale", 2))
}


def emission_parts(material: schema.Material) -> dict[str, Any]:
    return {"factor": material.emissive_factor, "strength": material.extensions.emissive.emissive_strength}


def absorption_parts(material: schema.Material) -> dict[str, Any]:
    volume = material.extensions.volume
    distance = volume.attenuation_distance or 0
    return {"thickness": volume.thickness_factor, "distance": distance, "color": volume.attenuation_color}


def transform_parts(info: schema.TextureInfo) -> dict[str, Any]:
    transform = info.extensions.transform
    return {"offset": transform.offset, "rotation": transform.rotation, "scale": transform.scale}


def material_animation(
    material: schema.Material, maps: Mapping[str, schema.TextureInfo | None], channels: Sequence[Channel]
) -> MaterialAnimation:
    """Pairs a material's channels with the glTF values that our derived properties are computed from."""
    parts = {name: transform_parts(info or schema.TextureInfo(index=0)) for name, info in maps.items()}
    parts |= {"emissive": emission_parts(material), "absorption": absorption_parts(material)}
    return MaterialAnimation(tuple(channels), parts)
