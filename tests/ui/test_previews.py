"""The contact sheet, thumbnails on hover, the inspector's preview and folding, and the links of a pixel's history."""

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtGui import QFontMetrics
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from support.driver import CTRL, LEFT, NONE, pixels
from support.scenes import BLUE, GREEN, alpha_texture, group, pane, scene_of
from support.web import SAVED_FRAME

from okeditor.ui.theme import theme
from okeditor.ui.widgets.elided import two_lines


def house():
    return group("house", pane("near", 1), pane("far", -1, BLUE))


def middle(image):
    return tuple(pixels(image)[image.height() // 2, image.width() // 2])


def listed(app):
    """Waits for the contact sheet, and returns its names."""
    sheet = app.panels["sheet"]
    app.rest()
    sheet.grid.viewport().grab()
    app.qtbot.waitUntil(lambda: sheet.settled and app.workspace.background.idle)
    return [sheet.sheet.name_of(node) for node in sheet.sheet.nodes.tolist()]


def click_tile(grid, at, modifiers=NONE):
    QTest.mouseClick(grid.viewport(), LEFT, modifiers, grid.cell(at).center())


def test_the_contact_sheet_is_browsed_sorted_and_searched(app):
    yard = group("yard", *(pane(f"rock {n}", x=40, color=GREEN, alpha=1) for n in range(3)))
    app.show(scene_of(group("wrapper", pane("lamp", x=-40, alpha=1), yard, house())))
    sheet = app.panels["sheet"]
    grid = sheet.grid
    assert sheet.sheet is None
    app.keys("Shift+F6")
    assert listed(app) == ["lamp", "yard", "house"]
    assert not sheet.up.isEnabled()
    assert [middle(grid.viewport().grab(grid.picture_box(at)).toImage()) for at in (0, 1)] == [(255, 0, 0), (0, 255, 0)]

    # A click selects and stays, Enter opens, and the tree leads the sheet.
    click_tile(grid, 1)
    click_tile(grid, 0, CTRL)
    assert app.selected == ["/wrapper/yard", "/wrapper/lamp"]
    app.keys("Right")
    assert listed(app) == ["lamp", "yard", "house"]
    app.keys("Return")
    assert listed(app) == ["rock 0", "rock 1", "rock 2"]
    app.keys("Home", "Shift+Right")
    assert app.selected == ["/wrapper/yard/rock 0", "/wrapper/yard/rock 1"]
    app.keys("Delete")
    assert listed(app) == ["rock 2"]
    app.keys("Ctrl+Z")
    assert listed(app) == ["rock 0", "rock 1", "rock 2"]
    app.click_row("far")
    assert listed(app) == ["near", "far"]
    assert grid.selected.tolist() == [False, True]
    QTest.mouseClick(sheet.up, LEFT)
    assert listed(app) == ["lamp", "yard", "house"]
    assert grid.selected.tolist() == [False, False, True]

    sheet.order.setFocus()
    app.keys("Down", "Down")
    assert listed(app) == ["house", "lamp", "yard"]
    assert [sheet.caption(node) for node in sheet.sheet.nodes[:2]] == ["100% of the error", "no error in view"]
    app.keys("Down")
    assert listed(app) == ["yard", "house", "lamp"]
    sheet.search.setFocus()
    app.type("pass:blended")
    assert listed(app) == ["near", "far"]
    assert sheet.title.text() == "2 matches in the scene"

    # It follows edits, the inspector's button and another document.
    click_tile(grid, 0)
    app.keys("Delete")
    assert listed(app) == ["far"]
    app.click_row("yard")
    app.keys("F7")
    QTest.mouseClick(app.panels["inspector"].open_sheet, LEFT)
    assert listed(app) == ["rock 0", "rock 1", "rock 2"]
    sheet.search.setText("rock")
    app.show(scene_of(pane("other", color=BLUE, alpha=1)))
    assert listed(app) == ["other"]
    assert middle(sheet.cache.picture_of(int(sheet.sheet.nodes[0]))) == (0, 0, 255)


def test_the_contact_sheet_draws_only_what_is_in_view_and_keeps_to_its_budget(app):
    app.show(scene_of(*(pane(f"p{n}", x=5 * n, alpha=1) for n in range(200))))
    sheet = app.panels["sheet"]
    grid, cache = sheet.grid, sheet.cache
    app.keys("Shift+F6")
    assert len(listed(app)) == 200
    nodes = sheet.sheet.nodes
    assert set(cache.entries) == set(nodes[grid.in_view()])
    assert len(cache.entries) < 30
    cache.budget = 1
    app.keys("End")
    listed(app)
    assert app.selected == ["/p199"]
    assert 199 in grid.in_view()
    assert set(cache.entries) == set(nodes[grid.in_view()])
    app.keys("+")
    listed(app)
    assert cache.picture_of(int(nodes[grid.in_view()[0]])).width() == grid.picture_size.width() == 136
    assert app.workspace.settings.value("sheet/width", type=int) == 136


def test_a_name_takes_two_lines_and_keeps_its_ends(qapp):
    metrics = QFontMetrics(qapp.font())
    width = metrics.horizontalAdvance("leaves_upper__")
    assert two_lines(metrics, "leaves", width) == ["leaves"]
    assert two_lines(metrics, "leaves_upper part 1", width) == ["leaves_upper", "part 1"]
    first, second = two_lines(metrics, "start" + "x" * 10_000 + "end", width)
    assert first.startswith("start")
    assert second.endswith("end")
    assert max(map(metrics.horizontalAdvance, (first, second))) <= width


def test_the_tree_shows_a_thumbnail_on_hover(app):
    app.show(scene_of(pane("<b>red", alpha=1), pane("green", color=GREEN, alpha=1, x=5)))
    hover = app.window.hover

    def point_at(name):
        place = app.tree.viewport().mapTo(app.window, app.row(name))
        QTest.mouseMove(app.window.windowHandle(), place)

    point_at("green")
    assert not hover.is_shown
    app.qtbot.waitUntil(lambda: hover.is_shown and hover.cache.settled)
    assert middle(hover.card.picture.grab().toImage()) == (0, 255, 0)
    point_at("<b>red")
    assert hover.card.name.text() == "<b>red"
    app.qtbot.waitUntil(lambda: hover.cache.settled)
    assert middle(hover.card.picture.grab().toImage()) == (255, 0, 0)
    assert app.selected == []
    app.click_row("green")
    assert not hover.is_shown


def test_a_preview_fills_its_frame_and_shows_a_pass_alone_or_the_exact_frame(app):
    alpha = np.zeros((16, 16))
    alpha[2:5, 10:13] = 255
    leaf = pane("leaf", x=9, alpha=1, alpha_mode="mask", texture=alpha_texture(alpha))
    mixed = group("mixed", pane("wall", x=-9, alpha=1), pane("glass", 0.1, BLUE, x=-9))
    app.show(scene_of(leaf, mixed, house()))
    preview = app.panels["inspector"].preview
    app.click_row("leaf")
    app.rest()
    covered = (pixels(preview.image) != theme().studio).any(2)
    assert covered.any(1).mean() > 0.8
    assert not covered[[0, -1]].any()

    app.click_row("mixed")
    app.rest()
    assert np.allclose(middle(preview.image), (127, 0, 127), atol=1)
    preview.pass_box.setFocus()
    app.keys("Down")
    app.rest()
    assert middle(preview.image) == (255, 0, 0)
    app.keys("Down")
    app.rest()
    assert np.allclose(middle(preview.image), np.add(theme().studio, (0, 0, 255)) / 2, atol=1)

    app.click_row("house")
    QTest.mouseClick(preview.compare_button, LEFT)
    app.rest()
    red_over_blue = np.divide(theme().studio, 4) + np.array([127.5, 0, 63.75])
    blue_over_red = np.divide(theme().studio, 4) + np.array([63.75, 0, 127.5])
    assert np.allclose(middle(preview.image), blue_over_red, atol=2)
    assert np.allclose(middle(preview.exact), red_over_blue, atol=2)
    assert preview.wrong_beside == np.count_nonzero(
        np.ptp([pixels(preview.image), pixels(preview.exact)], 0).max(2) > 2
    )


def test_the_inspector_s_controls_stay_put_and_its_folding_is_remembered(launch):
    app = launch()
    app.window.resize(1366, 738)
    app.show(scene_of(group("a long name " * 20, house()), pane("plain", x=9, alpha=1)))
    inspector = app.panels["inspector"]
    folds, viewport = inspector.folds, inspector.viewport()

    def top(widget):
        QApplication.processEvents()
        return widget.mapTo(viewport, QPoint()).y()

    places = set()
    for name in ("plain", "near"):
        app.click_row(name)
        places.add((top(inspector.transform), top(folds["material"])))
        app.rest()
        places.add((top(inspector.transform), top(folds["material"])))
    assert len(places) == 1
    assert top(folds["material"]) + 120 < viewport.height()

    # The summary's link leads to the prose. Folding the last section does not scroll back.
    inspector.why.linkActivated.emit("1")
    assert top(folds["findings"]) == 0
    inspector.verticalScrollBar().setValue(inspector.verticalScrollBar().maximum())
    header = folds["extras"].header
    before = top(header)
    place = header.mapTo(app.window, QPoint(40, 8))
    QTest.mouseMove(app.window.windowHandle(), place)
    QTest.mouseClick(app.window.windowHandle(), LEFT, NONE, place)
    assert not inspector.extras.isVisible()
    assert top(header) == before
    assert not inspector.name.hasFocus()
    folds["transform"].header.setFocus()
    app.keys("Left")  # A section above the cursor shrinks.
    assert not inspector.transform.isVisible()
    app.rest()
    assert top(header) == before

    app.context.selection.set([])  # With less to show, it scrolls back.
    app.qtbot.waitUntil(lambda: top(folds["order"]) >= 0)

    app.close()
    again = launch().panels["inspector"].folds
    assert [key for key, fold in again.items() if not fold.header.isChecked()] == ["transform", "extras"]


def test_a_pixel_s_history_links_to_the_culprit(app):
    app.open("depth-write.gltf")
    app.keys("F9")
    app.click((0, 0, 0))
    panel = app.panels["pixel"]
    app.qtbot.waitUntil(lambda: panel.history is not None)
    assert [each.path for each in panel.history.culprit] == ["/house/near", "/house/far"]
    assert "near, draw #0</a>, is drawn before" in panel.culprit.text()
    app.click_cell(panel.view, 1)
    assert app.selected == ["/house/far"]
    link = panel.view.link_rect(1)
    assert panel.view.viewport().rect().contains(link)
    QTest.mouseClick(panel.view.viewport(), LEFT, NONE, link.center())
    assert app.selected == ["/house/near"]
    app.keys("Down", "Return")
    assert app.selected == ["/house/near"]
    panel.culprit.linkActivated.emit("1")
    assert app.selected == ["/house/far"]
    panel.inspect(0, 0)
    app.rest()
    assert not panel.culprit.isVisible()


def test_a_captured_pixel_links_to_its_culprit(viewer):
    viewer.open(SAVED_FRAME)
    panel, (y, x) = viewer.panels["pixel"], np.nonzero(viewer.context.report.wrong)
    viewer.click((int(np.median(x)), int(y.min()) + 2))
    assert "front pane, draw #10</a>, is drawn before" in panel.culprit.text()
    panel.culprit.linkActivated.emit(panel.culprit.text().split('"')[1])
    assert viewer.selected == ["/Scene/windows/front pane"]
