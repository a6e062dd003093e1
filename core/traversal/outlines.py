"""Wireframe outlines for the objects that draw nothing: triggers, areas, sounds, cameras and lights."""

import math

import numpy as np

from okeditor.core.data.arrays import Array, lengths, normalized
from okeditor.core.data.lens import Lens
from okeditor.core.data.transforms import BOX_CORNERS, BOX_EDGES, transform_points
from okeditor.core.store.snapshot import Snapshot
from okeditor.core.traversal.rules import area_corners

_TURN = np.repeat(np.linspace(0, 2 * np.pi, 49), 2)[1:-1]
_CIRCLE = np.stack([np.cos(_TURN), np.sin(_TURN), np.zeros_like(_TURN)], 1)
_BALL = np.vstack([np.roll(_CIRCLE, axis, 1) for axis in range(3)])
_ASPECT = 16 / 9


def volume_outline(snapshot: Snapshot, node: int) -> Array:
    """Returns line segments around a trigger or an area, as pairs of points in the world."""
    traits, parts = snapshot.traits.of(node), [np.empty((0, 3))]
    if traits.trigger:
        parts.append(transform_points(snapshot.transforms.matrix[node], BOX_CORNERS[BOX_EDGES.ravel()] - 0.5))
    if traits.area:
        parts.append(area_corners(snapshot, np.array([node]))[0, BOX_EDGES.ravel()])
    return np.vstack(parts)


def frustum_edges(lens: Lens, near: float, far: float) -> Array:
    """Returns the edges of a camera's frustum between two depths, as pairs of points in the camera's own space."""
    depth = np.where(BOX_CORNERS[:, 2:], far, near)
    half = lens.ortho_height / 2 if lens.ortho_height else depth * math.tan(math.radians(lens.fov) / 2)
    edges: Array = np.hstack([(BOX_CORNERS[:, :2] * 2 - 1) * (_ASPECT, 1) * half, -depth])[BOX_EDGES.ravel()]
    return edges


def outline(snapshot: Snapshot, node: int, lens: Lens | None, size: float) -> Array:
    """Adds to that the range of a sound or a rule, and a camera's frustum or a light's cone, drawn `size` long."""
    traits, light, matrix = snapshot.traits.of(node), snapshot.lights.get(node), snapshot.transforms.matrix[node]
    parts = [_BALL * reach for reach in (traits.sound and traits.sound.range, traits.draw_within) if reach]
    if lens:
        parts.append(frustum_edges(lens, min(lens.near or 0, size / 2), size))
    if light and light.type == "point":
        parts.append(_BALL * (light.range or size / 4))
    elif light:
        spot, angle = light.type == "spot", math.radians(light.cone)
        rim = _CIRCLE * size * (math.sin(angle) if spot else 0.2) - (0, 0, size * (math.cos(angle) if spot else 0))
        ends = rim[::12]
        parts += [rim, np.stack([np.zeros_like(ends) if spot else ends - (0, 0, size), ends], 1).reshape(-1, 3)]
    axes = normalized(matrix[:3, :3].T) if lengths(matrix[:3, :3].T).all() else np.eye(3)
    return np.vstack([volume_outline(snapshot, node), *(part @ axes + matrix[:3, 3] for part in parts)])
