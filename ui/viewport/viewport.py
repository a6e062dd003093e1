"""The viewport: the canvas, the overlay on it, and what the mouse and the keys do there."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.arrays import Array, lengths
from okeditor.core.frame import navigation
from okeditor.ui.state.diagnosis import Diagnosis
from okeditor.ui.viewport.box import Box, Combine
from okeditor.ui.viewport.canvas import Canvas
from okeditor.ui.viewport.gizmo import GRIP, Gizmo, Handle, Tool
from okeditor.ui.viewport.hud import Hud
from okeditor.ui.widgets.basic import ARROWS, timer

Key, Button, Modifier = Qt.Key, Qt.MouseButton, Qt.KeyboardModifier

RADIANS_PER_PIXEL = 0.007
CLICK_PIXELS = 4
FLY_KEYS = {
    Key.Key_D: (1, 0, 0),
    Key.Key_A: (-1, 0, 0),
    Key.Key_E: (0, 1, 0),
    Key.Key_Q: (0, -1, 0),
    Key.Key_S: (0, 0, 1),
    Key.Key_W: (0, 0, -1),
}


@dataclass
class _Drag:
    button: Qt.MouseButton
    start: Array
    last: Array
    moved: bool = False
    wiping: bool = False
    grip: tuple[Gizmo, Handle] | None = None
    box: Box | None = None


class Viewport(QWidget):
    pixel_clicked = Signal(int, int)
    menu_wanted = Signal(QPoint)
    box_drawn = Signal(Box)

    def __init__(self, context: DocumentContext, diagnosis: Diagnosis) -> None:
        super().__init__()
        self._context = context
        self.tool, self.local, self.snap = Tool.SELECT, False, False
        self.canvas = Canvas(context, diagnosis)
        self.hud = Hud(context, diagnosis, self.canvas, self.gizmo, self._gizmo_is_blocked)
        layout = self._layers = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for layer in (self.canvas, self.hud):
            layer.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            layout.addWidget(layer, 0, 0)
        self.setAccessibleName("Viewport")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setMouseTracking(True)
        self.setMinimumSize(240, 160)
        self._drag: _Drag | None = None
        self._picked: list[int] = []
        self._picked_at: tuple[Array, object] = (np.zeros(2), None)
        self._zoomed: tuple[Array, object] = (np.zeros(2), None)
        self._held: set[Qt.Key] = set()
        self._fast, self._flown = False, 0.0
        self._flight = timer(self, 15, self._fly, repeat=True)

    def put_below(self, widget: QWidget) -> None:
        widget.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self._layers.addWidget(widget, 1, 0)
        self._layers.setSpacing(0)
        self._layers.setRowStretch(0, 1)

    def float_on_top(self, widget: QWidget) -> None:
        widget.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self._layers.addWidget(widget, 0, 0, Qt.AlignmentFlag.AlignTop)

    def configure(self, **settings: object) -> None:
        """Sets `tool`, `local` or `snap`."""
        for name, value in settings.items():
            setattr(self, name, value)
        self.hud.update()

    def expect_box(self, expected: bool = True) -> None:
        """Makes the next drag draw a box, with no key held."""
        self.hud.expects_box = expected
        self.setCursor(Qt.CursorShape.CrossCursor if expected else Qt.CursorShape.ArrowCursor)
        self.hud.update()
        if expected:
            self.setFocus()

    def _gizmo_is_blocked(self) -> bool:
        """The gizmo edits authored transforms, so it is withheld from objects that playback has moved."""
        store, nodes = self._context.store, self._context.selection.nodes
        if self.tool == Tool.SELECT or not store.playback.pose or not len(nodes):
            return False
        shown, authored = (each.transforms.matrix[nodes] for each in (store.shown(), store.snapshot()))
        return bool(store.playback.journal) or not np.array_equal(shown, authored)

    def gizmo(self) -> Gizmo | None:
        context = self._context
        if self.tool == Tool.SELECT or not len(context.selection.nodes) or self._gizmo_is_blocked():
            return None
        return Gizmo(
            context.store, context.selection.nodes, context.camera.view, self.tool, self.local, self.devicePixelRatioF()
        )

    def _pixel(self, event: QMouseEvent | QWheelEvent) -> Array:
        point = event.position() * self.devicePixelRatioF()
        return np.array([point.x(), point.y()])

    def _on_wipe(self, point: Array) -> bool:
        wipe = self._context.display.wipe
        return (
            wipe is not None
            and abs(point[0] - wipe * self._context.camera.view.size[0]) <= GRIP * self.devicePixelRatioF()
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            return self._end_drag(keep=False)
        point = self._pixel(event)
        self._drag = _Drag(event.button(), point, point)
        if event.button() == Button.LeftButton:
            gizmo = None if self.hud.expects_box else self.gizmo()
            if gizmo and (handle := gizmo.handle_at(point)):
                self._drag.grip = gizmo, handle
                self._context.begin_drag(self.tool)
            elif self.hud.expects_box or event.modifiers() & Modifier.ControlModifier:
                self._drag.box = Box(point, point, Combine.for_keys(event.modifiers()))
            else:
                self._drag.wiping = self._on_wipe(point)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        context, drag, point = self._context, self._drag, self._pixel(event)
        if drag is None and self.hud.expects_box:
            return
        if drag is None:
            handle = (gizmo := self.gizmo()) and gizmo.handle_at(point)
            self.hud.highlight(handle.axes if handle else None)
            return self.setCursor(Qt.CursorShape.SplitHCursor if self._on_wipe(point) else Qt.CursorShape.ArrowCursor)
        drag.moved |= bool(lengths(point - drag.start) > CLICK_PIXELS * self.devicePixelRatioF())
        if not drag.moved:
            return
        (dx, dy), drag.last, turn = point - drag.last, point, RADIANS_PER_PIXEL / self.devicePixelRatioF()
        if drag.grip:
            snap = self.snap != bool(event.modifiers() & Modifier.ControlModifier)
            command, amount = drag.grip[0].drag(drag.grip[1], drag.start, point, snap)
            self.hud.highlight(drag.grip[1].axes, amount)
            if not context.drag(command):
                self._end_drag(keep=False)
        elif drag.box:
            self._show_box(drag, end=point, wholly=bool(event.modifiers() & Modifier.AltModifier))
        elif drag.wiping:
            context.set_display(wipe=float(np.clip(point[0] / context.camera.view.size[0], 0, 1)))
        elif drag.button == Button.RightButton:
            context.camera.set_view(navigation.look(context.camera.view, -dx * turn / 2, dy * turn / 2), moving=True)
        elif drag.button == Button.MiddleButton or event.modifiers() & Modifier.ShiftModifier:
            context.camera.set_view(navigation.pan(context.camera.view, dx, dy), moving=True)
        else:
            context.camera.set_view(navigation.orbit(context.camera.view, -dx * turn, dy * turn), moving=True)

    def _show_box(self, drag: _Drag, **changes: Any) -> None:
        if drag.box and drag.moved:
            drag.box = self.hud.box = replace(drag.box, **changes)
            self.hud.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag = self._drag
        self._end_drag(keep=True)
        if drag and drag.box and drag.moved:
            wholly = bool(event.modifiers() & Modifier.AltModifier)
            self.box_drawn.emit(replace(drag.box, end=self._pixel(event), wholly=wholly))
        elif drag and not drag.moved and drag.button == Button.LeftButton:
            self._click(drag.start, bool(event.modifiers() & (Modifier.ControlModifier | Modifier.ShiftModifier)))
        elif drag and not drag.moved and drag.button == Button.RightButton:
            self._picked = []
            if (node := self._next_at(drag.start)) is not None and not self._within_selection(node):
                self._context.selection.set([node])
            self.menu_wanted.emit(event.globalPosition().toPoint())

    def _within_selection(self, node: int) -> bool:
        return bool(np.isin(self._context.store.data.lineage(node), self._context.selection.nodes).any())

    def _end_drag(self, keep: bool) -> None:
        drag, self._drag = self._drag, None
        if drag and drag.grip:
            self._context.end_drag(keep)
            self.hud.highlight(None)
        elif drag and drag.box:
            self.hud.box = None
            self.expect_box(False)

    def _click(self, point: Array, toggle: bool) -> None:
        """Selects what is under the cursor. Another click on the same spot selects what is behind that."""
        context, (last, frame) = self._context, self._picked_at
        again = frame == (context.queue, context.camera.view) and lengths(point - last) <= CLICK_PIXELS
        self._picked = self._picked if again and not toggle and self._picked[-1:] == [context.selection.current] else []
        self._picked_at = point, (context.queue, context.camera.view)
        node = self._next_at(point)
        if node is None and self._picked:
            self._picked = []
            node = self._next_at(point)
        if node is not None:
            self._picked.append(node)
            context.selection.toggle(node) if toggle else context.selection.set([node])
        elif not toggle:
            context.selection.set([])
        if not context.camera.frozen:
            self.pixel_clicked.emit(int(point[0]), int(point[1]))

    def _next_at(self, point: Array) -> int | None:
        """Returns the nearest node at a pixel that earlier clicks there have not picked."""
        for node, place in self.hud.markers():
            if node not in self._picked and lengths(place - point) <= 1.5 * GRIP * self.devicePixelRatioF():
                return node
        hit = self.canvas.hit(point[0], point[1], np.array(self._picked))
        return hit.node if hit else None

    def wheelEvent(self, event: QWheelEvent) -> None:
        context, point, (last, view) = self._context, self._pixel(event), self._zoomed
        if event.angleDelta().y() and not self._is_editing_or_boxing:
            # After one step the target is at the depth of what is under the cursor, so no new pick is needed.
            known = view is context.camera.view and lengths(point - last) <= CLICK_PIXELS
            hit = None if known else self.canvas.hit(point[0], point[1], context.queue.snapshot.listed("sky"))
            scale = 0.85 ** (event.angleDelta().y() / 120)
            context.camera.set_view(
                navigation.zoom(context.camera.view, point[0], point[1], scale, hit.depth if hit else None), moving=True
            )
            self._zoomed = point, context.camera.view

    @property
    def _is_editing_or_boxing(self) -> bool:
        return bool(self._drag and (self._drag.grip or self._drag.box))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and self._is_editing_or_boxing:
            event.accept()  # No command may run in the middle of a drag's undo step, or move what is under a box.
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        context, key = self._context, Key(event.key())
        self._fast = bool(event.modifiers() & Modifier.ShiftModifier)
        if key == Key.Key_Escape and self._drag:
            self._end_drag(keep=False)
        elif key == Key.Key_Alt and self._drag:
            self._show_box(self._drag, wholly=True)
        elif self._is_editing_or_boxing:
            return
        elif key == Key.Key_Escape and self.hud.expects_box:
            self.expect_box(False)
        elif key == Key.Key_Escape:
            context.selection.set([]) if context.display.until is None else context.set_display(until=None)
        elif key in FLY_KEYS and not event.modifiers() & Modifier.ControlModifier:
            self._held.add(key)
            if not self._flight.isActive():
                self._flown = time.perf_counter() - 0.02
                self._flight.start()
                self._fly()
        elif key in ARROWS:
            dx, dy = np.multiply(ARROWS[key], 25)
            turned = navigation.orbit(context.camera.view, dx * RADIANS_PER_PIXEL, -dy * RADIANS_PER_PIXEL)
            context.camera.set_view(
                navigation.pan(context.camera.view, -dx, -dy) if self._fast else turned, moving=True
            )
        elif key in (Key.Key_Plus, Key.Key_Equal, Key.Key_Minus):
            x, y = np.divide(context.camera.view.size, 2)
            context.camera.set_view(
                navigation.zoom(context.camera.view, x, y, 1.2 if key == Key.Key_Minus else 1 / 1.2), moving=True
            )
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        self._fast = bool(event.modifiers() & Modifier.ShiftModifier)
        if event.key() == Key.Key_Alt and self._drag:
            self._show_box(self._drag, wholly=False)
        if not event.isAutoRepeat():
            self._held.discard(Key(event.key()))

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._held.clear()
        self._end_drag(keep=False)

    def _fly(self) -> None:
        if not self._held:
            return self._flight.stop()
        seconds, self._flown = min(time.perf_counter() - self._flown, 0.25), time.perf_counter()
        view = self._context.camera.view
        offset = (
            np.sum([FLY_KEYS[key] for key in self._held], axis=0) * view.distance * seconds * (2 if self._fast else 0.6)
        )
        self._context.camera.set_view(navigation.fly(view, offset), moving=True)
        if self._drag:
            self._drag.moved = True
