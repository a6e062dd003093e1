"""Runs the hooks that a user has overridden. This is the only place where Python code runs for each node."""

import logging
import traceback
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.arrays import Array, starts_of
from okeditor.core.data.material import BLENDED, DEFAULT_MATERIAL, OPAQUE, Material
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.tree_index import TreeIndex
from okeditor.core.store.store import Store
from okeditor.core.traversal.rules import ALL_VISIBLE
from okeditor.core.traversal.submissions import Submission

PASS_HOOKS = ("is_blended", "draws_in_pass", "draw_self")
DRAW_HOOKS = ("should_draw", *PASS_HOOKS)
STEP_HOOKS = ("should_step", "pre_step", "step_self", "post_step")
HOOKS = (*DRAW_HOOKS, *STEP_HOOKS, "reset_self", "on_enter", "on_leave")

log = logging.getLogger("okeditor")


class Traversal:
    """A depth-first traversal of some trees.

    `nodes` lists their node ids in preorder. `position` is the inverse: by node id, an index into `nodes`, or -1.
    """

    def __init__(self, tree: TreeIndex, roots: Array) -> None:
        self.tree, self.roots = tree, roots
        self.nodes = tree.subtrees(roots)
        self.position = np.full(len(tree.order), -1)
        self.position[self.nodes] = np.arange(len(self.nodes))
        self._positions: dict[tuple[str, ...], tuple[list[int], list[int]]] = {}

    @cached_property
    def inside(self) -> Array:
        inside: Array = self.position >= 0
        return inside

    def root_of(self, nodes: Array) -> Array:
        """Returns each node's root, as an index into `roots`."""
        places: Array = np.searchsorted(starts_of(self.tree.size[self.roots]), self.position[nodes], "right") - 1
        return places

    def positions_of(self, store: Store, hooks: tuple[str, ...]) -> list[int]:
        """Returns the sorted positions of the nodes that override any of these hooks. The result is cached."""
        counts = [len(store.hooks.overriding[hook]) for hook in hooks]
        if hooks not in self._positions or self._positions[hooks][0] != counts:
            nodes = np.fromiter(set().union(*(store.hooks.overriding[hook] for hook in hooks)), np.int64)
            positions = np.sort(self.position[nodes[nodes < len(self.position)]])
            self._positions[hooks] = counts, positions[positions >= 0].tolist()
        return self._positions[hooks][1]


class DrawQueue:
    """What `draw_self` submits to. It is valid during that call only."""

    def __init__(self, node: int, render_pass: int) -> None:
        self._node, self._pass = node, render_pass
        self.submissions: list[Submission] = []

    def submit(self, mesh: Mesh, material: Material = DEFAULT_MATERIAL, matrix: ArrayLike | None = None) -> None:
        """Draws a mesh in the pass that is asking. `matrix` places it relative to the object."""
        self.submissions.append(Submission.of(self._node, self._pass, mesh, material, matrix))

    def submit_range(self, index: int) -> None:
        """Draws one of the object's own ranges in the pass that is asking."""
        self.submissions.append(Submission(self._node, self._pass, index))


@dataclass
class HookResults:
    """What the hooks answered in one frame or step. Two results are equal if they lead to the same queue."""

    refused: list[int] = field(default_factory=list)  # The nodes whose should_draw or should_step said no.
    custom: list[int] = field(default_factory=list)  # The nodes that chose their own draws, which are these:
    submissions: list[Submission] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)  # Tracebacks, by node.
    # The render listener of a view that has none of its own; the OkObject of a node, for any listener; and a
    # context in which those objects read the state of the scene that the queue was made from.
    listener: Any = None
    objects: Callable[[int], Any] = field(default=int, compare=False)
    reading: Callable[[], AbstractContextManager[object]] = field(default=nullcontext, compare=False)


class HookRunner:
    """Calls hooks, ancestors first. One that raises is recorded, and counts as not overridden.

    No hook runs in the subtrees of `ruled_out`, which a rule has refused.
    """

    def __init__(self, store: Store, traversal: Traversal, ruled_out: Array = ALL_VISIBLE.nodes) -> None:
        self._store, self._traversal, self._ruled_out = store, traversal, ruled_out
        self.hook_results = HookResults()

    def run_draw_hooks(self) -> HookResults:
        overriding = self._store.hooks.overriding
        for node in self._visit(DRAW_HOOKS, "should_draw"):
            if any(node in overriding[hook] for hook in PASS_HOOKS):
                self._draw(node)
        return self.hook_results

    def ask_to_step(self, dt: float) -> list[int]:
        """Calls should_step, and returns the nodes with a step hook that are to be stepped."""
        return list(self._visit(STEP_HOOKS, "should_step", dt))

    def overriding(self, hook: str) -> list[int]:
        nodes: list[int] = self._traversal.nodes[self._traversal.positions_of(self._store, (hook,))].tolist()
        return nodes

    def call_each(self, nodes: Iterable[int], hook: str, *args: Any) -> None:
        for node in filter(self._store.hooks.overriding[hook].__contains__, nodes):
            self._call(node, hook, *args)

    def finish_step(self) -> None:
        """Carries out the removals that were asked for."""
        waiting = self._store.playback.after_step
        while waiting:
            node, removal = waiting.pop(0)
            self._guarded(node, "removal", removal)

    def _visit(self, hooks: tuple[str, ...], question: str, *args: float) -> Iterator[int]:
        """Yields the nodes that override any of `hooks`, and skips the subtree of each whose `question` says no."""
        traversal, overriders = self._traversal, self._store.hooks.overriding[question]
        positions, at = traversal.positions_of(self._store, hooks), 0
        if positions and len(self._ruled_out):
            positions = np.array(positions)[
                ~traversal.tree.subtree_mask(self._ruled_out)[traversal.nodes[positions]]
            ].tolist()
        while at < len(positions):
            node = int(traversal.nodes[positions[at]])
            if node in overriders and not self._call(node, question, *args):
                self.hook_results.refused.append(node)
                at = bisect_left(positions, positions[at] + int(traversal.tree.size[node]), at)
            else:
                yield node
                at += 1

    def _draw(self, node: int) -> None:
        submissions = []
        for render_pass in (OPAQUE, BLENDED):
            self._store.hooks.in_blended_pass = render_pass == BLENDED
            queue = DrawQueue(node, render_pass)
            if self._call(node, "draws_in_pass", render_pass == BLENDED):
                self._call(node, "draw_self", queue)
            submissions += queue.submissions
            self._store.hooks.in_blended_pass = False
            if node in self.hook_results.errors:
                return
        self.hook_results.custom.append(node)
        self.hook_results.submissions += submissions

    def _call(self, node: int, hook: str, *args: Any) -> bool:
        return self._guarded(node, hook, partial(getattr(self._store.hooks.objects[node], hook), *args))

    def _guarded(self, node: int, what: str, call: Callable[[], object]) -> bool:
        """Times a call of the user's code, and records what it raises. Each error is logged only once."""
        store, start = self._store, perf_counter()
        was, store.hooks.running = store.hooks.running, True
        try:
            answer = bool(call())
            store.hooks.failing.discard((node, what))
            return answer
        except (Exception, SystemExit):  # A hook that exits must not end a check with status 0.
            self.hook_results.errors[node] = traceback.format_exc()
            if (node, what) not in store.hooks.failing:
                store.hooks.failing.add((node, what))
                log.exception("%s() of %r raised", what, store.data.names[node])
            return True
        finally:
            store.hooks.running = was
            store.hooks.seconds[node, what] += perf_counter() - start
