"""Shows another document in the left part of the viewport, from the same camera, under the same engine and mode."""

from dataclasses import asdict
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from okeditor.core.analysis.report import Report
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.context.place import choose_alike
from okeditor.core.data.text import counted
from okeditor.core.document.document import Document
from okeditor.ui.state.background import Background
from okeditor.ui.state.diagnosis import Diagnosis
from okeditor.ui.viewport.canvas import Canvas
from okeditor.ui.viewport.hud_painting import paint_divider, paint_tag, tag_size
from okeditor.ui.widgets.basic import timer
from okeditor.ui.workspace import Workspace

GRIP_WIDTH, TAG_TOP, TAG_STEP = 14, 46, 24


def _verdict(report: Report | None) -> str:
    if report is None:
        return ""
    if report.not_judged:
        return "not judged"
    wrong = counted(report.wrong_pixels, "wrong pixel")
    return f"at least {wrong}" if report.comparison.too_deep else wrong


class _Grip(QWidget):
    def __init__(self, parent: QWidget, wipe: "Wipe") -> None:
        super().__init__(parent)
        self._wipe = wipe
        self.setAccessibleName("Divider between the two documents")
        self.setCursor(Qt.CursorShape.SplitHCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._wipe.slide_to((self.x() + event.position().x()) / self._wipe.width())


class Wipe(QWidget):
    """It paints the divider and the names. `share` is the fraction of the width that the other document takes.

    The other document has a context, a canvas and a diagnosis of its own. Its canvas is as large as the viewport's, so
    that both have the same projection, and a narrower parent clips it.
    """

    def __init__(self, workspace: Workspace, other: Document, title: str, share: float) -> None:
        super().__init__(viewport := workspace.viewport)
        self._workspace, self._main, self._title, self.share = workspace, workspace.context, title, share
        self.context = context = DocumentContext(partial(timer, self))
        self._background = Background(self, threads=1)
        self.diagnosis = Diagnosis(context, self._background)
        self._clip, self.grip = QWidget(viewport), _Grip(viewport, self)
        self.canvas = Canvas(context, self.diagnosis)
        self.canvas.setParent(self._clip)
        self.canvas.painted.connect(self.update)
        self._clip.stackUnder(viewport.hud)
        self.stackUnder(workspace.banners)
        self.grip.stackUnder(workspace.banners)
        for layer in (self, self._clip):
            layer.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        viewport.canvas.installEventFilter(self)

        main = self._main
        self._links = [
            (main.camera.changed, self._follow_camera),
            (main.display_changed, self._follow_display),
            (main.queue_changed, self._follow_playback),
            (main.advanced, self._follow_playback),
            (workspace.diagnosis.changed, self.update),
        ]
        for signal, follow in self._links:
            signal.connect(follow)
        self._follow_camera()
        context.open(other, main.camera.view)
        self._follow_playback()
        self._follow_display()
        self._lay_out()
        for layer in (self._clip, self, self.grip):
            layer.show()

    def end(self) -> None:
        for signal, follow in self._links:
            signal.disconnect(follow)
        self._workspace.viewport.canvas.removeEventFilter(self)
        self.context.close()
        self._background.close()
        for layer in (self._clip, self, self.grip):
            layer.hide()
            layer.deleteLater()

    def slide_to(self, share: float) -> None:
        self.share = min(max(share, 0), 1)
        self._lay_out()

    def _lay_out(self) -> None:
        box = self._workspace.viewport.canvas.geometry()
        divider = round(self.share * box.width())
        self.setGeometry(box)
        self._clip.setGeometry(box.x(), box.y(), divider, box.height())
        self.canvas.resize(box.size())
        self.grip.setGeometry(box.x() + divider - GRIP_WIDTH // 2, box.y(), GRIP_WIDTH, box.height())
        self.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._lay_out()
        return False

    def _follow_camera(self) -> None:
        leader, camera = self._main.camera, self.context.camera
        if camera.view.engine != leader.view.engine:
            camera.set_engine(leader.view.engine)
        camera.set_viewport(leader.view.size, leader.view.background)
        camera.set_view(leader.view, leader.moving)

    def _follow_display(self) -> None:
        # A draw's number means nothing in another frame, so the other document is never scrubbed.
        self.context.set_display(**asdict(self._main.display) | {"until": None})

    def _follow_playback(self) -> None:
        choose_alike(self._main.document, self.context.document)
        self.context.refresh()
        self.context.go_to_time_of(self._main.document)
        self.context.set_running(self._main.running)

    def paintEvent(self, event: QPaintEvent) -> None:
        x, canvas = self.share * self.width(), self.canvas
        preparing = "" if canvas.preparing is None else f"preparing: {canvas.preparing:.0%}"
        # Only this side has objects hidden, which would otherwise pass for a difference, or for a fix.
        hidden = f"{count:,} hidden" if (count := self._main.hidden.count) else ""
        sides = {
            -1: (self._title, canvas.problem or preparing or _verdict(self.diagnosis.current)),
            1: (self._workspace.files.names.title, _verdict(self._workspace.diagnosis.current), hidden),
        }
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            paint_divider(painter, x, self.height())
            for direction, lines in sides.items():
                room = (x if direction < 0 else self.width() - x) - 24
                for row, line in enumerate(filter(None, lines) if room > 40 else ()):
                    text = painter.fontMetrics().elidedText(line, Qt.TextElideMode.ElideMiddle, int(room))
                    offset = tag_size(painter, text)[0] / 2 + 8
                    paint_tag(painter, QPointF(x + direction * offset, TAG_TOP + row * TAG_STEP), text)
