import os
from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox
from support.driver import LEFT, NONE, pixels
from support.files import CASE_VIEW
from support.scenes import BLUE, GREEN, RED, pane, scene_of

from okeditor import Document, load
from okeditor.core.document.recovery import _recovery_root
from okeditor.ui.comparing.wipe import _verdict

Button = QMessageBox.StandardButton


def write(path, name, color):
    path.parent.mkdir(exist_ok=True)
    Document(scene_of(pane(name, color=color, alpha=1))).save(path)
    return path


@pytest.fixture
def files(tmp_path):
    return write(tmp_path / "fox" / "scene.glb", "fox", RED), write(tmp_path / "owl" / "scene.glb", "owl", BLUE)


def titles(app):
    return [app.window.tab_bar.tabText(at) for at in range(app.window.tab_bar.count())]


def test_each_tab_keeps_its_place_its_engine_and_its_undo_and_takes_objects_from_another(app, files, tmp_path):
    bar, context = app.window.tab_bar, app.context
    (tmp_path / "broken.glb").write_bytes(b"no model")
    assert not bar.isVisible()
    app.window.open_dropped([str(files[0]), str(tmp_path / "broken.glb"), str(files[1]), str(tmp_path / "skin.png")])
    app.rest()
    assert titles(app) == ["fox/scene.glb", "owl/scene.glb"]
    assert "broken.glb" in app.banner("file")
    context.camera.set_engine("godot")
    app.click_row("owl")
    app.keys("H", "1")
    view = context.camera.view

    app.keys("Ctrl+PgUp")
    context.camera.set_engine("threejs")
    assert (app.rows(app.tree), app.selected, context.hidden.count) == (["fox"], [], 0)
    assert "file" not in app.workspace.banners.shown
    QTest.mouseClick(bar, LEFT, NONE, bar.tabRect(1).center())
    assert (app.selected, context.hidden.count, context.camera.view) == (["/owl"], 1, view)
    assert "broken.glb" in app.banner("file")

    rows = app.tree.viewport()
    app.drag(rows, app.row("owl"), rows.mapFromGlobal(bar.mapToGlobal(bar.tabRect(0).center())))
    assert (app.rows(app.tree), context.camera.view.engine) == (["fox", "owl"], "threejs")
    assert titles(app) == ["fox/scene.glb*", "owl/scene.glb"]
    app.keys("Ctrl+C", "Ctrl+N", "Ctrl+V")
    assert app.rows(app.tree) == ["owl"]
    app.window.open_file(str(files[0]))
    app.keys("Ctrl+Z")
    assert titles(app) == ["fox/scene.glb", "owl/scene.glb", "Untitled*"]

    # A file that changes behind its tab is read again on return.
    os.replace(write(tmp_path / "new.glb", "barn owl", GREEN), files[1])
    app.keys("Ctrl+Tab")
    app.qtbot.waitUntil(lambda: app.rows(app.tree) == ["barn owl"])
    QTest.mouseClick(bar, Qt.MouseButton.MiddleButton, NONE, bar.tabRect(0).center())
    QTest.mouseClick(bar.tabButton(0, bar.ButtonPosition.RightSide), LEFT)
    assert (titles(app), app.rows(app.tree)) == (["Untitled*"], ["owl"])


def test_no_tab_loses_its_edits_unasked_or_in_a_crash(app, files):
    earlier = set(_recovery_root().glob("*/about.json"))

    def copies():
        return len(set(_recovery_root().glob("*/about.json")) - earlier)

    for path in files:
        app.open(path)
        app.context.edit(lambda: app.context.document.add("box"))
    app.qtbot.waitUntil(lambda: copies() == 2)
    asked = []

    def answer(*buttons):
        def reply(box):
            asked.append(box.text())
            box.button(buttons[0]).click()
            if buttons[1:]:
                answer(*buttons[1:])

        app.answer(reply)

    answer(Button.Discard, Button.Cancel)
    assert not app.window.close()
    assert asked == ["Save the changes to owl/scene.glb?", "Save the changes to fox/scene.glb?"]
    assert (titles(app), copies()) == (["fox/scene.glb*", "owl/scene.glb*"], 2)
    answer(Button.Save, Button.Discard)
    assert app.window.close()
    assert [len(load(path).scene.roots) for path in files] == [2, 1]
    assert copies() == 0


def test_a_file_that_arrives_during_a_drag_waits_for_its_end(app, files):
    app.open(files[0])
    app.window.open_file(str(files[1]))
    app.context.begin_drag("Move")
    app.qtbot.waitUntil(lambda: app.workspace.background.idle)
    assert app.rows(app.tree) == ["fox"]
    app.context.end_drag(keep=False)
    app.rest()
    assert app.rows(app.tree) == ["owl"]


