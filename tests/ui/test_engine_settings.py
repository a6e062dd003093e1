import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from support.driver import CTRL
from support.scenes import BLUE, pane, scene_of


def field(app, owner, name):
    fields = app.panels["inspector"].settings.forms["threejs", owner].fields
    return next(each for setting, each in fields.items() if setting.name == name)


def test_settings_are_edited_for_the_selection_and_shown_as_code(app):
    near, far = pane("near"), pane("far", z=-1, color=BLUE)
    app.show(scene_of(near, far))
    section = app.panels["inspector"].settings
    app.click_row("near")
    assert not section.isVisible()
    app.context.camera.set_engine("threejs")
    app.rest()
    order, depth_write = field(app, "object", "renderOrder"), field(app, "material", "depthWrite")
    assert order.number.placeholderText() == depth_write.currentText() == "as the loader sets it"
    assert not section.code.isVisible()

    order.number.setFocus()
    app.type("1e12\r")
    assert "renderOrder must be a number" in "".join(each.label.text() for each in app.workspace.banners.shown.values())
    app.type("2\r")
    assert near.engine_settings("threejs") == {"renderOrder": 2}
    app.click_row("far", CTRL)
    assert order.number.placeholderText() == "mixed"
    depth_write.setFocus()
    app.keys("Down")
    assert near.material_settings("threejs") == far.material_settings("threejs") == {"depthWrite": True}
    app.rest()
    QTest.mouseClick(section.copy, Qt.MouseButton.LeftButton)
    assert QApplication.clipboard().text() == app.context.scene.settings_code("threejs", [near, far])
    assert section.code.toPlainText().count("depthWrite = true") == 2

    QTest.mouseClick(order.unset, Qt.MouseButton.LeftButton)
    assert near.engine_settings("threejs") == {}
    app.keys("Ctrl+Z", "Ctrl+Z")
    assert (near.engine_settings("threejs"), far.material_settings("threejs")) == ({"renderOrder": 2}, {})


def test_another_engine_greys_out_okinawas_extras_and_does_not_play_them(app):
    mover = pane("mover")
    mover.speed = (1, 0, 0)
    app.show(scene_of(mover))
    app.click_row("mover")
    app.workspace.playback.seek(2)
    inspector = app.panels["inspector"]
    ranges, rules = inspector.ranges, inspector.rules
    greyed = [inspector.kind.kind, *inspector.motion.speed, rules.area, *rules.limits["draw_within"]]
    greyed += [ranges.flags["overlay"], ranges.flags["depth_write"], ranges.mode.model().item(3)]
    for engine, reads in (("godot", False), ("okinawa", True)):
        app.context.camera.set_engine(engine)
        assert {each.isEnabled() for each in greyed} == {reads}
        assert rules.visible.isEnabled()
        for section in (inspector.kind, inspector.motion, rules, ranges):
            assert section.ignored.isVisible() != reads
            assert ("Godot ignores" in section.ignored.text()) != reads
        assert app.context.queue.transforms.matrix[0, 0, 3] == pytest.approx(2 * reads)
