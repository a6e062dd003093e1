"""The only place where Python runs per node: the hooks that a user overrode."""

import logging
import traceback
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.arrays import Array, finite
from okeditor.core.data.material import BLENDED, DEFAULT_MATERIAL, OPAQUE, OVERLAY, Material
from okeditor.core.data.mesh import Mesh
from okeditor.core.data.store import Store
from okeditor.core.data.topology import Topology

PASS_HOOKS = ("is_blended", "draws_in_pass", "draw_self")
DRAW_HOOKS = ("should_draw", *PASS_HOOKS)
STEP_HOOKS = ("should_step", "step_self")
HOOKS = DRAW_HOOKS + STEP_HOOKS

log = logging.getLogger("okeditor")


class Walk:
    """Some trees in the order in which they are visited. `position` is -1 for a node outside them."""

    def __init__(self, topology: Topology, roots: Array) -> None:
        self.topology, self.roots = topology, roots
        self.nodes = topology.subtrees(roots)
        self.position = np.full(len(topology.order), -1)
        self.position[self.nodes] = np.arange(len(self.nodes))


class Submission(NamedTuple):
    """One of a node's own ranges, by number, or a mesh from `draw_self`."""

    node: int
    render_pass: int
    own_range: int = -1
    mesh: Mesh | None = None
    material: Material = DEFAULT_MATERIAL
    matrix: tuple[float, ...] | None = None


class DrawQueue:
    """What `draw_self` submits to. It is valid during that call only."""

    def __init__(self, node: int, render_pass: int) -> None:
        self._node, self._pass = node, render_pass
        self.submissions: list[Submission] = []

    def submit(self, mesh: Mesh, material: Material = DEFAULT_MATERIAL, matrix: ArrayLike | None = None) -> None:
        """Draws a mesh in the pass that is asking. `matrix` places it relative to the object."""
        if not isinstance(mesh, Mesh) or not isinstance(material, Material):
            raise TypeError("submit() takes a Mesh and a Material")
        flat = None if matrix is None else tuple(finite(matrix, (4, 4), "matrix").ravel().tolist())
        render_pass = OVERLAY if material.overlay else self._pass
        self.submissions.append(Submission(self._node, render_pass, -1, mesh, material, flat))

    def submit_range(self, index: int) -> None:
        """Draws one of the object's own ranges in the pass that is asking."""
        self.submissions.append(Submission(self._node, self._pass, index))


@dataclass
class Answers:
    """What the hooks said in one frame or step. `custom` lists the nodes that chose their own draws."""

    refused: list[int] = field(default_factory=list)
    custom: list[int] = field(default_factory=list)
    submissions: list[Submission] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)


class Asker:
    """Calls hooks, ancestors first. One that raises is recorded, and counts as not overridden."""

    def __init__(self, store: Store, walk: Walk, known_errors: dict[int, str]) -> None:
        self._store, self._walk, self._known_errors = store, walk, known_errors
        self.answers = Answers()

    def draw(self) -> Answers:
        overriding = self._store.overriding
        for node in self._visit(DRAW_HOOKS, "should_draw"):
            if any(node in overriding[hook] for hook in PASS_HOOKS):
                self._draw(node)
        return self.answers

    def step(self, dt: float) -> Answers:
        self._store.stepping = True
        try:
            for node in self._visit(STEP_HOOKS, "should_step", dt):
                self._call(node, "step_self", dt)
        finally:
            self._store.stepping = False
        return self.answers

    def _visit(self, hooks: tuple[str, ...], question: str, *args: float) -> Iterator[int]:
        walk, overriding = self._walk, self._store.overriding
        nodes = np.fromiter(set().union(*(overriding[hook] for hook in hooks)), np.int64)
        positions = np.sort(walk.position[nodes]).tolist()
        at = bisect_left(positions, 0)
        while at < len(positions):
            node = int(walk.nodes[positions[at]])
            if node in overriding[question] and not self._call(node, question, *args):
                self.answers.refused.append(node)
                at = bisect_left(positions, positions[at] + int(walk.topology.size[node]), at)
            else:
                yield node
                at += 1

    def _draw(self, node: int) -> None:
        submissions = []
        for render_pass in (OPAQUE, BLENDED):
            self._store.asking_blended = render_pass == BLENDED
            queue = DrawQueue(node, render_pass)
            if self._call(node, "draws_in_pass", render_pass == BLENDED):
                self._call(node, "draw_self", queue)
            submissions += queue.submissions
            self._store.asking_blended = False
            if node in self.answers.errors:
                return
        self.answers.custom.append(node)
        self.answers.submissions += submissions

    def _call(self, node: int, hook: str, *args: Any) -> bool:
        try:
            return bool(getattr(self._store.objects[node], hook)(*args))
        except Exception:
            self.answers.errors[node] = traceback.format_exc()
            if node not in self._known_errors:
                log.exception("%s() of %r raised", hook, self._store.names[node])
            return True
