"""The numpy sampler, against a plain loop and against OpenGL."""

import itertools
import math

import numpy as np
import pytest
from support.scenes import alpha_texture, scene_of, square

from okeditor import Material, OkItem, View
from okeditor.core.data.material import FILTERS, WRAPS
from okeditor.core.diagnose.alpha import alpha_plane
from okeditor.core.diagnose.mipmaps import Mipmaps


def texel_index(at, size, wrap):
    if wrap == "clamp":
        return min(max(at, 0), size - 1)
    return size - 1 - at % size if wrap == "mirror" and at // size % 2 else at % size


def slow_sample(alpha, texture, u, v, lod):
    within, _, between = (texture.min_filter if lod > 0 else texture.mag_filter).partition("_mipmap_")

    def in_level(level):
        height, width = (max(side >> level, 1) for side in alpha.shape)
        means = alpha.reshape(height, alpha.shape[0] // height, width, -1).mean((1, 3)) / 255

        def texel(x, y):
            return means[texel_index(y, height, texture.wrap[1]), texel_index(x, width, texture.wrap[0])]

        if within == "nearest":
            return texel(math.floor(u * width), math.floor(v * height))
        x, y = u * width - 0.5, v * height - 0.5
        around = itertools.product(*((math.floor(each), math.floor(each) + 1) for each in (x, y)))
        return sum(texel(i, j) * (1 - abs(x - i)) * (1 - abs(y - j)) for i, j in around)

    if between == "linear":
        return in_level(int(lod)) * (1 - lod % 1) + in_level(int(lod) + 1) * (lod % 1)
    return in_level(round(lod) if between else 0)


@pytest.mark.parametrize("min_filter", FILTERS)
@pytest.mark.parametrize("wrap", WRAPS)
def test_sampling_equals_a_plain_loop(min_filter, wrap):
    rng = np.random.default_rng(FILTERS.index(min_filter))
    alpha, uvs, lods = rng.integers(256, size=(256, 8)), rng.uniform(-2, 3, (80, 2)), rng.uniform(-2, 10, 80)
    texture = alpha_texture(alpha, wrap=(wrap, "repeat"), min_filter=min_filter, mag_filter=rng.choice(FILTERS[:2]))
    [fast] = Mipmaps(texture.image, alpha_plane).sample(texture, uvs, lods)
    slow = [slow_sample(alpha, texture, *uv, lod) for uv, lod in zip(uvs, lods, strict=True)]
    assert fast == pytest.approx(slow, abs=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (129, 3), (257, 100), (131, 130)])
def test_the_last_level_of_any_size_is_the_mean(shape):
    alpha = np.random.default_rng(0).integers(100, 156, size=shape)
    texture = alpha_texture(alpha, min_filter="linear_mipmap_linear")
    [[last]] = Mipmaps(texture.image, alpha_plane).sample(texture, np.array([[0.3, 0.6]]), 20)
    assert last * 255 == pytest.approx(alpha.mean(), abs=3)


@pytest.mark.parametrize("side", [64, 512, 1024])
def test_sampling_equals_opengl(side, renderer):
    alpha, pixels = np.random.default_rng(side).integers(256, size=(side, side)), 256
    texture = alpha_texture(alpha, min_filter="linear_mipmap_linear", mag_filter="linear")
    view = View(eye=(0, 0, 1), target=(0, 0, 0), fov=90, size=(pixels, pixels))

    def drawn(color):
        material = Material(color, alpha_mode="blend", unlit=True, texture=texture)
        return renderer.render(scene_of(OkItem("a", square(1), material=material)), view).image[..., 0].astype(int)

    centres = (np.arange(pixels) + 0.5) / pixels
    uvs = np.stack(np.meshgrid(centres, centres), -1)
    [ours] = Mipmaps(texture.image, alpha_plane).sample(texture, uvs, math.log2(side / pixels))
    assert np.abs(drawn((1, 1, 1)) - drawn((0, 0, 0)) - ours * 255).max() < 4
