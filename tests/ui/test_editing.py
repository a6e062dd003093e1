import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QLocale, QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QMessageBox
from support.driver import CTRL, LEFT, NONE, SHIFT
from support.files import CASES
from support.scenes import BLUE, group, pane, scene_of

from okeditor import EditError, View, load
from okeditor.core.data.kinds import Kind
from okeditor.ui.widgets.numbers import parse_number

Button = QMessageBox.StandardButton


@pytest.fixture
def town(app):
    shed = group("shed", pane("door", color=BLUE, alpha=1, half=0.5))
    shed.position = (3, 0, 0)
    app.show(scene_of(pane("a", alpha=1, half=0.5), pane("b", x=-2, alpha=1, half=0.5), shed))
    return app


def steps(app):
    return app.rows(app.panels["history"])[1:]


def test_dragging_a_row_reparents_in_place_and_undo_restores_row_and_selection(town):
    picture = town.picture()
    town.drag(town.tree.viewport(), town.row("a"), town.row("shed"))
    assert town.selected == ["/shed/a"]
    assert town.rows(town.tree) == ["b", "shed", "door", "a"]
    town.context.selection.set([])
    assert np.array_equal(town.picture(), picture)
    town.keys("Ctrl+Z")
    assert town.selected == ["/a"]
    assert town.rows(town.tree) == ["a", "b", "shed", "door"]


def test_dragging_between_rows_reorders_several_and_shift_keeps_the_local_transform(town):
    town.click_row("a")
    town.click_row("b", CTRL)
    town.drag(town.tree.viewport(), town.row("a"), town.row("door", 0.1), release=False)
    QTest.mouseRelease(town.tree.viewport(), LEFT, SHIFT, town.row("door", 0.1))
    assert town.rows(town.tree) == ["shed", "a", "b", "door"]
    assert steps(town) == ["Reparent 2 objects"]
    assert town.context.scene.find("/shed/a").position == (0, 0, 0)


def test_a_drop_that_makes_a_cycle_is_refused_with_the_reason(town):
    town.drag(town.tree.viewport(), town.row("shed"), town.row("door"))
    assert "its own ancestor" in town.banner("edit")
    assert not steps(town)


def handle_point(app, axes, at=-1):
    points = next(each for each in app.viewport.gizmo().handles if each.axes == axes).points
    return QPoint(*(points.mean(0) if len(axes) > 1 else points[at]).round().astype(int).tolist())


def test_the_move_gizmo_follows_the_cursor_in_one_step_and_uploads_no_geometry(town):
    node, geometry = town.context.scene.find("/a"), town.viewport.canvas._backend._geometry
    town.click_row("a")
    town.keys("G")
    start, uploaded = handle_point(town, (0,)), geometry._vertices
    town.drag(town.viewport, start, start + town.point((1, 0, 0)) - town.point((0, 0, 0)) + QPoint(0, 25))
    assert node.position == pytest.approx((1, 0, 0), abs=0.03)
    assert node.position[1:] == (0, 0)
    assert town.color((1, -0.3, 0)) == (255, 0, 0)
    assert steps(town) == ["Move"]
    assert geometry._vertices == uploaded

    town.keys("N")
    start = handle_point(town, (0, 1))
    town.drag(town.viewport, start, start + town.point((0.9, 2.1, 0)) - town.point((0, 0, 0)))
    assert node.position == pytest.approx((2, 2, 0), abs=0.03)
    assert node.position[1] == 2


def test_escape_cancels_a_gizmo_drag(town):
    town.click_row("a")
    town.viewport.setFocus()
    town.keys("G")
    start = handle_point(town, (1,))
    town.drag(town.viewport, start, start - QPoint(0, 50), release=False)
    assert town.context.scene.find("/a").position[1] > 0.5
    town.keys("Del", "Esc")
    QTest.mouseRelease(town.viewport, LEFT, NONE, start)
    assert town.context.scene.find("/a").position == (0, 0, 0)
    assert not steps(town)
    assert town.selected == ["/a"]


