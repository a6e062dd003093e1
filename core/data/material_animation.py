"""Samples animated materials (KHR_animation_pointer)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from okeditor.core.data.animation import Animation, Tracks
from okeditor.core.data.material import MAPS, Material, absorption, emission, uv_transform

# Keeps the product of two keys within what a material accepts.
_LARGEST_KEY = 1e12


class MaterialTracks:
    """The channels that the animations in `playing` have for a list of materials."""

    def __init__(self, materials: Sequence[Material], playing: Sequence[Animation]) -> None:
        self.materials, self.playing = materials, playing
        channels = {at: each.animation.channels for at, each in enumerate(materials) if each.animation}
        self._tracks = Tracks(channels, playing)

    def at(self, time: float) -> dict[int, Material]:
        """Returns each animated material as it is at this time, by its index in the list."""
        values: defaultdict[int, dict[str, Any]] = defaultdict(dict)
        for path, ids, rows in self._tracks.at(time):
            for at, row in zip(ids.tolist(), np.clip(rows, -_LARGEST_KEY, _LARGEST_KEY).tolist(), strict=True):
                values[at][path] = row[0] if len(row) == 1 else tuple(row)
        return {at: _with_values(self.materials[at], own) for at, own in values.items()}


def _with_values(material: Material, values: Mapping[str, Any]) -> Material:
    """Returns the material with these sampled values, which are keyed by channel path."""
    assert material.animation
    changes = {path: value for path, value in values.items() if "." not in path}
    if "glossiness" in changes:
        changes["roughness"] = 1 - changes.pop("glossiness")
    # An edit may have changed the material's workflow since the channels were read.
    changes.pop("specular" if material.specular is None else "metallic", None)
    # A field that is computed from several glTF values takes the rest value of each one that is not animated.
    for field in {path.partition(".")[0] for path in values if "." in path}:
        parts = {part: values.get(f"{field}.{part}", rest) for part, rest in material.animation.parts[field].items()}
        if field not in MAPS:
            combined = (emission if field == "emissive" else absorption)(**parts)
            changes[field] = tuple(np.clip(combined, -_LARGEST_KEY, _LARGEST_KEY).tolist())
        elif texture := getattr(material, field):
            changes[field] = replace(texture, transform=uv_transform(**parts))
    return replace(material, **changes)
