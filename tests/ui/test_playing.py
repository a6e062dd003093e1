import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from support.animated import bending_pane, passing_panes
from support.driver import LEFT, NONE
from support.files import write_json
from support.scenes import BLUE, group, pane, scene_of

from okeditor import RenderListener, Trigger, View


@pytest.fixture
def passing(app, tmp_path):
    app.open(write_json(tmp_path / "a.gltf", passing_panes()))
    app.viewport.setFocus()
    return app


def fill(app, field, text):
    field.setFocus()
    field.selectAll()
    app.type(text)
    app.keys("Return")
    app.rest()


def test_play_pause_step_and_reset_leave_the_document_alone(passing):
    app, scene = passing, passing.context.scene
    before = app.picture()
    app.keys("Space")
    app.qtbot.waitUntil(lambda: scene.time > 0.3)
    app.keys("Space")
    app.rest()
    assert (app.picture() != before).any()
    assert not app.context.document.dirty
    app.keys("Ctrl+Space", "Shift+Space", "]")
    assert scene.time == pytest.approx(1 / 30 + 1 / 60)
    assert app.window.time_bar.time.text() == "0.05 / 2.00 s"
    app.keys("<", "]")
    assert scene.time == pytest.approx(1 / 30 + 1 / 60 + 1 / 120)
    app.keys("Ctrl+Space")
    app.rest()
    assert (app.picture() == before).all()


@pytest.mark.parametrize("keys", ["Space", "Ctrl+Shift+R"])
def test_opening_a_smaller_document_ends_playing_and_recording(passing, keys):
    passing.keys(keys)
    assert passing.context.running
    passing.keys("Ctrl+N")
    passing.rest()
    assert not passing.workspace.playback.playing
    assert not passing.workspace.recording.under_way
    assert passing.rows(passing.tree) == []


def test_the_time_bar_is_there_only_when_something_moves(app):
    app.show(scene_of(pane("a")))
    assert not app.window.time_bar.isVisible()
    assert not app.window.registry.qactions["play.toggle"].isEnabled()
    app.click_row("a")
    fill(app, app.panels["inspector"].motion.spin[1], "90")
    assert app.window.time_bar.isVisible()
    assert app.window.registry.qactions["play.toggle"].isEnabled()
    assert app.context.scene.find("/a").spin == pytest.approx((0, np.pi / 2, 0))


