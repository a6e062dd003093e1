"""Writes materials as glTF. Only the fields that differ from the material's original entry are written."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import fields
from functools import partial
from urllib.parse import quote

from okeditor.core.data.engine_settings import with_changes
from okeditor.core.data.extras import with_okinawa
from okeditor.core.data.image import Image
from okeditor.core.data.material import Material, Texture, split_emission, uv_transform_parts
from okeditor.core.data.undrawn import FACTORS, write_edits
from okeditor.core.formats.gltf.copier import Copier
from okeditor.core.formats.gltf.material_reader import FILTER_NAMES, WRAP_NAMES
from okeditor.core.formats.gltf.output import Output, ensure_object, get_extension, set_extension, set_member
from okeditor.core.formats.gltf.source import Json, SourceFile
from okeditor.core.formats.images import portable_bytes

GLTF_DEFAULT = Material((1, 1, 1, 1), metallic=1, roughness=1)
GLOSSY = "KHR_materials_pbrSpecularGlossiness"
TRANSFORM = "KHR_texture_transform"
_IDENTITY = (1, 0, 0, 0, 1, 0)
_WRAP_CODES = {name: code for code, name in WRAP_NAMES.items()}
_FILTER_CODES = {name: code for code, name in FILTER_NAMES.items()}


def _clamp01(value: float) -> float:
    return min(max(value, 0), 1)


class MaterialWriter:
    """It takes materials with the first versions of their images. `copier` returns the one for a source file."""

    def __init__(self, output: Output, copier: Callable[[SourceFile], Copier]) -> None:
        self._output, self._copier = output, copier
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
                self._patch_map(holder, key, getattr(old, name), getattr(new, name))
        if changed & {"normal_texture", "normal_scale"}:
            set_member(entry.get("normalTexture", {}), "scale", new.normal_scale, 1)
        if changed & {"occlusion_texture", "occlusion_strength"}:
            set_member(entry.get("occlusionTexture", {}), "strength", _clamp01(new.occlusion_strength), 1)
        if pbr or "pbrMetallicRoughness" in entry:
            entry["pbrMetallicRoughness"] = pbr
        self._patch_extensions(entry, old, new, changed)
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

    def _patch_extensions(self, entry: Json, old: Material, new: Material, changed: set[str]) -> None:
        extension = partial(self._extension, entry)
        if "undrawn_edits" in changed:
            write_edits(new, ensure_object(entry, "extensions"))
            for name, _ in new.undrawn_edits:
                self._output.declare_extension(FACTORS[name].extension)
        if "unlit" in changed:
            extension("KHR_materials_unlit", {} if new.unlit else None)
        if "emissive" in changed:
            color, strength = split_emission(new.emissive)
            set_member(entry, "emissiveFactor", list(map(_clamp01, color)), [0, 0, 0])
            extension("KHR_materials_emissive_strength", {"emissiveStrength": strength} if strength > 1 else None)
        if changed & {"transmission", "transmission_texture"}:
            transmission = ensure_object(entry, "extensions", "KHR_materials_transmission")
            transmission["transmissionFactor"] = _clamp01(new.transmission)
            if "transmission_texture" in changed:
                self._patch_map(transmission, "transmissionTexture", old.transmission_texture, new.transmission_texture)
            extension("KHR_materials_transmission", transmission)
        if changed & {"absorption", "thickness_texture"}:
            volume = ensure_object(entry, "extensions", "KHR_materials_volume")
            thickness, strongest = float(volume.get("thicknessFactor", 0)) or 1, max(new.absorption)
            attenuation = [math.exp(-max(each, 0) / strongest) for each in new.absorption] if strongest > 0 else None
            set_member(volume, "thicknessFactor", thickness)
            set_member(volume, "attenuationColor", attenuation)
            set_member(volume, "attenuationDistance", attenuation and thickness / strongest)
            if "thickness_texture" in changed:
                self._patch_map(volume, "thicknessTexture", old.thickness_texture, new.thickness_texture)
            extension("KHR_materials_volume", volume)

    def _patch_map(self, holder: Json, key: str, old: Texture | None, new: Texture | None) -> None:
        """Updates a reference to a texture in place, so that its extras and its other extensions stay."""
        if new is None:
            return set_member(holder, key, None)
        if key not in holder:
            old = None
        info = ensure_object(holder, key)
        if old is None or (old.image, old.sampler) != (new.image, new.sampler):
            info["index"] = self._texture(new)
        transform = get_extension(info, TRANSFORM)
        if old is None or old.uv_set != new.uv_set:
            set_member(info, "texCoord", new.uv_set, 0)
            transform.pop("texCoord", None)
        if new.transform != (old.transform if old else _IDENTITY) or (transform and old is None):
            offset, rotation, scale = uv_transform_parts(new.transform)
            self._extension(
                info, TRANSFORM, transform | {"offset": list(offset), "rotation": rotation, "scale": list(scale)}
            )

    def _texture(self, texture: Texture) -> int:
        """Returns the index of an entry with this image and sampler. An image from a glTF is never stored again."""
        key, origin = (texture.image, texture.sampler), texture.image.origin
        if key not in self._textures:
            index = self._copier(origin.source).texture(origin.entry) if origin else None
            if origin and index is not None and origin.source.textures[origin.entry].sampler == texture.sampler:
                self._textures[key] = index
            else:
                # A copy of the file's entry keeps its other formats of the image, such as KTX2.
                entry = (
                    {"source": self._image(texture.image)}
                    if index is None
                    else deepcopy(self._output.entry("textures", index))
                )
                self._textures[key] = self._output.append("textures", entry | {"sampler": self._sampler(texture)})
        return self._textures[key]

    def _sampler(self, texture: Texture) -> int:
        wrap_s, wrap_t = (_WRAP_CODES[wrap] for wrap in texture.wrap)
        filters = {"magFilter": _FILTER_CODES[texture.mag_filter], "minFilter": _FILTER_CODES[texture.min_filter]}
        return self._output.append("samplers", filters | {"wrapS": wrap_s, "wrapT": wrap_t})

    def _image(self, image: Image) -> int:
        if image not in self._images:
            if image.problem:
                self._output.note(f"The texture '{image.name}' could not be read, so only its name is saved.")
                index = self._output.append("images", {"uri": quote(image.name.replace("\\", "/").rpartition("/")[2])})
            else:
                index = self._output.add_image({"name": image.name}, image.name, portable_bytes(image), image)
            self._images[image] = index
        return self._images[image]
