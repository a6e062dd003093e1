"""The 2D overlay on the picture: the legend, labels, a finding's pixels and the gizmo."""

from collections.abc import Callable
from itertools import chain

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.analysis.modes import WRONG_COLOR, Legend
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.arrays import Array
from okeditor.core.data.kinds import KINDS
from okeditor.core.data.text import pass_title
from okeditor.core.diagnose.findings import Finding
from okeditor.core.diagnose.root_causes import RootCause
from okeditor.core.diagnose.wording import draw_numbers, ordinal
from okeditor.ui.keys import key_names
from okeditor.ui.state.diagnosis import Diagnosis
from okeditor.ui.theme import icon, theme
from okeditor.ui.viewport.box import Box
from okeditor.ui.viewport.camera_frustum import paint_frustum, selected_cameras
from okeditor.ui.viewport.canvas import SELECTED, Canvas
from okeditor.ui.viewport.gizmo import Gizmo
from okeditor.ui.viewport.hud_painting import (
    INK,
    Hatching,
    paint_axes,
    paint_box,
    paint_gizmo,
    paint_legend,
    paint_ring,
    paint_tag,
    paint_wipe,
    tag_size,
)
from okeditor.ui.viewport.tag_layout import leader_end, place_tags
from okeditor.ui.widgets.badges import KIND_ICONS

MAX_MARKERS, MAX_RANKS, NEIGHBOURS = 200, 60, 4
TAG_WIDTH, LEADER = 170, QColor("#7fc4ff")
# A pixel, its text, and whether it is selected.
Tag = tuple[Array, str, bool]
FROZEN = Legend(
    "Frozen frame: move the camera to look at it",
    ((WRONG_COLOR, "culled"), ((235, 235, 235), "frustum")),
    "Each tag is at a sort point, with its rank from the frozen eye.",
)


