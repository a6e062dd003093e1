"""An emitter's particles. They follow from the seed and the time alone, so any moment can be drawn again."""

import math

import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.traits import MAX_PARTICLES, Emitter

FADE_IN = 0.1
# A shape with more vertices than this counts as several particles.
MAX_SHAPE_VERTICES = 8


def _randoms(seed: int, numbers: Array) -> Array:
    """Hashes each particle's number to three values from 0 to 1, with the mixing steps of SplitMix64."""
    bits = (numbers[:, None] * 3 + np.arange(3) + (seed << 32)).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    shares: Array = (bits >> np.uint64(32)) / 2.0**32
    return shares


def particles(emitter: Emitter, time: float, most: int = MAX_PARTICLES) -> tuple[Array, Array]:
    """Returns each living particle's position in the emitter's space, and the share of its life that is over.

    The emitter has always been running, so a scene at rest shows it in full. Past `most`, they are thinned out evenly.
    """
    every = max(math.ceil(emitter.life * emitter.rate / max(most, 1)), 1)
    first, last = (math.floor(moment * emitter.rate / every) for moment in (time - emitter.life, time))
    numbers = (np.arange(first, last) + 1) * every
    age = time - numbers / (emitter.rate or 1)
    # A direction that is uniform within the cone, and a speed within a quarter of the emitter's.
    around, off_axis, pace = _randoms(emitter.seed, numbers).T
    up = 1 - off_axis * (1 - math.cos(math.radians(emitter.spread)))
    out, turn = np.sqrt(1 - up * up), around * 2 * np.pi
    places = np.stack([out * np.cos(turn), up, out * np.sin(turn)], 1)
    places *= (emitter.speed * (0.75 + pace / 2) * age)[:, None]
    places[:, 1] -= emitter.gravity * age * age / 2
    return places, age / emitter.life


def particle_mesh(emitter: Emitter, shape: Mesh, time: float, eye: Array, axes: Array, most: int) -> Mesh | None:
    """Copies `shape` for each particle, far to near. The eye and the view's axes are in the emitter's space."""
    places, over = particles(emitter, time, min(most, most * MAX_SHAPE_VERTICES // len(shape.positions)))
    chosen = np.argsort(-lengths(places - eye), kind="stable")
    if not len(chosen):
        return None
    places, over, count = places[chosen], over[chosen], len(shape.positions)
    values = {name: np.tile(column, (len(places), 1)) for name, column in shape.attributes.items()}
    values["positions"] = (places[:, None] + shape.positions @ axes * emitter.size).reshape(-1, 3)
    if "normals" in values:
        values["normals"] = values["normals"] @ axes
    colors = values.setdefault("colors", np.ones((len(places) * count, 4)))
    colors[:, 3] *= np.repeat(np.clip(np.minimum(over / FADE_IN, (1 - over) / (1 - FADE_IN)), 0, 1), count)
    indices = (shape.indices + (np.arange(len(places)) * count)[:, None]).ravel().astype(np.uint32)
    narrowed = {name: column.astype(np.float32) for name, column in values.items()}
    return Mesh.unchecked(indices=indices, topology=shape.topology, **narrowed)