def test_a_drag_of_rows_ends_with_its_tab(app, files):
    for path in files:
        app.open(path)
        app.context.edit(lambda: app.context.document.add("box"))
        app.click_row("box")
    rows, end = app.tree.viewport(), app.row("owl")
    app.drag(rows, app.row("box"), end, release=False)
    app.keys("Ctrl+Tab")
    QTest.mouseRelease(rows, LEFT, NONE, end)
    assert [len(tab.document.history.steps) for tab in app.workspace.files.tabs.all] == [1, 1]


def test_comparing_wipes_between_two_versions_and_lists_what_differs(app, files):
    app.open(files[1])
    app.open(files[0])
    changes, context = app.panels["changes"], app.context
    comparison = changes.comparison

    def listed():
        app.rest()
        app.qtbot.waitUntil(lambda: comparison.differences is not None and comparison.wipe.canvas.seconds > 0)
        return list(zip(app.rows(changes.view), app.rows(changes.view, 2), strict=True))

    def colors():
        shot = pixels(app.viewport.grab().toImage())
        return [tuple(shot[app.point((x, -1, 0)).y(), app.point((x, -1, 0)).x()]) for x in (-1, 1)]

    app.keys("Ctrl+Shift+D")
    assert listed() == []
    assert changes.view.empty_text == "No scene, node or material differs."
    app.qtbot.waitUntil(lambda: app.workspace.diagnosis.current is not None)
    report = app.workspace.diagnosis.current
    assert _verdict(report) == "0 wrong pixels"
    too_deep = replace(report, comparison=replace(report.comparison, too_deep=1))
    assert _verdict(too_deep) == "at least 0 wrong pixels"
    context.edit(lambda: context.scene.find("/fox").set_material(pane("", color=GREEN, alpha=1).ranges[0].material))
    assert listed() == [("Changed", "unnamed")]
    assert colors() == [(255, 0, 0), (0, 255, 0)]
    app.click_cell(changes.view, 0)
    assert app.selected == ["/fox"]
    grip = comparison.wipe.grip
    app.drag(grip, QPoint(7, 100), QPoint(2000, 100))
    assert colors() == [(255, 0, 0), (255, 0, 0)]
    assert context.camera.view.eye == CASE_VIEW.eye
    app.viewport.setFocus()
    app.keys("X", "Left")
    assert comparison.wipe.share == 0
    assert comparison.wipe.context.camera.view == context.camera.view
    app.keys("Ctrl+S")
    app.qtbot.waitUntil(lambda: comparison.differences == [])

    changes.tab.menu().aboutToShow.emit()
    changes.tab.menu().actions()[0].trigger()
    assert listed() == [("Changed", "/fox"), ("Changed", "unnamed")]
    assert colors() == [(0, 0, 255), (0, 255, 0)]
    comparison.with_file(files[0].with_name("gone.glb"))
    app.qtbot.waitUntil(lambda: "gone.glb" in changes.view.empty_text)
    app.keys("Ctrl+Tab")
    assert not comparison.title


def test_what_could_not_be_read_follows_a_tab_into_a_comparison_and_a_paste(app, files, tmp_path):
    (tmp_path / "leaf.obj").write_text("mtllib gone.mtl\nusemtl leaf\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    app.open(tmp_path / "leaf.obj")
    leaf = app.workspace.files.tabs.current
    [blocker] = leaf.document.store.data.blockers
    app.open(files[0])
    comparison, document = app.panels["changes"].comparison, app.context.document
    comparison.with_tab(leaf)
    app.qtbot.waitUntil(lambda: comparison.differences is not None)
    assert comparison.unread == [blocker]
    comparison.stop()

    clip = leaf.document.copy(leaf.document.scene.roots)
    document.paste(clip)
    document.paste(clip)
    assert document.scene.queue().blockers() == [blocker]
    document.undo()
    document.undo()
    assert document.scene.queue().blockers() == []


def test_a_recovery_copy_that_failed_is_tried_again_from_another_tab(app, files):
    def copies():
        return len(list(_recovery_root().glob("*/about.json")))

    app.open(files[1])
    app.open(files[0])
    _recovery_root().parent.mkdir(parents=True, exist_ok=True)
    _recovery_root().write_text("in the way")
    app.context.edit(lambda: app.context.document.add("box"))
    app.qtbot.waitUntil(lambda: "autosave" in app.workspace.banners.shown, timeout=10_000)
    _recovery_root().unlink()
    app.workspace.files.switch_to(app.workspace.files.tabs.neighbour(1))
    app.qtbot.waitUntil(lambda: copies() == 1, timeout=10_000)
