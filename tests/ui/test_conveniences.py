import shlex
import shutil
import sys
import threading

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QAccessible, QContextMenuEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QWidget
from support.command import okeditor
from support.driver import LEFT, NONE
from support.files import CASE_VIEW, CASES
from support.scenes import differing, group, pane, scene_of

from okeditor import load
from okeditor.core.formats import atomic_write
from okeditor.ui import foreground
from okeditor.ui.dialogs.fix import FixDialog
from okeditor.ui.dialogs.palette import matching
from okeditor.ui.error_reports import ErrorReporter


@pytest.fixture
def file(app, tmp_path):
    path = shutil.copy(CASES / "one-root.gltf", tmp_path / "my town.gltf")
    app.open(path)
    return path


def test_the_palette_runs_a_command_by_name(app, file):
    palette = app.window.command_palette
    app.keys("Ctrl+K")
    QTest.keyClicks(palette.search, "delete")
    QTest.keyClick(palette.search, Qt.Key.Key_Return)
    assert palette.isVisible()
    assert palette.hint.text().startswith("Not available")
    palette.search.setText("add light")
    QTest.keyClick(palette.search, Qt.Key.Key_Down)
    chosen = palette.model.commands[1].text
    QTest.keyClick(palette.search, Qt.Key.Key_Return)
    assert not palette.isVisible()
    assert app.selected == [f"/{chosen.lower()}"]


def test_every_command_is_found_first_by_its_name_and_no_keys_clash(app):
    commands = app.window.registry.table.values()
    assert all(matching(commands, each.text.removesuffix("…"))[0] is each for each in commands)
    keys = [key.toString() for each in commands if each.keys for key in QKeySequence.listFromString(each.keys)]
    assert all(keys)
    assert len(keys) == len(set(keys))


def test_every_control_has_an_accessible_name(app, file):
    app.click_row("far")
    controls = [each for each in app.window.findChildren(QWidget) if each.focusPolicy() & Qt.FocusPolicy.TabFocus]
    unnamed = [
        f"{type(each).__name__} in {type(each.parent()).__name__}"
        for each in controls
        if not each.focusProxy()
        and not each.window().windowFlags() & Qt.WindowType.Popup & ~Qt.WindowType.Window
        and not each.inherits("QLabel")
        and not each.inherits("QTabBar")
        and not each.inherits("QTableCornerButton")
        and not QAccessible.queryAccessibleInterface(each).text(QAccessible.Text.Name)
    ]
    assert len(controls) > 40
    assert unnamed == []


def choose(app, action_id):
    menu = QApplication.activePopupWidget()
    action = next(each for each in menu.actions() if each.objectName() == action_id)
    QTest.mouseClick(menu, LEFT, NONE, menu.actionGeometry(action).center())
    app.activate()


def test_a_right_click_acts_on_what_is_under_it(app, file):
    QTest.mouseClick(app.viewport, Qt.MouseButton.RightButton, NONE, app.point((0, 0, 0)))
    choose(app, "edit.copy_path")
    assert QApplication.clipboard().text() == "/house/near"

    app.window.panels.show("draws")
    app.rest()
    view = app.panels["draws"].view
    for action_id in ("draws.up_to_here", "list.copy"):
        point = QPoint(120, view.rowViewportPosition(2) + 8)
        QTest.mouseClick(view.viewport(), Qt.MouseButton.RightButton, NONE, point)
        QApplication.sendEvent(view.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, point))
        choose(app, action_id)
    assert app.context.display.until == 0
    assert [line.split("\t")[:2] for line in QApplication.clipboard().text().split("\n")] == [
        ["Object", "Draw"],
        ["near", "0"],
    ]


def test_draws_behind_another_tab_do_not_outlive_their_scene(app, file):
    app.window.panels.show("draws")
    app.rest()
    assert app.rows(app.panels["draws"].view)
    app.window.panels.show("findings")
    app.rest()
    app.workspace.files.new()
    assert app.rows(app.panels["draws"].view) == []


def test_the_menu_key_works_in_every_panel(app, file):
    for widget, menu in app.window.context_menus.of.items():
        QApplication.sendEvent(widget, QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, QPoint(), QPoint()))
        assert QApplication.activePopupWidget() is menu
        menu.hide()


@pytest.mark.parametrize("keys", [("Left", "Up", "Alt+5"), ("Right", "5")])
def test_the_copied_command_renders_the_same_picture(app, file, keys, tmp_path, monkeypatch):
    app.viewport.setFocus()
    app.keys(*keys, "Ctrl+Shift+C")
    app.rest()
    monkeypatch.chdir(tmp_path)
    assert okeditor(*shlex.split(QApplication.clipboard().text())[1:]).stderr == ""
    rendered = np.array(Image.open("view.png"))
    assert differing(rendered, app.picture()) < 0.0001 < differing(rendered, rendered[0, 0])
    app.click_row("far")
    app.keys("H", ".", "Ctrl+Shift+C")
    assert "what you have hidden" in app.banner("edit")
    assert "--until 0" in QApplication.clipboard().text()


