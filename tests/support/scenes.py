"""Scenes built in Python."""

import numpy as np

from okeditor import Image, Material, Mesh, OkItem, OkObject, OkScene, Texture

RED, GREEN, BLUE = (1, 0, 0), (0, 1, 0), (0, 0, 1)


def square(half=2.0, uvs=((0, 1), (1, 1), (1, 0), (0, 0))):
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * half
    return Mesh(corners, [0, 1, 2, 0, 2, 3], uvs=uvs)


def pane(name, z=0.0, color=RED, alpha=0.5, half=2.0, cls=OkItem, x=0.0, **material):
    item = cls(name, square(half), material=Material((*color, alpha), **{"unlit": True, **material}))
    item.position = (x, 0, z)
    return item


def group(name, *children, cls=OkObject):
    parent = cls(name)
    for index, child in enumerate(children):
        parent.attach(child, index)
    return parent


def scene_of(*roots):
    scene = OkScene("test")
    for root in roots:
        scene.add_object(root)
    scene.activate()
    return scene


def alpha_texture(alpha, **options):
    pixels = np.full((*np.shape(alpha), 4), 255, np.uint8)
    pixels[..., 3] = alpha
    return Texture(Image(pixels, "alpha"), **{"mag_filter": "nearest", "min_filter": "nearest", **options})


def listing(draws):
    return [(draw.render_pass, draw.path, draw.range) for draw in draws]


def everything(objects):
    for each in objects:
        yield each
        yield from everything(each.children)


def differing(a, b, by=2):
    """The share of pixels that differ."""
    return (np.abs(a.astype(int) - b).max(2) > by).mean()
