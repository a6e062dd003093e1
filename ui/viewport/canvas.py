"""Renders the context's frame with OpenGL, and only when something has changed."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QSurfaceFormat
from PySide6.QtOpenGLWidgets import QOpenGLWidget

from okeditor.core.analysis.mode_names import SURFACE_MODES, Mode
from okeditor.core.analysis.modes import GHOST, MODE_RENDERERS, Legend, from_comparison, surface_overrides
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.arrays import Array
from okeditor.core.data.transforms import BOX_CORNERS
from okeditor.core.errors import OkError
from okeditor.core.frame.frustum import most_prominent
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.gl import reporting_lack_of_memory
from okeditor.core.render.guides import Guides, box_lines, colored, grid_lines
from okeditor.core.render.picking import Hit, pick
from okeditor.core.render.pictures import paint_shaded
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.outlines import outline, volume_outline
from okeditor.ui.state.diagnosis import Diagnosis
from okeditor.ui.theme import LIGHT, theme
from okeditor.ui.viewport.frozen import culled_draws, frozen_lines
from okeditor.ui.widgets.basic import timer

SLICE_SECONDS = 0.04
SAMPLES = 4
# Smooth edges cost a software rasteriser several frames, which a slow scene cannot spare.
SMOOTH_BELOW_SECONDS = 0.12
# While the camera moves, a frame of many draws that takes longer than this is cut down to take about a third of it.
SLOW_SECONDS, MANY_DRAWS = 0.3, 5000
MAX_BOXES, MAX_SHAPES = 200, 20
VOLUME = (0.35, 0.85, 0.65, 0.55)
SELECTED, SCRUBBED = (1.0, 0.78, 0.2, 1.0), (0.3, 0.95, 1.0, 1.0)


def surface_format() -> QSurfaceFormat:
    wanted = QSurfaceFormat()
    wanted.setVersion(3, 3)
    wanted.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
    return wanted


class Canvas(QOpenGLWidget):
    """`preparing` is the fraction of a new scene that has reached the GPU, and None once all of it has.

    The frame is rendered to an offscreen target and kept. A repaint that changes only the selection copies that target,
    and draws the outlines over it.
    """

    painted = Signal()

    def __init__(self, context: DocumentContext, diagnosis: Diagnosis) -> None:
        super().__init__()
        self.setFormat(surface_format())
        self._context, self._diagnosis = context, diagnosis
        self._backend: GlBackend | None = None
        self._guides: Guides | None = None
        self._steps: Iterator[float] | None = None
        self._prepared: object = None
        self._warm_modes: set[Mode] = set()  # The surface modes whose shaders have been compiled for this document.
        self._warming: tuple[Mode, Iterator[float]] | None = None
        self._rendered_for: tuple[object, ...] = ()
        self._again = timer(self, 0, self.update)
        self.legend: Legend | None = None
        self.preparing: float | None = None
        self.problem = ""
        self.calls, self.seconds, self._seconds_a_draw = 0, 0.0, 0.0
        for signal in (
            context.queue_changed, context.camera.changed, context.settled, context.selection.changed,
            context.display_changed, context.advanced, diagnosis.changed,
        ):  # fmt: skip
            signal.connect(self.update)

    def initializeGL(self) -> None:
        """Runs again whenever Qt gives the widget a new GL context. The old one took its objects with it."""
        self._backend = GlBackend()
        self._guides, self._steps, self._prepared, self._rendered_for = Guides(self._backend), None, None, ()

    def resizeGL(self, width: int, height: int) -> None:
        self.follow_size()

    def event(self, event: QEvent) -> bool:
        handled = super().event(event)
        # On a screen of another scale Qt makes a new framebuffer, and does not call resizeGL.
        if event.type() == QEvent.Type.DevicePixelRatioChange:
            self.follow_size()
        return handled

    def follow_size(self) -> None:
        ratio = self.devicePixelRatioF()
        size = max(int(self.width() * ratio + 0.5), 1), max(int(self.height() * ratio + 0.5), 1)
        self._context.camera.set_viewport(size, theme().backdrop)

    def paintGL(self) -> None:
        if self._backend and self._guides:
            try:
                with reporting_lack_of_memory():
                    self._paint(self._backend, self._guides)
                self.problem = ""
            except OkError as error:
                self.problem = str(error)
            self.painted.emit()

    def hit(self, x: float, y: float, passed: Array | None = None) -> Hit | None:
        """Picks at a pixel, looking through the nodes in `passed`."""
        if self._backend is None or self.preparing is not None:
            return None
        self.makeCurrent()
        try:
            return pick(self._backend, self._split()[0], int(x), int(y), np.empty(0) if passed is None else passed)
        finally:
            self.doneCurrent()

    def _split(self) -> tuple[DrawList, DrawList, DrawList]:
        """Splits the frame into the draws that are shown, those still to come, and the one that the scrubber is on."""
        context, display = self._context, self._context.display
        draws = context.frame.seen_from(context.camera.view) if context.camera.frozen else context.frame
        if display.until is None and display.solo is None:
            return draws, draws.only(slice(0)), draws.only(slice(0))
        # A pass that draws to another target, such as the picture behind glass, is shown when it is soloed.
        draws = draws.showing_target_of(display.solo)
        index, until = np.arange(len(draws)), len(draws) if display.until is None else display.until
        wanted = draws.pass_mask(lambda each: display.solo in (None, each.name))
        return draws.only(wanted & (index <= until)), draws.only(wanted & (index > until)), draws.only(index == until)

    def _paint(self, backend: GlBackend, guides: Guides) -> None:
        context = self._context
        target = backend.targets.get("viewport", context.camera.view.size)
        if not self._prepare(backend):
            target.clear(context.camera.view.background)
            return target.copy_to(self.defaultFramebufferObject())
        if not self._warm_up_mode(backend):
            return target.copy_to(self.defaultFramebufferObject())
        display, (shown, to_come, scrubbed) = context.display, self._split()
        whole = not context.camera.frozen and display.until is None and display.solo is None
        compared = display.mode in (Mode.EXACT, Mode.ERRORS) or display.wipe is not None
        report = self._diagnosis.current if compared and whole else None
        smooth = (
            display.smooth and context.at_rest and display.until is None and 0 < self.seconds < SMOOTH_BELOW_SECONDS
        )
        simplified = (
            context.camera.moving and len(shown) > MANY_DRAWS and len(shown) * self._seconds_a_draw > SLOW_SECONDS
        )
        if simplified := simplified and whole and display.mode == Mode.SHADED and not compared:
            count = int(SLOW_SECONDS / 3 / self._seconds_a_draw)
            shown = shown.only(most_prominent(shown.queue, shown.rows, context.camera.view, count))
        key = (context.frame, context.camera.view, replace(display, bounds=False), report, smooth, simplified)
        if key != self._rendered_for:
            self._rendered_for, self.legend, start, calls = key, None, time.perf_counter(), backend.calls
            if report and display.wipe is not None:
                split = round(display.wipe * target.size[0])
                target.write(np.hstack([report.frame[:, :split], report.exact[:, split:]]))
            elif report:
                image, self.legend = from_comparison(report.comparison, display.mode)
                target.write(image)
            elif display.mode in MODE_RENDERERS and display.wipe is None:
                self.legend = MODE_RENDERERS[display.mode](backend, shown, target)
            else:
                grid = grid_lines(context.camera.view, (0.1, 0.1, 0.15) if theme() is LIGHT else (0.75, 0.8, 0.9))
                draw_grid = (
                    (lambda: guides.lines(shown, grid, behind_things=True)) if display.grid and not compared else None
                )
                paint_shaded(
                    backend, shown, target, SAMPLES if smooth and not len(to_come) else 1, before_blending=draw_grid
                )
                if simplified:
                    self.legend = Legend("Simplified while moving", note=f"The {len(shown):,} largest draws.")
                elif not smooth:
                    backend.finish()
                    if not self.seconds:  # The first frame measured whether smooth edges are affordable.
                        self._again.start()
                    self.calls, self.seconds = backend.calls - calls, time.perf_counter() - start
                    self._seconds_a_draw = self.seconds / max(len(shown), MANY_DRAWS)
                if compared:
                    why = (
                        "Waiting for the camera and the scene to rest…"
                        if whole
                        else "Needs the whole frame: stop scrubbing, soloing or freezing."
                    )
                    self.legend = Legend("Showing the frame as drawn", note=why)
            target.bind()
            backend.draw(to_come, GHOST)
            if context.camera.frozen:
                backend.draw(*culled_draws(context.frame, shown))
        target.copy_to(self.defaultFramebufferObject())
        self._mark(guides, shown, scrubbed)

    def _prepare(self, backend: GlBackend) -> bool:
        """Uploads a new document in slices of time, so that the window stays responsive. Returns whether it is done."""
        context = self._context
        if self._prepared is not context.store:
            self._prepared, self._steps, self.seconds = context.store, self._preparation(backend), 0.0
            self._warm_modes, self._warming = set(), None
        deadline = time.perf_counter() + SLICE_SECONDS
        for share in self._steps or ():
            self.preparing = share
            if time.perf_counter() > deadline:
                self._again.start()
                return False
        self._steps = self.preparing = None
        return True

    def _warm_up_mode(self, backend: GlBackend) -> bool:
        """Compiles a surface mode's shaders in slices of time, while the last picture stays. Returns if it is done."""
        context, mode = self._context, self._context.display.mode
        if mode not in SURFACE_MODES or mode in self._warm_modes or not self._rendered_for:
            return True
        if self._warming is None or self._warming[0] != mode:
            small = backend.targets.get("warm-up 1", (8, 8), 1)
            self._warming = mode, backend.warm_up(context.frame, small, surface_overrides(mode))
        deadline = time.perf_counter() + SLICE_SECONDS
        for _ in self._warming[1]:
            if time.perf_counter() > deadline:
                self._again.start()
                return False
        self._warm_modes.add(mode)
        self._warming = None
        return True

    def _preparation(self, backend: GlBackend) -> Iterator[float]:
        """Uploads the scene and warms up its shaders, and yields the fraction done."""
        draws = self._context.frame
        yield from (0.6 * share for share in backend.upload(draws.queue))
        for samples, done in [(1, 0.6), (SAMPLES, 0.8)] if self._context.display.smooth else [(1, 0.6)]:
            small = backend.targets.get(f"warm-up {samples}", (8, 8), samples)
            yield from (done + 0.2 * share for share in backend.warm_up(draws, small))

    def _mark(self, guides: Guides, shown: DrawList, scrubbed: DrawList) -> None:
        """Draws the selection's outline and bounds, the scrubbed draw's outline and the frozen frustum."""
        context, framebuffer = self._context, self.defaultFramebufferObject()
        snapshot, width = context.queue.snapshot, round(2 * self.devicePixelRatioF())
        self._mark_shapes(guides, shown)
        if len(context.selection.nodes):
            under = snapshot.tree.subtree_mask(context.selection.nodes)
            selected = shown.only(under[shown.node])
            if len(selected) < 20_000 or context.at_rest:
                guides.outline(selected, framebuffer, SELECTED, width)
            queue = shown.queue
            if context.display.bounds and len(rows := np.flatnonzero(under[queue.node] & ~queue.sky)):
                low, high = queue.boxes(rows)
                own = len(rows) <= min(len(context.selection.nodes), MAX_BOXES)
                corners = queue.corners(rows) if own else low.min(0) + (high.max(0) - low.min(0)) * BOX_CORNERS
                guides.lines(shown, box_lines(corners, (*SELECTED[:3], 0.35)))
        guides.outline(scrubbed, framebuffer, SCRUBBED, width)
        if context.camera.frozen:
            guides.lines(shown, frozen_lines(context.frame, (0.92, 0.92, 0.92)))

    def _mark_shapes(self, guides: Guides, shown: DrawList) -> None:
        """Draws every trigger and area faintly, and the wire shape of selected objects that have no geometry."""
        context, snapshot = self._context, self._context.queue.snapshot
        volumes = np.append(snapshot.listed("trigger"), snapshot.listed("area"))
        volumes = volumes[context.queue.traversal.inside[volumes]]
        volumes = volumes if context.hidden.mask is None else volumes[~context.hidden.mask[volumes]]
        lines = [colored(volume_outline(snapshot, node), VOLUME) for node in volumes[:MAX_BOXES].tolist()]
        lines += [
            colored(
                outline(snapshot, node, context.store.data.lenses.get(node), context.camera.view.distance / 6), SELECTED
            )
            for node in context.selection.nodes[-MAX_SHAPES:].tolist()
            if node != context.camera.node
        ]
        if lines:
            guides.lines(shown, np.vstack(lines))
