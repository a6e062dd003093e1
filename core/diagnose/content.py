"""Keys that are equal for two queues if they draw the same thing, so that a sweep need not look at both."""

import hashlib
from collections.abc import Hashable

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import BLENDED, Material
from okeditor.core.data.skin import PosedMesh
from okeditor.core.frame.queue import Queue


def blended_key(queue: Queue) -> Hashable:
    """Of the blended draws: their geometry, places, materials and lights, and all that any engine sorts them by."""
    snapshot, traits = queue.snapshot, queue.snapshot.traits
    # A listener, a hook's meshes and a rule can depend on anything, so such a queue equals no other.
    if (
        queue.answers.listener
        or queue.answers.submissions
        or len(traits.having("draw_within"))
        or len(traits.having("area"))
    ):
        return object()
    rows = np.flatnonzero(queue.render_pass == BLENDED)
    used, material = np.unique(queue.slots.material[queue.slot[rows]], return_inverse=True)
    lights = [node for node in snapshot.lights if queue.walk.inside[node]]
    sorted_by = (_ranks(queue.root[rows]), _ranks(queue.node[rows]), queue.root_origins[queue.root[rows]])
    return (
        _digest(queue, rows, material, *sorted_by, queue.placements.matrix[lights]),
        tuple(queue.slots.materials[each] for each in used.tolist()),
        tuple(snapshot.lights[node] for node in lights),
        tuple(traits.of(node) for node in queue.node[rows].tolist()) if traits else (),
        snapshot.time if len(traits.having("emitter")) else None,
    )


def occluder_key(queue: Queue) -> Hashable:
    """Of the other draws, as far as they can hide a blended one."""
    rows = np.flatnonzero(queue.render_pass != BLENDED)
    used, material = np.unique(queue.slots.material[queue.slot[rows]], return_inverse=True)
    materials = [queue.slots.materials[each] for each in used.tolist()]
    is_solid = np.array([is_plain_solid(each) for each in materials], bool)
    # The materials that are not plain solids, counted from 1; a solid one counts only by how it culls.
    number = np.where(is_solid, 0, np.cumsum(~is_solid))[material]
    digest = _digest(queue, rows, number, queue.states.cull[rows], queue.render_pass[rows])
    return digest, tuple(each for each, solid in zip(materials, is_solid, strict=True) if not solid)


def is_plain_solid(material: Material) -> bool:
    """Whether it hides what is behind it whatever its colour, and cannot keep a scene from being judged."""
    is_solid = material.alpha_mode == "opaque" and not material.blends and not material.alpha_is_animated
    return is_solid and not any(texture.image.missing for texture in material.maps if texture)


def _ranks(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]


def _digest(queue: Queue, rows: Array, *more: Array) -> bytes:
    """Of these rows' meshes, poses and matrices, and of more arrays."""
    slots, slot = queue.slots, queue.slot[rows]
    arrays = [slots.mesh[slot], queue.placements.matrix[queue.placement[rows]], *more]
    for mesh in (slots.meshes[each] for each in slots.mesh[slot[np.isin(slot, slots.posed)]].tolist()):
        if isinstance(mesh, PosedMesh):
            arrays += [mesh.morph] if mesh.palette is None else [mesh.morph, mesh.palette]
    digest = hashlib.sha256()
    for array in arrays:
        digest.update((array + 0).tobytes())  # Adding 0 turns -0.0 into 0.0.
    return digest.digest()