class Hud(QWidget):
    """`pixel` is the pixel that the Pixel panel inspects, which gets a ring. `box` is a box that is being dragged."""

    def __init__(
        self,
        context: DocumentContext,
        diagnosis: Diagnosis,
        canvas: Canvas,
        gizmo: Callable[[], Gizmo | None],
        blocked: Callable[[], bool],
    ) -> None:
        super().__init__()
        self._blocked = blocked
        self._context, self._diagnosis, self._canvas, self._gizmo = context, diagnosis, canvas, gizmo
        self.pixel: tuple[int, int] | None = None
        self.box: Box | None = None
        self.expects_box = False
        self._hovered_axes: tuple[int, ...] | None = None
        self._amount = ""
        self._marks: tuple[RootCause | Finding, Hatching] | None = None
        diagnosis.chosen_changed.connect(self.update)

    def highlight(self, axes: tuple[int, ...] | None, amount: str = "") -> None:
        if (axes, amount) != (self._hovered_axes, self._amount):
            self._hovered_axes, self._amount = axes, amount
            self.update()

    def markers(self) -> list[tuple[int, Array]]:
        """Returns the node and pixel of each camera, light, trigger and sound. They have no geometry to click on."""
        context, queue = self._context, self._context.queue
        listed = (queue.snapshot.listed(kind).tolist() for kind in ("trigger", "sound"))
        nodes = np.fromiter(chain(context.store.data.lenses, context.store.data.lights, *listed), np.int64)
        nodes = nodes[nodes < len(queue.traversal.position)]
        nodes = nodes[queue.traversal.position[nodes] >= 0]
        nodes = nodes[:MAX_MARKERS] if context.hidden.mask is None else nodes[~context.hidden.mask[nodes]][:MAX_MARKERS]
        return [(int(nodes[at]), place) for at, place in self._in_view(queue.transforms.matrix[nodes, :3, 3])]

    def _in_view(self, points: Array) -> list[tuple[int, Array]]:
        """Returns the index and pixel of each of the world points (n, 3) that is in the picture."""
        view = self._context.camera.view
        places = view.project(points)
        inside = (
            (places[:, 2] > view.distance * 0.05) & (places[:, :2] >= 0).all(1) & (places[:, :2] <= view.size).all(1)
        )
        return [(at, places[at, :2]) for at in np.flatnonzero(inside)[:2000].tolist()]

    def _point(self, pixel: Array | tuple[float, float]) -> QPointF:
        return QPointF(pixel[0] / self.devicePixelRatioF(), pixel[1] / self.devicePixelRatioF())

    def paintEvent(self, event: QPaintEvent) -> None:
        context, canvas, middle = self._context, self._canvas, QPointF(self.width() / 2, self.height() / 2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if canvas.problem or canvas.preparing is not None:
                paint_tag(painter, middle, canvas.problem or f"Preparing the picture: {canvas.preparing:.0%}")
                return
            self._paint_finding(painter)
            cameras = selected_cameras(context)
            for node in cameras:
                paint_frustum(painter, context, node, self._point)
            self._paint_markers(painter)
            if context.display.wipe is not None:
                paint_wipe(painter, context.display.wipe * self.width(), self.height())
            if self.pixel and not context.camera.frozen:
                paint_ring(painter, self._point(np.add(self.pixel, 0.5)))
            paint_axes(painter, QPointF(self.width() - 38, self.height() - 38), context.camera.view.axes)
            taken = [QRectF(self.width() - 72, self.height() - 72, 72, 72)]
            if legend := canvas.legend or (FROZEN if context.camera.frozen else None):
                taken.append(paint_legend(painter, self.rect(), legend))
            if captions := self._captions(cameras):
                taken.append(paint_tag(painter, QPointF(self.width() / 2, 18), "   ·   ".join(captions)))
            if context.camera.frozen or context.display.mode == Mode.ORDER:
                self._paint_tags(painter, self._ranks() if context.camera.frozen else self._neighbours(), taken)
            if gizmo := self._gizmo():
                paint_gizmo(painter, gizmo, self._hovered_axes, self._amount, self._point)
            if box := self.box:
                paint_box(painter, self._point(box.start), self._point(box.end), box.caption, box.wholly)

    def _captions(self, cameras: list[int]) -> list[str]:
        context, until, captions = self._context, self._context.display.until, []
        if self.expects_box and not self.box:
            captions.append("Drag a box to select   (Esc cancels)")
        if len(cameras) == 1 and not self._in_view(context.queue.transforms.matrix[cameras, :3, 3]):
            captions.append("The camera is out of view: F goes to it, 0 looks through it")
        if context.camera.node is not None:
            captions.append(f"Through '{context.queue.paths.label(context.camera.node)}'")
        elif context.camera.view.ortho_height:
            captions.append("Orthographic")
        if context.camera.following is not None:
            captions.append(f"Following '{context.queue.paths.label(context.camera.following)}'")
        sorting = context.frame.sorting
        if context.at_rest and sorting.kept_order is not None and not np.array_equal(sorting.rank, sorting.fresh_rank):
            captions.append("Sorted some frames ago: moving the camera sorts afresh")
        if self._blocked():
            captions.append(f"The handles are back after Reset ({key_names('Ctrl+Space')[0]})")
        if context.display.solo is not None:
            own = context.frame.pass_mask(lambda each: each.name == context.display.solo)
            has_color = context.frame.state_mask(lambda each: any(each.color_mask))[own].any()
            remark = "" if has_color else ", which writes no colour" if own.any() else ", which has no draws here"
            captions.append(f"Only the {pass_title(context.display.solo)}{remark}")
        if until is not None and until < len(context.frame):
            name = context.queue.paths.label(int(context.frame.node[until]))
            captions.append(f"{draw_numbers([until], len(context.frame))}: {name}   (Esc shows all)")
        if len(context.queue) and not len(context.frame) and not context.camera.frozen:
            captions.append("Nothing is in view: Shift+F frames the scene")
        return captions

    def _paint_finding(self, painter: QPainter) -> None:
        finding, report, context = self._diagnosis.chosen, self._diagnosis.current, self._context
        partial = (
            context.camera.frozen or (context.display.wipe, context.display.until, context.display.solo) != (None,) * 3
        )
        if not isinstance(finding, RootCause | Finding) or report is None or partial:
            return
        if self._marks is None or self._marks[0] is not finding:
            y, x = np.divmod(finding.where, report.wrong.shape[1])
            self._marks = finding, Hatching(x, y, self.devicePixelRatioF(), context.display.mode, len(finding.where))
        self._marks[1].paint(painter)

    def _paint_markers(self, painter: QPainter) -> None:
        context = self._context
        for node, place in self.markers():
            point, selected = self._point(place), node in context.selection.nodes
            color = QColor.fromRgbF(*SELECTED) if selected else QColor(theme().text)
            name = KIND_ICONS[KINDS[int(context.queue.snapshot.kind[node])]]
            icon(name, color.name()).paint(painter, QRect(int(point.x()) - 10, int(point.y()) - 10, 20, 20))

    def _paint_tags(self, painter: QPainter, tags: list[Tag], taken: list[QRectF]) -> None:
        """Labels points, keeping clear of the `taken` boxes. A point whose label finds no room gets only its dot."""
        tags = [tag for tag in tags if not any(box.contains(self._point(tag[0])) for box in taken)]
        texts = [painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, TAG_WIDTH) for _, text, _ in tags]
        points = np.reshape([place for place, _, _ in tags], (-1, 2)) / self.devicePixelRatioF()
        sizes, reserved = (
            np.array([tag_size(painter, text) for text in texts]),
            np.array([b.getCoords() for b in taken]),
        )
        for at, box in place_tags(points, sizes, (self.width(), self.height()), reserved).items():
            painter.setPen(QPen(LEADER, 1))
            painter.drawLine(QPointF(*points[at]), QPointF(*leader_end(points[at], box)))
            paint_tag(painter, QPointF(*(box[:2] + box[2:]) / 2), texts[at], tags[at][2])
        painter.setPen(QPen(QColor("black"), 1))
        for point, (_, _, strong) in zip(points, tags, strict=True):
            painter.setBrush(QColor.fromRgbF(*SELECTED) if strong else INK)
            painter.drawEllipse(QPointF(*point), 3, 3)

    def _ranks(self) -> list[Tag]:
        """Returns a tag with the rank of each root at its sort point. Roots that hold the selection come first."""
        context, frame = self._context, self._context.frame
        sorting = frame.sorting
        roots = sorting.node[sorting.nearest_first]
        chosen = frame.queue.snapshot.tree.subtree_sums(
            np.bincount(context.selection.nodes, minlength=len(frame.queue.traversal.position))
        )
        seen = sorted(self._in_view(sorting.points[sorting.nearest_first]), key=lambda each: not chosen[roots[each[0]]])
        return [
            (place, f"{ordinal(rank + 1)} {frame.queue.paths.label(int(roots[rank]))}", bool(chosen[roots[rank]]))
            for rank, place in seen[:MAX_RANKS]
        ]

    def _neighbours(self) -> list[Tag]:
        """Returns a tag with the draw index for the selection's draws and for those around them in the order."""
        context, frame = self._context, self._context.frame
        own = np.flatnonzero(frame.queue.snapshot.tree.subtree_mask(context.selection.nodes)[frame.node])[:12]
        around = np.clip(own[:, None] + np.arange(-NEIGHBOURS, NEIGHBOURS + 1), 0, len(frame) - 1)
        indices = np.append(own, np.setdiff1d(around, own))
        low, high = frame.queue.boxes(frame.rows[indices])
        return [(place, f"{indices[at]:,}", at < len(own)) for at, place in self._in_view((low + high) / 2)]
