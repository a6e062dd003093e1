"""Fixes that give the triangles of see-through ranges one good order, within each range or across several."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self, TypeVar

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array, grouped
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.skin import PosedMesh
from okeditor.core.data.transforms import IDENTITY_TRS, POSITION, transform_points, world_boxes
from okeditor.core.edit.hierarchy import make_names_unique
from okeditor.core.edit.materials import look_without_color
from okeditor.core.edit.mesh_splitting import can_turn, one_sided_materials, replace_ranges
from okeditor.core.edit.ordering import MAX_EXTRA_LAYERS, MAX_ROUNDS
from okeditor.core.edit.presorting import MAX_TRIANGLES, Spare, Surface, presorted
from okeditor.core.edit.remeshing import can_split, connected, joined, painted, unposed, with_box
from okeditor.core.edit.transform_edits import set_node_ranges
from okeditor.core.errors import EditError
from okeditor.core.fix.by_material import ByMaterial, Range, ranges_of
from okeditor.core.fix.constraints import Constraints
from okeditor.core.fix.context import FixContext
from okeditor.core.store.store import Store

# Finding the ranges that touch tests every pair.
MOST_TESTED = 3000
# With more different groups than this, each gets a smaller share of the work.
GROUPS_IN_FULL = 3
MOST_SOLID_TRIANGLES, MOST_NAMED = 100_000, 3

T = TypeVar("T")
Scope = Literal["range", "material", "touching", "all"]


def surface_of(each: Range, matrix: Array | None = None) -> Surface:
    sides, matrix = (True, each.material.double_sided), np.eye(4) if matrix is None else matrix
    return Surface(each.mesh, each.material, sides, matrix, each.keeps_tangents)


@dataclass(frozen=True)
class Layering(ByMaterial):
    """It may add `draws` and `triangles` to the scene. Turning two-sided faces comes out of the latter.

    With `ties_reversed`, it lists layers that tie for an engine that draws the later one first.
    """

    draws: int = 0
    triangles: int = 0
    most_layers: int = 1000
    ties_reversed: bool = False

    def as_listed(self, layers: list[T]) -> list[T]:
        """Takes layers in the order in which they must be drawn."""
        return layers[::-1] if self.ties_reversed else layers

    def spare_layers(self, ranges: int, kinds: int, draws: int) -> int:
        """Returns how many layers there may be beyond one of each kind, if these ranges may gain so many draws."""
        return max(min(ranges + draws, self.most_layers) - kinds, 0) if kinds > 1 else 0

    def suits(self, store: Store, candidate: Range) -> bool:
        """An engine draws the two sides of glass in its own way, and nothing shows through a face that writes depth."""
        material = candidate.material
        is_solid_glass = material.transmission > 0 and material.alpha_mode != "blend"
        is_sorted = not is_solid_glass and not material.overlay and candidate.triangles <= MAX_TRIANGLES
        return super().suits(store, candidate) and is_sorted and can_turn(store, candidate.primitive)

    def spendable(self, ranges: Sequence[Range], needs_bounds: bool = True) -> tuple[int, float]:
        """Returns the draws that may be added, and the triangles that cutting may add for each that the ranges have.

        Where layers must tie, each may need one triangle for its bounds. Those get up to half of the triangles.
        """
        left = max(self.triangles - sum(each.triangles for each in ranges if each.material.double_sided), 0)
        kinds, draws, bounds = len({each.material_id for each in ranges}), self.draws, 0
        if needs_bounds and kinds > 1:
            bounds = min(len(ranges) + draws, kinds * MAX_ROUNDS + MAX_EXTRA_LAYERS, max(left // 2, kinds))
            draws = draws if bounds < left // 2 else max(min(draws, bounds - len(ranges)), 0)
        return draws, max(left - bounds, 0) / sum(each.triangles for each in ranges)


@dataclass(frozen=True)
class Presort(Layering):
    """Presorts each range, or merges those that move together: of one material, those that touch, or all.

    Where merged ranges have several materials, they become a few layers: ranges of one object, all with the same
    bounds. An engine then finds them equally far away from every side, and keeps their order, or always reverses it.
    With `bake_colors`, materials that differ only in colour become one, with vertex colours, and so need no layers.
    """

    scope: Scope = "range"
    bake_colors: bool = False

    kind = "presort"

    @classmethod
    def offer(cls, context: FixContext, rows: Array) -> Iterator[Self]:
        """Takes one row, or two that are to be merged."""
        queue, rows = context.queue, np.unique(rows)
        nodes, names = queue.nodes_of(rows), tuple(dict.fromkeys(queue.material(row).name for row in rows))
        own = [
            each for node in nodes for each in ranges_of(context.store, node) if each.primitive in queue.primitive[rows]
        ]
        can_join = len(nodes) == 1 or (
            len({context.moves_with(node) for node in nodes}) == 1 and all(can_merge(context, each) for each in own)
        )
        scope: Scope = "all" if len(rows) > 1 else "range"
        title = f"{'Merge' if scope == 'all' else 'Cut'} and presort {context.named(rows)}"
        targets, triangles = tuple(map(context.target, nodes)), 2 * sum(each.triangles for each in own) + 8
        fix = cls(title, targets, names, draws=4, triangles=triangles, scope=scope, bake_colors=True)
        if (
            can_join
            and context.hooked.isdisjoint(nodes)
            and not context.is_stepped(rows).any()
            and all(fix.suits(context.store, each) for each in own)
        ):
            yield fix

    def edit(self, store: Store, ranges: Sequence[Range], checkpoint: Checkpoint) -> None:
        world, constraints = store.snapshot().transforms.matrix, Constraints(store)
        groups = self._groups(constraints, ranges, world)
        if self.scope != "range" and len(groups) == len(ranges):
            raise EditError("no two of its parts can be merged: they move apart, or have data of their own")
        if self.bake_colors:
            groups = [self._baked(constraints, group) for group in groups]
        draws, cut_share = self.spendable([each for group in groups for each in group], self.scope != "range")
        distinct = len({tuple(each.key for each in group) for group in groups})
        effort, made = max(min(GROUPS_IN_FULL / distinct, 1), 0.02), []
        for done, group in enumerate(groups):
            checkpoint()
            nodes = list(dict.fromkeys(each.node for each in group))
            parent = nodes[0] if len(nodes) == 1 else common_ancestor(store, nodes)
            to_host, centre = _host_space(store, group, parent, world) if len(nodes) > 1 else (None, None)
            matrices = {node: np.eye(4) if to_host is None else to_host @ world[node] for node in nodes}
            kinds = defaultdict[Hashable, list[Range]](list)
            for each in group:
                kinds[_kind_of(constraints, each)].append(each)
            # In a large scene the budget is ample, and a draw for each last overlap would be a poor use of it.
            share = min(draws // (len(groups) - done), len(group) if len(groups) > GROUPS_IN_FULL else draws)
            spare = Spare(
                self.spare_layers(len(group), len(kinds), share),
                int(cut_share * sum(each.triangles for each in group)),
            )
            solids = _solids_in(store, nodes)
            key = spare, effort, *((each.key, matrices[each.node].round(9).tobytes()) for each in (*group, *solids))
            work = partial(_layers, list(kinds.values()), solids, matrices, spare, effort, checkpoint)
            layers, examples = self.remembered(key, work), [each[0] for each in kinds.values()]
            made.append((group, parent, centre, [(examples[at], mesh) for at, mesh in layers]))
            draws -= max(len(layers) - len(group), 0)

        material = one_sided_materials(store, [each.primitive for group, *_ in made for each in group])
        replacements: dict[int, list[tuple[Mesh, int]]] = {}
        for group, parent, centre, drawn in made:
            listed = [(mesh, material.get(each.material_id, each.material_id)) for each, mesh in self.as_listed(drawn)]
            replacements |= {each.primitive: [] for each in group}
            if centre is None:
                replacements[group[0].primitive] = listed
            else:
                add_item(store, merged_name(group), parent, listed, centre)
        replace_ranges(store, replacements)

    def _baked(self, constraints: Constraints, group: list[Range]) -> list[Range]:
        alike, baked = defaultdict[Hashable, list[Range]](list), []
        for each in group:
            look = look_without_color(each.material) if can_merge(constraints, each) else None
            alike[each.primitive if look is None else look].append(each)
        for own in alike.values():
            if len({each.material_id for each in own}) > 1:
                name = " + ".join(list(dict.fromkeys(each.material.name for each in own))[:MOST_NAMED])
                white = replace(own[0].material, name=name, color=(1, 1, 1, 1))
                at = constraints.store.data.material_id(replace(white, double_sided=False))
                meshes = [self.remembered(each.key, partial(painted, each.mesh, each.material.color)) for each in own]
                own = [
                    each._replace(mesh=mesh, material=white, material_id=at)
                    for each, mesh in zip(own, meshes, strict=True)
                ]
            baked += own
        return baked

    def _groups(self, constraints: Constraints, ranges: Sequence[Range], world: Array) -> list[list[Range]]:
        if self.scope == "range":
            return [[each] for each in ranges]
        together = defaultdict[Hashable, list[Range]](list)
        for each in ranges:
            is_free = can_merge(constraints, each) and abs(np.linalg.det(world[each.node])) > 1e-30
            moves_with = constraints.moves_with(each.node) if is_free else ("itself", each.node)
            together[moves_with, each.material_id if self.scope == "material" else None].append(each)
        groups = list(together.values())
        if self.scope == "touching":
            groups = [part for group in groups for part in _touching(constraints.store, group, world)]
        fitting = [
            [group] if sum(each.triangles for each in group) <= MAX_TRIANGLES else [[each] for each in group]
            for group in groups
        ]
        return [group for each in fitting for group in each]


def can_merge(constraints: Constraints, each: Range) -> bool:
    """Whether nothing but the name of its mesh would be lost if it became part of another mesh, in another object."""
    store, origin = constraints.store, each.mesh.origin
    is_plain = not isinstance(each.mesh, PosedMesh) and not (
        origin and origin.source.has_unread_parts(origin.entry, origin.part)
    )
    is_item = KINDS[store.data.nodes.kind[each.node]] == Kind.ITEM and each.node not in store.snapshot().engine_settings
    return is_plain and is_item and not store.data.is_repainted(each.mesh)


def _solids_in(store: Store, nodes: Sequence[int]) -> list[Range]:
    """Returns the ranges of these nodes that hide see-through ones, unless they are too many to take into account."""
    own = (each for node in nodes for each in ranges_of(store, node))
    solids = [each for each in own if not each.material.blends and can_split(each.mesh)]
    return solids if sum(each.triangles for each in solids) <= MOST_SOLID_TRIANGLES else []


def _kind_of(constraints: Constraints, each: Range) -> Hashable:
    """Ranges of one kind can be one draw."""
    return (each.material_id, *each.mesh.attributes) if can_merge(constraints, each) else each.primitive


def _boxes(store: Store, group: Sequence[Range], world: Array) -> tuple[Array, Array]:
    table, own = store.snapshot().primitives, [each.primitive for each in group]
    return world_boxes(world[[each.node for each in group]], table.low[own], table.high[own])


def _touching(store: Store, group: list[Range], world: Array) -> list[list[Range]]:
    if len(group) > MOST_TESTED:
        return [[each] for each in group]
    low, high = _boxes(store, group, world)
    first, second = np.nonzero(((low[:, None] <= high) & (low <= high[:, None])).all(2))
    label = connected(np.column_stack([first, second, second]))[first == second]
    return [[group[at] for at in part] for part in grouped(np.arange(len(group)), label)]


def common_ancestor(store: Store, nodes: Sequence[int]) -> int:
    """Returns the deepest node that is or holds each of these, or else the key of their scene."""
    shared = [each[0] for each in zip(*map(store.data.lineage, nodes), strict=False) if len(set(each)) == 1]
    return shared[-1] if shared else store.scene_key(nodes[0])


def _host_space(store: Store, group: Sequence[Range], parent: int, world: Array) -> tuple[Array, Array]:
    """Returns the matrix from the world to a new child of `parent` in the middle of the group, and its position."""
    low, high = _boxes(store, group, world)
    to_host = np.linalg.inv(world[parent]) if parent >= 0 else np.eye(4)
    centre = transform_points(to_host, (low.min(0) + high.max(0)) / 2).astype(np.float32).astype(np.float64)
    to_host[:3, 3] -= centre
    return to_host, centre


def _layers(
    kinds: list[list[Range]],
    solids: list[Range],
    matrices: dict[int, Array],
    spare: Spare,
    effort: float,
    checkpoint: Checkpoint,
) -> list[tuple[int, Mesh]]:
    surfaces = [surface_of(each[0]) for each in kinds]
    for at, own in enumerate(kinds):
        if len(own) > 1 or len(matrices) > 1:
            mesh = joined([each.mesh for each in own], np.array([matrices[each.node] for each in own]))
            surfaces[at] = surfaces[at]._replace(mesh=mesh)
    layers = presorted(surfaces, [surface_of(each, matrices[each.node]) for each in solids], spare, effort, checkpoint)
    if len(layers) > 1:
        points = np.concatenate([unposed(mesh).positions for _, mesh in layers])
        layers = [(at, with_box(mesh, points.min(0), points.max(0))) for at, mesh in layers]
    return layers


def merged_name(ranges: Sequence[Range]) -> str:
    names = {each.material.name for each in ranges}
    return f"{names.pop() if len(names) == 1 else 'see-through'} merged".strip()


def add_item(store: Store, name: str, parent: int, ranges: Sequence[tuple[Mesh, int]], position: Array) -> int:
    """Adds an item as the parent's last child. Each range is a mesh and the id of its material."""
    trs = IDENTITY_TRS.copy()
    trs[POSITION] = position
    item = int(store.add_nodes([name], kind=KINDS.index(Kind.ITEM), trs=trs)[0])
    set_node_ranges(store, item, [store.data.mesh_id(mesh) for mesh, _ in ranges], [at for _, at in ranges])
    make_names_unique(store, [item], store.data.children.get(parent, []))
    store.set_parent([item], parent)
    return item
