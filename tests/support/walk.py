"""A seeded random walk over the window: every command of its table, and what a mouse and other programs can do."""

import random
import shutil
import sys
from collections import Counter

import shiboken6
from PySide6.QtCore import QEvent, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QDialog,
    QFileDialog,
    QInputDialog,
    QLineEdit,
    QMessageBox,
    QProgressDialog,
)

from okeditor.resources import DEMO_SCENE
from support.driver import CTRL, LEFT, NONE, SHIFT
from support.files import CASES
from support.scripts import write_script

TYPED = ("", "a", "1 2 3", "<b>&/\\", "-1", "1e99", "0", "glass", "kind:item")
ENTRIES = (
    "selection = scene.roots[:2]",
    "for each in selection: each.move(1, 0, 0)",
    "selection[0].delete(); 1 / 0",
    "document.undo()",
    "scene.seek(0.5)",
    "document.new_scene(); selection = [document.add('box')]",
    "selection[0].should_draw = lambda: False",
    "selection[0].draw_self = selection[0].step_self = lambda *given: oops",
)
EXAMPLES = sorted((CASES.parents[1] / "examples").glob("*.py"))
AREAS = [Qt.DockWidgetArea(1 << at) for at in range(4)]


class Walk:
    """`done` lists the steps, and `faults` whatever was raised. `ran` counts each command."""

    def __init__(self, launch, folder, seed, models=()):
        self._launch, self._folder, self._rng = launch, folder, random.Random(seed)
        self.done, self.faults, self.ran = [], [], Counter()
        self._files = [shutil.copy(each, folder) for each in (DEMO_SCENE, *sorted(CASES.glob("*.gltf"))[::3])]
        self._files.append(str(write_script(folder / "scene.py", "house.should_draw = lambda: True")))
        self._files += [shutil.copy(each, folder) for each in EXAMPLES if "QApplication" not in each.read_text()]
        self._read_only = [*map(str, models), str(folder / "missing.glb")]
        self._answering = QTimer(interval=15)
        self._answering.timeout.connect(self._answer)
        self._start()

    def _start(self):
        self.app = self._launch()
        self.window = self.app.window
        self.window.resize(900, 600)
        self.window.workspace.files.open(self._rng.choice(self._files), named=True)

    def go(self, steps):
        moves = {
            self._command: 60, self._select: 14, self._mouse: 8, self._button: 5, self._type: 3, self._console: 3,
            self._open: 2, self._dock: 2, self._redock_viewport: 1, self._touch_file: 1, self._close_during_load: 0.5,
        }  # fmt: skip
        before, sys.excepthook = sys.excepthook, lambda kind, error, trace: self._fault(error)
        self._answering.start()
        try:
            for move in [*self._rng.choices(list(moves), list(moves.values()), k=steps), *moves]:
                if not self.window.isVisible():
                    self.window.deleteLater()
                    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
                    self._start()
                self.done.append(move.__name__)
                move()
                self._rng.choices([self._turn, self._until_loaded, self._until_settled], [16, 2, 2])[0]()
                self._close_popups()
        finally:
            self._answering.stop()
            sys.excepthook = before

    def _fault(self, error):
        error.add_note(f"after {len(self.done)} steps, the last being {self.done[-6:]}")
        self.faults.append(error)

    def _turn(self, done=lambda: True):
        """Runs the event loop once, and on until `done` holds and every modal dialog has been answered."""
        QApplication.processEvents()
        self.app.qtbot.waitUntil(lambda: bool(done()) and not QApplication.activeModalWidget(), timeout=120_000)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def _until_loaded(self):
        self._turn(lambda: not self.window.workspace.files.loading)

    def _until_settled(self):
        """A scene that plays, or whose hooks keep changing it, never comes to rest, but it does signal."""
        context, signalled = self.window.context, []
        for signal in (context.settled, context.progressed):
            signal.connect(lambda: signalled.append(True))
        self._turn(lambda: signalled or context.at_rest or not self.window.isVisible())

    def _until_noticed(self):
        watch, signalled = self.window.workspace.files.watch, []
        watch.changed.connect(lambda: signalled.append(True))
        self._turn(lambda: signalled or not watch.stale)

    def _close_popups(self):
        while popup := QApplication.activePopupWidget():
            popup.hide()
        for dialog in self.window.findChildren(QDialog):
            dialog.reject()

    def _answer(self):
        """Anything that a user might: Cancel, too."""
        rng, dialog = self._rng, QApplication.activeModalWidget()
        if dialog is None or (isinstance(dialog, QProgressDialog) and rng.random() < 0.9):
            return
        if isinstance(dialog, QMessageBox):
            button = rng.choice(dialog.buttons())
            return QTimer.singleShot(0, button, button.click) if dialog.isVisible() else None
        if isinstance(dialog, QFileDialog) and rng.random() < 0.8:
            if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
                name = self._folder / f"out{len(self.done)}{rng.choice(['', '', '.glb', '.gltf', '.obj', '.txt'])}"
            else:
                name = rng.choice(self._files)
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(name))
            return QTimer.singleShot(0, dialog, dialog.accept)
        if isinstance(dialog, QInputDialog):
            dialog.setTextValue(rng.choice(TYPED))
            return dialog.accept()
        # A dialog that works in the background gets time to finish, now and then.
        if rng.random() < 0.15:
            apply = getattr(dialog, "apply", None)
            QTimer.singleShot(0, dialog, apply.click if apply and apply.isEnabled() else dialog.reject)

    def _command(self):
        """Those that have run least come first, so that a short walk gets to all."""
        self.window.registry.refresh()
        ready = [name for name, action in self.window.registry.qactions.items() if action.isEnabled()]
        name = min(ready, key=lambda name: self.ran[name] + 1.5 * self._rng.random())
        self.ran[name] += 1
        self.done[-1] = name
        self.window.registry.qactions[name].trigger()

    def _select(self):
        nodes = self.window.context.queue.traversal.nodes.tolist()
        self.window.context.selection.set(
            self._rng.sample(nodes, min(self._rng.choice([0, 1, 1, 1, 2, 5]), len(nodes)))
        )

    def _mouse(self):
        rng, window = self._rng, self.window
        widget = rng.choice([window.viewport, *window.context_menus.of])
        widget = widget.viewport() if hasattr(widget, "viewport") else widget
        start, end = (QPoint(rng.randint(0, widget.width()), rng.randint(0, widget.height())) for _ in range(2))
        if widget is window.viewport and (gizmo := widget.gizmo()) and gizmo.handles:
            start = QPoint(*(int(min(max(each, 0), 2000)) for each in rng.choice(gizmo.handles).points[-1][:2]))
        button = rng.choice([LEFT, LEFT, LEFT, Qt.MouseButton.RightButton, Qt.MouseButton.MiddleButton])
        if widget.isVisible():
            self.app.drag(widget, start, rng.choice([start, end]), rng.choice([NONE, NONE, CTRL, SHIFT]), button)

    def _shown(self, kind):
        # A button with a menu would wait for a choice.
        return [
            each
            for each in self.window.findChildren(kind)
            if each.isVisible() and each.isEnabled() and not (hasattr(each, "menu") and each.menu())
        ]

    def _button(self):
        button = self._rng.choice(self._shown(QAbstractButton))
        self.done[-1] = f"button {button.text() or button.objectName()}"
        button.click()

    def _type(self):
        if fields := self._shown(QLineEdit):
            field, text = self._rng.choice(fields), self._rng.choice(TYPED)
            self.done[-1] = f"type {text!r} in {field.accessibleName()}"
            field.setFocus()
            field.selectAll()
            QTest.keyClicks(field, text)
            if self._rng.random() < 0.7 and shiboken6.isValid(field):
                QTest.keyClick(field, Qt.Key.Key_Return)

    def _console(self):
        self.done[-1] = self._rng.choice(ENTRIES)
        self.window.panels.widgets["console"].run(self.done[-1])

    def _open(self):
        """A file that is not ours loses its path, so that no save can reach it."""
        path = self.done[-1] = self._rng.choice(self._files + self._read_only)
        self.window.workspace.files.open(
            path, lambda document: None if path in self._files else setattr(document, "path", None)
        )

    def _dock(self):
        dock = self._rng.choice(list(self.window.panels.docks.values()))
        dock.setFloating(not dock.isFloating() and self._rng.random() < 0.5)
        if not dock.isFloating():
            self.window.addDockWidget(self._rng.choice(AREAS), dock)
        dock.show()

    def _redock_viewport(self):
        """As a window of its own and back, each of which gives it a new OpenGL context."""
        self.window.takeCentralWidget().show()
        self._rng.choice([self._turn, self._until_loaded])()
        self.window.setCentralWidget(self.window.viewport)

    def _touch_file(self):
        path = self.window.context.document.path
        if path and path.parent == self._folder and path.exists():
            data = path.read_bytes()
            path.write_bytes(data[: len(data) // 2])
            self._rng.choice([self._turn, self._until_noticed])()
            path.write_bytes(data)

    def _close_during_load(self):
        for tab in self.window.workspace.files.tabs.all:
            tab.document.saved = tab.document.history.token
        self.window.workspace.files.open(self._rng.choice(self._files), named=True)
        assert self.window.workspace.files.loading
        self.window.close()
