"""A saved capture as a document. The sample is tests/web/pages/threejs.html with its fault of renderOrder."""

import shutil
import sys

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QTextDocument, QWheelEvent
from PySide6.QtWidgets import QApplication, QLabel
from support.driver import CTRL, LEFT, NONE
from support.files import CASES
from support.web import SAVED_FRAME

import okeditor
from okeditor.core.capture.okframe import read_okframe
from okeditor.ui import app as starter
from okeditor.ui.capture.window import CaptureWindow
from okeditor.ui.dialogs.palette import matching
from okeditor.ui.theme import LIGHT, theme
from okeditor.ui.window import MainWindow

FRONT, BACK = "/Scene/windows/front pane", "/Scene/windows/back pane"
CODE = 'scene.getObjectByName("front pane").renderOrder = 2;'


@pytest.fixture
def shown(viewer):
    viewer.open(SAVED_FRAME)
    return viewer


def wrong_pixel(shown):
    """Returns one in the upper part of where the panes overlap, above the label."""
    y, x = np.nonzero(shown.context.report.wrong)
    return int(np.median(x)), int(y.min()) + 2


def plain(markup):
    document = QTextDocument()
    document.setHtml(markup)
    return document.toPlainText()


def drop(window, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(each)) for each in paths])
    window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, NONE))


def test_a_finding_leads_to_its_objects_its_pixels_and_its_line_of_code(shown):
    findings, before = shown.panels["findings"], shown.picture()
    assert shown.window.status.wrong.text() == "2.3% of pixels wrong: 1 root cause"
    assert "rebuild 100% of the real pixels" in findings.self_check.text()
    shown.press("F3")
    assert shown.rows(findings.view) == ["priority"]
    assert shown.selected == [BACK, FRONT]
    assert findings.crops.titles == ["As drawn", "Exact", "Where"]
    assert (shown.picture() != before).any(2).mean() > 0.01
    assert CODE in plain(findings.offers.text())
    assert "Try it" not in findings.offers.text()
    findings.offers.linkActivated.emit(findings.offers.text().split('href="')[1].split('"')[0])
    assert QApplication.clipboard().text() == CODE
    shown.press("Esc")
    assert np.array_equal(shown.picture(), before)


def test_the_tree_and_the_inspector_give_settings_thumbnails_and_reasons(shown):
    inspector, panel = shown.panels["inspector"], shown.panels["scene"]
    shown.click_row("lamp")
    assert inspector.headline.text() == "Not drawn"
    assert inspector.details.text() == "Its ancestor 'cellar' is hidden: visible is false."
    shown.click_row("back pane")
    assert inspector.settings.fields["renderOrder"].text() == "1"
    assert inspector.material.fields["side"].text() == "FrontSide"
    shown.press("Backspace")
    assert inspector.headline.text() == "2 draws of 13: #10 and #11"
    front, back = (inspector.thumbnails.picture_of(node).pixelColor(34, 34) for node in inspector.thumbnails.nodes)
    assert front.red() > front.blue()
    assert back.blue() > back.red() + 50  # No fragment of the red pane, which covers a part of it, is in its picture.
    for text, found in (
        ("kind:sprite", ["spark 0", "spark 1"]),
        ("pass:overlay", ["label"]),
        ("material:shim", ["shimmer"]),
    ):
        panel.search.setText(text)
        assert shown.rows(shown.tree) == ["Scene", *found]


def test_a_click_selects_through_the_layers_and_lists_the_pixel(shown):
    pixel, panel = wrong_pixel(shown), shown.panels["pixel"]
    shown.click(pixel)
    assert shown.selected == [BACK]
    assert panel.verdict.text().strip().startswith("Wrong")
    assert [each.path for each in panel.history.fragments][-2:] == [FRONT, BACK]
    shown.click(pixel)
    assert shown.selected == [FRONT]
    shown.click(pixel, CTRL)
    assert shown.selected == [FRONT, BACK]
    shown.click((1, 1))
    assert shown.selected == []


