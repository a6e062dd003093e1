"""The Assets panel, the tree's columns, sorted draws, the summary of Stats, and what is kept for each document."""

import gc
import weakref

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QTabBar
from support.driver import CTRL, LEFT, NONE, pixels
from support.files import CASE_VIEW, CASES, write_json
from support.scenes import BLUE, GREEN, alpha_texture, group, pane, scene_of

from okeditor import Document


def shop():
    wall = pane("wall", -2, GREEN, alpha=1, texture=alpha_texture(np.full((64, 64), 255)))
    fence = pane("<b>fence", -1, alpha=1, half=1, alpha_mode="mask", texture=alpha_texture([[0, 255], [255, 255]]))
    return scene_of(wall, fence, group("window", pane("outer", 1, BLUE, half=0.5), pane("inner", 0, BLUE, half=0.5)))


def click_header(view, title):
    header, column = view.horizontalHeader(), view.table.HEADERS.index(title)
    QTest.mouseClick(header.viewport(), LEFT, NONE, QPoint(header.sectionViewportPosition(column) + 15, 8))


def click_tab(app, title):
    for bar in app.window.findChildren(QTabBar):
        for at in range(bar.count()):
            if bar.isVisible() and bar.tabText(at) == title:
                return QTest.mouseClick(bar, LEFT, NONE, bar.tabRect(at).center())
    raise LookupError(title)


def shows(app, view, expected, column=0):
    def check():
        assert app.rows(view, column) == expected

    app.qtbot.waitUntil(check)


