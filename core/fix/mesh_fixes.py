"""Fixes that reorder a mesh's triangles, or split it into several objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.wording import quoted_apart
from okeditor.core.edit import hierarchy, mesh_splitting
from okeditor.core.edit.remeshing import can_split, submesh
from okeditor.core.errors import EditError
from okeditor.core.fix.context import FixContext
from okeditor.core.fix.fix import Fix
from okeditor.core.fix.hierarchy_fixes import promote_and_centre
from okeditor.core.store.store import Store


def _sortable(context: FixContext, rows: Array, two_sided: bool) -> Array:
    """Returns the rows with this sidedness whose triangles can be reordered."""
    queue = context.queue

    def is_sortable(row: int) -> bool:
        is_alike = queue.material(row).double_sided == two_sided
        return is_alike and can_split(queue.mesh(row)) and queue.node[row] not in context.hooked

    return np.array(list(filter(is_sortable, rows.tolist())), np.int64)


class BackFacesFirst(Fix):
    """Makes two one-sided triangles of each two-sided one, and sorts them."""

    kind, stage, needs_triangles = "back-faces-first", 4, True

    @classmethod
    def offer(cls, context: FixContext, rows: Array) -> Iterator[Self]:
        if len(rows := _sortable(context, rows[~context.is_stepped(rows)], two_sided=True)):
            yield cls(f"Draw the back faces of {context.named(rows)} first", context.targets(rows))

    def run(self, store: Store) -> Iterator[None]:
        for node, number in self.ranges:
            mesh_splitting.back_faces_first(store, node, number)
            yield


class SortTriangles(Fix):
    """Puts the triangles of a one-sided mesh in the one order that suits most directions."""

    kind, stage, needs_triangles = "sort-triangles", 5, True

    @classmethod
    def offer(cls, context: FixContext, rows: Array) -> Iterator[Self]:
        if len(rows := _sortable(context, rows, two_sided=False)):
            yield cls(f"Sort the triangles of {context.named(rows)}", context.targets(rows))

    def run(self, store: Store) -> Iterator[None]:
        for node, number in self.ranges:
            mesh_splitting.sort_triangles(store, node, number)
            yield


class UnshareMeshes(Fix):
    """Gives each target a copy of its mesh, for an engine that draws the users of one mesh together and unsorted."""

    kind, needs_triangles = "unshare", True

    @classmethod
    def offer(cls, context: FixContext, rows: Array) -> Iterator[Self]:
        queue = context.queue
        mesh = queue.primitives.mesh[queue.primitive]
        shared = [
            each
            for each in np.unique(mesh[rows])
            if (mesh == each).sum() > 1 and can_split(queue.primitives.meshes[each])
        ]
        if len(rows := context.in_file(np.flatnonzero(np.isin(mesh, shared)))):
            yield cls(f"Stop {context.named(rows)} from sharing a mesh", context.targets(rows))

    @property
    def in_blender(self) -> str:
        return "use Make Single User, Object & Data"

    def run(self, store: Store) -> Iterator[None]:
        for node, number in self.ranges:
            primitive = store.data.primitives_of(node)[number]
            mesh, material = store.mesh_at_rest(primitive), int(store.data.primitives.material[primitive])
            mesh_splitting.replace_ranges(
                store, {primitive: [(submesh(mesh, np.arange(len(mesh.indices) // 3)), material)]}
            )
            yield


class _Split(Fix):
    @property
    def moved_nodes(self) -> Sequence[int]:
        return self.nodes

    @property
    def last_range_first(self) -> list[tuple[int, int]]:
        """Splitting takes a range out of its node, so in this order the numbers of the others hold."""
        return sorted(self.ranges, reverse=True)


@dataclass(frozen=True)
class SplitParts(_Split):
    """Makes an object of each connected part of a range. With `as_roots`, it then promotes them."""

    as_roots: bool = False

    kind, needs_triangles = "split-parts", True

    @classmethod
    def offer(cls, context: FixContext, rows: Array, as_roots: bool = False) -> Iterator[Self]:
        mesh, rows = context.queue.mesh(rows[0]), rows[:1]
        is_loose = context.is_free(int(context.queue.node[rows[0]])) and can_split(mesh)
        if is_loose and 0 < mesh_splitting.connected_parts(mesh).max() < mesh_splitting.MAX_PARTS:
            yield cls(f"Split {context.named(rows)} by connected part", context.targets(rows), as_roots)

    @property
    def in_blender(self) -> str:
        return "use Separate, By Loose Parts"

    def run(self, store: Store) -> Iterator[None] | None:
        parts = [part for each in self.last_range_first for part in mesh_splitting.split_parts(store, *each)]
        return promote_and_centre(store, parts) if self.as_roots else None


@dataclass(frozen=True)
class SplitRanges(_Split):
    """Makes an object of each of two ranges of one item. With `as_roots`, it then promotes them."""

    as_roots: bool = False

    kind = "split-ranges"

    @classmethod
    def offer(cls, context: FixContext, rows: Array, as_roots: bool = False) -> Iterator[Self]:
        if context.is_free(int(context.queue.node[rows[0]])):
            yield cls(f"Make separate objects of {context.named(rows)}", context.targets(rows), as_roots)

    @property
    def in_blender(self) -> str:
        return "use Separate, By Material"

    def run(self, store: Store) -> Iterator[None] | None:
        parts = [mesh_splitting.split_range(store, *each) for each in self.last_range_first]
        return promote_and_centre(store, parts) if self.as_roots else None


@dataclass(frozen=True)
class SplitShell(_Split):
    """Splits a two-sided shell into its back and its front, and lists them before and after what is inside it.

    It helps only an engine that draws siblings in tree order. `shell` is the shell's index among the two targets.
    """

    shell: Literal[0, 1] = 0

    kind, stage = "split-shell", 3  # Before BackFacesFirst, which leaves no two-sided range to split.

    @classmethod
    def offer(cls, context: FixContext, rows: Array) -> Iterator[Self]:
        queue, (low, high), nodes = context.queue, context.queue.boxes(rows), context.queue.node[rows].tolist()
        if nodes[0] == nodes[1] or not all(map(context.is_free, nodes)):
            return
        sides: tuple[Literal[0, 1], ...] = (0, 1)
        for outer in sides:
            inner, row = 1 - outer, rows[outer]
            holds_other = (low[outer] <= low[inner]).all() and (high[outer] >= high[inner]).all()
            is_shell = queue.material(row).double_sided and can_split(queue.mesh(row))
            if holds_other and is_shell and not context.is_stepped(rows)[outer]:
                names = quoted_apart(queue, rows)
                title = f"Draw the back of {names[outer]} before {names[inner]}, and its front after"
                yield cls(title, context.targets(rows), outer)
                return

    def run(self, store: Store) -> None:
        if not len(self.nodes) == len(self.targets) == 2:
            raise EditError(f"'{self.title}' needs two targets: the shell, and what is inside it")
        (outer, number), (inner, _), data = self.ranges[self.shell], self.ranges[1 - self.shell], store.data
        if not can_split(store.mesh_at_rest(data.primitives_of(outer)[number])):
            raise EditError(f"{store.path(outer)} has no triangles of its own that could be split")
        back, front = mesh_splitting.split_sides(store, outer, number)
        if data.nodes.parent[inner] < 0:
            hierarchy.group(store, [inner], f"{data.names[inner]} in {data.names[outer]}")
        parent = int(data.nodes.parent[inner])
        for side, after in ((back, 0), (front, 1)):
            hierarchy.reparent(store, [side], parent, data.children[parent].index(inner) + after)
