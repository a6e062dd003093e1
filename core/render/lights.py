"""The scene's punctual lights, and how they are exposed beside the studio, as the shaders' Lights block wants them."""

import math

import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.data.light import Light
from okeditor.core.frame.view import View
from okeditor.core.traversal.scene_queue import REASONS, Reason, SceneQueue

# A shader with a fixed number of lights is faster, and a few such numbers save compiling one for every count.
CAPACITIES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
MAX_LIGHTS = CAPACITIES[-1]
# However strong a light is, exposure brings it down to this, where the studio gives about 1. A lamp gets more
# than a sun, since little of the scene is as near to it as the nearest point.
FULL_LAMP, FULL_SUN = 5.0, 2.0
# The light on a surface levels off towards this, so that it keeps its colours however near a lamp is.
BRIGHTEST = 1.3
LEAST_STUDIO = 1 / 3

_SHINES = np.array([each in (Reason.DRAWN, Reason.NO_GEOMETRY, Reason.NO_PASS, Reason.ZERO_SCALE) for each in REASONS])


def _numbers(light: Light) -> tuple[float, ...]:
    outer, inner = (math.cos(math.radians(angle)) for angle in (light.cone, min(light.inner_cone, light.cone)))
    steepness = 1 / max(inner - outer, 1e-6) if light.type == "spot" else 0
    return (
        *(channel * light.intensity for channel in light.color),
        light.type != "directional",
        max(light.range or math.inf, 1e-15) ** -2,
        steepness,
        -outer * steepness if steepness else 1,
    )


class Lights:
    """Those that a queue leaves on. The exposure does not depend on the view, so orbiting changes no brightness."""

    def __init__(self, queue: SceneQueue) -> None:
        lights, traversal = queue.snapshot.lights, queue.traversal
        nodes = np.array(sorted(lights), np.int64)
        nodes = nodes[np.isin(nodes, traversal.nodes)]
        nodes = nodes[_SHINES[queue.reason[traversal.position[nodes]]]]
        numbers = np.array([_numbers(lights[node]) for node in nodes.tolist()]).reshape(-1, 7)
        back, place = queue.transforms.matrix[nodes, :3, 2:].transpose(2, 0, 1)
        back = np.where(lengths(back)[:, None] > 0, back, (0, 0, 1))
        on = numbers[:, :3].any(1)
        self._color, self._place, self._back = numbers[on, :3], place[on], (back / lengths(back)[:, None])[on]
        self._placed, self._falloff, self._steepness, self._offset = numbers[on, 3:].T
        lux = self._lux_on_scene(queue.source)
        # A weak light is shown as it is, beside the whole studio. A strong one takes the studio's place.
        self._exposure = 1 / (math.pi + (lux / np.where(self._placed, FULL_LAMP, FULL_SUN)).max(initial=0))
        self._studio = 1 - (1 - LEAST_STUDIO) * math.tanh(lux.max(initial=0) * self._exposure)

    def __len__(self) -> int:
        return len(self._color)

    @property
    def capacity(self) -> int:
        return next((each for each in CAPACITIES if each >= len(self)), MAX_LIGHTS)

    def _lux(self, gap: Array, least: float) -> Array:
        """What each light gives across a gap, which counts as at least `least`."""
        in_range = 1 - np.minimum(gap**2 * self._falloff, 1) ** 2
        lux: Array = self._color.max(1) * np.where(self._placed, in_range / np.maximum(gap, least) ** 2, 1)
        return lux

    def _lux_on_scene(self, queue: SceneQueue) -> Array:
        """The most that each light gives the scene's box. A lamp inside counts as half its thinnest side away.

        Unlike the items' own boxes, this one stays when a fix regroups them, and so does the exposure.
        """
        if not self._placed.any() or queue.sky.all():
            return self._lux(np.zeros(len(self)), 1)
        lows, highs = queue.boxes(np.flatnonzero(~queue.sky))
        low, high = lows.min(0), highs.max(0)
        gap = lengths(self._place - self._place.clip(low, high))
        return self._lux(gap, max((high - low).min() / 2, (high - low).max() / 1000, 1e-12))

    def block(self, view: View) -> Array:
        """Of more than MAX_LIGHTS, those that give most to what the view is aimed at."""
        gap = np.maximum(lengths(self._place - view.target) - view.distance / 2, 0)
        chosen = np.sort(np.argsort(-self._lux(gap, view.distance / 2), kind="stable")[:MAX_LIGHTS])
        placed = self._placed[:, None]
        lamps = np.column_stack([
            np.where(placed, self._place - view.eye, self._back), placed,
            self._color * self._exposure, self._falloff * self._placed,
            self._back * self._steepness[:, None], self._offset,
        ])  # fmt: skip
        block = np.zeros(4 + 12 * self.capacity, np.float32)
        block[:2] = self._studio, BRIGHTEST
        block[4 : 4 + 12 * len(chosen)] = lamps[chosen].clip(-1e30, 1e30).ravel()
        return block
