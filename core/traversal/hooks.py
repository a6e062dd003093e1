"""The only place where Python runs per node: the hooks that a user overrode."""

import logging
import traceback
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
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
    """Some trees in the order in which they are visited. `position` is -1 for a node outside them."""

    def __init__(self, tree: TreeIndex, roots: Array) -> None:
        self.tree, self.roots = tree, roots
        self.nodes = tree.subtrees(roots)
        self.position = np.full(len(tree.order), -1)
        self.position[self.nodes] = np.arange(len(self.nodes))
        self._asked: dict[tuple[str, ...], tuple[list[int], list[int]]] = {}

    @cached_property
    def inside(self) -> Array:
        inside: Array = self.position >= 0
        return inside

    def root_of(self, nodes: Array) -> Array:
        """Each node's root, as a place in `roots`."""
        places: Array = np.searchsorted(starts_of(self.tree.size[self.roots]), self.position[nodes], "right") - 1
        return places

    def positions_of(self, store: Store, hooks: tuple[str, ...]) -> list[int]:
        """Where the nodes that override any of these stand. It is kept, so that those under a refusal cost nothing."""
        counts = [len(store.hooks.overriding[hook]) for hook in hooks]
        if hooks not in self._asked or self._asked[hooks][0] != counts:
            nodes = np.fromiter(set().union(*(store.hooks.overriding[hook] for hook in hooks)), np.int64)
            positions = np.sort(self.position[nodes[nodes < len(self.position)]])
            self._asked[hooks] = counts, positions[positions >= 0].tolist()
        return self._asked[hooks][1]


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
    """What the hooks said in one frame or step. `custom` lists the nodes that chose their own draws.

    `listener` fills the queues of a view that has none of its own, and `objects` gives it the object of a node.
    """

    refused: list[int] = field(default_factory=list)
    custom: list[int] = field(default_factory=list)
    submissions: list[Submission] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)
    listener: Any = None
    objects: Callable[[int], Any] = field(default=int, compare=False)


class HookRunner:
    """Calls hooks, ancestors first. One that raises is recorded, and counts as not overridden.

    Nothing under the nodes in `barred`, which a rule has refused, is asked.
    """

    def __init__(self, store: Store, traversal: Traversal, barred: Array = ALL_VISIBLE.nodes) -> None:
        self._store, self._traversal, self._barred = store, traversal, barred
        self.hook_results = HookResults()

    def draw(self) -> HookResults:
        overriding = self._store.hooks.overriding
        for node in self._visit(DRAW_HOOKS, "should_draw"):
            if any(node in overriding[hook] for hook in PASS_HOOKS):
                self._draw(node)
        return self.hook_results

    def ask_to_step(self, dt: float) -> list[int]:
        """The nodes with a step hook that are to be stepped."""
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
        traversal, asking = self._traversal, self._store.hooks.overriding[question]
        positions, at = traversal.positions_of(self._store, hooks), 0
        if positions and len(self._barred):
            positions = np.array(positions)[~traversal.tree.under(self._barred)[traversal.nodes[positions]]].tolist()
        while at < len(positions):
            node = int(traversal.nodes[positions[at]])
            if node in asking and not self._call(node, question, *args):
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