def test_the_slider_poses_a_skin_and_a_click_picks_the_posed_shape(app, tmp_path):
    app.open(write_json(tmp_path / "a.gltf", bending_pane()))
    slider = app.window.time_bar.slider
    QTest.mouseClick(slider, LEFT, NONE, QPoint(slider.width() - 2, slider.height() // 2))
    app.rest()
    assert app.context.scene.time == pytest.approx(1, abs=0.02)
    spot = app.context.queue.mesh(0).positions[:3].T @ [0.1, 0.1, 0.8]
    app.click(spot)
    assert spot[0] > 1.5
    assert app.selected == ["/pane"]
    app.keys("Ctrl+Space")
    app.click(spot)
    assert app.selected == []


def test_handles_are_away_while_the_selection_is_posed(passing):
    app = passing
    app.click_row("red")
    app.keys("G")
    app.workspace.playback.seek(0.5)
    assert app.viewport.gizmo() is None
    app.click_row("blue")
    assert app.viewport.gizmo() is not None


def test_a_recording_finds_the_stale_frames_and_a_click_shows_one(passing):
    app, panel, recording = passing, passing.window.panels.widgets["motion"], passing.window.workspace.recording
    panel.seconds.setValue(1.3)
    app.keys("Ctrl+Shift+R")
    app.qtbot.waitUntil(lambda: len(recording.results) == 78 and not recording.under_way, timeout=90_000)
    app.rest()
    assert [each.index for each in recording.results if each.stale_pixels] == list(range(61, 72))
    assert [each.cause for each in app.workspace.diagnosis.current.findings] == ["stale-order"]
    app.qtbot.waitUntil(lambda: "1 pop" in panel.summary.text())
    for seconds, causes in ((0.5, []), (1.1, ["stale-order"])):
        spot = panel.plot.mapFromScene(panel.plot.plotItem.vb.mapViewToScene(QPointF(seconds, 1)))
        QTest.mouseClick(panel.plot.viewport(), LEFT, NONE, spot)
        app.rest()
        assert app.context.scene.time == pytest.approx(seconds, abs=0.02)
        assert [each.cause for each in app.workspace.diagnosis.current.findings] == causes
    app.context.camera.set_view(app.context.camera.view)
    app.rest()
    assert not app.workspace.diagnosis.current.findings


def test_stats_count_the_frame_and_name_the_costly_hook_and_the_log_has_events(app):
    ball, door = pane("ball"), group("door")
    door.set_traits(trigger=Trigger())
    ball.step_self = lambda dt: sum(range(50_000))
    ball.speed, door.should_step = (0.1, 0, 0), lambda dt: True
    app.show(scene_of(door, ball, pane("behind", 50)))
    app.keys("F12")
    stats = app.panels["stats"]
    app.workspace.playback.play(True)
    app.qtbot.waitUntil(
        lambda: len(stats.samples) > 5 and len(stats.model.costs) > 1 and app.panels["motion"].model.events != []
    )
    app.workspace.playback.play(False)
    assert stats.samples[-1][-4:] == [1, 1, 2, 1]
    assert max(each[1] for each in stats.samples) > 0
    assert app.rows(stats.hooks, 1)[0] == "step_self() of /ball"
    assert app.rows(app.panels["motion"].events, 1) == ["/ball entered /door"]


@pytest.mark.parametrize("kind", ["Terrain", "Sky", "Billboard", "Emitter", "Fog", "Trigger", "Sound"])
def test_each_kind_is_added_picked_previewed_and_filtered(app, kind):
    app.show(scene_of(), View(eye=(0, 4, 10), target=(0, 0, 0)))
    app.window.registry.qactions[f"add.{kind.lower()}"].trigger()
    app.rest()
    preview = app.panels["inspector"].preview
    assert preview.isVisible()
    assert preview.image or len(preview.outline)
    app.context.selection.set([])
    app.click((0, 0.5 if kind == "Emitter" else 0, 0))
    assert app.selected == [f"/{kind.lower()}"]
    assert app.panels["inspector"].kind.kind.currentText() == kind
    app.window.registry.qactions["add.box"].trigger()
    app.panels["scene"].search.setText(f"kind:{kind}")
    assert app.panels["scene"].count.text() == "1 of 2 match"


def test_the_inspector_edits_kinds_and_rules_and_gives_the_reason(app):
    app.show(scene_of(pane("a")))
    inspector, item = app.panels["inspector"], app.context.scene.find("/a")
    app.click_row("a")
    inspector.kind.kind.activated.emit(inspector.kind.kind.findText("Emitter"))
    fill(app, inspector.kind.fields["emitter", "rate"], "5")
    assert item.traits.emitter.rate == 5
    fill(app, inspector.kind.fields["emitter", "life"], "-1")
    assert "okinawa.emitter.life" in app.banner("edit")
    assert item.traits.emitter.life == 2
    fill(app, inspector.rules.limits["draw_within"][1], "3")
    assert "drawn only within 3" in inspector.details.text()
    assert not len(app.context.frame)
    inspector.rules.limits["draw_within"][0].click()
    assert item.traits.draw_within is None


def test_visibility_is_computed_from_the_inspector_and_undone(app):
    app.show(scene_of(group("a", pane("x", double_sided=True)), group("b", pane("y", -5, double_sided=True))))
    rules = app.panels["inspector"].rules
    for name in "ab":
        app.click_row(name)
        rules.area.click()
    rules.compute.click()
    app.rest()
    assert rules.sees.text() == "a"
    assert "sample" in app.banner("edit")
    app.context.document.undo()
    assert rules.sees.text() == "every area"


def test_the_window_follows_a_listener_that_changes_its_mind_or_raises(app):
    class Fickle(RenderListener):
        step = 1

        def fill_queues(self, queues):
            for entry in queues.entries[:: self.step]:
                queues.submit(entry)

    scene = scene_of(pane("near", 1), pane("far", 0, BLUE))
    scene.listener = Fickle()
    app.show(scene)
    scene.listener.step = -1
    app.qtbot.waitUntil(lambda: [each.cause for each in app.workspace.diagnosis.report.findings] == ["listener-order"])
    scene.listener.step = 0
    app.qtbot.waitUntil(lambda: "listener" in app.workspace.banners.shown)
    assert "slice step cannot be zero" in app.banner("listener")


def test_following_keeps_the_selection_in_place_and_a_copied_command_has_the_time(passing):
    app = passing
    app.click_row("red")
    app.keys("Shift+L")
    app.workspace.playback.seek(1.5)
    assert app.context.camera.view.eye == pytest.approx((0, 0, 11.49))
    app.keys("Ctrl+Shift+C")
    assert "--time 1.5" in QApplication.clipboard().text()