def test_the_rotate_and_scale_gizmos_and_local_axes(town):
    node = town.context.scene.find("/a")
    town.context.camera.set_view(View(eye=(1, 2, 10)))
    town.click_row("a")
    town.keys("R", "N")
    town.drag(town.viewport, handle_point(town, (2,), 6), handle_point(town, (2,), 18))
    assert node.rotation == pytest.approx((0, 0, np.pi / 2))
    town.keys("T")
    start, centre = handle_point(town, (0,)), town.point((0, 0, 0))
    town.drag(town.viewport, start, centre + (start - centre) * 2)
    assert node.scaling == pytest.approx((2, 1, 1))
    town.keys("G", "L")
    start = handle_point(town, (0,))
    town.drag(town.viewport, start, start + (start - centre))
    assert node.position[1] > 1
    assert node.position[0] == pytest.approx(0)
    assert steps(town) == ["Rotate", "Scale", "Move"]


def test_number_fields_take_a_comma_and_a_drag_for_the_whole_selection(town):
    town.click_row("a")
    town.click_row("b", CTRL)
    x, y = town.panels["inspector"].transform.fields[:2]
    assert (x.text(), x.placeholderText()) == ("", "mixed")
    QTest.mouseClick(y, LEFT)
    town.type("1,5")
    town.keys("Return")
    assert [root.position for root in town.context.scene.roots[:2]] == [(0, 1.5, 0), (-2, 1.5, 0)]
    y.clearFocus()
    town.drag(y, QPoint(5, 5), QPoint(55, 5))
    assert town.context.scene.roots[0].position[1] == pytest.approx(2.5)
    assert len(steps(town)) == 2
    QTest.mouseClick(y, LEFT)
    town.type("nan")
    town.keys("Return")
    assert "not a finite number" in town.banner("edit")
    assert y.text() == "2.5"


def test_what_was_typed_goes_to_the_object_that_it_was_typed_for(town):
    town.click_row("a")
    QTest.mouseClick(town.panels["inspector"].transform.fields[2], LEFT)
    town.type("-4")
    town.context.selection.set(town.context.queue.traversal.roots[1:2])
    assert [root.position[2] for root in town.context.scene.roots] == [-4, 0, 0]


@pytest.mark.parametrize("command", ["edit.cut", "edit.delete", "edit.duplicate", "add.box"])
def test_a_command_that_changes_the_selection_first_takes_in_what_was_typed(town, command):
    town.click_row("a")
    QTest.mouseClick(town.panels["inspector"].transform.fields[2], LEFT)
    town.type("-4")
    town.window.registry.qactions[command].trigger()
    assert town.context.document.history.done == 2
    town.context.document.history.go_to(1)
    assert [root.position[2] for root in town.context.scene.roots] == [-4, 0, 0]


def test_what_was_typed_never_goes_to_an_object_that_an_undo_selects(town):
    town.click_row("a")
    town.keys("Ctrl+D")
    QTest.mouseClick(town.panels["inspector"].transform.fields[2], LEFT)
    town.type("-4")
    town.window.registry.qactions["edit.undo"].trigger()
    town.context.selection.set([])
    assert [root.position[2] for root in town.context.scene.roots] == [0, 0, 0]


def test_numbers_follow_the_locale_and_ambiguous_ones_are_refused():
    german, english = QLocale("de_DE"), QLocale("en_US")
    assert [parse_number(text, german) for text in ("1,500", "0.5", "1.234,5")] == [1.5, 0.5, 1234.5]
    assert [parse_number(text, english) for text in ("1.500", "0,125", "1e-3")] == [1.5, 0.125, 0.001]
    with pytest.raises(EditError, match="ambiguous"):
        parse_number("1,500", english)


