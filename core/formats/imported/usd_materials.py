"""Describes USD's materials: networks of UsdPreviewSurface, UsdUVTexture, UsdTransform2d and a primvar reader."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from pxr import Sdf, UsdShade

from okeditor.core.data.material import UV_SETS, Material
from okeditor.core.formats.imported.description import Description, Map, Surface, flipped_uv_transform
from okeditor.core.formats.imported.usd_layers import Layers

# The inputs of UsdPreviewSurface that may have a texture, by our names for them.
_INPUTS = {
    "color": "diffuseColor",
    "opacity": "opacity",
    "metallic": "metallic",
    "roughness": "roughness",
    "normal": "normal",
    "occlusion": "occlusion",
    "emissive": "emissiveColor",
}
_WRAPS = {"clamp": "clamp", "black": "clamp", "mirror": "mirror"}
_WHITE = (1.0, 1.0, 1.0)


class UsdMaterials:
    def __init__(self, layers: Layers, time: Any, description: Description) -> None:
        self._layers, self._time, self._description = layers, time, description
        self._surfaces: dict[object, int] = {}
        self._converted: dict[Any, Surface] = {}
        # For each material, by its path: the primvars that set the colour and the opacity, where any does.
        self._primvars: dict[Any, tuple[str | None, str | None]] = {}

    def bound_to(self, prim: Any) -> Any:
        """Returns the material for real-time use, or None."""
        material, binding = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial(UsdShade.Tokens.preview)
        if not material and binding and (targets := binding.GetTargets()):
            self._description.cannot_read(f"the material {targets[-1]} is bound, but does not exist")
        return material or None

    def surface(self, material: Any, double_sided: bool) -> tuple[int, tuple[str | None, str | None]]:
        """Returns the index of a material's surface, and the names of the primvars that it takes as vertex colours."""
        prim = material.GetPrim()
        path = (prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim).GetPath()
        if path not in self._converted:
            self._converted[path], self._primvars[path] = self._convert(material)
        if (path, double_sided) not in self._surfaces:
            surface = self._converted[path]
            sided = surface._replace(material=replace(surface.material, double_sided=double_sided))
            self._surfaces[path, double_sided] = self._description.add_surface(sided)
        return self._surfaces[path, double_sided], self._primvars[path]

    def display_surface(self, color: tuple[float, ...], blends: bool, double_sided: bool) -> int:
        """Returns the index of the surface for geometry that has only displayColor and displayOpacity."""
        if (key := (color, blends, double_sided)) not in self._surfaces:
            mode = "blend" if blends else "opaque"
            material = Material(color, name="display colour", alpha_mode=mode, double_sided=double_sided)
            self._surfaces[key] = self._description.add_surface(Surface(material, {}))
        return self._surfaces[key]

    def _convert(self, material: Any) -> tuple[Surface, tuple[str | None, str | None]]:
        name = material.GetPrim().GetName()
        shaders = (material.ComputeSurfaceSource(context)[0] for context in ("", "mtlx"))
        shader = next((each for each in shaders if _is_kind(each, "UsdPreviewSurface")), None)
        if shader is None:
            self._description.cannot_read(f"the material '{name}' has no UsdPreviewSurface, so its opacity is unknown")
            return Surface(Material((0.6, 0.6, 0.6), name=name), {}), (None, None)

        maps, factors, primvars, uv_names = dict[str, Map](), dict[str, Any](), dict[str, str](), list[str]()
        # Sketchfab writes a glossiness, which UsdPreviewSurface does not have, in place of the roughness.
        is_glossy = bool(shader.GetInput("glossiness")) and not shader.GetInput("roughness")
        for role, input_name in (_INPUTS | ({"roughness": "glossiness"} if is_glossy else {})).items():
            node, output = _source(shader, input_name)
            if node is None:
                continue
            if _is_kind(node, "UsdUVTexture") and (found := self._map(node, output, uv_names)):
                is_inverted = role == "roughness" and is_glossy
                maps[role] = found._replace(scale=-found.scale, bias=1 - found.bias) if is_inverted else found
                factors[role] = tuple(self._value(node, "scale", (1, 1, 1, 1)))[:3]
            elif _is_kind(node, "UsdPrimvarReader") and role in ("color", "opacity"):
                primvars[role], factors[role] = str(self._value(node, "varname", "")), _WHITE
            elif role == "opacity":
                self._description.cannot_read(
                    f"the opacity of the material '{name}' comes from a node that is not read"
                )
            else:
                self._description.leave_out("shader nodes other than image textures")

        def number(input_name: str, default: float) -> float:
            return float(np.nan_to_num(self._value(shader, input_name, default)).clip(0, 1))

        is_specular = bool(self._value(shader, "useSpecularWorkflow", 0))
        if is_specular:
            self._description.leave_out("specular colours")
            maps.pop("metallic", None)
        for unread in ("clearcoat", "displacement"):
            if _source(shader, unread)[0] or self._value(shader, unread, 0):
                self._description.leave_out(unread)
        varies = "opacity" in maps or "opacity" in primvars
        opacity, threshold = 1.0 if varies else number("opacity", 1), number("opacityThreshold", 0)
        color = factors.get("color") or self._value(shader, "diffuseColor", (0.18, 0.18, 0.18))
        plain = Material(
            (*np.clip(color, 0, 1).tolist(), opacity),
            name=name,
            alpha_mode="opaque" if opacity == 1 and not varies else "mask" if threshold else "blend",
            alpha_cutoff=threshold or 0.5,
            metallic=0 if is_specular else number("metallic", 0),
            roughness=1 - number("glossiness", 0.5) if is_glossy else number("roughness", 0.5),
            emissive=tuple(np.maximum(factors.get("emissive") or self._value(shader, "emissiveColor", (0, 0, 0)), 0)),
        )
        return Surface(plain, maps, tuple(uv_names)), (primvars.get("color"), primvars.get("opacity"))

    def _map(self, texture: Any, output: str, uv_names: list[str]) -> Map | None:
        """Follows a texture's coordinates back to their primvar, whose name it adds to `uv_names`."""
        asset = self._value(texture, "file", None)
        if not isinstance(asset, Sdf.AssetPath) or not (file := self._layers.file_of(asset.path)):
            return None
        transform, (node, _) = np.eye(3), _source(texture, "st")
        for _ in range(8):  # Nodes may be connected in a circle.
            if not _is_kind(node, "UsdTransform2d"):
                break
            angle = math.radians(self._value(node, "rotation", 0))
            (width, height), (x, y) = self._value(node, "scale", (1, 1)), self._value(node, "translation", (0, 0))
            cos, sin = math.cos(angle), math.sin(angle)
            transform = transform @ [[cos * width, -sin * height, x], [sin * width, cos * height, y], [0, 0, 1]]
            node, _ = _source(node, "in")
        primvar = str(self._value(node, "varname", "st")) if node else "st"
        if primvar not in uv_names and len(uv_names) < UV_SETS:
            uv_names.append(primvar)
        channel = max("rgba".find(output[:1]), 0)
        wrap_s, wrap_t = (_WRAPS.get(self._value(texture, name, ""), "repeat") for name in ("wrapS", "wrapT"))
        return Map(
            file,
            "RGBA"[channel],
            float(self._value(texture, "scale", (1, 1, 1, 1))[channel]),
            float(self._value(texture, "bias", (0, 0, 0, 0))[channel]),
            (wrap_s, wrap_t),
            uv_names.index(primvar) if primvar in uv_names else 0,
            flipped_uv_transform(transform),
        )

    def _value(self, shader: Any, name: str, default: Any) -> Any:
        """Returns the value of an input, which may be set on the material and connected from there."""
        attribute = _producer(shader, name)
        if attribute is None or (value := attribute.Get(self._time)) is None:
            return default
        self._description.is_animated |= attribute.ValueMightBeTimeVarying()
        return value


def _producer(shader: Any, name: str) -> Any:
    shader_input = shader.GetInput(name)
    return next(iter(shader_input.GetValueProducingAttributes()), None) if shader_input else None


def _source(shader: Any, name: str) -> tuple[Any, str]:
    """Returns the node that an input is connected to and the name of its output, or None if the input is a value."""
    attribute = _producer(shader, name)
    if attribute is not None and UsdShade.Output.IsOutput(attribute):
        return UsdShade.Shader(attribute.GetPrim()), attribute.GetBaseName()
    # Exporters also connect to an output that the node does not declare.
    shader_input = shader.GetInput(name)
    for path in shader_input.GetAttr().GetConnections() if shader_input else ():
        node = UsdShade.Shader(shader.GetPrim().GetStage().GetPrimAtPath(path.GetPrimPath()))
        if node and path.name.startswith("outputs:"):
            return node, path.name.removeprefix("outputs:")
    return None, ""


def _is_kind(shader: Any, kind: str) -> bool:
    """MaterialX has the same nodes, under names such as ND_UsdUVTexture_23."""
    return bool(shader) and str(shader.GetIdAttr().Get()).removeprefix("ND_").startswith(kind)
