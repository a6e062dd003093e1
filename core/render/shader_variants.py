"""Which shader features and textures each row needs. Rows with one look can share a call."""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import MAPS, Material, Texture
from okeditor.core.data.mesh import TRIANGLES, AttributeMask
from okeditor.core.render.textures import Bindings, Textures
from okeditor.core.traversal.scene_queue import SceneQueue

_FEATURES = (
    "LIT", "UNLIT", "MASK", "ALPHA", "EMISSIVE", "SPECULAR", "TRANSMISSION", "VOLUME", "VERTEX_COLORS", "FLAT_NORMALS",
    "TANGENTS",
)  # fmt: skip
# A map that only scales a factor of 0 changes nothing.
_NEEDED_BY = {"emissive_texture": "EMISSIVE", "transmission_texture": "TRANSMISSION", "thickness_texture": "VOLUME"}
_SHAPE_FEATURES = ("MASK", "VERTEX_COLORS", "FLAT_NORMALS", "UV_COUNT", "UV_SETS", "TEXTURE", "LAYERS")
_BIT = {name: 1 << at for at, name in enumerate(_FEATURES)}


class ShaderVariant(NamedTuple):
    """`shape_defines` are enough to tell which pixels are covered. `uv_rows` are the transforms of the maps' UVs."""

    defines: frozenset[str]
    shape_defines: frozenset[str]
    maps: Bindings
    uv_rows: Array
    strengths: tuple[float, float]


def _features(material: Material) -> int:
    return (
        _BIT["UNLIT" if material.unlit else "LIT"]
        | _BIT["MASK"] * (material.alpha_mode == "mask")
        | _BIT["ALPHA"] * (material.alpha_mode in ("blend", "additive"))
        | _BIT["EMISSIVE"] * any(material.emissive)
        | _BIT["TRANSMISSION"] * (material.transmission > 0)
        | _BIT["VOLUME"] * any(material.absorption)
        | _BIT["SPECULAR"] * (material.specular is not None)
    )


def _shown(material: Material) -> tuple[Texture | None, ...]:
    """A placeholder stands in for the colour only: as normals or roughness it would look like a different fault."""
    color, *others = material.maps
    return color, *(None if each is None or each.image.problem else each for each in others)


def looks_of(queue: SceneQueue, textures: Textures) -> tuple[list[ShaderVariant], Array]:
    """The looks, and each row's.

    Rows of one pass with the same pages of textures get one shader that has all their features, so that only textures
    and GL state ever break a run.
    """
    primitives, primitive = queue.primitives, queue.primitive
    bindings: dict[tuple[Bindings, tuple[float, float]], int] = {}
    binding_of = np.array(
        [
            bindings.setdefault((textures.bindings(_shown(m)), (m.normal_scale, m.occlusion_strength)), len(bindings))
            for m in primitives.materials
        ],
        np.int64,
    )
    material, has = primitives.material[primitive], primitives.attribute_mask[primitive]
    features = np.array([_features(m) for m in primitives.materials], np.int64)[material]
    features |= _BIT["VERTEX_COLORS"] * (has & AttributeMask.COLORS > 0) | _BIT["FLAT_NORMALS"] * (
        has & AttributeMask.NORMALS == 0
    )
    features |= _BIT["TANGENTS"] * (has & AttributeMask.TANGENTS > 0)
    # Points and lines without normals have no side to light.
    bare = (primitives.topology[primitive] < TRIANGLES) & (has & AttributeMask.NORMALS == 0)
    features[bare] &= ~_BIT["LIT"]
    group = (binding_of[material] * 3 + queue.render_pass) * 2 + bare
    union = np.zeros(len(bindings) * 6, np.int64)
    np.bitwise_or.at(union, group, features)
    used = np.flatnonzero(union)
    keys = list(bindings)
    looks = [_look(int(union[each]), *keys[each // 6]) for each in used.tolist()]
    return looks, np.searchsorted(used, group)


def _look(features: int, maps: Bindings, strengths: tuple[float, float]) -> ShaderVariant:
    defines = {name for name, bit in _BIT.items() if features & bit}
    idle = {name for name, feature in _NEEDED_BY.items() if feature not in defines}
    maps = tuple(None if name in idle else each for name, each in zip(MAPS, maps, strict=True))
    if maps[MAPS.index("normal_texture")] is None:
        defines.discard("TANGENTS")
    coordinates: dict[tuple[int, tuple[float, ...]], int] = {}
    for name, texture in zip(MAPS, maps, strict=True):
        if texture is not None:
            at = coordinates.setdefault((texture.uv_set, texture.transform), len(coordinates))
            defines.update([f"{name.upper()} {at}", *["LAYERS"] * (len(texture.page.images) > 1)])
    if coordinates:
        defines |= {f"UV_COUNT {len(coordinates)}", "UV_SETS " + ",".join(f"uv{uv_set}" for uv_set, _ in coordinates)}
    return ShaderVariant(
        frozenset(defines),
        frozenset(each for each in defines if each.split()[0] in _SHAPE_FEATURES),
        maps,
        np.array([transform for _, transform in coordinates], np.float32).reshape(-1, 3),
        (min(max(strengths[0], -1e3), 1e3), min(max(strengths[1], 0), 1)),
    )
