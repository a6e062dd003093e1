"""Turns a queue's punctual lights into the shaders' Lights uniform block, with an automatic exposure."""

import math

import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.data.light import Light
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.view import View

# A shader with a fixed number of lights is faster, and a few such numbers save compiling one for every count.
CAPACITIES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
MAX_LIGHTS = CAPACITIES[-1]
# However strong a light is, exposure brings it down to this, where the studio gives about 1. A lamp gets more
# than a sun, since little of the scene is as near to it as the nearest point.
FULL_LAMP, FULL_SUN = 5.0, 2.0
# The light on a surface levels off towards this, so that it keeps its colours however near a lamp is.
BRIGHTEST = 1.3
LEAST_STUDIO = 1 / 3


def _shader_terms(light: Light) -> tuple[float, ...]:
    """Returns the RGB intensity, whether it has a position, 1 / range², and glTF's scale and offset of the cone."""
    outer, inner = (math.cos(math.radians(angle)) for angle in (light.cone, min(light.inner_cone, light.cone)))
    cone_scale = 1 / max(inner - outer, 1e-6) if light.type == "spot" else 0
    return (
        *(channel * light.intensity for channel in light.color),
        light.type != "directional",
        max(light.range or math.inf, 1e-15) ** -2,
        cone_scale,
        -outer * cone_scale if cone_scale else 1,
    )


class Lights:
    """The lights that are on. The exposure does not depend on the view, so orbiting changes no brightness."""

    def __init__(self, queue: Queue) -> None:
        lights = queue.lights
        nodes = np.array(sorted(lights), np.int64)
        terms = np.array([_shader_terms(lights[node]) for node in nodes.tolist()]).reshape(-1, 7)
        back, position = queue.transforms.matrix[nodes, :3, 2:].transpose(2, 0, 1)
        back = np.where(lengths(back)[:, None] > 0, back, (0, 0, 1))
        on = terms[:, :3].any(1)
        self._color, self._position, self._back = terms[on, :3], position[on], (back / lengths(back)[:, None])[on]
        self._is_positional, self._falloff, self._cone_scale, self._cone_offset = terms[on, 3:].T
        lux = self._lux_on_scene(queue.source)
        # A weak light is shown as it is, beside the whole studio. A strong one takes the studio's place.
        self._exposure = 1 / (math.pi + (lux / np.where(self._is_positional, FULL_LAMP, FULL_SUN)).max(initial=0))
        self._studio = 1 - (1 - LEAST_STUDIO) * math.tanh(lux.max(initial=0) * self._exposure)

    def __len__(self) -> int:
        return len(self._color)

    @property
    def capacity(self) -> int:
        return next((each for each in CAPACITIES if each >= len(self)), MAX_LIGHTS)

    def _lux_at(self, gap: Array, least: float) -> Array:
        """Returns each light's illuminance at a distance, which counts as at least `least`."""
        in_range = 1 - np.minimum(gap**2 * self._falloff, 1) ** 2
        lux: Array = self._color.max(1) * np.where(self._is_positional, in_range / np.maximum(gap, least) ** 2, 1)
        return lux

    def _lux_on_scene(self, queue: Queue) -> Array:
        """Returns the most that each light gives the scene's box. A lamp inside counts as half its thinnest side away.

        Unlike the items' own boxes, this one stays when a fix regroups them, and so does the exposure.
        """
        if not self._is_positional.any() or queue.sky.all():
            return self._lux_at(np.zeros(len(self)), 1)
        lows, highs = queue.boxes(np.flatnonzero(~queue.sky))
        low, high = lows.min(0), highs.max(0)
        gap = lengths(self._position - self._position.clip(low, high))
        return self._lux_at(gap, max((high - low).min() / 2, (high - low).max() / 1000, 1e-12))

    def block(self, view: View) -> Array:
        """Packs the lights. Of more than MAX_LIGHTS, it takes those that give most to the view's target."""
        gap = np.maximum(lengths(self._position - view.target) - view.distance / 2, 0)
        chosen = np.sort(np.argsort(-self._lux_at(gap, view.distance / 2), kind="stable")[:MAX_LIGHTS])
        is_positional = self._is_positional[:, None]
        lamps = np.column_stack([
            np.where(is_positional, self._position - view.eye, self._back), is_positional,
            self._color * self._exposure, self._falloff * self._is_positional,
            self._back * self._cone_scale[:, None], self._cone_offset,
        ])  # fmt: skip
        block = np.zeros(4 + 12 * self.capacity, np.float32)
        block[:2] = self._studio, BRIGHTEST
        block[4 : 4 + 12 * len(chosen)] = lamps[chosen].clip(-1e30, 1e30).ravel()
        return block
