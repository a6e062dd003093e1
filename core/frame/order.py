"""From a queue and a view to a draw list: apply the rules, cull, and sort as the view's engine or listener does."""

import traceback
from dataclasses import replace

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.light import Light
from okeditor.core.frame.engine_names import OKINAWA
from okeditor.core.frame.engines import ENGINES, Sorting, okinawa
from okeditor.core.frame.frustum import cull
from okeditor.core.frame.view import View
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.listeners import RenderListener, RenderQueues
from okeditor.core.traversal.rules import apply_rules
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.core.traversal.view_dependent import resolved_for_view, with_sky


def order(queue: SceneQueue, view: View, kept: Array | None = None) -> DrawList:
    """`kept` is an earlier sort of the roots, nearest first, for Okinawa to go on using."""
    queue = resolved_for_view(queue.source, view)
    rules, wanted = apply_rules(queue.snapshot, queue.traversal.position, view.eye), ~queue.sky
    sky = queue.sky
    if len(rules.nodes):
        allowed, lights = ~queue.snapshot.tree.under(rules.nodes), queue.snapshot.lights
        wanted, sky = wanted & allowed[queue.node], sky & allowed[queue.node]
        if not allowed[list(lights)].all():
            queue = _lit_by(queue, {node: light for node, light in lights.items() if allowed[node]})
    visible, planes = cull(queue, view, wanted)
    sorting = okinawa(queue, view, kept) if view.engine == OKINAWA else ENGINES[view.engine].sort(queue, view)
    rows = np.concatenate([np.flatnonzero(sky), sorting.rows[visible[sorting.rows]]])
    draws = DrawList(with_sky(queue, view, planes), rows, view, planes, sorting, rules)
    listener = view.listener or queue.hook_results.listener
    return _listened(draws, view, listener) if listener and view.engine == OKINAWA else draws


def _lit_by(queue: SceneQueue, lights: dict[int, Light]) -> SceneQueue:
    return queue.view_specific(snapshot=replace(queue.snapshot, lights=lights))


def _listened(own: DrawList, view: View, listener: RenderListener) -> DrawList:
    """A listener that raises leaves the scene's own order, and its traceback."""
    try:
        queues = RenderQueues(own.queue, view, own.rows, own.queue.hook_results.objects)
        listener.fill_queues(queues)
        queue, sorting = queues.filled()
        planes = own.planes
        if queue is not own.queue:
            planes = cull(queue, view, np.isin(np.arange(len(queue)), sorting.rows) & ~queue.sky)[1]
            queue = with_sky(queue, view, planes)
        draws = replace(own, queue=queue, rows=sorting.rows, planes=planes, sorting=sorting, offered=own.node)
        overridden = getattr(listener.on_draw, "__func__", None) is not RenderListener.on_draw
        for draw in draws if overridden else ():
            listener.on_draw(draw)
        return draws
    except (Exception, SystemExit):
        return replace(own, listener_error=traceback.format_exc())


def unsorted(queue: SceneQueue) -> DrawList:
    """The passes in tree order, with nothing culled."""
    rows, roots = np.arange(len(queue)), queue.traversal.roots
    return DrawList(queue, rows, None, None, Sorting(rows, queue.root, roots, queue.root_origins, np.zeros(len(roots))))


def seen_alone(draws: DrawList, view: View) -> DrawList:
    """A subtree's list in the view's engine, under the studio light and no rule. To Okinawa it is one root."""
    queue = resolved_for_view(draws.queue.source, view)
    queue = _lit_by(queue, {}) if queue.snapshot.lights else queue
    rows, planes = ENGINES[view.engine].sort(queue, view).rows, cull(queue, view, ~queue.sky)[1]
    rows = np.concatenate([np.flatnonzero(queue.sky), rows[~queue.sky[rows]]])
    return replace(draws, queue=with_sky(queue, view, planes), rows=rows, view=view, planes=planes)


class RootSorter:
    """Keeps a sort of the roots for some frames, as Okinawa does. The other engines sort every frame."""

    def __init__(self) -> None:
        self._roots = np.empty(0, np.int64)
        self._order: Array | None = None
        self._age = 0

    def frame(self, queue: SceneQueue, view: View, interval: int) -> DrawList:
        self._age += 1
        if self._age >= interval or not np.array_equal(self._roots, queue.traversal.roots):
            self._roots, self._order, self._age = queue.traversal.roots, None, 0
        draws = order(queue, view, self._order)
        self._order = draws.sorting.kept_order
        return draws
