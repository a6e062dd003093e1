import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from support.driver import LEFT, NONE, pixels
from support.files import FAULTS
from support.scenes import BLUE, GREEN, RED, group, pane, scene_of

from okeditor import load
from okeditor.core.analysis.modes import WRONG_COLOR
from okeditor.core.frame.navigation import orbit
from okeditor.core.plugins import engine_names
from okeditor.ui.dialogs.engines import EnginesDialog
from okeditor.ui.dialogs.fix import FixDialog

MIDDLE = (0.3, 0.2, 0)


def test_a_finding_selects_both_objects_marks_its_pixels_and_shows_crops(app):
    app.open("one-root.gltf")
    panel = app.panels["findings"]
    assert app.rows(panel.view) == ["same-root", "single-root"]
    assert app.window.status.wrong.text().endswith("of pixels wrong: 1 root cause (Okinawa)")
    assert "2 objects here with findings" in app.tree.model().index(0, 0).data(Qt.ItemDataRole.ToolTipRole)
    app.click_cell(panel.view, 0)
    assert set(app.selected) == {"/house/near", "/house/far"}
    assert "Promote them to roots" in panel.fix.text()
    drawn, exact = (pixels(image)[image.height() // 2, image.width() // 2] for image in panel.crops.images[:2])
    assert drawn[2] > drawn[0]
    assert exact[0] > exact[2]
    where = pixels(panel.crops.images[2])
    assert where[len(where) // 2, len(where) // 2, 0] > 200 > where[0, 0, 0]
    assert (pixels(app.viewport.grab().toImage()) == WRONG_COLOR).all(2).sum() > 1000


def test_findings_unfold_beneath_their_root_cause_and_stay_so(app):
    panes = [
        pane(name, z, color, half=1.5 - z / 4) for name, z, color in (("a", 2, RED), ("b", 1, GREEN), ("c", 0, BLUE))
    ]
    app.show(scene_of(group("house", *panes), pane("lawn", -5, alpha=1)))
    panel = app.panels["findings"]
    assert (app.rows(panel.view), panel.model.text(0, 1)) == (["same-root"], "100%")
    app.click_cell(panel.view, 0)
    assert set(app.selected) == {"/house/a", "/house/b", "/house/c"}
    assert "2 other places, all in 'house'. It causes all of the error." in panel.message.text()
    QTest.mouseClick(panel.view.viewport(), LEFT, NONE, panel.view.arrow_rect(0).center())
    assert sorted(app.rows(panel.view)[1:]) == ["a, b", "a, c", "b, c"]
    app.click_cell(panel.view, 1)
    assert len(app.selected) == 2
    app.context.camera.set_view(orbit(app.context.camera.view, 0.05, 0))
    app.rest()
    assert len(app.rows(panel.view)) == 4
    assert len(app.workspace.diagnosis.chosen.nodes) == 2


def test_advice_on_a_texture_has_pictures_and_a_caveat(app):
    app.show(load(FAULTS / "cutout-vanishes-in-mipmaps.gltf").scene)
    panel = app.panels["findings"]
    app.qtbot.waitUntil(lambda: "but a cut-out dissolves" in app.window.status.wrong.text())
    app.click_cell(panel.view, 0)
    app.qtbot.waitUntil(panel.crops.isVisible)
    assert len(panel.crops.images) >= 2
    assert panel.fixes


def test_the_preview_says_whose_fault_it_is(app):
    app.open("one-root.gltf")
    verdict = app.panels["inspector"].verdict
    for name, words in (("house", "Wrong on its own"), ("near", "wrong only in the scene")):
        app.click_row(name)
        app.qtbot.waitUntil(lambda words=words: words in verdict.text())
    assert "same-root" in app.panels["inspector"].found.text()


def test_findings_follow_the_camera_once_it_rests(app):
    app.show(scene_of(group("house", pane("near", 1, double_sided=True), pane("far", -1, BLUE, double_sided=True))))
    assert app.workspace.diagnosis.current.wrong_pixels
    app.keys("Ctrl+1")
    assert app.window.status.wrong.text() == "Checking this view…"
    app.rest()
    assert app.window.status.wrong.text() == "No wrong pixels (Okinawa)"


def test_the_sweep_goes_to_the_worst_view_and_a_bar_to_its_own(app):
    app.show(scene_of(group("house", pane("far", -1, BLUE, double_sided=True), pane("near", 1, double_sided=True))))
    panel, diagnosis = app.panels["findings"], app.workspace.diagnosis
    QTest.mouseClick(panel.sweep_button, LEFT)
    app.qtbot.waitUntil(lambda: not diagnosis.sweeping, timeout=30_000)
    app.rest()
    assert app.context.camera.view.eye[2] < 0
    assert diagnosis.current.findings
    assert "only a sample" in panel.sweep_note.text()
    QTest.mouseClick(panel.strip, LEFT, NONE, panel.strip.bar(0).center().toPoint())
    assert app.context.camera.view.eye == diagnosis.samples[0].view.eye


def test_the_draws_are_grouped_counted_filtered_and_tied_to_the_selection(app):
    app.open("behind-wall.gltf")
    app.keys("F8")
    view = app.panels["draws"].view
    names = ["Opaque pass, near to far", "wall", "Blended pass, far to near", "house", "near", "far"]
    app.qtbot.waitUntil(lambda: app.rows(view) == names and "…" not in app.rows(view, 5))
    written = app.rows(view, 5)
    assert int(written[1].replace(",", "")) == (app.picture() == (0, 255, 0)).all(2).sum()
    assert written[4:] == ["0", "0"]
    app.click_cell(view, 4)
    assert app.selected == ["/house/near"]
    app.click_row("wall")
    assert view.table.selected.nonzero()[0].tolist() == [1]
    app.panels["draws"].search.setText("far")
    assert app.rows(view) == [names[2], "house", "far"]


def test_the_timeline_scrubs_by_drag_keys_and_play(app):
    app.show(scene_of(group("g", *(pane(f"p{n}", n, color, 1) for n, color in enumerate((RED, GREEN, BLUE))))))
    app.keys("F8")
    timeline = app.panels["draws"].timeline
    app.drag(timeline, QPoint(timeline.width() - 2, 9), QPoint(2, 9))
    red, green, blue = app.color(MIDDLE)
    assert app.context.display.until == 0
    assert red > 200
    assert 10 < green < 90
    assert 10 < blue < 90
    timeline.setFocus()
    app.keys("Right")
    assert app.color(MIDDLE)[1] > 200
    assert (np.abs(app.picture() - (77, 242, 255)) <= 1).all(2).any()
    app.keys("Home", "P")
    app.qtbot.waitUntil(lambda: not timeline.playing)
    assert app.context.display.until is None
    assert app.color(MIDDLE) == (0, 0, 255)


def test_a_pass_can_be_soloed(app):
    app.open("behind-wall.gltf")
    app.window.registry.qactions["solo.blended"].trigger()
    assert app.color(MIDDLE)[1] < 30
    assert app.panels["draws"].solo.currentText() == "Only blended"


def test_the_draws_panel_lists_three_js_s_back_and_front_faces(app):
    app.show(scene_of(pane("glass", double_sided=True)))
    app.window.registry.qactions["engine.threejs"].trigger()
    app.window.registry.qactions["panel.draws"].trigger()
    app.rest()
    assert app.rows(app.panels["draws"].view) == ["Blended pass, far to near", "glass  (back faces)", "glass"]


def test_a_frozen_frame_keeps_its_list_and_shows_what_was_culled(app):
    app.show(scene_of(pane("seen", color=GREEN, alpha=1), pane("culled", color=GREEN, alpha=1, x=16)))
    frozen = app.context.camera.view
    app.keys("Z", "Shift+F")
    app.rest()
    assert [draw.path for draw in app.context.frame] == ["/seen"]
    red, green, _ = app.color((16, 1, 0))
    assert app.color((1, 1, 0)) == (0, 255, 0)
    assert red > green + 20
    app.keys("Z")
    assert app.context.camera.view == frozen


def test_modes_have_legends_and_the_wipe_compares(app):
    app.open("one-root.gltf")
    drawn, seen = app.color(MIDDLE), set()
    for number in range(2, 9):
        app.keys(f"Alt+{number}")
        seen.add(app.picture().tobytes())
        assert app.viewport.canvas.legend.title
    assert len(seen) == 7
    app.keys("Alt+2")
    exact = app.color(MIDDLE)
    app.keys("C")
    assert (app.color((-1, 0, 0)), app.color((1, 0, 0))) == (drawn, exact)
    assert drawn != exact
    app.drag(app.viewport, app.point((0, 2, 0)), app.point((-1.5, 2, 0)))
    assert app.color((-1, 0, 0)) == exact


def test_a_click_lists_the_pixel_s_history(app):
    app.open("depth-write.gltf")
    app.keys("F9")
    app.click(MIDDLE)
    panel = app.panels["pixel"]
    app.qtbot.waitUntil(lambda: panel.history is not None)
    assert app.rows(panel.view, 8) == ["blended", "failed depth: near, draw #0"]
    assert "Wrong" in panel.verdict.text()
    assert np.array_equal(panel.history.color, app.color(MIDDLE))


def test_the_demo_has_its_deliberate_faults(app):
    app.workspace.files.open_demo()
    app.rest()
    assert set(app.rows(app.panels["findings"].view)) == {
        "same-root", "sort-origin", "depth-write", "needless-blend", "cutout-as-blend", "z-fighting",
    }  # fmt: skip


def tried(app):
    dialog = app.window.findChild(FixDialog)
    app.qtbot.waitUntil(lambda: dialog.pictures.tabs.count() > 0, timeout=60_000)
    return dialog


def test_a_fix_is_shown_before_it_is_applied_as_one_step(app):
    app.open("one-root.gltf")
    app.keys("F3", "F4")
    dialog = tried(app)
    assert " to 0: 100% gone" in dialog.summary.text()
    assert "Saved in the file" in dialog.plans.steps.item(0).text()
    assert dialog.pictures.caption.text().endswith("The visible error is 0.")
    assert not app.context.document.dirty
    QTest.mouseClick(dialog.apply, LEFT)
    app.rest()
    assert app.rows(app.panels["history"])[1:] == ["Promote 'near' and 'far' to roots"]
    assert app.window.status.wrong.text() == "No wrong pixels (Okinawa)"


def test_fix_all_offers_nothing_where_no_file_helps(app):
    app.open(FAULTS / "coplanar-decal.gltf")
    QTest.mouseClick(app.panels["findings"].fix_all, LEFT)
    dialog = tried(app)
    assert dialog.summary.text().startswith("No fix within the budget")
    assert not dialog.apply.isEnabled()
    dialog.reject()


def test_every_panel_follows_the_engine_chosen_in_the_comparison(app):
    app.open("one-root.gltf")
    drawn = app.color(MIDDLE)
    app.click_row("near")
    app.keys("Ctrl+Shift+E")
    dialog = app.window.findChild(EnginesDialog)
    app.qtbot.waitUntil(lambda: bool(dialog.reports))
    assert len(dialog.gallery.titles) == len(engine_names())
    assert ["\n0 wrong, 2 draw calls" in title for title in dialog.gallery.titles[:3]] == [False, True, True]
    assert dialog.gallery.titles[0].startswith("1  Okinawa")
    assert ["(run)" in title for title in dialog.gallery.titles[:3]] == [False, False, True]
    boxes = [dialog.gallery.box(at) for at in range(len(engine_names()))]
    assert all(dialog.gallery.rect().contains(box) and box.width() > 200 for box in boxes)
    QTest.mouseClick(dialog.gallery, LEFT, NONE, dialog.gallery.box(2).center())
    app.window.panels.show("draws")
    app.rest()
    assert app.window.engines.currentText() == "three.js"
    assert app.color(MIDDLE) != drawn
    assert app.rows(app.panels["findings"].view) == []
    assert app.rows(app.panels["draws"].view)[1:] == ["far", "near"]
    assert "three.js draws each range far to near" in app.panels["inspector"].details.text()