def test_modes_the_wipe_and_the_scrubber_show_the_captures_own_pictures(shown):
    capture, picture, draws = shown.context.capture, shown.workspace.picture, shown.panels["draws"]
    for number, mode in enumerate(("shaded", "exact", "errors", "overdraw", "passes", "order", "depth"), 1):
        shown.press(f"Alt+{number}")
        assert np.array_equal(picture.image, capture.picture(mode)[0])
    (x, y), report = wrong_pixel(shown), shown.context.report
    shown.press("C")
    grip = QPoint(shown.viewport.width() // 2, 100)
    shown.drag(shown.viewport, grip, QPoint(5, 100))
    assert np.abs(np.subtract(shown.color((x, y + 1)), report.exact[y + 1, x, :3])).max() < 12
    shown.drag(shown.viewport, QPoint(5, 100), QPoint(shown.viewport.width() - 5, 100))
    assert np.abs(np.subtract(shown.color((x, y + 1)), report.frame[y + 1, x, :3])).max() < 12

    shown.press("Alt+3", "F8", ",", ",", ",")
    assert np.array_equal(picture.image, capture.picture(until=10)[0])
    assert picture.captions == ["Draw #10, 11th of 13: front pane   (Esc shows all)"]
    shown.press("Esc")
    draws.solo.activated.emit(draws.solo.findData("opaque"))
    shown.rest()
    assert np.array_equal(picture.image, capture.picture(solo="opaque")[0])
    draws.search.setText("windows")
    assert shown.rows(draws.view) == ["Blended pass", "front pane", "back pane"]
    assert shown.rows(draws.view, 4)[1] == f"{capture.coverage(np.arange(13) == 10).sum():,}"
    shown.click_cell(draws.view, 2)
    assert shown.selected == [BACK]


def test_zooming_keeps_the_pixel_under_the_cursor_and_a_drag_pans(shown):
    viewport, pixel = shown.viewport, wrong_pixel(shown)
    at, fitting = QPointF(shown.point(pixel)), viewport.scale
    wheel = QWheelEvent(at, at, QPoint(), QPoint(0, 600), Qt.MouseButton.NoButton, NONE, Qt.ScrollPhase(0), False)
    QApplication.sendEvent(viewport, wheel)
    assert viewport.scale > 3 * fitting
    assert (shown.point(pixel) - at.toPoint()).manhattanLength() <= viewport.scale
    before = shown.point(pixel)
    shown.drag(viewport, QPoint(100, 100), QPoint(140, 130))
    assert (shown.point(pixel) - before - QPoint(40, 30)).manhattanLength() <= 2
    assert shown.selected == []
    shown.click(pixel)
    assert shown.workspace.picture.pixel == pixel
    shown.press("Shift+F")
    assert viewport.scale == fitting


def test_the_capture_its_picture_and_its_report_are_written(shown, tmp_path):
    shown.press("Alt+3")
    for keys, name in (("Ctrl+Alt+S", "errors.png"), ("Ctrl+E", "report.html"), ("Ctrl+Shift+S", "copy.okframe")):
        shown.name_file(tmp_path / name)
        shown.press(keys)
        shown.activate()
    assert np.array_equal(Image.open(tmp_path / "errors.png"), shown.context.capture.picture("errors")[0])
    assert "renderOrder = 2;" in (tmp_path / "report.html").read_text()
    assert read_okframe(tmp_path / "copy.okframe") == read_okframe(SAVED_FRAME)
    assert shown.window.windowTitle().startswith("copy.okframe")


def test_a_bad_file_is_named_and_a_limit_comes_from_its_folder(shown, tmp_path):
    (tmp_path / "bad.okframe").write_bytes(b"no archive")
    (tmp_path / "okeditor.toml").write_text("max-wrong = 5")
    shown.open(tmp_path / "bad.okframe")
    assert shown.banner("file").endswith("bad.okframe: it is damaged, or is no capture")
    assert shown.context.current.name == SAVED_FRAME.name
    for _ in range(2):
        drop(shown.window, shutil.copy(SAVED_FRAME, tmp_path / "allowed.okframe"))
        shown.rest()
    assert shown.rows(shown.panels["captures"]) == [SAVED_FRAME.name, "allowed.okframe"]
    assert shown.window.status.wrong.text().endswith("within the limit of 5%")
    shown.press("Ctrl+W", "Ctrl+W")
    assert shown.rows(shown.tree) == []
    assert shown.workspace.picture.image is None


def test_names_from_the_page_stay_plain_text(viewer):
    record, data = read_okframe(SAVED_FRAME)
    nodes = tuple(replace(each, name=f"<b>{each.name}</b>", type="<b>x</b>") for each in record.scene.nodes)
    materials = tuple(replace(each, name="<b>paint</b>") for each in record.scene.materials)
    scene = replace(record.scene, nodes=nodes, materials=materials, version="<b>1</b>")
    viewer.context.captures.add(okeditor.Capture(replace(record, scene=scene, notes=("<b>note</b>",)), data))
    viewer.rest()
    viewer.press("F3")
    findings, inspector = viewer.panels["findings"], viewer.panels["inspector"]
    tips = [viewer.tree.table.tooltip(viewer.tree.entry), viewer.panels["draws"].model.tooltip(13)]
    for markup in (findings.offers.text(), inspector.found.text(), *tips):
        assert "<b>front pane<" in plain(markup)
    assert "<b>note</b>" in plain(findings.limits.toolTip())
    others = set(viewer.window.findChildren(QLabel)) - {findings.offers, inspector.found}
    assert {each.textFormat() for each in others if "<b>" in each.text()} == {Qt.TextFormat.PlainText}


@pytest.fixture
def windows(launch, monkeypatch):
    """Gives a driver for the one open window of a class."""
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)

    def driver_of(kind):
        [window] = [each for each in starter._open_windows if isinstance(each, kind)]
        return launch(window)

    return driver_of


