import numpy as np
import pytest
from PySide6.QtCore import QByteArray, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QMenu
from support.driver import CTRL, LEFT, NONE, pixels
from support.files import CASE_VIEW, CASES, triangle_gltf, write_json
from support.scenes import BLUE, GREEN, group, pane, scene_of

import okeditor
from okeditor import OkCamera, OkObject, Renderer
from okeditor.ui.panel_table import PANELS
from okeditor.ui.panels import registry
from okeditor.ui.theme import LIGHT, theme
from okeditor.ui.viewport import canvas


def test_the_viewport_shows_what_the_headless_renderer_does(app):
    app.open("glow-in-group.gltf")
    assert app.rows(app.tree) == ["backdrop", "lamp", "glow", "wall"]
    with Renderer(*app.context.camera.view.size) as renderer:
        assert np.array_equal(app.picture(), renderer.render(app.context.scene, app.context.camera.view).image[..., :3])
    assert app.workspace.files.names.recent == [str(CASES / "glow-in-group.gltf")]


def test_a_bad_file_gets_one_message_and_the_scene_stays(app, tmp_path):
    app.open("one-root.gltf")
    (tmp_path / "cut.glb").write_bytes(b"glTF\2")
    app.open(tmp_path / "cut.glb")
    assert "cut.glb: it is truncated" in app.banner("file")
    assert app.rows(app.tree) == ["house", "near", "far"]


def test_a_load_can_be_cancelled(app):
    app.open("one-root.gltf")
    app.workspace.files.open(str(CASES / "cycle.gltf"))
    assert app.window.status.progress.isVisible()
    QTest.mouseClick(app.window.status.cancel, LEFT)
    app.rest()
    assert app.rows(app.tree)[0] == "house"
    assert not app.window.status.progress.isVisible()


def test_a_dropped_file_opens_with_its_notices_and_scenes(app, tmp_path):
    gltf = triangle_gltf(
        scenes=[{"nodes": [0]}, {"name": "other", "nodes": [1]}],
        nodes=[{"name": "a", "mesh": 0}, {"name": "b"}],
        extensionsRequired=["ACME_fur"],
    )
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(write_json(tmp_path / "a.gltf", gltf)))])
    app.window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, LEFT, NONE))
    app.rest()
    assert "ACME_fur" in app.banner("file")
    QTest.keyClick(app.window.scenes, Qt.Key.Key_Down)
    assert app.rows(app.tree) == ["b"]


def test_search_filters_the_tree_and_enter_selects_the_matches(app):
    app.workspace.files.open_demo()
    before = app.rows(app.tree)
    app.keys("Ctrl+F")
    app.type("glass material:amber pass:blended")
    assert app.rows(app.tree) == ["bus stop", "back glass"]
    app.keys("Return")
    assert app.selected == ["/bus stop/back glass"]
    app.panels["scene"].search.clear()
    app.panels["scene"].filters.aboutToShow.emit()
    next(each for each in app.panels["scene"].filters.findChild(QMenu).actions() if each.text() == "camera").trigger()
    assert app.rows(app.tree) == ["overview"]
    assert before[-1] == "overview"


def test_the_tree_selects_and_folds_by_mouse_and_keys(app):
    app.open("three-layers.gltf")
    app.click_row("middle")
    app.click_row("far", CTRL)
    assert app.selected == ["/house/middle", "/house/far"]
    app.tree.setFocus()
    app.keys("Shift+Up")
    assert app.selected == ["/house/far", "/house/near"]
    app.keys("Left", "Left")
    assert app.selected == ["/house"]
    assert app.rows(app.tree) == ["house"]
    QTest.mouseClick(app.tree.viewport(), LEFT, NONE, app.tree.arrow_rect(0).center())
    assert len(app.rows(app.tree)) == 4


