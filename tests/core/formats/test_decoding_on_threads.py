"""Images that are decoded side by side come back in order, each with its own fault."""

import io
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image

from okeditor.core.formats import load_context
from okeditor.core.formats.images import ImageSource, try_images


def png(pixels):
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


def test_each_image_keeps_its_place_among_damaged_ones_and_those_left_for_later(monkeypatch):
    monkeypatch.setattr(load_context, "KEPT_IMAGE_BYTES", 10 * 300 * 400 * 4)
    pixels = [np.full((300, 400, 4), shade, np.uint8) for shade in range(14)]
    files = [png(each) for each in pixels]
    files[2], files[5] = b"no image", files[5][:200]
    sources = [ImageSource(str(at), partial(bytes, data), None) for at, data in enumerate(files)]
    images = list(try_images(load_context.LoadContext(Path()), sources))
    assert [image.name for image in images if image.problem] == ["2", "5"]
    assert [at for at, image in enumerate(images) if not np.array_equal(image.pixels, pixels[at])] == [2, 5]
