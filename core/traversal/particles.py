"""An emitter's particles. They follow from the seed and the time alone, so any moment can be drawn again."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, lengths, starts_of
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.traits import Emitter

FADE_IN = 0.1
# A shape with more vertices than this counts as several particles.
MAX_SHAPE_VERTICES = 8


class Emission(NamedTuple):
    """One emitter as a view sees it. The eye and the view's axes are in the emitter's space."""

    emitter: Emitter
    shape: Mesh
    time: float
    eye: Array
    axes: Array


def _randoms(seeds: Array, numbers: Array) -> Array:
    """Hashes each particle's number to three values from 0 to 1, with the mixing steps of SplitMix64."""
    keys = (numbers * 3 + (seeds << 32))[:, None] + np.arange(3)
    bits = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    shares: Array = (bits >> np.uint64(32)) / 2.0**32
    return shares


def particles(emitters: Sequence[Emitter], times: Sequence[float], most: Sequence[int]) -> tuple[Array, Array, Array]:
    """Returns each living particle's position in its emitter's space, the share of its life that is over, and the
    number of particles of each emitter. They are listed one emitter after another.

    An emitter has always been running, so a scene at rest shows it in full. Past `most`, they are thinned out evenly.
    """
    settings = [
        (time, each.life, each.rate, math.cos(math.radians(each.spread)), each.speed, each.gravity)
        for each, time in zip(emitters, times, strict=True)
    ]
    time, life, rate, _, _, _ = by_emitter = np.array(settings).T
    every = np.maximum(np.ceil(life * rate / np.maximum(most, 1)), 1).astype(np.int64)
    first, last = (np.floor(moment * rate / every).astype(np.int64) for moment in (time - life, time))
    counts = last - first

    # From here on the arrays are (particles,).
    time, life, rate, lowest, speed, gravity = np.repeat(by_emitter, counts, 1)
    numbers = concat_ranges(first + 1, counts) * np.repeat(every, counts)
    age = time - numbers / rate
    # A direction that is uniform within the cone, and a speed within a quarter of the emitter's.
    around, off_axis, pace = _randoms(np.repeat([each.seed for each in emitters], counts), numbers).T
    up = 1 - off_axis * (1 - lowest)
    out, turn = np.sqrt(1 - up * up), around * 2 * np.pi
    places = np.stack([out * np.cos(turn), up, out * np.sin(turn)], 1)
    places *= (speed * (0.75 + pace / 2) * age)[:, None]
    places[:, 1] -= gravity * age * age / 2
    return places, age / life, counts


def particle_meshes(emissions: Sequence[Emission], most: int) -> list[Mesh | None]:
    """Makes a mesh for each emitter that has particles: a copy of its shape for each of up to `most`, far to near.

    Emitters whose shapes have the same layout are worked out together, since numpy's calls cost more than their work.
    """
    alike = defaultdict[object, list[int]](list)
    for at, each in enumerate(emissions):
        alike[len(each.shape.positions), len(each.shape.indices), *each.shape.attributes].append(at)
    made: dict[int, Mesh | None] = {}
    for group in alike.values():
        made.update(zip(group, _meshes_of_alike([emissions[at] for at in group], most), strict=True))
    return [made[at] for at in range(len(emissions))]


def _meshes_of_alike(emissions: list[Emission], most: int) -> Iterator[Mesh | None]:
    emitters, shapes, times, eyes, all_axes = zip(*emissions, strict=True)
    vertices, axes = len(shapes[0].positions), np.array(all_axes)
    places, over, counts = particles(emitters, times, [min(most, most * MAX_SHAPE_VERTICES // vertices)] * len(shapes))
    starts = starts_of(counts)
    spans = [slice(start, start + count) for start, count in zip(starts.tolist(), counts.tolist(), strict=True)]
    nearness = -lengths(places - np.repeat(eyes, counts, 0))
    order = np.concatenate([nearness[span].argsort(kind="stable") for span in spans]) + np.repeat(starts, counts)
    places, over = places[order], over[order]

    # The attributes are (emitters, vertices, width) at first, and (particles, vertices, width) in `values`.
    own = {name: np.array([getattr(shape, name) for shape in shapes]) for name in shapes[0].attributes}
    own.setdefault("colors", np.ones((len(shapes), vertices, 4)))
    own["positions"] = own["positions"] @ axes * np.reshape([each.size for each in emitters], (-1, 1, 1))
    if "normals" in own:
        own["normals"] = own["normals"] @ axes
    values = {name: np.repeat(column, counts, 0) for name, column in own.items()}
    values["positions"] += places[:, None]
    values["colors"][..., 3] *= np.clip(np.minimum(over / FADE_IN, (1 - over) / (1 - FADE_IN)), 0, 1)[:, None]
    values = {name: column.astype(np.float32, copy=False) for name, column in values.items()}
    indices = np.repeat(np.array([shape.indices for shape in shapes], np.uint32), counts, 0)
    indices += (concat_ranges(np.zeros_like(counts), counts) * vertices).astype(np.uint32)[:, None]

    for shape, span in zip(shapes, spans, strict=True):
        kept = {name: column[span].reshape(-1, column.shape[2]) for name, column in values.items()}
        is_empty = span.start == span.stop
        yield None if is_empty else Mesh.unchecked(indices=indices[span].ravel(), topology=shape.topology, **kept)
