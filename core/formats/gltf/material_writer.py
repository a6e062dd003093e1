"""Writes materials as glTF. Only the fields that differ from the material's original entry are written."""

import math
from dataclasses import fields
from functools import partial
from urllib.parse import quote

from okeditor.core.data.engine_settings import with_changes
from okeditor.core.data.extras import with_okinawa
from okeditor.core.data.image import Image
from okeditor.core.data.material import Material, Texture
from okeditor.core.formats.gltf.material_reader import FILTER_NAMES, WRAP_NAMES
from okeditor.core.formats.gltf.output import Output, ensure_object, set_extension, set_member
from okeditor.core.formats.gltf.source import Json
from okeditor.core.formats.images import media_type, portable_bytes

GLTF_DEFAULT = Material((1, 1, 1, 1), metallic=1, roughness=1)
GLOSSY = "KHR_materials_pbrSpecularGlossiness"
_WRAP_CODES = {name: code for code, name in WRAP_NAMES.items()}
_FILTER_CODES = {name: code for code, name in FILTER_NAMES.items()}


def _clamp01(value: float) -> float:
    return min(max(value, 0), 1)


class MaterialWriter:
    def __init__(self, output: Output) -> None:
        self._output = output
        self._images: dict[Image, int] = {}
        self._textures: dict[tuple[object, ...], int] = {}

    def patch(self, entry: Json, old: Material, new: Material) -> Json:
        """Updates `entry`, which describes the material `old`, so that it describes `new`."""
        changed = {each.name for each in fields(new) if getattr(old, each.name) != getattr(new, each.name)}
        glossy = entry.get("extensions", {}).get(GLOSSY)
        if (glossy is None) != (new.specular is None):
            self._extension(entry, GLOSSY, glossy := None if new.specular is None else {})
            changed |= {"color", "texture", "metallic", "metallic_roughness_texture", "roughness"}
        pbr = entry.get("pbrMetallicRoughness", {})
        color_holder, prefix = (pbr, "baseColor") if glossy is None else (glossy, "diffuse")
        gloss = {} if glossy is None else glossy
        # Each row has our field, the JSON object and key that hold it, its value, and glTF's default.
        factors = (
            ("name", entry, "name", new.name, ""),
            ("color", color_holder, f"{prefix}Factor", list(map(_clamp01, new.color)), [1, 1, 1, 1]),
            ("metallic", pbr, "metallicFactor", _clamp01(new.metallic), 1),
            ("roughness", pbr, "roughnessFactor", _clamp01(new.roughness), 1),
            ("roughness", gloss, "glossinessFactor", 1 - _clamp01(new.roughness), 1),
            ("specular", gloss, "specularFactor", list(map(_clamp01, new.specular or ())), None),
            ("alpha_mode", entry, "alphaMode", new.alpha_mode.replace("additive", "blend").upper(), "OPAQUE"),
            ("alpha_cutoff", entry, "alphaCutoff", max(new.alpha_cutoff, 0), 0.5),
            ("double_sided", entry, "doubleSided", bool(new.double_sided), False),
        )
        for name, holder, key, value, default in factors:
            if name in changed:
                set_member(holder, key, value, default)
        maps = (
            ("texture", color_holder, f"{prefix}Texture"),
            ("metallic_roughness_texture", pbr, "metallicRoughnessTexture"),
            ("specular_glossiness_texture", gloss, "specularGlossinessTexture"),
            ("normal_texture", entry, "normalTexture"),
            ("occlusion_texture", entry, "occlusionTexture"),
            ("emissive_texture", entry, "emissiveTexture"),
        )
        for name, holder, key in maps:
            if name in changed:
                set_member(holder, key, self._texture_info(getattr(new, name)))
        if changed & {"normal_texture", "normal_scale"}:
            set_member(entry.get("normalTexture", {}), "scale", new.normal_scale, 1)
        if changed & {"occlusion_texture", "occlusion_strength"}:
            set_member(entry.get("occlusionTexture", {}), "strength", _clamp01(new.occlusion_strength), 1)
        if pbr or "pbrMetallicRoughness" in entry:
            entry["pbrMetallicRoughness"] = pbr
        self._patch_extensions(entry, new, changed)
        if changed & {"alpha_mode", "depth_write", "overlay"}:
            blend = "additive" if new.alpha_mode == "additive" else None
            ours = {"blend": blend, "depthWrite": bool(new.depth_write) or None, "overlay": bool(new.overlay) or None}
            set_member(entry, "extras", with_okinawa(entry.get("extras"), **ours))
        if "engine_settings" in changed:
            set_member(entry, "extras", with_changes(entry.get("extras"), old.engine_settings, new.engine_settings))
        return entry

    def _extension(self, entry: Json, name: str, value: Json | None) -> None:
        set_extension(entry, name, value)
        if value is not None:
            self._output.declare_extension(name)

    def _patch_extensions(self, entry: Json, new: Material, changed: set[str]) -> None:
        extension = partial(self._extension, entry)
        if "unlit" in changed:
            extension("KHR_materials_unlit", {} if new.unlit else None)
        if "emissive" in changed:
            strength = max(*new.emissive, 1)
            set_member(entry, "emissiveFactor", [_clamp01(value / strength) for value in new.emissive], [0, 0, 0])
            extension("KHR_materials_emissive_strength", {"emissiveStrength": strength} if strength > 1 else None)
        if changed & {"transmission", "transmission_texture"}:
            transmission = ensure_object(entry, "extensions", "KHR_materials_transmission")
            transmission["transmissionFactor"] = _clamp01(new.transmission)
            if "transmission_texture" in changed:
                set_member(transmission, "transmissionTexture", self._texture_info(new.transmission_texture))
            extension("KHR_materials_transmission", transmission)
        if changed & {"absorption", "thickness_texture"}:
            volume = ensure_object(entry, "extensions", "KHR_materials_volume")
            thickness, strongest = float(volume.get("thicknessFactor", 0)) or 1, max(new.absorption)
            attenuation = [math.exp(-max(each, 0) / strongest) for each in new.absorption] if strongest > 0 else None
            set_member(volume, "thicknessFactor", thickness)
            set_member(volume, "attenuationColor", attenuation)
            set_member(volume, "attenuationDistance", attenuation and thickness / strongest)
            if "thickness_texture" in changed:
                set_member(volume, "thicknessTexture", self._texture_info(new.thickness_texture))
            extension("KHR_materials_volume", volume)

    def _texture_info(self, texture: Texture | None) -> Json | None:
        if texture is None:
            return None
        key = texture.image, texture.wrap, texture.mag_filter, texture.min_filter
        if key not in self._textures:
            wrap_s, wrap_t = (_WRAP_CODES[wrap] for wrap in texture.wrap)
            sampler = {
                "magFilter": _FILTER_CODES[texture.mag_filter],
                "minFilter": _FILTER_CODES[texture.min_filter],
                "wrapS": wrap_s,
                "wrapT": wrap_t,
            }
            entry = {"sampler": self._output.append("samplers", sampler), "source": self._image(texture.image)}
            self._textures[key] = self._output.append("textures", entry)
        info: Json = {"index": self._textures[key]}
        set_member(info, "texCoord", texture.uv_set, 0)
        # Decompose the 2 x 3 UV matrix into an offset, a rotation and a scale.
        a, b, x, c, d, y = texture.transform
        if (a, b, x, c, d, y) != (1, 0, 0, 0, 1, 0):
            rotation = math.atan2(-c, a)
            scale = [math.hypot(a, c), b * math.sin(rotation) + d * math.cos(rotation)]
            info["extensions"] = {"KHR_texture_transform": {"offset": [x, y], "rotation": rotation, "scale": scale}}
            self._output.declare_extension("KHR_texture_transform")
        return info

    def _image(self, image: Image) -> int:
        if image not in self._images:
            entry: Json = {"uri": quote(image.name.replace("\\", "/").rpartition("/")[2])}
            if image.problem:
                self._output.note(f"The texture '{image.name}' could not be read, so only its name is saved.")
            else:
                data = portable_bytes(image)
                entry = {"name": image.name, "bufferView": self._output.add_view(data), "mimeType": media_type(data)}
            self._images[image] = self._output.append("images", entry)
        return self._images[image]
