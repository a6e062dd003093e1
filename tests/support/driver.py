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
        self.qtbot, self.window, self.session, self.viewport = qtbot, window, window.session, window.viewport
        self.tree = window.tree.view
        window.resize(1200, 800)
        window.session.show(smooth=False, grid=False)
        with qtbot.waitExposed(window):
            window.show()
        self.activate()

    def activate(self):
        self.window.activateWindow()
        self.qtbot.waitUntil(self.window.isActiveWindow)

    def close(self):
        if self.window.isVisible():
            self.session.document.history.cancel()
            self.session.document.saved = self.session.document.history.token
            self.window.close()

    def rest(self):
        window, session = self.window, self.session

        def calm():
            busy = window.files.loading or window.viewport.canvas.preparing is not None or not session.background.idle
            busy = busy or window.files.saving.under_way
            return bool(
                not busy and session.at_rest and window.diagnosis.current and window.inspector.thumbnails.settled
            )

        QApplication.processEvents()
        self.qtbot.waitUntil(calm, timeout=30_000)

    def saved(self):
        self.qtbot.waitUntil(lambda: not self.window.files.saving.under_way, timeout=30_000)

    def open(self, path, view=CASE_VIEW):
        self.window.files.open(str(CASES / path), lambda document: view)
        self.rest()

    def show(self, scene, view=CASE_VIEW):
        self.window.files.show(Document(scene), view)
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
        x, y, _ = self.session.view.project(np.array(world, float))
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
        return [self.session.queue.paths.of(node) for node in self.session.selection.tolist()]

    def banner(self, topic):
        return self.window.banners.shown[topic].label.text()
