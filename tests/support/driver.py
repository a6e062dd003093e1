"""Works the real window as a user would."""

import numpy as np
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QImage, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from okeditor import Document
from support.files import CASE_VIEW, CASES

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def pixels(image):
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)[..., :3].astype(int)


class Driver:
    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.context, self.viewport = qtbot, window, window.context, window.viewport
        self.workspace, self.panels = window.workspace, window.panels.widgets
        self.tree = self.panels["scene"].view
        window.resize(1200, 800)
        window.context.set_display(smooth=False, grid=False)
        with qtbot.waitExposed(window):
            window.show()
        self.activate()

    def activate(self):
        self.window.activateWindow()
        self.qtbot.waitUntil(self.window.isActiveWindow)

    def close(self):
        if self.window.isVisible():
            for tab in self.workspace.files.tabs.all:
                tab.document.history.cancel()
                tab.document.saved = tab.document.history.token
            self.window.close()

    def rest(self):
        window, context = self.window, self.context

        def calm():
            busy = (
                window.workspace.files.loading
                or window.viewport.canvas.preparing is not None
                or not window.workspace.background.idle
            )
            busy = busy or window.workspace.files.saving.under_way
            return bool(
                not busy
                and context.at_rest
                and window.workspace.diagnosis.current
                and window.panels.widgets["inspector"].thumbnails.settled
            )

        QApplication.processEvents()
        self.qtbot.waitUntil(calm, timeout=30_000)

    def scheduled(self):
        """Returns the window's timers that are running."""
        return [each for each in self.window.findChildren(QTimer) if each.isActive()]

    def saved(self):
        self.qtbot.waitUntil(lambda: not self.workspace.files.saving.under_way, timeout=30_000)

    def open(self, path, view=CASE_VIEW):
        self.workspace.files.open(str(CASES / path), lambda document: view)
        self.rest()

    def show(self, scene, view=CASE_VIEW):
        self.workspace.files.show(Document(scene), view)
        self.rest()

    def keys(self, *sequences):
        for each in sequences:
            combination = QKeySequence(each)[0]
            QTest.keyClick(
                QApplication.focusWidget() or self.window, combination.key(), combination.keyboardModifiers()
            )

    def type(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)

    def answer(self, reply):
        """Calls `reply` with the next modal dialog."""

        def poll():
            dialog = QApplication.activeModalWidget()
            reply(dialog) if dialog else QTimer.singleShot(10, self.window, poll)

        QTimer.singleShot(10, self.window, poll)

    def drag(self, widget, start, end, modifiers=NONE, button=LEFT, release=True):
        QTest.mousePress(widget, button, modifiers, start)
        for share in (0.3, 0.7, 1):
            QTest.mouseMove(widget, start + (end - start) * share)
        if release:
            QTest.mouseRelease(widget, button, modifiers, end)

    def point(self, world):
        x, y, _ = self.context.camera.view.project(np.array(world, float))
        return QPoint(int(x), int(y))

    def click(self, world, modifiers=NONE):
        QTest.mouseClick(self.viewport, LEFT, modifiers, self.point(world))

    def picture(self):
        return pixels(self.viewport.canvas.grabFramebuffer())

    def color(self, world):
        return tuple(self.picture()[self.point(world).y(), self.point(world).x()])

    def row(self, name, share=0.5):
        row = self.rows(self.tree).index(name)
        return QPoint(150, self.tree.rowViewportPosition(row) + int(self.tree.rowHeight(row) * share))

    def click_row(self, name, modifiers=NONE):
        QTest.mouseClick(self.tree.viewport(), LEFT, modifiers, self.row(name))

    @staticmethod
    def rows(view, column=0):
        return [view.model().index(row, column).data() for row in range(view.model().rowCount())]

    @staticmethod
    def click_cell(view, row):
        QTest.mouseClick(view.viewport(), LEFT, NONE, QPoint(120, view.rowViewportPosition(row) + 8))

    @property
    def selected(self):
        return [self.context.queue.paths.of(node) for node in self.context.selection.nodes.tolist()]

    def banner(self, topic):
        return self.workspace.banners.shown[topic].label.text()