def test_two_clicks_say_what_is_heavy_and_see_through(app):
    app.show(shop())
    assets = app.panels["assets"]
    view = assets.view
    assert assets.watch.inventory is None  # It does no work while it is covered.
    click_tab(app, "Assets")
    shows(app, view, ["64x64 texture", "mesh", "mesh", "mesh", "mesh", "2x2 texture"], 1)
    assert assets.summary.text().startswith("GPU 17 kB: textures 16 kB, meshes 416 B. Triangles 8, 75.0% see-through.")
    QTest.mouseClick(assets.see_through, LEFT, NONE, QPoint(8, assets.see_through.height() // 2))
    shows(app, view, ["cut-out", "blended", "blended", "cut-out"], 6)
    assert app.rows(view, 7) == ["", "", "duplicate of outer", ""]
    assert "&lt;b&gt;fence" in view.table.tooltip(0)

    app.click_cell(view, 0)
    assert app.selected == ["/<b>fence"]
    QTest.mouseClick(view.viewport(), LEFT, CTRL, QPoint(120, view.rowViewportPosition(1) + 8))
    assert sorted(app.selected) == ["/<b>fence", "/window/outer"]
    app.click_row("wall")
    assert not assets.chosen

    assets.see_through.setChecked(False)
    QTest.mouseClick(assets.buttons["materials"], LEFT)
    shows(app, view, ["1", "1", "2"], 5)
    click_header(view, "Users")
    shows(app, view, ["2", "1", "1"], 5)
    view.setFocus()
    app.keys("Down")
    assert sorted(app.selected) == ["/window/inner", "/window/outer"]
    app.keys("<")
    shows(app, view, ["1", "1", "2"], 5)
    assert [each.users for each in assets.chosen] == [2]

    wall = view.table.assets[0]
    app.qtbot.waitUntil(lambda: assets.thumbnails.picture_of(wall) is not None)
    assert tuple(pixels(assets.thumbnails.picture_of(wall))[80, 80]) == (0, 255, 0)

    menu = app.window.context_menus.of[view]
    QApplication.sendEvent(view, QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, QPoint(), QPoint()))
    assert any(each.text().startswith("Rename") for each in menu.actions())
    menu.close()
    app.activate()

    app.context.edit(lambda: app.context.document.delete([app.context.scene.find("/window/inner")]))
    shows(app, view, ["1", "1", "1"], 5)
    assets.search.setFocus()
    app.type("CUT")
    shows(app, view, ["hard"], 6)


def test_a_right_click_assigns_a_material_and_the_keys_sort_in_a_scene_that_can_play(app):
    app.show(shop())
    wall, assets = app.context.scene.find("/wall"), app.panels["assets"]
    app.context.edit(lambda: setattr(wall, "speed", (1, 0, 0)))
    app.click_row("wall")
    app.keys("Shift+F5")
    assets.show_kind("materials")
    shows(app, assets.view, ["1", "1", "2"], 5)
    place, menu = QPoint(120, assets.view.rowViewportPosition(1) + 8), app.window.context_menus.of[assets.view]
    QTest.mouseClick(assets.view.viewport(), Qt.MouseButton.RightButton, NONE, place)
    menu.aboutToShow.emit()
    next(each for each in menu.actions() if each.text() == "Assign to the selection").trigger()
    assert wall.ranges[0].material.alpha_mode == "mask"

    menu.close()
    app.activate()
    assert app.window.registry.qactions["play.faster"].isEnabled()
    app.keys(">")
    assert assets.model.HEADERS[assets.model.sorted_by.column] == "File"


def test_columns_of_the_tree_sorted_draws_and_the_summary(app):
    app.show(shop())
    tree, draws, stats = app.panels["scene"], app.panels["draws"], app.panels["stats"]
    assert not app.tree.horizontalHeader().isVisible()
    for action in tree.columns.actions.values():
        action.trigger()
    app.rest()
    assert app.rows(app.tree, 1) == ["2", "2", "4", "2", "2"]
    app.window.panels.reset_layout()
    app.rest()
    assert app.tree.columnWidth(0) >= 200
    assert app.rows(app.tree, 2) == ["1", "1", "2", "1", "1"]
    app.qtbot.waitUntil(lambda: "…" not in app.rows(app.tree, 3))
    # Each pane is one unit square, and the view is 2 tan(25°) high for each unit of distance.
    width, height = app.context.frame.view.size
    outer, inner = (height / width / (2 * np.tan(np.radians(25)) * distance) ** 2 for distance in (9, 10))
    shown = [float(each.strip("%") or 0) / 100 for each in app.rows(app.tree, 3)]
    assert np.allclose(shown, [0, 0, outer + inner, outer, inner], rtol=0.06)
    assert app.workspace.settings.value("tree_columns") == ["triangles", "draws", "overdraw"]

    app.keys("F8")
    app.rest()
    grouped = app.rows(draws.view)
    click_header(draws.view, "Object")
    shows(app, draws.view, ["<b>fence", "inner", "outer", "wall"])
    app.click_cell(draws.view, 1)
    assert app.selected == ["/window/inner"]
    click_header(draws.view, "Pixels written")
    app.qtbot.waitUntil(lambda: "…" not in app.rows(draws.view, 5))
    written = [int(each.replace(",", "")) for each in app.rows(draws.view, 5)]
    assert written == sorted(written, reverse=True)
    assert app.rows(draws.view)[-1] == "inner"
    assert draws.model.selected.tolist() == [False, False, False, True]
    for column in (6, 0, 1, 2, 3, 4):
        app.keys(">")
        app.rest()
        cells = [float(each) if column in draws.model.RIGHT_ALIGNED else each for each in app.rows(draws.view, column)]
        assert cells == sorted(cells, reverse=column in draws.model.RIGHT_ALIGNED)
    app.keys("<", "<")
    assert app.rows(draws.view) == grouped

    app.keys("F12")
    app.qtbot.waitUntil(lambda: "blending writes" in stats.summary.view.text())
    assert f"writes {app.rows(app.tree, 3)[2]} of the view" in stats.summary.view.text()
    assert "4, 2 blended" in stats.summary.view.text()
    assert "8, 75.0% see-through" in stats.summary.model.text()
    assert "&lt;b&gt;fence" in stats.summary.heaviest.text()
    stats.summary.heaviest.setFocus()
    app.keys("Tab", "Return")
    assert app.selected == ["/wall"]


def shelves(path, *first):
    """Writes 40 groups of two, after any other roots."""
    nodes, roots = [{"name": name} for name in first], list(range(len(first)))
    for shelf in range(40):
        roots.append(at := len(nodes))
        nodes += [{"name": f"shelf {shelf}", "children": [at + 1, at + 2]}, {"name": "cup"}, {"name": "jar"}]
    return write_json(path, {"asset": {"version": "2.0"}, "scenes": [{"nodes": roots}], "nodes": nodes})


def test_search_folding_and_scroll_stay_with_their_document(app, tmp_path):
    app.open(shelves(path := tmp_path / "shelves.gltf"))
    context, bar = app.context, app.tree.verticalScrollBar()
    boxes = [app.panels[name].search for name in ("scene", "draws", "assets")]
    context.selection.set([1])
    app.tree.fold(0, False)  # The selection is now folded away, and out of view.
    app.tree.fold(90, True)
    bar.setValue(12)
    rows, first, place = app.rows(app.tree), context.document, context.place
    for box in boxes[1:]:
        box.setText("jar")

    context.open(other := Document(shop()), CASE_VIEW)
    assert [box.text() for box in boxes] == ["", "", ""]
    boxes[0].setFocus()
    app.type("outer")
    other_place = context.place
    context.return_to(first, place)
    assert [box.text() for box in boxes] == ["", "jar", "jar"]
    assert (app.rows(app.tree), bar.value()) == (rows, 12)
    context.return_to(other, other_place)
    assert app.rows(app.tree) == ["window", "outer"]
    app.keys("Shift+F5")
    app.rest()
    app.keys("F8")
    draws = app.panels["draws"].view
    app.qtbot.waitUntil(lambda: len(app.rows(draws)) > 4)
    draws.fold(0, False)
    folded = app.rows(draws)
    context.return_to(first, place)
    context.return_to(other, other_place)
    app.rest()
    assert app.rows(draws) == folded
    context.return_to(first, place)

    shelves(path, "new")
    app.workspace.files.reload()
    app.rest()
    assert (app.rows(app.tree), bar.value()) == (["new", *rows], 12)
    boxes[0].setText("cup")
    shelves(path)
    app.workspace.files.reload()
    app.rest()
    assert [box.text() for box in boxes] == ["cup", "jar", "jar"]
    assert len(app.rows(app.tree)) == 80

    app.show(shop())  # The GL backend keeps what it drew last.
    left = weakref.ref(other)
    del other
    gc.collect()
    assert left() is None


def test_the_draws_of_a_capture_sort_too_and_its_searches_end_with_its_file(viewer):
    viewer.open(CASES.parent / "saved" / "frame-1.okframe")
    view = viewer.panels["draws"].view
    viewer.window.panels.show("draws")
    grouped = viewer.rows(view)
    click_header(view, "Draw")
    assert viewer.rows(view, 1) == [str(each) for each in reversed(range(len(viewer.context.capture.draws)))]
    click_header(view, "Object")
    assert viewer.rows(view) == sorted(viewer.rows(view), key=str.casefold)
    viewer.keys("<", "<")
    assert viewer.rows(view) == grouped
    boxes = [viewer.panels[name].search for name in ("scene", "draws")]
    for box in boxes:
        box.setText("nothing has this name")
    viewer.open(CASES.parent / "saved" / "game-1.okframe")
    assert [box.text() for box in boxes] == ["", ""]
