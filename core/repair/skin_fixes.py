"""Merges see-through objects that move apart into one skinned mesh, whose joints are those objects."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.skin import PosedMesh, Rig, Skin
from okeditor.core.edit.mesh_splitting import one_sided_materials, replace_ranges
from okeditor.core.edit.presorting import Spare, presorted
from okeditor.core.edit.remeshing import joined, with_box
from okeditor.core.errors import EditError
from okeditor.core.fix.by_material import Range
from okeditor.core.fix.constraints import Constraints
from okeditor.core.fix.presort_fixes import Layering, add_item, can_merge, common_ancestor, merged_name, surface_of
from okeditor.core.repair.poses import a_few, world_poses
from okeditor.core.store.store import Store

# Some engines take no more joints than this.
MAX_JOINTS = 128
MAX_SKINNED_TRIANGLES = 50_000
# The bounds reach this share beyond the poses that were looked at.
MARGIN = 0.02
# Engines turn a skinned normal by the joint's own matrix, which is right only if that scales each axis alike.
# The axes may differ by this share of the joint's largest size.
UNEVEN_SCALE = 0.05


@dataclass(frozen=True)
class MergeAsSkin(Layering):
    """The order is the one that suits the clips' moments together. Layers tie as those of `Presort` do."""

    kind = "merge-as-skin"

    def edit(self, store: Store, ranges: Sequence[Range], checkpoint: Checkpoint) -> None:
        constraints, worlds = Constraints(store), world_poses(store)
        ranges = [each for each in ranges if can_merge(constraints, each) and constraints.is_only_moved(each.node)]
        ranges = [each for each in ranges if _can_be_joint(worlds[:, each.node], each.material.unlit)]
        nodes = list(dict.fromkeys(each.node for each in ranges))
        if len({constraints.moves_with(node) for node in nodes}) < 2:
            raise EditError("its objects do not move apart")
        if len(nodes) >= MAX_JOINTS or sum(each.triangles for each in ranges) > MAX_SKINNED_TRIANGLES:
            raise EditError(f"it has {MAX_JOINTS} objects or more, or over {MAX_SKINNED_TRIANGLES:,} triangles")
        holder = common_ancestor(store, nodes)
        if holder < 0 or len(store.scenes) > 1 or not _can_be_joint(worlds[:1, holder], True):
            raise EditError("a skin needs one root above its joints, in one scene")
        # Joint 0 holds the bounds. Each other is bound where it is largest, since one of no size has no inverse.
        joints = np.array(list(dict.fromkeys([holder, *nodes])))
        largest = np.linalg.det(worlds[:, joints]).argmax(0) * (joints != holder)
        skin = Skin(joints, np.linalg.inv(worlds[largest, joints]).astype(np.float32).astype(np.float64))
        palettes = worlds[:, joints] @ skin.inverse_binds

        kinds = defaultdict[Hashable, list[Range]](list)
        for each in ranges:
            kinds[each.material_id, *each.mesh.attributes].append(each)
        spare = Spare(self.spare_layers(len(ranges), len(kinds), self.draws))
        key = spare, palettes.round(9).tobytes(), *(each.key for each in ranges)
        layers = self.remembered(key, partial(_layers, list(kinds.values()), skin, palettes, spare, checkpoint))

        material = one_sided_materials(store, [each.primitive for each in ranges])
        examples = [each[0] for each in kinds.values()]
        listed = [(mesh, material[examples[at].material_id]) for at, mesh in self.as_listed(layers)]
        # glTF ignores the transform of a skinned node, and wants it to be a root.
        host = add_item(store, merged_name(ranges), store.scene_key(holder), listed, np.zeros(3))
        store.put_entry("skins", host, skin)
        replace_ranges(store, {each.primitive: [] for each in ranges})


def _can_be_joint(matrices: Array, is_unlit: bool) -> bool:
    """An engine reverses the winding of a mirrored object, and not that of a mirrored joint."""
    if not ((volumes := np.linalg.det(matrices)).min() >= 0 and volumes.max() > 1e-30):
        return False
    scales = np.linalg.svd((matrices @ np.linalg.inv(matrices[volumes.argmax()]))[:, :3, :3], compute_uv=False)
    is_even = scales[:, 0] * (1 - scales[:, 2] / np.maximum(scales[:, 0], 1e-30)) <= UNEVEN_SCALE
    return is_unlit or bool(is_even.all())


def _rigged(ranges: list[Range], skin: Skin) -> Rig:
    joint = np.array([skin.joints.tolist().index(each.node) for each in ranges])
    rest = joined([each.mesh for each in ranges], np.linalg.inv(skin.inverse_binds[joint]))
    joints, weights = np.zeros((len(rest.positions), 4), np.int32), np.zeros((len(rest.positions), 4), np.float32)
    joints[:, 0], weights[:, 0] = np.repeat(joint, [len(each.mesh.positions) for each in ranges]), 1
    return Rig(rest, joints, weights, np.zeros((0, len(joints), 6), np.float32), np.zeros(0), {})


def _layers(
    kinds: list[list[Range]], skin: Skin, palettes: Array, spare: Spare, checkpoint: Checkpoint
) -> list[tuple[int, Mesh]]:
    rigs = [_rigged(each, skin) for each in kinds]
    first, *others = (
        [surface_of(own[0])._replace(mesh=PosedMesh(rig, palette)) for own, rig in zip(kinds, rigs, strict=True)]
        for palette in a_few(palettes)
    )
    layers = presorted(first, (), spare, checkpoint=checkpoint, other_poses=others)
    # Engines work out the bounds of a skinned mesh once. So they must hold every pose, or it would be culled in view.
    from_first_joint = np.linalg.pinv(palettes[:, :1]) @ palettes
    points = np.concatenate([rig.bounds(palette, rig.morph) for rig in rigs for palette in from_first_joint])
    margin = MARGIN * np.ptp(points, axis=0).max()
    low, high = (points.min(0) - margin).astype(np.float32), (points.max(0) + margin).astype(np.float32)
    return [(at, _held_by_first_joint(with_box(mesh, low, high))) for at, mesh in layers]


def _held_by_first_joint(mesh: Mesh) -> Mesh:
    """Binds the three vertices that `with_box` has put first."""
    assert isinstance(mesh, PosedMesh)
    rig, joints = mesh.rig, mesh.rig.joints.copy()
    joints[:3] = 0
    return PosedMesh(Rig(rig.rest, joints, rig.weights, rig.targets, rig.morph, {}), mesh.palette)
