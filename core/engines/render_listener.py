"""Lets a user's render listener fill a frame's queues, in place of the engine's own sort."""

import traceback
from dataclasses import replace

import numpy as np

from okeditor.core.checks.order import any_pair
from okeditor.core.checks.overlap import OVERLAP_CHECKS
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.findings import PairCheck, Wording
from okeditor.core.engines.engine import Engine
from okeditor.core.frame.frame import FrameCamera
from okeditor.core.frame.frustum import cull
from okeditor.core.frame.pipeline_state import LARGEST_POINT, DepthTest
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.listeners import RenderListener, RenderQueues
from okeditor.core.traversal.scene_queue import raised
from okeditor.core.traversal.view_dependent import with_sky

LISTENER_ORDER = PairCheck(
    "listener-order",
    detect=any_pair,
    describe=lambda finding: Wording(
        f"{finding.inversion} The render listener queued them in that order.",
        "Make the listener queue {1} before {0} from this side.".format(*finding.names),
    ),
)


class ListenerOrder(Engine):
    """It cannot be chosen by name. An engine that has render listeners hands its own frame over to `refill`."""

    title, name = "the render listener", "render_listener"
    reads_okinawa_extras, depth_test, point_size = True, DepthTest.LESS, LARGEST_POINT
    checks = (*OVERLAP_CHECKS, LISTENER_ORDER)

    def explain_order(self, frame: DrawList, node: int, draws: Array) -> list[str]:
        return ["A render listener filled the queues, and put it here."]

    def refill(self, own: DrawList, listener: RenderListener) -> DrawList:
        """If the listener raises, the frame keeps the engine's order, and has the traceback."""
        try:
            with own.queue.hook_results.reading():
                return self._ask(own, listener)
        except (Exception, SystemExit):
            error = traceback.format_exc()
            return replace(own, listener_error=error, build_errors=(raised("the render listener", error),))

    def _ask(self, own: DrawList, listener: RenderListener) -> DrawList:
        view, planes, _ = own.camera
        queues = RenderQueues(own.queue, view, own.rows, own.queue.hook_results.objects)
        listener.fill_queues(queues)
        queue, sorting = queues.filled()
        if queue is not own.queue:  # It has submitted meshes of its own, which the planes must hold too.
            planes = cull(queue, view, np.isin(np.arange(len(queue)), sorting.rows) & ~queue.sky)[1]
            queue = with_sky(queue, view, planes)
        frame = self.draw_rows(queue, sorting.rows, sorting, FrameCamera(view, planes), own.visibility)
        if getattr(listener.on_draw, "__func__", None) is not RenderListener.on_draw:
            for draw in frame:
                listener.on_draw(draw)
        return replace(frame, offered=own.node)


ENGINE = ListenerOrder()