def test_a_click_picks_then_the_one_behind_and_reveals_it(app):
    app.open("one-root.gltf")
    app.tree.fold(0, False)
    picked = []
    for _ in range(3):
        app.click((0.3, 0.2, 0))
        picked += app.selected
    assert picked == ["/house/near", "/house/far", "/house/near"]
    assert "near" in app.rows(app.tree)
    assert (app.picture() == (255, 199, 51)).all(2).sum() > 500
    app.click((4, 0, 0))
    assert app.selected == []


def test_hidden_things_are_counted_and_one_click_shows_them(app):
    app.show(scene_of(pane("wall", alpha=1), pane("behind", -1, BLUE, 1), pane("aside", x=3, half=0.3)))
    app.click_row("wall")
    app.keys("H")
    assert app.color((0, 0, 0)) == (0, 0, 255)
    assert app.window.status.hidden.text().startswith("1 hidden")
    app.rest()
    assert "hidden in the editor" in app.panels["inspector"].details.text()
    app.click_row("aside")
    app.keys("Shift+H")
    assert app.window.status.hidden.text().startswith("2 hidden")
    QTest.mouseClick(app.window.status.hidden, LEFT)
    assert app.color((0, 0, 0)) == (255, 0, 0)
    assert not app.window.status.hidden.isVisible()


def test_the_camera_orbits_pans_zooms_flies_and_frames(app):
    camera = OkCamera("cam", fov=20)
    camera.position = (0, 3, 30)
    app.show(scene_of(pane("a", alpha=1), pane("b", x=9, alpha=1), camera))
    context, start = app.context, QPoint(200, 200)
    app.drag(app.viewport, start, start + QPoint(100, 0))
    assert context.camera.view.eye[0] < -5
    assert context.camera.view.distance == pytest.approx(10)
    assert app.selected == []
    before = app.point(context.camera.view.target)
    anchor = context.camera.view.target
    app.drag(app.viewport, start, start + QPoint(40, 30), button=Qt.MouseButton.MiddleButton)
    assert (app.point(anchor) - before - QPoint(40, 30)).manhattanLength() <= 2

    spot = app.point((1.5, 1, 0))
    QApplication.sendEvent(
        app.viewport,
        QWheelEvent(
            spot, spot, QPoint(), QPoint(0, 360), Qt.MouseButton.NoButton, NONE, Qt.ScrollPhase.NoScrollPhase, False
        ),
    )
    assert context.camera.view.distance < 8
    assert (app.point((1.5, 1, 0)) - spot).manhattanLength() <= 2

    app.viewport.setFocus()
    old = context.camera.view
    app.keys("W")
    assert np.subtract(context.camera.view.eye, old.eye) @ old.axes[2] < 0
    app.click_row("b")
    app.keys("F", "7")
    assert context.camera.view.target == pytest.approx((9, 0, 0))
    assert context.camera.view.axes[2] == pytest.approx((0, 1, 0))
    app.keys("0")
    assert (context.camera.view.eye, context.camera.view.fov) == ((0, 3, 30), 20)


