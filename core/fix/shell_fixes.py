"""Orders shells that turn about one point, such as a planet's clouds and air, and so cannot be merged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import grouped, lengths
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.transforms import POSITION
from okeditor.core.edit.mesh_splitting import one_sided_materials, replace_ranges
from okeditor.core.edit.presorting import MAX_TRIANGLES, Spare, presorted
from okeditor.core.edit.remeshing import joined, unposed, with_box
from okeditor.core.errors import EditError
from okeditor.core.fix.by_material import Range
from okeditor.core.fix.constraints import Constraints
from okeditor.core.fix.presort_fixes import Layering, add_item, can_merge, common_ancestor, surface_of
from okeditor.core.store.store import Store

# A shell's origin lies within this share of its size from the centre of its bounds, and it is no thinner than that.
CENTRAL = 0.1


@dataclass(frozen=True)
class StackShells(Layering):
    """Makes the bounds of each shell symmetric about the origin that they share.

    That steers their sort points onto each other, however they turn. They then tie, and the tree's order decides, which
    is set from the inside out. The back of a shell that stands still may go to a new object, to come before the others.
    """

    kind = "stack-shells"

    def edit(self, store: Store, ranges: Sequence[Range], checkpoint: Checkpoint) -> None:
        world = store.snapshot().transforms.matrix
        shells = [each for each in ranges if _is_centred(each.mesh)]
        origins = np.unique(world[[each.node for each in shells], :3, 3], axis=0, return_inverse=True)[1].ravel()
        stacks = [[shells[at] for at in own] for own in grouped(np.arange(len(shells)), origins)]
        stacks = [each for each in stacks if len({shell.node for shell in each}) > 1]
        if not stacks or sum(each.triangles for each in shells) > MAX_TRIANGLES:
            raise EditError("none of its objects are shells about one origin")
        material = one_sided_materials(store, [each.primitive for stack in stacks for each in stack])
        for stack in stacks:
            surfaces = [surface_of(each, world[each.node]) for each in stack]
            key = tuple((each.key, world[each.node].round(9).tobytes()) for each in stack)
            spare = Spare(self.spare_layers(len(stack), len(stack), self.draws // len(stacks)))
            layers = self.remembered((key, spare), partial(presorted, surfaces, (), spare, 1, checkpoint))
            listed = [(stack[at], mesh) for at, mesh in self.as_listed(layers)]
            _stack(store, listed, material)


def _is_centred(mesh: Mesh) -> bool:
    low, high = mesh.positions.min(0), mesh.positions.max(0)
    return bool(lengths(low + high) / 2 <= CENTRAL * lengths(high - low) <= (high - low).min())


def _symmetric(mesh: Mesh) -> Mesh:
    reach = np.abs(unposed(mesh).positions).max(0)
    return with_box(mesh, -reach, reach)


def _stack(store: Store, layers: list[tuple[Range, Mesh]], material: dict[int, int]) -> None:
    """Lists the layers in the tree in their order. Each node keeps its last one, and any others that move with it."""
    data, constraints, world = store.data, Constraints(store), store.snapshot().transforms.matrix
    nodes = list(dict.fromkeys(each.node for each, _ in layers))
    if (parent := common_ancestor(store, nodes)) in nodes:
        raise EditError("one of its shells holds another")
    depth = len(data.lineage(parent)) if parent >= 0 else 0
    last, branches = {each.node: at for at, (each, _) in enumerate(layers)}, list[int]()
    kept: dict[int, list[tuple[Mesh, int]]] = {each.primitive: [] for each, _ in layers}
    for at, (each, mesh) in enumerate(layers):
        branch = data.lineage(each.node)[depth]
        stands_still = constraints.moves_with(each.node) == (constraints.moves_with(parent) if parent >= 0 else ())
        if at == last[each.node] or not (stands_still and can_merge(constraints, each)):
            kept[each.primitive].append((_symmetric(mesh), material[each.material_id]))
            branches += [branch] if at == last[each.node] else []
            continue
        # It gets the very numbers of the shell's position, since any rounding would break the tie.
        position = data.nodes.trs[branch, POSITION].copy()
        to_host = (np.linalg.pinv(world[parent]) if parent >= 0 else np.eye(4)) @ world[each.node]
        to_host[:3, 3] -= position
        back = _symmetric(joined([mesh], to_host[None])), material[each.material_id]
        branches.append(add_item(store, f"{data.names[each.node]} back".strip(), parent, [back], position))
    replace_ranges(store, kept)
    in_order = iter(branches := list(dict.fromkeys(branches)))
    store.put_entry(
        "children", parent, [next(in_order) if each in branches else each for each in data.children[parent]]
    )
