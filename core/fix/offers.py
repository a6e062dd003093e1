"""The fixes that a finding or a piece of advice offers. One that would break an animation, skin or rule is left out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby

import numpy as np

from okeditor.core.data.arrays import Array, lengths
from okeditor.core.data.extras import okinawa_extras
from okeditor.core.data.material import BLENDED
from okeditor.core.data.text import counted
from okeditor.core.diagnose.advice import Advice, AdviceKind, alpha_can_change
from okeditor.core.diagnose.findings import Cause, Finding
from okeditor.core.diagnose.wording import quoted_apart
from okeditor.core.edit import hierarchy, materials, mesh_splitting, transform_edits
from okeditor.core.frame.engines import Engine
from okeditor.core.store.store import Store
from okeditor.core.traversal.scene_queue import SceneQueue

# An origin within this share of the bounds' radius from their centre is central enough.
CENTRAL = 0.05

# Makes an edit. One with many parts yields between them, so that it can be paused or stopped.
Run = Callable[[Store], Iterator[None] | None]


@dataclass(frozen=True)
class Fix:
    """`run` makes the edit, which is saved in the file. Without it, the fix is a setting to make in the engine."""

    kind: str
    title: str
    paths: tuple[str, ...]
    nodes: tuple[int, ...] = field(repr=False)
    run: Run | None = field(compare=False, repr=False)
    changes_look: bool = False

    def make(self, store: Store, checkpoint: Callable[[], None]) -> None:
        assert self.run
        for _ in self.run(store) or ():
            checkpoint()
        checkpoint()

    @property
    def saved_in_file(self) -> bool:
        return self.run is not None

    @property
    def note(self) -> str:
        if not self.saved_in_file:
            return "An engine setting: it cannot be saved in the file."
        return "Saved in the file. " + (
            "It changes the look, so it is never automatic." if self.changes_look else "The exact frame stays as it is."
        )


def _centre_origins(store: Store, roots: Sequence[int]) -> Iterator[None]:
    snapshot = store.snapshot()  # One serves for all, since setting an origin moves nothing.
    for root in dict.fromkeys(roots):
        yield
        low, high = snapshot.bounds(snapshot.tree.subtrees(np.array([root])))
        if lengths((low + high) / 2 - snapshot.transforms.matrix[root, :3, 3]) > CENTRAL * lengths(high - low) / 2:
            transform_edits.set_origin(store, root, (low + high) / 2)


def _promote(store: Store, nodes: Sequence[int]) -> Iterator[None]:
    """Each with its origin in its middle, or the new roots would sort no better than before."""
    if not nodes:
        return
    lineages = sorted((store.data.lineage(node) for node in nodes), key=len, reverse=True)
    following: dict[int, list[int]] = {lineage[0]: [] for lineage in lineages}
    # A root may be in several scenes, and each of them must keep what was under it.
    scenes = {
        key: list(store.data.children[key]) for key in store.scenes if following.keys() & store.data.children[key]
    }
    for _, level in groupby(lineages, len):
        hierarchy.promote(store, [lineage[-1] for lineage in level])
        yield
    for lineage in lineages:
        if len(lineage) > 1:
            following[lineage[0]].append(store.data.lineage(lineage[-1])[0])
    # Each after its old root, and in reverse, as the blended pass takes them: those that tie keep their order.
    for key, roots in scenes.items():
        store.put_entry("children", key, [each for root in roots for each in (root, *following.get(root, [])[::-1])])
    if len(scenes) > 1:
        for root, new in following.items():
            store.put(np.array(new, np.int64), parent=store.data.nodes.parent[root])
    yield from _centre_origins(store, [store.data.lineage(node)[0] for node in nodes])


class Offers:
    """For the store that made `queue`, under one engine."""

    def __init__(self, store: Store, queue: SceneQueue, engine: Engine) -> None:
        self._store, self._queue, self._engine = store, queue, engine
        self._by_roots = engine.unit == "root"
        # By row. What a hook submitted or spawned is not in the file, so no edit reaches it.
        self._in_file: Array = (queue.primitive < queue.primitives.lasting) & ~store.data.nodes.deleted[queue.node]
        # A hook that changes a material may expect it to be the one that it knows.
        self._stepped: Array = np.isin(queue.primitives.material[queue.primitive], list(queue.primitives.stepped))

    def of(self, entry: Finding | Advice) -> list[Fix]:
        """The most robust first."""
        if isinstance(entry, Advice):
            return list(self._for_advice(entry))
        rows = entry.frame.rows[list(entry.draws)]
        return list(self._for_finding(entry, rows)) if self._in_file[rows].all() else []

    def in_bulk(self, findings: Sequence[Finding]) -> list[Fix]:
        """One fix for many findings: some help only together, and trying each alone is slow."""
        queue = self._queue

        def rows_of(cause: Cause, of_pair: int = 2) -> Array:
            named = [each.frame.rows[at] for each in findings if each.cause == cause for at in each.draws[:of_pair]]
            rows = np.unique(np.array(named, np.int64))
            own: Array = rows[self._in_file[rows]]
            return own

        writers, tangled, unsorted = (
            rows_of(Cause.DEPTH_WRITE, of_pair=1),
            rows_of(Cause.SELF_OVERLAP),
            rows_of(Cause.SAME_ROOT),
        )
        misplaced = rows_of(Cause.SORT_ORIGIN)
        # Where one pair under a root is inverted, others are from views that were not sampled.
        beside = np.isin(queue.root, queue.root[unsorted]) & (queue.render_pass == BLENDED)
        unsorted = np.flatnonzero(beside & self._in_file)
        # Shells come before resorting, which leaves no two-sided range to split.
        crossing = (each for each in findings if each.cause == Cause.INTERSECTING)
        return [
            *self._depth_write(writers),
            *self._promotion(unsorted),
            *self._centring(misplaced),
            *(fix for each in crossing for fix in self.of(each) if fix.kind == "split-shell"),
            *self._resorting(tangled),
        ]

    # What must not be disturbed

    @cached_property
    def _binding(self) -> set[int]:
        """Nodes that pass something on to their descendants: motion, a hook, a rule, or an extension's meaning."""
        store = self._store
        ruled = (node for node, extras in store.data.extras.items() if okinawa_extras(extras).keys() - {"tags"})
        joints = (joint for skin in store.data.skins.values() for joint in skin.joints.tolist())
        return {*store.data.animated, *store.data.extended, *store.data.invisible, *ruled, *joints}.union(
            *store.hooks.overriding.values()
        )

    def _is_free(self, node: int) -> bool:
        """Whether it can leave its ancestors and have its origin moved."""
        store = self._store
        own = node not in store.data.skins and node not in store.data.lenses and node not in store.data.lights
        return own and self._binding.isdisjoint([*store.data.lineage(node), *store.data.children.get(node, ())])

    def _fix(self, kind: str, title: str, rows: Array, run: Run | None, changes_look: bool = False) -> Fix:
        nodes = tuple(dict.fromkeys(self._queue.node[rows].tolist()))
        return Fix(kind, title, tuple(map(self._queue.paths.of, nodes)), nodes, run, changes_look)

    def _who(self, rows: Array) -> str:
        return (
            " and ".join(dict.fromkeys(quoted_apart(self._queue, rows)))
            if len(rows) <= 2
            else counted(len(rows), "range")
        )

    def _ranges(self, rows: Array) -> list[tuple[int, int]]:
        return list(zip(self._queue.node[rows].tolist(), self._queue.range[rows].tolist(), strict=True))

    # The fixes

    def _for_advice(self, advice: Advice) -> Iterator[Fix]:
        rows = advice.rows[self._in_file[advice.rows]]
        if advice.kind == AdviceKind.NEEDLESS_BLEND and len(rows):
            yield self._material("opaque", f"Make {self._who(rows)} OPAQUE", rows, alpha_mode="opaque")
        elif advice.kind == AdviceKind.CUTOUT_AS_BLEND:
            yield from self._mask(rows)
        elif advice.kind == AdviceKind.SINGLE_ROOT:
            yield from self._promotion(rows)

    def _for_finding(self, finding: Finding, rows: Array) -> Iterator[Fix]:
        cause, one_item = finding.cause, len(finding.nodes) == 1
        if cause == Cause.DEPTH_WRITE:
            yield from self._depth_write(rows[:1])
            yield from self._mask(rows[:1])
        elif cause == Cause.SELF_OVERLAP:
            yield from self._resorting(rows[:1])
            yield from self._splitting(rows[:1])
            yield from self._mask(rows[:1])
        elif cause == Cause.INTERSECTING:
            yield from self._shells(rows)
            yield from self._mask(rows)
        elif cause == Cause.SAME_ROOT and one_item:
            yield from self._separating(rows)
        elif cause == Cause.SAME_ROOT and self._by_roots:
            yield from self._promotion(rows)
            yield from self._reordering(rows)
        elif cause == Cause.STALE_ORDER:
            yield self._fix("setting", "Shorten the engine's sort interval", rows, None)
        elif cause == Cause.SORT_TIE:
            yield from self._centring(rows)
            yield from self._reordering(rows)
        elif cause == Cause.SORT_ORIGIN:
            yield from self._centring(rows)
            yield from self._promotion(rows)
        if not self._by_roots and cause in (Cause.SAME_ROOT, Cause.SORT_TIE, Cause.SORT_ORIGIN):
            yield self._fix("setting", f"Set {self._engine.setting} in {self._engine.title}", rows, None)

    def _material(self, kind: str, title: str, rows: Array, changes_look: bool = False, **values: object) -> Fix:
        ranges, variant = self._ranges(rows), self._queue.primitives.variant

        def run(store: Store) -> Iterator[None]:
            primitives = np.array([store.data.primitives_of(node)[number] for node, number in ranges])
            shown = store.data.materials_under(variant, primitives)
            for material in np.unique(shown).tolist():
                materials.change_for(store, primitives[shown == material], material, kind, **values)
                yield

        return self._fix(kind, title, rows, run, changes_look)

    def _depth_write(self, rows: Array) -> Iterator[Fix]:
        if len(rows := rows[~self._stepped[rows]]):
            yield self._material(
                "no-depth-write", f"Turn depth write off for {self._who(rows)}", rows, depth_write=False
            )

    def _mask(self, rows: Array) -> Iterator[Fix]:
        def can_be_masked(row: int) -> bool:
            own = self._queue.material(row)
            return own.alpha_mode == "blend" and not own.transmission and not alpha_can_change(self._queue, row)

        rows = np.array([row for row in rows if can_be_masked(row)], np.int64)
        if len(rows):
            yield self._material(
                "mask", f"Make {self._who(rows)} MASK", rows, True, alpha_mode="mask", alpha_cutoff=0.5
            )

    def _promotion(self, rows: Array) -> Iterator[Fix]:
        parent = self._store.data.nodes.parent
        rows = np.array(
            [row for row in rows if parent[node := self._queue.node[row]] >= 0 and self._is_free(int(node))], np.int64
        )
        if self._by_roots and len(rows):
            nodes = list(dict.fromkeys(self._queue.node[rows].tolist()))
            who = self._who(rows) if len(rows) <= 2 else counted(len(nodes), "object")
            yield self._fix(
                "promote",
                f"Promote {who} to {'roots' if len(nodes) > 1 else 'a root'}",
                rows,
                lambda store: _promote(store, nodes),
            )

    def _centring(self, rows: Array) -> Iterator[Fix]:
        queue = self._queue
        roots = [root for root in np.unique(queue.traversal.roots[queue.root[rows]]).tolist() if self._is_free(root)]
        if self._by_roots and roots:
            who = (
                " and ".join(f"'{queue.paths.label(root)}'" for root in roots)
                if len(roots) <= 2
                else counted(len(roots), "root")
            )
            yield self._fix(
                "centre-origin",
                f"Move the origin of {who} to the centre of the bounds",
                rows,
                lambda store: _centre_origins(store, roots),
            )

    def _reordering(self, rows: Array) -> Iterator[Fix]:
        """Moves the branch of the far one to just before that of the near one."""
        near, far = (self._store.data.lineage(node) for node in self._queue.node[rows].tolist())
        fork = next((at for at, pair in enumerate(zip(near, far, strict=False)) if pair[0] != pair[1]), None)
        if fork is None:
            return
        backwards = fork == 0 and self._by_roots  # The blended pass takes the roots in reverse.

        def run(store: Store) -> None:
            scenes = [key for key in store.scenes if {near[0], far[0]}.issubset(store.data.children[key])]
            for parent in [near[fork - 1]] if fork else scenes:
                hierarchy.reparent(
                    store, [far[fork]], parent, store.data.children[parent].index(near[fork]) + backwards
                )

        near_name, far_name = quoted_apart(self._queue, rows)
        yield self._fix("reorder", f"Draw {far_name} before {near_name}", rows, run)

    def _resorting(self, rows: Array) -> Iterator[Fix]:
        queue, hooked = self._queue, set().union(*self._store.hooks.overriding.values())
        rows = np.array(
            [row for row in rows if mesh_splitting.can_recut(queue.mesh(row)) and queue.node[row] not in hooked],
            np.int64,
        )
        two_sided = np.array([queue.material(row).double_sided for row in rows], bool)
        for kind, title, chosen, edit in (
            (
                "back-faces-first",
                "Draw the back faces of {} first",
                rows[two_sided & ~self._stepped[rows]],
                mesh_splitting.back_faces_first,
            ),
            (
                "sort-triangles",
                "Sort the triangles of {}",
                rows[~two_sided],
                mesh_splitting.sort_triangles,
            ),
        ):
            if len(chosen):
                yield self._fix(kind, title.format(self._who(chosen)), chosen, _on_each(edit, self._ranges(chosen)))

    def _splitting(self, rows: Array) -> Iterator[Fix]:
        [(node, number)], mesh = self._ranges(rows), self._queue.mesh(rows[0])
        if (
            self._is_free(node)
            and mesh_splitting.can_recut(mesh)
            and 0 < mesh_splitting.connected_parts(mesh).max() < mesh_splitting.MAX_PARTS
        ):

            def run(store: Store) -> Iterator[None]:
                parts = mesh_splitting.split_parts(store, node, number)
                return _promote(store, parts if self._by_roots else [])

            yield self._fix("split-parts", f"Split {self._who(rows)} by connected part", rows, run)

    def _separating(self, rows: Array) -> Iterator[Fix]:
        ranges = sorted(self._ranges(rows), reverse=True)
        if self._is_free(ranges[0][0]):

            def run(store: Store) -> Iterator[None]:
                parts = [mesh_splitting.split_range(store, node, number) for node, number in ranges]
                return _promote(store, parts if self._by_roots else [])

            yield self._fix("split-ranges", f"Make separate objects of {self._who(rows)}", rows, run)

    def _shells(self, rows: Array) -> Iterator[Fix]:
        """Only an engine that keeps the tree's order can draw a shell's two sides around what is in it."""
        queue, (low, high) = self._queue, self._queue.boxes(rows)
        for out, within in ((0, 1), (1, 0)):
            (outer, number), inner = self._ranges(rows)[out], int(queue.node[rows[within]])
            nested = (low[out] <= low[within]).all() and (high[out] >= high[within]).all() and inner != outer
            shell = queue.material(rows[out]).double_sided and mesh_splitting.can_recut(queue.mesh(rows[out]))
            if (
                self._by_roots
                and nested
                and shell
                and not self._stepped[rows[out]]
                and queue.render_pass[rows[out]] == BLENDED
                and all(map(self._is_free, (outer, inner)))
            ):
                names = quoted_apart(queue, rows)
                title = f"Draw the back of {names[out]} before {names[within]}, and its front after"
                yield self._fix("split-shell", title, rows, partial(_wrap, outer=outer, number=number, inner=inner))
                return


def _on_each(edit: Callable[[Store, int, int], None], ranges: list[tuple[int, int]]) -> Run:
    def run(store: Store) -> Iterator[None]:
        for node, number in ranges:
            edit(store, node, number)
            yield

    return run


def _wrap(store: Store, outer: int, number: int, inner: int) -> None:
    back, front = mesh_splitting.split_sides(store, outer, number)
    if store.data.nodes.parent[inner] < 0:
        hierarchy.group(store, [inner], f"{store.data.names[inner]} in {store.data.names[outer]}")
    parent = int(store.data.nodes.parent[inner])
    for side, after in ((back, 0), (front, 1)):
        hierarchy.reparent(store, [side], parent, store.data.children[parent].index(inner) + after)
