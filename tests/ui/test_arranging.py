"""Box select, arranging, sizes, batch rename and the camera's frustum, with the mouse and the keys."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from support.driver import CTRL, LEFT, NONE, SHIFT, pixels
from support.scenes import group, pane, scene_of

from okeditor import OkCamera
from okeditor.ui.inspector import node_sections

ALT = Qt.KeyboardModifier.AltModifier


@pytest.fixture
def shelf(app):
    """Three panes in a row, a fourth behind the middle one, and a camera to their right."""
    panes = [pane(name, x=x, alpha=1, half=0.5) for name, x in (("a", -3), ("b", -1), ("c", 2))]
    camera = OkCamera("camera")
    camera.position = (3.5, 0, 0)
    app.show(scene_of(*panes[:2], group("back", pane("d", z=-1, x=-1, alpha=1, half=0.25)), panes[2], camera))
    return app


def finish(app):
    app.qtbot.waitUntil(lambda: app.workspace.background.idle, timeout=30_000)


def drag_box(app, left, right, held=NONE, released=NONE):
    start, end = app.point((left, 1, 0)), app.point((right, -1, 0))
    app.drag(app.viewport, start, end, held, release=False)
    QTest.mouseRelease(app.viewport, LEFT, held | released, end)
    finish(app)


def choose(app, *ids):
    """Clicks through the menus to an action."""
    registry = app.window.registry
    menu = registry.qmenus[ids[0]]
    menu.popup(QPoint(10, 10))
    QTest.mouseClick(menu, LEFT, NONE, menu.actionGeometry(registry.qactions[ids[1]]).center())
    finish(app)


def enter(app, field, text):
    QTest.mouseClick(field, LEFT)
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)


def steps(app):
    return [step.name for step in app.context.document.history.steps]


def test_a_box_selects_adds_and_takes_away_and_a_plain_drag_still_orbits(shelf):
    view = shelf.context.camera.view
    shelf.click_row("c")
    shelf.keys("B")
    drag_box(shelf, -3, 0)
    assert shelf.selected == ["/a", "/b", "/back/d"]
    drag_box(shelf, 4, 1.8, CTRL)
    assert shelf.selected == ["/a", "/b", "/back/d", "/c", "/camera"]
    drag_box(shelf, -3, 0, CTRL | SHIFT, ALT)
    assert shelf.selected == ["/a", "/c", "/camera"]

    clear = pixels(shelf.viewport.grab().toImage())
    shelf.drag(shelf.viewport, shelf.point((-2, 1, 0)), shelf.point((0, -1, 0)), CTRL, release=False)
    assert not np.array_equal(pixels(shelf.viewport.grab().toImage()), clear)
    shelf.keys("Esc")
    QTest.mouseRelease(shelf.viewport, LEFT)
    finish(shelf)
    assert np.array_equal(pixels(shelf.viewport.grab().toImage()), clear)

    shelf.click((-3, 0, 0), CTRL)
    assert shelf.selected == ["/c", "/camera"]
    shelf.keys("H", "Esc", "B")
    drag_box(shelf, 0, 4)
    assert shelf.selected == []
    assert shelf.context.camera.view == view
    shelf.keys("B", "Esc")
    drag_box(shelf, -3, 0)
    assert shelf.selected == []
    assert shelf.context.camera.view != view


def test_align_distribute_and_drop_are_one_step_each(shelf):
    a, b, c = map(shelf.context.scene.find, ("/a", "/b", "/c"))
    for name in "acb":
        shelf.click_row(name, CTRL)
    choose(shelf, "distribute", "distribute.x_centers")
    assert [each.position[0] for each in (a, b, c)] == [-3, -0.5, 2]
    choose(shelf, "arrange", "align.x_max")
    assert [each.position[0] for each in (a, b, c)] == [2, 2, 2]
    shelf.activate()
    shelf.keys("Ctrl+Z")
    choose(shelf, "arrange", "align.to_last")
    choose(shelf, "arrange", "align.x_max")
    assert [each.position[0] for each in (a, b, c)] == [-0.5, -0.5, -0.5]
    shelf.activate()
    shelf.keys("Shift+G")
    finish(shelf)
    assert [each.position[1] for each in (a, b, c)] == [0.5, 0.5, 0.5]
    shelf.keys("Shift+G")
    finish(shelf)
    assert "nothing to move" in shelf.banner("edit")
    assert steps(shelf) == ["Distribute", "Align", "Drop"]

    shelf.keys("Ctrl+Z", "Shift+G")
    a.name = "renamed before the worker has answered"
    finish(shelf)
    assert a.position[1] == 0
    assert "another edit came first" in shelf.banner("edit")


def test_sizes_linked_scales_and_arithmetic_in_the_inspector(shelf, monkeypatch):
    transform, a = shelf.panels["inspector"].transform, shelf.context.scene.find("/a")
    shelf.click_row("a")
    assert [each.text() for each in transform.sizes] == ["1", "1", "0"]
    enter(shelf, transform.sizes[0], "1,5*2")
    assert a.scaling == (3, 1, 1)
    QTest.mouseClick(transform.linked, LEFT)
    enter(shelf, transform.fields[7], "1/100")
    assert a.scaling == pytest.approx((0.03, 0.01, 0.01))
    enter(shelf, transform.sizes[1], "2")
    assert [each.text() for each in transform.sizes] == ["6", "2", "0"]
    enter(shelf, transform.fields[6], "1/0")
    assert "divides by zero" in shelf.banner("edit")
    assert transform.fields[6].text() == "6"
    transform.fields[6].clearFocus()
    shelf.drag(transform.fields[7], QPoint(10, 8), QPoint(110, 8))
    assert a.scaling == pytest.approx((9, 3, 3))
    assert steps(shelf) == ["Set size", "Scale", "Set size", "Set scale y"]

    monkeypatch.setattr(node_sections, "MEASURED_AT_ONCE", 0)
    shelf.click_row("b", CTRL)
    shelf.qtbot.waitUntil(lambda: transform.sizes[2].text() == "0")
    assert [each.text() or each.placeholderText() for each in transform.sizes] == ["mixed", "mixed", "0"]


def test_renaming_many_shows_the_new_names_before_it_gives_them(shelf):
    for name in ("back", "a"):
        shelf.click_row(name, CTRL)
    shelf.keys("Shift+F2")
    dialog = QApplication.activeModalWidget()
    QTest.keyClicks(dialog.search, "(a")
    QTest.keyClick(dialog.regex, Qt.Key.Key_Space)
    finish(shelf)
    assert "not valid" in dialog.summary.text()
    assert not dialog.apply.isEnabled()
    QTest.keyClicks(dialog.search, ")")
    QTest.keyClicks(dialog.replacement, r"<\1>")
    QTest.keyClick(dialog.descendants, Qt.Key.Key_Space)
    finish(shelf)
    assert shelf.rows(dialog.view, 1) == ["<a>", "b<a>ck", "d"]
    assert dialog.summary.text() == "2 of 3 names will change."
    assert steps(shelf) == []
    QTest.keyClicks(dialog.pattern, "_{##}")
    QTest.keyClick(dialog.pattern, Qt.Key.Key_Return)  # Before the preview has caught up.
    finish(shelf)
    assert shelf.selected == ["/b<a>ck_02", "/<a>_01"]
    assert shelf.context.scene.roots[2].children[0].name == "d_03"
    assert steps(shelf) == ["Rename 3 objects"]


def test_a_camera_that_is_out_of_view_still_shows_its_frustum(shelf):
    camera = shelf.context.scene.find("/camera")
    camera.position, camera.rotation, camera.lens = (30, 0, 0), (0, np.pi / 2, 0), OkCamera(fov=4).lens
    shelf.rest()
    # Half of the picture, at the depth of 30, is 1.05 high and 1.86 wide.
    corner = shelf.point((0, 30 * np.tan(np.radians(2)), 30 * np.tan(np.radians(2)) * 16 / 9))

    def yellow():
        near = pixels(shelf.viewport.grab().toImage())[corner.y() - 2 : corner.y() + 3, corner.x() - 6 : corner.x() + 6]
        return (near[..., 0] - near[..., 2] > 60).sum()

    assert yellow() == 0
    shelf.click_row("camera")
    assert yellow() > 3
