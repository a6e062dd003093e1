"""The capture window on a real game, worked with mouse and keys."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from support.driver import LEFT, NONE
from support.native import built, draws_on, order, running  # noqa: F401

from okeditor.core.sources import Program
from okeditor.ui.dialogs.attach import AttachDialog
from okeditor.ui.window import MainWindow


@pytest.fixture
def game(built, viewer):  # noqa: F811
    with running(built.game()) as process:
        viewer.answer(lambda dialog: dialog.attach.click())
        viewer.keys("Ctrl+Shift+A")
        viewer.wait(lambda: "near pane" in viewer.rows(viewer.tree))
        viewer.activate()  # No window manager gives the keyboard back after the dialog.
        yield process
        viewer.page.close()


def place_of(viewer, name):
    return viewer.tree.visualRect(viewer.tree.table.index(viewer.rows(viewer.tree).index(name), 0)).center()


def select(viewer, name):
    QTest.mouseClick(viewer.tree.viewport(), LEFT, NONE, place_of(viewer, name))


def has(viewer, path):
    viewer.wait(lambda: path in map(viewer.context.tree.paths.of, range(len(viewer.context.tree))))
    return True


def test_from_a_running_game_to_the_code_that_mends_it(viewer, game):
    first = viewer.new_capture(lambda: viewer.keys("F9"))
    viewer.press("F3")
    assert set(viewer.selected) == {"/greenhouse/near pane", "/greenhouse/far pane"}
    mended = viewer.new_capture(lambda: viewer.keys("F4"))
    assert (first.wrong_pixels > 1000, mended.wrong_pixels) == (True, 0)
    assert "0 after" in viewer.banner("effect")
    viewer.press("Ctrl+Shift+C")
    assert "scene->addObject(object);" in QApplication.clipboard().text()
    assert viewer.new_capture(lambda: viewer.keys("Ctrl+Z")).wrong_pixels == first.wrong_pixels
    viewer.close()
    assert draws_on()


def test_the_tree_and_the_inspector_edit_the_game(viewer, game):
    inspector = viewer.panels["inspector"]
    assert viewer.panels["scene"].model.outline.by_pass["blended"].tolist() == [9, 10]
    select(viewer, "far pane")
    assert inspector.settings.fields["shouldDraw()"].text() == "true"
    assert inspector.settings.fields["blendMode"].currentText() == "OK_BLEND_ALPHA"
    viewer.wait(lambda: inspector.pictures.get(viewer.context.selection[0]))
    assert viewer.new_capture(lambda: viewer.keys("Ctrl+Up")).wrong_pixels == 0

    field = inspector.settings.fields["position"].parts[2]
    field.setFocus()
    field.selectAll()
    QTest.keyClicks(field, "2,5")
    assert viewer.new_capture(lambda: QTest.keyClick(field, Qt.Key.Key_Return)).wrong_pixels > 500
    assert "setPosition(0.4f, 0.2f, 2.5f)" in viewer.page.code

    rows, start, end = viewer.tree.viewport(), place_of(viewer, "far pane"), place_of(viewer, "wall")
    QTest.mousePress(rows, LEFT, NONE, start)
    QTest.mouseMove(rows, end)
    viewer.new_capture(lambda: QTest.mouseRelease(rows, LEFT, NONE, end))
    assert has(viewer, "/wall/far pane")
    viewer.new_capture(lambda: viewer.keys("Ctrl+Shift+P"))
    assert has(viewer, "/far pane")
    viewer.tree.setFocus()
    assert "/far pane" in dict(viewer.new_capture(lambda: viewer.keys("H")).capture.skipped)
    order("respawn")
    assert has(viewer, "/gun/bullet")


def test_the_scene_opens_as_a_document_whose_edits_go_back_as_code(viewer, game, launch):
    taken = []
    viewer.window.handed_over.connect(lambda document, _: taken.append(document))
    viewer.keys("Ctrl+T")
    viewer.wait(lambda: taken)
    app = launch(MainWindow())
    app.workspace.files.show(taken[0])
    app.context.selection.set(np.array([taken[0].store.paths(taken[0].scene.key).find("/greenhouse/near pane")]))
    app.keys("Ctrl+Shift+P", "Ctrl+Alt+C")
    assert 'okeditor::find(scene, {"greenhouse", "near pane"})' in QApplication.clipboard().text()
    assert taken[0].scene.find("/near pane")
    taken[0].undo()


def test_a_game_that_hangs_or_crashes_takes_nothing_with_it(viewer, built, monkeypatch):  # noqa: F811
    monkeypatch.setattr("okeditor.core.native.live.STILL_SECONDS", 0.5)
    viewer.window.attach(Program((built.game(),)))
    viewer.wait(lambda: viewer.page.state.is_drawing)
    viewer.activate()
    capture = viewer.new_capture(lambda: viewer.keys("F9"))
    order("hang=3")
    viewer.wait(lambda: "stopped drawing" in viewer.page.state.problem)
    viewer.press("F3")
    assert viewer.selected
    viewer.wait(lambda: not viewer.page.state.problem)
    order("crash")
    viewer.wait(lambda: not viewer.page.is_open)
    assert viewer.banner("page") == "game-True: it exited with status 7. Your captures are all still here."
    assert viewer.context.captures.entries == [capture]


def test_a_command_that_is_no_program_is_named(viewer, monkeypatch):
    monkeypatch.setattr(AttachDialog, "last_command", "")  # It is put back afterwards.

    def fill_in(dialog):
        dialog.tabs.setCurrentIndex(2)
        dialog.command.setText("'no such")
        assert not dialog.attach.isEnabled()
        dialog.command.setText("'no such' --level 2")
        dialog.attach.click()

    viewer.answer(fill_in)
    viewer.keys("Ctrl+Shift+A")
    viewer.wait(lambda: "page" in viewer.workspace.banners.shown)
    assert viewer.banner("page") == "no such: there is no such program"