def test_saving_takes_in_whatever_is_half_typed(app, file):
    app.keys("F2")
    app.type("typed")
    app.keys("Ctrl+S")
    app.panels["inspector"].extras.text.setFocus()
    app.type("[true]")
    app.keys("Ctrl+S")
    app.saved()
    assert load(file).scene.find("/house/typed").extras == [True]
    app.panels["inspector"].name.setFocus()
    app.type("x")
    app.answer(lambda box: box.button(Button.Save).click())
    app.keys("Ctrl+W")
    assert "x" in load(file).scene.roots[0].children[1].name
    assert app.panels["inspector"].name.text() == "Scene"


def test_an_undo_in_another_scene_goes_there(town):
    town.click_row("a")
    town.keys("Del")
    first = town.context.scene
    town.context.document.new_scene()
    town.context.document.history.go_to(0)
    assert town.context.scene is first
    assert town.selected == ["/a"]


def test_keyboard_edits_and_the_history_panel(town):
    town.click_row("a")
    town.keys("F2")
    town.type("gate")
    town.keys("Return", "Ctrl+D", "Ctrl+G")
    assert town.selected == ["/group"]
    town.keys("Ctrl+X")
    town.click_row("shed")
    town.keys("Ctrl+Shift+V", "Ctrl+Shift+G", "Ctrl+Shift+P", "Ctrl+Up", "Ctrl+Up")
    assert town.rows(town.tree) == ["gate", "gate 2", "b", "shed", "door"]
    assert town.selected == ["/gate 2"]
    town.keys("Del", "F10")
    town.panels["history"].scrollToTop()
    town.click_cell(town.panels["history"], 1)
    assert town.rows(town.tree) == ["gate", "b", "shed", "door"]
    assert len(steps(town)) == 10


@pytest.mark.parametrize("at_once", [1000, 0])
def test_a_copy_pastes_into_another_window(town, launch, monkeypatch, at_once):
    monkeypatch.setattr("okeditor.ui.commands.editing.COPIED_AT_ONCE", at_once)
    town.click_row("shed")
    town.keys("Ctrl+X", "Ctrl+V")
    assert town.selected == ["/shed"]
    town.rest()
    other = launch()
    other.keys("Ctrl+V")
    assert other.selected == ["/shed"]
    assert other.context.scene.find("/shed/door").world_matrix[0, 3] == 3
    QApplication.clipboard().clear()


def test_material_edits_reach_the_picture_the_findings_and_the_thumbnails(app):
    app.open("depth-write.gltf")
    app.click_row("near")
    ranges = app.panels["inspector"].ranges
    ranges.flags["depth_write"].click()
    app.rest()
    assert app.rows(app.panels["findings"].view)[0] == "same-root"
    before = app.panels["inspector"].preview.image
    ranges.mode.setFocus()
    app.keys("Home")
    app.rest()
    assert app.color((0, 0, 0)) == (255, 0, 0)
    assert not app.workspace.diagnosis.current.findings
    assert app.panels["inspector"].preview.image != before
    app.keys("Ctrl+D")
    assert "Shared by 2 objects" in ranges.sharing.text()
    ranges.unique.click()
    assert "Used only here" in ranges.sharing.text()


def test_every_kind_of_object_can_be_added_and_extras_edited(app, tmp_path, validator):
    for action in app.window.registry.qmenus["add"].actions():
        app.context.selection.set([])
        for _ in range(2):  # The second goes beside the first, or into a group.
            action.trigger()
    app.context.document.save(tmp_path / "a.glb")
    assert validator.errors(tmp_path / "a.glb") == []
    app.tree.table.expanded[:] = False
    app.tree.table.refold()
    app.rest()
    assert {root.kind for root in app.context.scene.roots} == set(Kind) - {Kind.OBJECT}
    app.click_row("camera")
    extras = app.panels["inspector"].extras
    extras.text.setFocus()
    app.type("{oops")
    extras.apply.click()
    assert "not JSON" in app.banner("edit")
    extras.text.selectAll()
    app.type('{"team": "red"}')
    extras.apply.click()
    assert app.context.scene.find("/camera").extras == {"team": "red"}