def test_a_screenshot_has_the_marks_but_no_banner(app, file, tmp_path):
    app.workspace.banners.say("file", ["In the way"], error=True)
    app.answer(lambda dialog: dialog.accept())
    app.window.registry.qactions["file.save_screenshot"].trigger()
    saved, plain = np.array(Image.open(tmp_path / "my town-view.png").convert("RGB")), app.picture()
    assert differing(saved[:-90], plain[:-90]) == 0 < differing(saved[-90:, -90:], plain[-90:, -90:])


def test_editing_goes_on_during_a_save_and_closing_waits_for_it(app, file, monkeypatch):
    go, write = threading.Event(), atomic_write.write_atomically
    monkeypatch.setattr(atomic_write, "write_atomically", lambda *arguments: (go.wait(20), write(*arguments)))
    app.click_row("far")
    app.keys("Del", "Ctrl+S")
    app.click_row("near")
    app.keys("Del")
    assert app.workspace.files.saving.under_way
    assert app.rows(app.tree) == ["house"]
    go.set()
    app.saved()
    assert [each.path for each in load(file).scene.draw()] == ["/house/near"]
    assert app.window.isWindowModified()
    app.keys("Ctrl+Z")
    assert not app.window.isWindowModified()

    go.clear()
    app.keys("Ctrl+Z", "Ctrl+S")
    QTimer.singleShot(0, go.set)  # It fires only once close() is waiting for the save.
    assert app.window.close()
    assert len(load(file).scene.draw()) == 2


def test_a_long_fix_lets_the_window_answer_and_can_be_stopped(app, renderer, monkeypatch):
    inner = []
    for n in reversed(range(6)):  # Each depth is one part of the promotion.
        inner = [group(f"floor {n}", pane(f"p{n}", -n / 4, (n % 2, 0, 1 - n % 2)), *inner)]
    app.show(scene_of(*inner))
    monkeypatch.setattr(foreground, "SLICE_SECONDS", 0)
    monkeypatch.setattr(foreground, "DIALOG_SECONDS", 0)
    store, seen = app.context.store, []

    def watch():
        if step := store.history.open:
            seen.append(len(step.swaps))
            assert not app.window.grab().isNull()
            if stopping and len(set(seen)) == 3:
                QApplication.activeModalWidget().cancel()

    ticker = QTimer(interval=0)
    ticker.timeout.connect(watch)
    for stopping in (True, False):
        dialog = FixDialog(app.window, app.context, app.workspace.background, None)
        app.workspace.background.cancel("fix")  # Its own search, over many views, takes long.
        dialog.plan = renderer.try_fix(app.context.scene, None, CASE_VIEW).plan
        ticker.start()
        dialog.accept()
        ticker.stop()
        app.activate()
        app.rest()
        assert len(set(seen)) >= 3
        assert len(store.history.steps) == (not stopping)
        assert (app.workspace.diagnosis.current.wrong_pixels > 0) == stopping


def test_a_failed_save_keeps_the_window_open(app, file):
    app.click_row("far")
    app.keys("Del")
    file.chmod(0o444)
    app.answer(lambda box: box.button(box.StandardButton.Save).click())
    assert not app.window.close()
    assert "read-only" in app.banner("file")
    assert app.context.document.dirty


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_gives_one_dialog_and_the_work_survives(app, file, tmp_path, monkeypatch):
    printed = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, *rest: printed.append(kind))
    reporter = ErrorReporter(app.window, guest=False)
    app.click_row("far")
    app.keys("Del")

    def faulty():
        with app.context.document.edit("Half done"):
            app.context.scene.find("/house/near").delete()
            raise IndexError("planted")

    for _ in range(3):
        QTimer.singleShot(0, faulty)
    app.qtbot.waitUntil(lambda: reporter.dialog is not None and "error" in app.workspace.banners.shown)
    reporter.dialog.copy.click()
    text = QApplication.clipboard().text()
    assert text.startswith("okeditor ")
    assert text.count("IndexError: planted") == 1
    assert printed == [IndexError]

    def name_it():
        dialog = QApplication.activeModalWidget()
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(tmp_path / "kept.glb"))
        dialog.accept()

    QTimer.singleShot(0, name_it)
    reporter.dialog.save.click()
    app.saved()
    assert [each.path for each in load(tmp_path / "kept.glb").scene.draw()] == ["/house/near"]
    reporter.dialog.accept()


@pytest.mark.qt_no_exception_capture
def test_as_a_guest_the_hosts_errors_stay_its_own_and_a_load_that_raises_ends(app, monkeypatch):
    printed = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, *rest: printed.append(kind))
    reporter = ErrorReporter(app.window, guest=True)
    QTimer.singleShot(0, lambda: 1 / 0)
    app.qtbot.waitUntil(lambda: printed == [ZeroDivisionError])
    app.rest()
    assert reporter.dialog is None
    monkeypatch.setattr("okeditor.ui.files.loading.load", lambda *arguments: [][0])
    app.open("one-root.gltf")
    app.qtbot.waitUntil(lambda: reporter.dialog is not None)
    assert "IndexError" in reporter.dialog.details.toPlainText()
    assert not app.workspace.files.loading
    reporter.dialog.accept()
