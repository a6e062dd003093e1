"""Describes the materials of an FBX file. ufbx has already mapped each program's own shaders to common inputs."""

from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import ufbx

from okeditor.core.data.color import to_linear
from okeditor.core.data.material import UV_SETS, Material
from okeditor.core.formats.imported.description import Description, Map, Surface, flipped_uv_transform
from okeditor.core.formats.imported.fbx_library import elements, matrix_of
from okeditor.core.formats.imported.messages import ModelFile
from okeditor.core.formats.packed_images import ALPHA_OR_BRIGHTNESS
from okeditor.core.formats.scene_builder import default_material

_CLASSIC_SHADERS = (ufbx.ShaderType.UNKNOWN, ufbx.ShaderType.FBX_LAMBERT, ufbx.ShaderType.FBX_PHONG)
# 3ds Max has a glTF material, which numbers the alpha modes so.
_GLTF_ALPHA_MODES = {1: "opaque", 2: "mask", 3: "blend"}
_BLENDER = (ufbx.Exporter.BLENDER_BINARY, ufbx.Exporter.BLENDER_ASCII)


class FbxMaterials:
    def __init__(self, scene: Any, file: ModelFile, description: Description) -> None:
        self._folder, self._description = file.path.parent, description
        self._is_blender = scene.metadata.exporter in _BLENDER
        self._surfaces: dict[int | None, int] = {}

    def surface(self, material: Any) -> int:
        """Returns the index of the surface for a ufbx material, or for None."""
        key = None if material is None else material.typed_id
        if key not in self._surfaces:
            plain = Surface(default_material("default", False), {})
            self._surfaces[key] = self._description.add_surface(plain if material is None else self._convert(material))
        return self._surfaces[key]

    def _convert(self, material: Any) -> Surface:
        pbr, features, uv_names = material.pbr, material.features, list[str]()
        is_classic = material.shader_type in _CLASSIC_SHADERS
        opacity, opacity_texture = self._opacity(material, is_classic)
        textures = {
            "color": _texture_of(pbr.base_color),
            "opacity": opacity_texture,
            "metallic": _texture_of(pbr.metalness),
            "roughness": None if is_classic else _texture_of(pbr.roughness),
            "normal": _texture_of(pbr.normal_map),
            "occlusion": _texture_of(pbr.ambient_occlusion),
            "emissive": _texture_of(pbr.emission_color),
        }
        maps = {}
        for name, texture in textures.items():
            if texture and (found := self._map(texture, name, material.name, uv_names)):
                maps[name] = found
        if "opacity" in maps:
            # A colour map that is also the opacity map is meant for its alpha, even if it turns out to have none.
            is_shared = "color" in maps and maps["color"].file == maps["opacity"].file
            maps["opacity"] = maps["opacity"]._replace(channel="A" if is_shared else ALPHA_OR_BRIGHTNESS)
        used = {each.element_id for each in textures.values() if each}
        if any(each.texture.element_id not in used for each in elements(material.textures)):
            self._description.leave_out("specular, bump and other maps that glTF has no place for")

        # A texture replaces a colour, where in glTF it would be multiplied by it.
        color = (1.0, 1.0, 1.0) if "color" in maps else self._color(pbr.base_color, 0.8, is_classic)
        glow = (1.0, 1.0, 1.0) if "emissive" in maps else self._color(pbr.emission_color, 0, is_classic)
        is_glass = features.transmission.enabled and features.pbr.enabled and not self._is_blender
        if is_glass and _texture_of(pbr.transmission_factor):
            self._description.cannot_read(f"the transmission map of the material '{material.name}' is not read")
        mode = "blend" if opacity < 1 or "opacity" in maps else "opaque"
        if material.shader_type == ufbx.ShaderType.GLTF_MATERIAL:
            mode = _GLTF_ALPHA_MODES.get(ufbx.find_int(material.props, "3dsMax|main|alphaMode", 0), mode)
        plain = Material(
            (*color, opacity),
            name=material.name,
            alpha_mode=mode,
            alpha_cutoff=ufbx.find_real(material.props, "3dsMax|main|alphaCutoff", 0.5),
            double_sided=features.double_sided.enabled,
            unlit=features.unlit.enabled,
            metallic=_fraction(pbr.metalness, 0),
            roughness=_fraction(pbr.roughness, 0.8),
            emissive=tuple(each * max(_number(pbr.emission_factor, 1), 0) for each in glow),
            transmission=_fraction(pbr.transmission_factor, 0) if is_glass else 0,
        )
        return Surface(plain, maps, tuple(uv_names))

    def _opacity(self, material: Any, is_classic: bool) -> tuple[float, Any]:
        """Returns the opacity and its texture."""
        fbx = material.fbx
        if not is_classic and material.shader_type != ufbx.ShaderType.BLENDER_PHONG:
            if material.shader_type == ufbx.ShaderType.SHADERFX_GRAPH and not material.features.opacity.enabled:
                return 1.0, None
            return _fraction(material.pbr.opacity, 1), _texture_of(material.pbr.opacity)
        texture = _texture_of(fbx.transparency_color) or _texture_of(fbx.transparency_factor)
        # Programs disagree on which of three properties holds it. Maya leaves the factor at 1 and sets the colour, 3ds
        # Max and Blender set the factor, and most also write the result as Opacity.
        if (written := ufbx.find_real(material.props, "Opacity", -1.0)) >= 0:
            return min(written, 1.0), texture
        factor = _fraction(fbx.transparency_factor, 0)
        if factor == 1 and not self._is_blender:
            factor = float(np.clip(np.mean(fbx.transparency_color.value_vec4[:3]), 0, 1))
        return 1 - factor, texture

    def _color(self, value: Any, default: float, is_classic: bool) -> tuple[float, ...]:
        """Blender and the physical shaders hold linear colours. The classic shaders hold what is on the screen."""
        color = np.nan_to_num(value.value_vec4[:3] if value.has_value else (default,) * 3).clip(0, 1)
        return tuple((to_linear(color) if is_classic and not self._is_blender else color).tolist())

    def _map(self, texture: Any, role: str, material: str, uv_names: list[str]) -> Map | None:
        """Adds the texture's UV set to `uv_names`. Of a layered or a computed texture, the first file is taken."""
        files = [each for each in elements(texture.file_textures) if each.relative_filename or each.filename]
        if len(files) != 1:
            if role == "opacity":
                self._description.cannot_read(f"the opacity of the material '{material}' is not one image")
            self._description.leave_out("layered and procedural textures")
        if not files:
            return None
        file = files[0]
        names = tuple(dict.fromkeys(filter(None, (file.relative_filename, file.absolute_filename, file.filename))))
        if file.content:
            names = (PureWindowsPath(names[0]).name, *names)
            self._description.embedded[names, self._folder] = file.content
        if file.uv_set not in uv_names and len(uv_names) < UV_SETS:
            uv_names.append(file.uv_set)
        wrap_u, wrap_v = ("clamp" if each == ufbx.WrapMode.CLAMP else "repeat" for each in (file.wrap_u, file.wrap_v))
        # The rows and columns for U, V and the offset.
        transform = matrix_of(file.texture_to_uv)[np.ix_((0, 1, 3), (0, 1, 3))]
        return Map(
            (names, self._folder),
            wrap=(wrap_u, wrap_v),
            uv_set=uv_names.index(file.uv_set) if file.uv_set in uv_names else 0,
            transform=flipped_uv_transform(transform),
        )


def _texture_of(value: Any) -> Any:
    return value.texture if value.texture_enabled else None


def _number(value: Any, default: float) -> float:
    return float(np.nan_to_num(value.value_vec4.x)) if value.has_value else default


def _fraction(value: Any, default: float) -> float:
    return min(max(_number(value, default), 0.0), 1.0)
