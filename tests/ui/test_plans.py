"""The dialog of plans, and recipes after a reload, with mouse and keys."""

import shutil

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from support.driver import LEFT, NONE
from support.files import CASES, FAULTS

from okeditor import View
from okeditor.ui.dialogs.fix import FixDialog


def ready(app):
    dialog = next(each for each in app.window.findChildren(FixDialog) if each.isVisible())
    app.qtbot.waitUntil(
        lambda: bool(dialog.plan and dialog.pictures.tabs.count()) and app.workspace.background.idle, timeout=60_000
    )
    return dialog


def test_plans_are_chosen_ticked_flipped_and_zoomed(app):
    app.open(FAULTS / "foliage-as-blend.gltf", View(eye=(0, 1, 6), engine="threejs"))
    app.keys("Shift+F4")
    dialog = ready(app)
    table, steps, book = dialog.plans.table, dialog.plans.steps, dialog.pictures
    titles = [table.topLevelItem(at).text(0) for at in range(table.topLevelItemCount())]
    assert titles == ["As it is", "Keeps the look", "Cheapest", "Best"]
    best = dialog.plan

    assert book.tabs.tabText(book.tabs.currentIndex()) == "After"
    after = book.picture.grab().toImage()
    QTest.keyClick(book.picture, Qt.Key.Key_Space)
    assert book.tabs.tabText(book.tabs.currentIndex()) == "Before"
    assert book.picture.grab().toImage() != after
    QTest.keyClick(book.picture, Qt.Key.Key_Space)
    assert book.picture.grab().toImage() == after

    def under_cursor():
        box = book.picture.box
        return (200 - box.left()) / box.width(), (200 - box.top()) / box.height()

    point = under_cursor()
    wheel = QWheelEvent(
        QPointF(200, 200),
        QPointF(),
        QPoint(),
        QPoint(0, 480),
        Qt.MouseButton.NoButton,
        NONE,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(book.picture, wheel)
    assert book.picture.zoom > 2
    assert under_cursor() == pytest.approx(point)

    steps.setCurrentRow(1)
    QTest.keyClick(steps, Qt.Key.Key_Space)
    assert not dialog.apply.isEnabled()
    assert ready(app).plan.steps == best.steps[:1]
    assert best.visible_error.after < dialog.plan.visible_error.after
    assert table.currentItem().text(0).endswith("in part")
    assert book.picture.zoom > 2

    QTest.mouseClick(table.viewport(), LEFT, NONE, table.visualItemRect(table.topLevelItem(2)).center())
    title = ready(app).plan.steps[0].title
    QTest.mouseClick(dialog.apply, LEFT)
    app.activate()
    app.rest()
    assert app.rows(app.panels["history"])[1:] == [title]


def test_stop_ends_the_search_with_a_result(app):
    app.open(FAULTS / "foliage-as-blend.gltf", View(eye=(0, 1, 6), engine="threejs"))
    app.keys("Shift+F4")
    QTest.mouseClick(app.window.findChild(FixDialog).stop, LEFT)
    dialog = ready(app)
    assert "stopped" in dialog.details.text()
    dialog.reject()


def test_a_reload_offers_the_fix_again_unless_the_file_has_it(app, tmp_path):
    app.open(path := shutil.copy(CASES / "one-root.gltf", tmp_path))
    app.keys("Shift+F4")
    QTest.mouseClick(ready(app).apply, LEFT)
    app.activate()
    for _ in range(2):  # It is still offered after the next export.
        app.workspace.files.reload()
        app.rest()
        assert app.workspace.diagnosis.current.wrong_pixels > 0
    QTest.mouseClick(app.workspace.banners.shown["recipe"].buttons["Apply again…"], LEFT)
    QTest.mouseClick(ready(app).apply, LEFT)
    app.activate()
    app.rest()
    assert app.workspace.diagnosis.current.wrong_pixels == 0
    assert "recipe" not in app.workspace.banners.shown

    app.context.document.save(path)
    app.workspace.files.reload()
    app.rest()
    assert "recipe" not in app.workspace.banners.shown