@pytest.fixture
def file(app, tmp_path):
    path = shutil.copy(CASES / "one-root.gltf", tmp_path / "a.gltf")
    app.open(path)
    app.click_row("far")
    return path


def rename_on_disk(path):
    gltf = json.loads(path.read_text())
    next(node for node in gltf["nodes"] if node["name"] == "near")["name"] = "theirs"
    path.with_suffix(".new").write_text(json.dumps(gltf))
    path.with_suffix(".new").replace(path)


def test_closing_asks_and_can_save(app, file):
    app.keys("Del")
    assert app.window.isWindowModified()
    app.answer(lambda box: box.button(Button.Cancel).click())
    assert not app.window.close()
    app.answer(lambda box: box.button(Button.Save).click())
    assert app.window.close()
    assert len(load(file).scene.draw()) == 1


def test_save_as_adds_the_suffix_and_our_own_save_causes_no_reload(app, file):
    def name_it(dialog):
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(file.with_name("b")))
        dialog.accept()

    app.keys("Del")
    document = app.context.document
    app.answer(name_it)
    app.keys("Ctrl+Shift+S")
    app.saved()
    app.qtbot.waitUntil(lambda: not app.scheduled())
    assert not app.workspace.files.watch.stale
    assert not app.workspace.files.loading
    assert app.context.document is document
    assert document.path == file.with_name("b.gltf")
    assert not document.dirty


def test_a_clean_file_changed_by_another_program_reloads_in_place(app, file):
    view = app.context.camera.view
    rename_on_disk(file)
    app.qtbot.waitUntil(lambda: "theirs" in app.rows(app.tree))
    assert app.selected == ["/house/far"]
    assert app.context.camera.view == view


def test_a_dirty_file_changed_by_another_program_asks(app, file):
    app.keys("Del")
    rename_on_disk(file)
    app.qtbot.waitUntil(lambda: "disk" in app.workspace.banners.shown)
    assert app.rows(app.tree) == ["house", "near"]
    app.answer(lambda box: box.button(Button.Cancel).click())
    app.keys("Ctrl+S")
    assert "theirs" in file.read_text()
    app.workspace.banners.shown["disk"].buttons["Reload, losing my edits"].click()
    app.rest()
    assert app.rows(app.tree) == ["house", "theirs", "far"]


EDITING_WINDOW = """
import sys, okeditor
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
application = QApplication([])
document = okeditor.load(sys.argv[2]) if sys.argv[2:] else okeditor.Document()
window = okeditor.show(document)
document.add(sys.argv[1])
QTimer.singleShot(60_000, application.quit)
application.exec()
"""


def test_two_killed_windows_both_get_their_work_back(app, tmp_path):
    path = shutil.copy(CASES / "one-root.gltf", tmp_path / "a.gltf")
    windows = [subprocess.Popen([sys.executable, "-c", EDITING_WINDOW, *each]) for each in (["cone"], ["box", path])]
    try:
        folder = type(path)(os.environ["XDG_STATE_HOME"])
        app.qtbot.waitUntil(lambda: len(list(folder.rglob("about.json"))) == 2, timeout=40_000)
        app.workspace.autosave.offer()
        assert "recovery" not in app.workspace.banners.shown
    finally:
        for each in windows:
            each.kill()
            each.wait()
    app.workspace.autosave.offer()
    restored = {}
    for number in range(2):
        app.workspace.banners.shown["recovery"].buttons["Restore"].click()
        document = app.context.document
        assert document.dirty
        restored[document.path] = document.scene.roots[-1].name
        app.workspace.files.saving.save_to(tmp_path / f"{number}.glb")
        app.saved()
    assert restored == {None: "cone", path: "box"}
    assert "recovery" not in app.workspace.banners.shown
    app.qtbot.waitUntil(lambda: not list(folder.rglob("about.json")))