def test_each_kind_of_window_hands_the_other_its_files_and_they_are_alike(windows):
    starter.open_window(MainWindow, guest=False)
    scene = windows(MainWindow)
    drop(scene.window, SAVED_FRAME)
    viewer = windows(CaptureWindow)
    viewer.rest()
    assert viewer.context.current.path == SAVED_FRAME
    assert scene.workspace.files.names.recent == [str(SAVED_FRAME)]
    drop(viewer.window, CASES / "one-root.gltf")
    viewer.wait(lambda: scene.context.document.path == CASES / "one-root.gltf")

    ours, theirs = viewer.window.registry.table, scene.window.registry.table
    shared = ours.keys() & theirs.keys()
    assert len(shared) > 50
    assert {id for id in shared if ours[id].keys != theirs[id].keys} == {"panel.pixel"}
    assert {id for id in shared if ours[id].text.strip("…") != theirs[id].text.strip("…")} == set()
    keys = [key.toString() for each in viewer.window.registry.qactions.values() for key in each.shortcuts()]
    assert len(keys) == len(set(keys))
    assert all(matching(ours.values(), each.text.removesuffix("…"))[0] is each for each in ours.values())
    for action_id, reason in (("mode.wireframe", "no geometry"), ("debug.sweep", "one frame"), ("view.hide", "Attach")):
        assert not viewer.window.registry.qactions[action_id].isEnabled()
        assert reason in viewer.window.registry.qactions[action_id].toolTip()
    icon = scene.window.registry.qactions["file.open"].icon().cacheKey()
    viewer.window.registry.qactions["view.dark_theme"].trigger()
    assert theme() is LIGHT
    assert scene.window.registry.qactions["file.open"].icon().cacheKey() != icon


def test_show_takes_a_capture_and_closing_it_asks_nothing(windows):
    capture = okeditor.load_capture(SAVED_FRAME)
    with pytest.raises(TypeError, match="takes no view"):
        okeditor.show(capture, okeditor.View())
    window = okeditor.show(capture)
    windows(CaptureWindow).rest()
    assert window.context.report.wrong_pixels == capture.report().wrong_pixels
    assert window.close()
