"""Works the real capture window as a user would."""

from PySide6.QtCore import QPoint, QPointF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from support.driver import LEFT, NONE, Driver, pixels

PATIENCE = 60_000


class CaptureDriver(Driver):
    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.context, self.viewport = qtbot, window, window.context, window.viewport
        self.workspace, self.panels = window.workspace, window.panels.widgets
        self.tree, self.page = self.panels["scene"].view, window.context.attachment
        window.resize(1000, 760)
        with qtbot.waitExposed(window):
            window.show()
        self.activate()

    def close(self):
        for each in self.context.captures.entries:
            each.is_unsaved = False
        self.window.close()

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def rest(self):
        """A paint can ask for more work, such as the next thumbnail."""

        def calm():
            QApplication.processEvents()
            return self.workspace.background.idle

        self.wait(lambda: calm() and calm())

    def open(self, path):
        self.window.open_file(str(path))
        self.rest()

    def press(self, *keys):
        self.keys(*keys)
        self.rest()

    def new_capture(self, act):
        """Returns the capture that an action leads to, once it has been judged."""
        old = self.context.current
        act()
        self.wait(lambda: self.context.current is not old and not self.page.state.awaits_frame)
        self.rest()
        return self.context.current

    def name_file(self, path):
        def reply(dialog):
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
            dialog.accept()

        self.answer(reply)

    def point(self, pixel):
        place = self.viewport.to_widget(QPointF(pixel[0] + 0.5, pixel[1] + 0.5))
        return QPoint(int(place.x()), int(place.y()))

    def click(self, pixel, modifiers=NONE):
        QTest.mouseClick(self.viewport, LEFT, modifiers, self.point(pixel))
        self.rest()

    def picture(self):
        return pixels(self.viewport.grab().toImage())

    @property
    def selected(self):
        return self.context.selected_paths
