"""Chooses the shader features and the textures that each row needs. Rows with one variant can share a GL call."""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import MAPS, PASSES, Material, Texture
from okeditor.core.data.mesh import TRIANGLES, AttributeMask
from okeditor.core.frame.queue import Queue
from okeditor.core.render.gl import gl
from okeditor.core.render.programs import Program
from okeditor.core.render.textures import Bindings, Textures

_FEATURES = (
    "LIT", "UNLIT", "MASK", "ALPHA", "EMISSIVE", "SPECULAR", "TRANSMISSION", "VOLUME", "VERTEX_COLORS", "FLAT_NORMALS",
    "TANGENTS",
)  # fmt: skip
# A map that only scales a factor of 0 changes nothing.
_NEEDED_BY = {"emissive_texture": "EMISSIVE", "transmission_texture": "TRANSMISSION", "thickness_texture": "VOLUME"}
_SHAPE_FEATURES = ("MASK", "VERTEX_COLORS", "FLAT_NORMALS", "UV_COUNT", "UV_SETS", "TEXTURE", "LAYERS")
# What else a channel reads. Leaving out the rest lets materials share a shader, so that few need to be compiled.
_FINISH_FEATURES = ("METALLIC_ROUGHNESS_TEXTURE", "SPECULAR", "SPECULAR_GLOSSINESS_TEXTURE")
_CHANNEL_FEATURES = {
    "NORMALS": ("NORMAL_TEXTURE", "TANGENTS"),
    "METALLIC": ("METALLIC_ROUGHNESS_TEXTURE",),
    "ROUGHNESS": _FINISH_FEATURES,
    "SPECULAR": _FINISH_FEATURES,
    "OCCLUSION": ("OCCLUSION_TEXTURE",),
    "EMISSION": ("EMISSIVE", "EMISSIVE_TEXTURE"),
    "TRANSMISSION": ("TRANSMISSION_TEXTURE",),
    "VOLUME": ("VOLUME", "THICKNESS_TEXTURE"),
}
_BIT = {name: 1 << at for at, name in enumerate(_FEATURES)}


class ShaderVariant(NamedTuple):
    defines: frozenset[str]
    shape_defines: frozenset[str]  # Those that are enough to tell which pixels are covered.
    maps: Bindings
    uv_rows: Array  # Two rows of an affine transform for each distinct set of texture coordinates.
    strengths: tuple[float, float]  # Of the normal map and of the occlusion map.

    def channel_defines(self, channel: str) -> set[str]:
        read = _CHANNEL_FEATURES.get(channel, ())
        return {f"CHANNEL_{channel}", *(each for each in self.defines if each.split()[0] in read)}

    def bind(self, program: Program, previous: "ShaderVariant | None", is_new_program: bool) -> None:
        """Binds the textures and sets the uniforms, as far as they differ from those of the variant before."""
        if len(self.uv_rows):
            Textures.bind(self.maps, previous.maps if previous else (None,) * len(self.maps))
            if is_new_program or not previous or self.uv_rows.tobytes() != previous.uv_rows.tobytes():
                gl.glUniform3fv(program["uvRows"], len(self.uv_rows), self.uv_rows)
            if is_new_program or not previous or self.strengths != previous.strengths:
                gl.glUniform2f(program["mapStrength"], *self.strengths)


def _features(material: Material) -> int:
    used = {
        "UNLIT": material.unlit,
        "LIT": not material.unlit,
        "MASK": material.alpha_mode == "mask",
        "ALPHA": material.alpha_mode in ("blend", "additive"),
        "EMISSIVE": any(material.emissive),
        "TRANSMISSION": material.transmission > 0,
        "VOLUME": any(material.absorption),
        "SPECULAR": material.specular is not None,
    }
    return sum(_BIT[name] for name, is_used in used.items() if is_used)


def _usable_maps(material: Material) -> tuple[Texture | None, ...]:
    """Drops unreadable maps but the colour's. As normals or roughness, a placeholder would look like another fault."""
    color, *others = material.maps
    return color, *(None if each is None or each.image.problem else each for each in others)


def variants_of(queue: Queue, textures: Textures) -> tuple[list[ShaderVariant], Array]:
    """Returns the distinct variants, and each row's index among them.

    Rows of one pass that bind the same textures get one shader with all their features, so that only textures and
    pipeline state ever end a GL call. The material table turns off the features that a row does not use.
    """
    primitives, primitive = queue.primitives, queue.primitive
    material, attributes = primitives.material[primitive], primitives.attribute_mask[primitive]
    keys = [(textures.bindings(_usable_maps(m)), (m.normal_scale, m.occlusion_strength)) for m in primitives.materials]
    bindings = {key: at for at, key in enumerate(dict.fromkeys(keys))}

    # The feature bits of each row.
    features = np.array([_features(each) for each in primitives.materials], np.int64)[material]
    lacks_normals = attributes & AttributeMask.NORMALS == 0
    features[attributes & AttributeMask.COLORS > 0] |= _BIT["VERTEX_COLORS"]
    features[attributes & AttributeMask.TANGENTS > 0] |= _BIT["TANGENTS"]
    features[lacks_normals] |= _BIT["FLAT_NORMALS"]
    unlightable = (primitives.topology[primitive] < TRIANGLES) & lacks_normals  # Points and lines have no side.
    features[unlightable] &= ~_BIT["LIT"]

    # A group is one cell of bindings x passes x 2, and gets the union of its rows' features.
    shape, binding = (len(bindings), len(PASSES), 2), np.array([bindings[key] for key in keys], np.int64)[material]
    group = (binding * shape[1] + primitives.render_pass[primitive]) * shape[2] + unlightable
    union = np.zeros(np.prod(shape), np.int64)
    np.bitwise_or.at(union, group, features)
    used, listed = np.flatnonzero(union), list(bindings)
    variants = [_variant(int(union[each]), *listed[each // (shape[1] * shape[2])]) for each in used.tolist()]
    return variants, np.searchsorted(used, group)


def _variant(features: int, maps: Bindings, strengths: tuple[float, float]) -> ShaderVariant:
    defines = {name for name, bit in _BIT.items() if features & bit}
    idle = {name for name, feature in _NEEDED_BY.items() if feature not in defines}
    maps = tuple(None if name in idle else each for name, each in zip(MAPS, maps, strict=True))
    if maps[MAPS.index("normal_texture")] is None:
        defines.discard("TANGENTS")
    # Maps with the same UV set and transform share one varying. Each map's macro is the index of that.
    coordinates: dict[tuple[int, tuple[float, ...]], int] = {}
    for name, texture in zip(MAPS, maps, strict=True):
        if texture is not None:
            at = coordinates.setdefault((texture.uv_set, texture.transform), len(coordinates))
            defines.add(f"{name.upper()} {at}")
            if len(texture.page.images) > 1:
                defines.add("LAYERS")
    metallic, occlusion = (maps[MAPS.index(f"{name}_texture")] for name in ("metallic_roughness", "occlusion"))
    if occlusion and occlusion == metallic and len(occlusion.page.images) == 1:
        defines.add("OCCLUSION_IN_METALLIC_MAP")
    if coordinates:
        defines |= {f"UV_COUNT {len(coordinates)}", "UV_SETS " + ",".join(f"uv{uv_set}" for uv_set, _ in coordinates)}
    return ShaderVariant(
        frozenset(defines),
        frozenset(each for each in defines if each.split()[0] in _SHAPE_FEATURES),
        maps,
        np.array([transform for _, transform in coordinates], np.float32).reshape(-1, 3),
        (min(max(strengths[0], -1e3), 1e3), min(max(strengths[1], 0), 1)),
    )
