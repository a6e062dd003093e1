"""Which shader features and textures each row needs. Rows with one look can share a call."""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import MAPS, Material, Texture
from okeditor.core.data.mesh import TRIANGLES, Has
from okeditor.core.frame.queue import Queue

_FEATURES = ("LIT", "UNLIT", "MASK", "EMISSIVE", "TRANSMISSION", "VERTEX_COLORS", "FLAT_NORMALS", "ALPHA")
_BIT = {name: 1 << at for at, name in enumerate(_FEATURES)}


class Look(NamedTuple):
    defines: frozenset[str]
    maps: tuple[Texture | None, ...]
    uv_rows: Array
    strengths: tuple[float, float]


def _features(material: Material) -> int:
    return (
        _BIT["UNLIT" if material.unlit else "LIT"]
        | _BIT["MASK"] * (material.alpha_mode == "mask")
        | _BIT["ALPHA"] * (material.alpha_mode in ("blend", "additive"))
        | _BIT["EMISSIVE"] * (any(material.emissive) or material.emissive_texture is not None)
        | _BIT["TRANSMISSION"] * (material.transmission > 0)
    )


def looks_of(queue: Queue) -> tuple[list[Look], Array]:
    """The looks, and each row's.

    Rows of one pass with the same textures get one shader that has all their features, so that only textures
    and GL state ever break a run.
    """
    slots, slot = queue.slots, queue.slot
    bindings: dict[tuple[tuple[Texture | None, ...], tuple[float, float]], int] = {}
    binding_of = np.array(
        [bindings.setdefault((m.maps, (m.normal_scale, m.occlusion_strength)), len(bindings)) for m in slots.materials],
        np.int64,
    )
    material, has = slots.material[slot], slots.has[slot]
    features = np.array([_features(m) for m in slots.materials], np.int64)[material]
    features |= _BIT["VERTEX_COLORS"] * (has & Has.COLORS > 0) | _BIT["FLAT_NORMALS"] * (has & Has.NORMALS == 0)
    # Points and lines without normals have no side to light.
    bare = (slots.corners[slot] < TRIANGLES) & (has & Has.NORMALS == 0)
    features[bare] &= ~_BIT["LIT"]
    group = (binding_of[material] * 3 + queue.render_pass) * 2 + bare
    union = np.zeros(len(bindings) * 6, np.int64)
    np.bitwise_or.at(union, group, features)
    used = np.flatnonzero(union)
    keys = list(bindings)
    looks = [_look(int(union[each]), *keys[each // 6]) for each in used.tolist()]
    return looks, np.searchsorted(used, group)


def _look(features: int, maps: tuple[Texture | None, ...], strengths: tuple[float, float]) -> Look:
    defines = {name for name, bit in _BIT.items() if features & bit}
    uv_rows = np.zeros((len(MAPS), 2, 4), np.float32)
    for name, texture, rows in zip(MAPS, maps, uv_rows, strict=True):
        if texture is not None:
            defines |= {"TEXTURED", name.upper()}
            rows[:, :3], rows[0, 3] = np.clip(texture.transform, -1e30, 1e30).reshape(2, 3), texture.uv_set
    return Look(frozenset(defines), maps, uv_rows, strengths)
