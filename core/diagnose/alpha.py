"""Finds the alpha values that a mesh really samples. An atlas often has holes that a given mesh never touches."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, starts_of
from okeditor.core.data.material import Material, Texture
from okeditor.core.data.mesh import Mesh

# Between these bytes a texel is soft: neither a hole nor solid.
CLEAR_UP_TO, SOLID_FROM = 25, 230
# A cut-out has at most this share of soft texels.
CUTOUT_SOFT_SHARE = 0.1
# A face with this share of soft texels is a pane of glass, unless it is as small as the edge of a leaf.
PANE_SOFT_SHARE, PANE_TEXELS = 0.9, 16
MAX_SPANS = 3_000_000


class SampledAlpha(NamedTuple):
    """`soft` and `solid` are shares of the sampled texels. With `has_panes`, most soft ones fill faces of their own."""

    all_one: bool
    all_zero: bool
    soft: float
    solid: float
    has_panes: bool = False

    @property
    def is_cutout(self) -> bool:
        """A small soft glow in a clear texture is "nearly all 0" too, but MASK would ruin it."""
        return self.soft <= min(CUTOUT_SOFT_SHARE, self.solid) and self.solid > 0 and not self.has_panes


def texture_uvs(mesh: Mesh, texture: Texture, vertices: Array) -> Array:
    uvs = mesh.uv_set(texture.uv_set)
    return texture.mapped(np.zeros((*vertices.shape, 2)) if uvs is None else uvs[vertices]).clip(-1e6, 1e6)


def alpha_plane(pixels: Array) -> list[Array]:
    return [pixels[..., 3] / np.float32(255)]


def shown_alpha(material: Material, alpha: Array) -> Array:
    """Returns how much of a fragment with this alpha shows, under the material's alpha mode."""
    if material.alpha_mode == "mask":
        return (alpha >= material.alpha_cutoff).astype(np.float32)
    return np.ones_like(alpha) if material.alpha_mode == "opaque" else alpha.clip(0, 1)


def wrapped(texel: Array, size: Array | int, wrap: str) -> Array:
    """Applies a sampler's wrap mode to texel coordinates along one axis."""
    if wrap == "clamp":
        return np.clip(texel, 0, size - 1)
    folded = texel % (2 * size if wrap == "mirror" else size)
    return np.where(folded < size, folded, 2 * size - 1 - folded)


class AlphaReader:
    """`of(mesh, material)` returns a SampledAlpha, and remembers it."""

    def __init__(self) -> None:
        self._row_sums = lru_cache(1)(partial(row_sums, tests=_alpha_classes))
        self.of = cache(self._read)

    def _read(self, mesh: Mesh, material: Material) -> SampledAlpha:
        factor = np.array([material.color[3]]) * (1 if mesh.colors is None else mesh.colors[mesh.indices, 3])
        not_one, not_zero, soft, solid = 0.0, 1.0, 0.0, 1.0
        has_panes = False
        if material.texture is not None and material.texture.image.has_alpha:
            counts, texels = texels_by_face(mesh, material.texture, self._row_sums(material.texture))
            not_one, not_zero, soft, solid = (float(each.sum() / texels.sum()) for each in counts)
            is_pane = (counts[2] >= PANE_SOFT_SHARE * texels) & (texels >= PANE_TEXELS)
            has_panes = bool(counts[2][is_pane].sum() > counts[2].sum() / 2)
        least, most = float(factor.min()) * 255, float(factor.max()) * 255
        if least < SOLID_FROM:
            soft, solid = not_zero, 0.0
        return SampledAlpha(not not_one and least > 254.5, not not_zero or most < 0.5, soft, solid, has_panes)


def _alpha_classes(alpha: Array) -> list[Array]:
    """Marks the texels that are not 1, not 0, soft and solid."""
    return [alpha < 255, alpha > 0, (alpha > CLEAR_UP_TO) & (alpha < SOLID_FROM), alpha >= SOLID_FROM]


def row_sums(texture: Texture, tests: Callable[[Array], list[Array]]) -> list[Array]:
    """Returns running counts along each row of texels. `tests` makes masks of the alpha bytes to count."""
    alpha = texture.image.pixels[..., 3]
    if texture.wrap[0] == "mirror":
        alpha = np.hstack([alpha, alpha[:, ::-1]])
    count_type = np.int16 if alpha.shape[1] < 2**15 else np.int32
    return [np.cumulative_sum(mask, axis=1, dtype=count_type, include_initial=True) for mask in tests(alpha)]


def texels_by_face(mesh: Mesh, texture: Texture, sums: list[Array]) -> tuple[list[Array], Array]:
    """Returns how many texels each face covers: of those that each of `sums` counts, and in all.

    Each face is rasterised in texture space into one span for each texel row that it touches. Running sums along
    the rows then count a span's texels with two lookups, however long it is.
    """
    (width, height), period = texture.image.size, sums[0].shape[1] - 1
    corners = texture_uvs(mesh, texture, mesh.indices.reshape(-1, mesh.topology)) * (width, height)
    top = np.floor(corners[..., 1].min(1) + 1e-6).astype(np.int64)
    rows = np.maximum(np.ceil(corners[..., 1].max(1) - 1e-6).astype(np.int64) - top, 1)
    if rows.sum() > MAX_SPANS:  # Tiled so often that it surely samples everything.
        return [np.full(len(rows), each[:, -1].sum()) for each in sums], np.full(len(rows), height * period)
    row = concat_ranges(top, rows)
    left, right = _spans(np.repeat(corners, rows, axis=0), row)
    row = wrapped(row, height, texture.wrap[1])
    if texture.wrap[0] == "clamp":
        left, right = np.clip(left, 0, width - 1), np.clip(right, 1, width)
    # A span may wrap around the texture several times. Each whole lap counts the entire row.
    laps, left_at, right_at, first = right // period - left // period, left % period, right % period, starts_of(rows)
    counts = (laps * each[row, -1] + each[row, right_at] - each[row, left_at] for each in sums)
    return [np.add.reduceat(each, first) for each in counts], np.add.reduceat(right - left, first)


def _spans(corners: Array, row: Array) -> tuple[Array, Array]:
    """Returns the texels that each face touches in its row, from `left` up to `right`.

    Each edge is clipped to the row, and the span reaches from the leftmost of the clipped ends to the rightmost.
    """
    (x0, y0), (x1, y1) = np.moveaxis(corners, 2, 0), np.moveaxis(np.roll(corners, 1, axis=1), 2, 0)
    top = row[:, None]
    crosses = (np.maximum(y0, y1) >= top - 1e-6) & (np.minimum(y0, y1) <= top + 1)
    rise = np.where(y0 == y1, 1, y1 - y0)
    ends = [x0 + (x1 - x0) * (np.clip(y, top, top + 1) - y0) / rise for y in (y0, y1)]
    ends = [np.where(y0 == y1, x, end) for x, end in zip((x0, x1), ends, strict=True)]
    left = np.floor(np.where(crosses, np.minimum(*ends), np.inf).min(1) + 1e-6).astype(np.int64)
    right = np.ceil(np.where(crosses, np.maximum(*ends), -np.inf).max(1) - 1e-6).astype(np.int64)
    return left, np.maximum(right, left + 1)
