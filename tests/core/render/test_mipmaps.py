"""Our own mipmaps are those of the driver, and making them disturbs nothing."""

import numpy as np
import pytest
from support.files import CASE_VIEW
from support.scenes import scene_of, square

from okeditor import Image, Material, OkItem, Renderer, Texture
from okeditor.core.render.capture import pixels_written
from okeditor.core.render.gl import gl
from okeditor.core.render.mipmaps import mipmapped_texture


def levels_of_bound_texture(count):
    return [
        bytes(gl.glGetTexImage(gl.GL_TEXTURE_2D_ARRAY, level, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE))
        for level in range(count)
    ]


@pytest.mark.parametrize("layout", [gl.GL_SRGB8_ALPHA8, gl.GL_RGBA8])
def test_every_level_is_what_the_driver_makes(layout):
    def compare(backend):
        for shape in ((20, 16, 16), (3, 37, 60), (2, 4, 128), (1, 1, 1)):
            pixels = np.random.default_rng(1).integers(0, 256, (*shape, 4), np.uint8)
            mipmapped_texture(backend.programs, layout, pixels)
            ours = levels_of_bound_texture(max(shape[1:]).bit_length())
            gl.glBindTexture(gl.GL_TEXTURE_2D_ARRAY, gl.glGenTextures(1))
            gl.glTexImage3D(gl.GL_TEXTURE_2D_ARRAY, 0, layout, *shape[::-1], 0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels)
            gl.glGenerateMipmap(gl.GL_TEXTURE_2D_ARRAY)
            assert ours == levels_of_bound_texture(len(ours))

    with Renderer(8, 8) as renderer:
        renderer._run(compare)


def test_the_first_count_of_pixels_does_not_include_those_of_mipmaps():
    texture = Texture(Image(np.full((32, 32, 4), 255, np.uint8)))
    frame = scene_of(OkItem("pane", square(), material=Material(texture=texture))).draw(CASE_VIEW)
    with Renderer() as renderer:
        first, second = (renderer._run(lambda backend: pixels_written(backend, frame, 0, 1)) for _ in range(2))
    assert first[0] > 0
    assert first == second
