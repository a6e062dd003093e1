"""Sorts the faces of a blended mesh by the alpha that they sample, so that as little as possible is left to blend."""

from functools import lru_cache
from typing import Literal

import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.data.material import Material, Texture
from okeditor.core.data.mesh import Mesh
from okeditor.core.diagnose.alpha import CLEAR_UP_TO, CUTOUT_SOFT_SHARE, SOLID_FROM, row_sums, texels_by_face
from okeditor.core.edit.remeshing import faces_of, recessed, submesh, turnable, unposed

# A fringe lies this share of its mesh's size behind its core: some steps of a depth buffer, and far less than a pixel.
# Much more would show its solid texels beside the core.
RECESS = 2e-5

# "solid" takes out the faces that are solid all over. "cut-outs" also takes those with few soft texels, and "mask" all.
# "core" leaves every face blended, over a cut-out copy that has the solid texels.
Method = Literal["solid", "cut-outs", "mask", "core"]
Role = Literal["blend", "opaque", "mask"]


def split_by_alpha(
    mesh: Mesh, material: Material, method: Method, level: float, keeps_tangents: bool = False
) -> dict[Role, Mesh]:
    """Returns a mesh for each alpha mode that is needed. From `level` on, an alpha counts as solid.

    Under "core" the blended mesh is one-sided.
    """
    is_solid, reaches_level, is_cutout = _classes(mesh, material, level)
    none = np.zeros(len(is_solid), bool)
    if method == "core":
        roles: dict[Role, Array] = {
            "blend": ~is_solid,
            "opaque" if is_solid[reaches_level].all() else "mask": reaches_level,
        }
    else:
        masked = {"solid": none, "cut-outs": is_cutout, "mask": ~none}[method] & ~is_solid
        # Solid faces draw as well with the cut-outs, which saves a draw.
        roles = {"blend": ~is_solid & ~masked, "mask" if masked.any() else "opaque": masked | is_solid}
    parts = {
        role: mesh if own.all() else submesh(mesh, np.flatnonzero(own)) for role, own in roles.items() if own.any()
    }
    if method == "core" and len(parts) == 2:
        parts["blend"] = _as_fringe(
            parts["blend"], material, float(lengths(np.ptp(unposed(mesh).positions, axis=0))), keeps_tangents
        )
    return parts


def _as_fringe(mesh: Mesh, material: Material, size: float, keeps_tangents: bool) -> Mesh:
    """Where its core is drawn, a fringe must fail the depth test. Or it would paint over the fringes before it."""
    faces = np.arange(len(mesh.indices) // 3)
    if material.double_sided:
        is_back = np.repeat([True, False], len(faces))
        mesh = submesh(
            turnable(mesh, material), np.tile(faces, 2), is_back, one_sided=True, keeps_tangents=keeps_tangents
        )
    return recessed(mesh, size * RECESS)


def _classes(mesh: Mesh, material: Material, level: float) -> tuple[Array, Array, Array]:
    """Marks the faces whose alpha is at least `level` everywhere, those where it is anywhere, and the cut-outs."""
    faces = faces_of(mesh)
    painted = np.ones(faces.shape) if mesh.colors is None else mesh.colors[faces, 3]
    least, most, factor = painted.min(1), painted.max(1), material.color[3]
    if material.texture is None or not material.texture.image.has_alpha:
        return least * factor >= level, most * factor >= level, np.zeros(len(faces), bool)
    sums = _solid_and_soft(material.texture, level * 255 / max(factor, 1e-9))
    (solid, soft), texels = texels_by_face(mesh, material.texture, sums)
    is_unpainted = least > 0.998
    is_cutout = is_unpainted & (soft <= CUTOUT_SOFT_SHARE * texels) & (factor >= SOLID_FROM / 255)
    return is_unpainted & (solid == texels), (solid > 0) & (most >= level), is_cutout


@lru_cache(maxsize=1)  # The meshes of one material come one after another.
def _solid_and_soft(texture: Texture, solid_from: float) -> list[Array]:
    return row_sums(texture, lambda alpha: [alpha >= solid_from, (alpha > CLEAR_UP_TO) & (alpha < SOLID_FROM)])