def test_thumbnails_show_each_child_and_a_click_descends(app):
    app.show(
        scene_of(
            group(
                "shelf", pane("red", alpha=1), pane("green", color=GREEN, alpha=1), *(pane(f"p{n}") for n in range(60))
            )
        )
    )
    app.click_row("shelf")
    app.rest()
    strip = app.panels["inspector"].thumbnails
    seen = pixels(strip.viewport().grab().toImage())
    assert [tuple(seen[34, strip.tile(at).center().x()]) for at in (0, 1)] == [(255, 0, 0), (0, 255, 0)]
    assert len(strip.cache.entries) < 10
    QTest.mouseClick(strip.viewport(), LEFT, NONE, strip.tile(1).center())
    app.rest()
    preview = app.panels["inspector"].preview
    front = pixels(preview.image)
    assert app.selected == ["/shelf/green"]
    assert tuple(front[preview.height() // 2, preview.width() // 2]) == (0, 255, 0)
    app.drag(preview, QPoint(50, 50), QPoint(90, 50))
    app.rest()
    assert not np.array_equal(front, pixels(preview.image))


def test_the_inspector_gives_each_range_its_pass_and_state(app):
    app.open("mixed-ranges.gltf")
    app.click_row("window")
    inspector = app.panels["inspector"]
    facts = inspector.ranges.facts
    assert inspector.headline.text() == "2 draws of 3: #0 and #2"
    assert "the nearest of 2 roots" in inspector.details.text()
    assert [facts[name].text() for name in ("pass", "blend", "depth")] == [
        "blended",
        "SRC_ALPHA, ONE_MINUS_SRC_ALPHA",
        "test LESS, write off",
    ]
    QTest.keyClick(inspector.ranges.chooser, Qt.Key.Key_Down)
    assert [facts[name].text() for name in ("pass", "blend", "depth")] == ["opaque", "off", "test LESS, write on"]


def test_a_live_scene_follows_its_hooks_and_says_who_refused(app):
    class District(OkObject):
        open = True

        def should_draw(self):
            return self.open

    district = group("district", pane("glass", alpha=1), cls=District)
    app.show(scene_of(district))
    strip = app.panels["inspector"].thumbnails
    assert app.color((0, 0, 0)) == (255, 0, 0)
    district.open = False
    app.qtbot.waitUntil(
        lambda: app.color((0, 0, 0)) != (255, 0, 0) and all(each.empty for each in strip.cache.entries.values())
    )
    app.click_row("glass")
    assert "&#x27;district&#x27; said no" in app.panels["inspector"].details.text()


def test_names_stay_text(app):
    name = "<h1>big</h1> & <img src=x>"
    app.show(scene_of(group(name, pane(name, 1), pane("far", -1, BLUE))))
    app.keys("F3")
    app.rest()
    labels = [each for each in app.window.findChildren(QLabel) if "big" in each.text()]
    assert len(labels) >= 4
    assert all(each.textFormat() == Qt.TextFormat.PlainText or "<h1>" not in each.text() for each in labels)
    assert "<h1>" not in app.tree.model().index(0, 0).data(Qt.ItemDataRole.ToolTipRole)


def test_an_idle_window_paints_nothing(app):
    app.open("one-root.gltf")
    app.qtbot.waitUntil(lambda: not app.scheduled() and app.workspace.background.idle)
    QApplication.processEvents()  # The repaint that the last result asked for.
    with app.qtbot.assertNotEmitted(app.viewport.canvas.painted):
        for _ in range(10):
            QApplication.processEvents()
    assert app.scheduled() == []
    assert app.workspace.background.idle


def test_the_layout_and_theme_are_remembered(launch):
    first = launch()
    first.window.panels.docks["inspector"].close()
    first.window.registry.qactions["view.dark_theme"].trigger()
    first.close()
    second = launch().window
    assert theme() is LIGHT
    assert second.panels.docks["inspector"].isHidden()
    assert not second.panels.docks["scene"].isHidden()


# As version 0.1.0 saved it, with the Console at the top, Draws on the right and History closed.
RELEASED_LAYOUT = (
    b"AAAA/wAAAAD9AAAABAAAAAAAAAEOAAABMfwCAAAAAfwAAAEuAAABMQAAAJIA////+gAAAAACAAAAAvsAAAAKAFMAYwBlAG4AZQEAAAAA/////wAA"
    b"AJIA////+wAAAA4ASABpAHMAdABvAHIAeQAAAAAA/////wAAAFkA////AAAAAQAAAg8AAAI2/AIAAAAC+wAAABIASQBuAHMAcABlAGMAdABvAHIB"
    b"AAABLgAAAbIAAABXAP////sAAAAKAEQAcgBhAHcAcwEAAALkAAAAgAAAAIAA////AAAAAgAABQAAAADs/AEAAAAB+wAAAA4AQwBvAG4AcwBvAGwA"
    b"ZQEAAAAAAAAFAAAAAFEA////AAAAAwAAAu0AAAEB/AEAAAAB/AAAAAAAAALtAAAB6gD////6AAAAAAEAAAAE+wAAABAARgBpAG4AZABpAG4AZwBz"
    b"AQAAAAD/////AAABAgD////7AAAACgBQAGkAeABlAGwBAAAAAP////8AAACeAP////sAAAAMAE0AbwB0AGkAbwBuAQAAAAD/////AAAB6gD////7"
    b"AAAACgBTAHQAYQB0AHMBAAAAAP////8AAABTAP///wAAAdsAAAExAAAABAAAAAQAAAAIAAAAAvwAAAABAAAAAgAAAAEAAAAKAFQAbwBvAGwAcwEA"
    b"AAAA/////wAAAAAAAAAA"
)


def test_a_layout_saved_by_the_released_version_is_restored(launch):
    first = launch()
    first.close()
    first.window.settings.setValue("layout", QByteArray.fromBase64(RELEASED_LAYOUT))
    window = launch().window
    docks = window.panels.docks
    assert window.dockWidgetArea(docks["console"]) == Qt.DockWidgetArea.TopDockWidgetArea
    assert window.dockWidgetArea(docks["draws"]) == Qt.DockWidgetArea.RightDockWidgetArea
    assert [name for name, dock in docks.items() if dock.isHidden()] == ["history"]


def test_one_row_adds_a_panel_with_its_dock_menu_entry_and_key(launch):
    def make(workspace):
        return QLabel(workspace.context.scene.name)

    row = registry.Panel("notes", "My notes", make, registry.LEFT, "Ctrl+F5")
    PANELS.append(row)
    try:
        app = launch()
    finally:
        PANELS.remove(row)
    docks = app.window.panels.docks
    assert docks["notes"] in app.window.tabifiedDockWidgets(docks["scene"])
    assert app.window.registry.qactions["panel.notes"].text() == "My notes"
    docks["notes"].close()
    app.keys("Ctrl+F5")
    assert app.panels["notes"].isVisible()


def test_renaming_renders_no_thumbnail_again(app):
    app.show(scene_of(pane("a"), pane("b", x=3)))
    cache = app.panels["inspector"].thumbnails.cache.entries
    images = [each.image for each in cache.values()]
    app.context.scene.find("/a").name = "renamed"
    app.rest()
    assert [id(each.image) for each in cache.values()] == list(map(id, images))
    assert len(images) == 2


def test_the_picture_survives_a_new_context(app):
    app.open("one-root.gltf")
    before = app.color((0, 0, 0))
    app.window.takeCentralWidget()
    app.viewport.show()
    app.rest()
    app.window.setCentralWidget(app.viewport)
    app.rest()
    assert app.color((0, 0, 0)) == before


def test_show_returns_at_once_inside_an_application(qtbot):
    scene = scene_of(pane("a"))
    window = okeditor.show(scene, CASE_VIEW)
    scene.add_object(pane("b"))
    qtbot.waitUntil(lambda: window.panels.widgets["scene"].model.rowCount() == 2)
    window.context.document.undo()
    assert len(scene.roots) == 1
    assert window.close()


def test_a_slow_scene_is_simplified_only_while_the_camera_moves(app, monkeypatch):
    monkeypatch.setattr(canvas, "MANY_DRAWS", 2)
    app.show(scene_of(pane("large", x=-2, half=1, alpha=1), *(pane("small", x=x, half=0.2, alpha=1) for x in range(4))))
    whole = app.picture()
    app.viewport.canvas._seconds_a_draw = canvas.SLOW_SECONDS / 4
    app.context.camera.set_view(app.context.camera.view, moving=True)
    assert app.color((-2, 0, 0)) == (255, 0, 0) != app.color((1, 0, 0))
    assert "Simplified" in app.viewport.canvas.legend.title
    app.rest()
    assert (app.picture() == whole).all()
    assert app.viewport.canvas.legend is None
