"""Keys that are equal for two queues if they draw the same thing, so that a sweep need not look at both."""

from collections.abc import Hashable

import numpy as np

from okeditor.core.analysis.depth_faults import fights_in
from okeditor.core.data.arrays import Array, digest_of_arrays
from okeditor.core.data.engine_settings import NO_SETTINGS
from okeditor.core.data.material import Material
from okeditor.core.data.skin import PosedMesh
from okeditor.core.engines.building import blended_rows
from okeditor.core.traversal.scene_queue import SceneQueue


def blended_key(queue: SceneQueue, engine: str) -> Hashable:
    """Covers the blended rows: their geometry, transforms, materials and lights, and all that engines sort by."""
    snapshot, traits = queue.snapshot, queue.snapshot.traits
    # A listener, a hook's meshes and a rule can depend on anything, so such a queue equals no other.
    if (
        queue.hook_results.listener
        or queue.hook_results.submissions
        or len(traits.having("draw_within"))
        or len(traits.having("area"))
    ):
        return object()
    rows = np.flatnonzero(blended_rows(queue, engine))
    used, material = np.unique(queue.primitives.material[queue.primitive[rows]], return_inverse=True)
    lights = [node for node in snapshot.lights if queue.traversal.inside[node]]
    sorted_by = (_ranks(queue.root[rows]), _ranks(queue.node[rows]), queue.root_origins[queue.root[rows]])
    return (
        _digest(queue, rows, material, *sorted_by, queue.transforms.matrix[lights]),
        tuple(queue.primitives.materials[each] for each in used.tolist()),
        tuple(snapshot.lights[node] for node in lights),
        tuple(traits.of(node) for node in queue.node[rows].tolist()) if traits else (),
        _node_settings(queue, rows),
        snapshot.time if len(traits.having("emitter")) else None,
    )


def occluder_key(queue: SceneQueue, engine: str) -> Hashable:
    """Covers the other rows, as far as they can hide a blended one."""
    rows = np.flatnonzero(~blended_rows(queue, engine))
    used, material = np.unique(queue.primitives.material[queue.primitive[rows]], return_inverse=True)
    materials = [queue.primitives.materials[each] for each in used.tolist()]
    is_solid = np.array([is_plain_solid(each) for each in materials], bool)
    # The materials that are not plain solids, counted from 1; a solid one counts only by how it culls.
    number = np.where(is_solid, 0, np.cumsum(~is_solid))[material]
    digest = _digest(
        queue, rows, number, queue.material_mask(lambda each: each.double_sided)[rows], queue.render_pass[rows]
    )
    others = tuple(each for each, solid in zip(materials, is_solid, strict=True) if not solid)
    return digest, others, _node_settings(queue, rows)


def fights_key(queue: SceneQueue, engine: str) -> Hashable:
    """Covers the rows that lie in one plane with another, and may differ from it in colour."""
    return _digest(queue, fights_in(queue, engine).ravel())


def is_plain_solid(material: Material) -> bool:
    """Whether it hides what is behind it whatever its colour, and cannot keep a scene from being judged."""
    is_solid = material.alpha_mode == "opaque" and not material.blends and not material.alpha_is_animated
    is_solid = is_solid and material.engine_settings == NO_SETTINGS and not material.mtoon
    return is_solid and not any(texture.image.missing for texture in material.maps if texture)


def _node_settings(queue: SceneQueue, rows: Array) -> Hashable:
    table = queue.snapshot.engine_settings
    return tuple(map(table.get, queue.node[rows].tolist())) if table else ()


def _ranks(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]


def _digest(queue: SceneQueue, rows: Array, *more: Array) -> bytes:
    """Hashes these rows' meshes, poses and matrices, and some more arrays."""
    primitives, primitive = queue.primitives, queue.primitive[rows]
    arrays = [primitives.mesh[primitive], queue.transforms.matrix[queue.transform[rows]], *more]
    for mesh in (
        primitives.meshes[each] for each in primitives.mesh[primitive[np.isin(primitive, primitives.posed)]].tolist()
    ):
        if isinstance(mesh, PosedMesh):
            arrays += [mesh.morph] if mesh.palette is None else [mesh.morph, mesh.palette]
    return digest_of_arrays(array + 0 for array in arrays)  # Adding 0 turns -0.0 into 0.0.
