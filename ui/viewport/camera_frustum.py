"""Paints a selected camera's frustum through the whole scene, so that it shows even if the camera is out of view."""

import math
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.arrays import Array, lengths, normalized
from okeditor.core.data.clipping import clip_segments
from okeditor.core.frame.box_selection import frustum_planes, plane_distances
from okeditor.core.traversal.outlines import frustum_edges
from okeditor.ui.viewport.hud_painting import HOT, PLATE

MAX_CAMERAS = 8


def selected_cameras(context: DocumentContext) -> list[int]:
    """Returns the selected cameras, and those whose parent is selected: exporters often wrap a camera in a node."""
    selected, snapshot = context.selection.nodes, context.queue.snapshot
    cameras = np.fromiter(context.store.data.lenses, np.int64)
    cameras = cameras[cameras < len(snapshot.kind)]
    parents = snapshot.tree.parent[cameras]
    is_wrapped = (parents >= 0) & (snapshot.tree.size[np.maximum(parents, 0)] == 2)
    chosen = cameras[np.isin(cameras, selected) | (is_wrapped & np.isin(parents, selected))]
    return [node for node in chosen[:MAX_CAMERAS].tolist() if node != context.camera.node]


def frustum_lines(context: DocumentContext, node: int) -> Array:
    """Returns the frustum's edges and axis in the world, n x 2 x 3. It ends at the far plane, or behind the scene."""
    queue, lens = context.queue, context.store.data.lenses[node]
    matrix = queue.transforms.matrix[node]
    if not lengths(matrix[:3, :3].T).all():
        return np.empty((0, 2, 3))
    axes, eye, near = normalized(matrix[:3, :3].T), matrix[:3, 3], lens.near or 0
    furthest = float(((eye - queue.extent()) @ axes[2]).max(initial=0))
    reach = min(max(furthest, context.camera.view.distance / 3, near * 2), lens.far or math.inf)
    ends = np.vstack([frustum_edges(lens, near, reach), (0, 0, -near), (0, 0, -reach)])  # In the camera's space.
    lines: Array = (ends @ axes + eye).reshape(-1, 2, 3)
    return lines


def paint_frustum(painter: QPainter, context: DocumentContext, node: int, point: Callable[[Array], QPointF]) -> None:
    view, lines = context.camera.view, frustum_lines(context, node)
    planes = frustum_planes(view, np.zeros(2), np.array(view.size))
    planes[4, 3] -= view.distance * 1e-4  # A point at the eye itself has no pixel.
    enter, leave = clip_segments(plane_distances(planes, lines[:, 0]), plane_distances(planes, lines[:, 1]))
    clipped = lines[:, :1] + (lines[:, 1:] - lines[:, :1]) * np.column_stack([enter, leave])[..., None]
    shadow = QColor(PLATE.red(), PLATE.green(), PLATE.blue(), 110)
    for pen in (QPen(shadow, 2.5), QPen(HOT, 1.2, Qt.PenStyle.DashLine)):
        painter.setPen(pen)
        for start, end in view.project(clipped[enter < leave]):
            painter.drawLine(point(start), point(end))
