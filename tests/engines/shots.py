"""A shot: a model and the views in which every engine draws it. Its picture has the views one below the other."""

import hashlib
import json
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from okeditor import View, load

SIZE, BACKGROUND, FOV = (320, 240), (52, 57, 67), 50
# None lies along an axis, where the sort keys of a tidy model would tie.
DIRECTIONS = ((0.31, 0.23, 0.92), (-0.83, 0.47, -0.29), (0.43, -0.19, -0.88))


@dataclass(frozen=True)
class Shot:
    """Each of `views` has an eye, a target, a fov, a near and a far. `statements` run in the engine after loading."""

    name: str
    glb: bytes
    views: tuple[dict, ...]
    statements: tuple[dict, ...] = ()

    @property
    def job(self):
        return {"size": SIZE, "background": BACKGROUND, "views": self.views, "statements": self.statements}

    @cached_property
    def key(self):
        return digest(self.glb, json.dumps(self.job).encode())

    @cached_property
    def scene(self):
        return open_scene(self.glb)

    def views_under(self, engine):
        return [View(**each, size=SIZE, background=BACKGROUND, engine=engine) for each in self.views]


def digest(*parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()[:20]


def open_scene(glb):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.glb")).write_bytes(glb)
        return load(path).scene


def framed(name, gltf, directions):
    """Returns a shot whose views the model just fills. They are rounded, so that they are the same everywhere."""
    glb = gltf.glb()
    queue = open_scene(glb).queue()
    corners = queue.corners(np.arange(len(queue))).reshape(-1, 3)
    radius = np.linalg.norm(np.ptp(corners, axis=0)) / 2
    digits = 3 - int(np.floor(np.log10(radius)))
    views = []
    for direction in directions:
        view = View(fov=FOV, size=SIZE).framing(corners, direction, margin=1.02)
        lens = {"eye": view.eye, "target": view.target, "near": view.distance / 20, "far": view.distance + 2 * radius}
        views.append({key: (np.round(value, digits) + 0.0).tolist() for key, value in lens.items()} | {"fov": FOV})
    return Shot(name, glb, tuple(views))
