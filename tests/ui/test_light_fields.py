import pytest
from PySide6.QtCore import QPoint
from support.scenes import pane, scene_of

from okeditor import Light, OkObject
from okeditor.ui.inspector.node_sections import LightSection


def test_a_lights_fields_change_the_picture_and_drag_by_a_share(app):
    lamp = OkObject("lamp")
    lamp.light, lamp.position = Light(color=(1, 0, 0), intensity=50_000), (0, 0, 2)
    app.show(scene_of(pane("wall", color=(0.5, 0.5, 0.5), alpha=1, unlit=False), lamp))
    app.click_row("lamp")
    fields = app.panels["inspector"].findChild(LightSection).fields
    assert fields["range"].isVisible()
    assert not fields["inner_cone"].isVisible()

    def redness_with_range(text):
        fields["range"].setFocus()
        app.keys("Ctrl+A")
        app.type(f"{text}\r")
        app.rest()
        red, green, _ = app.color((1, 1, 0))
        return red - green

    assert redness_with_range(1) < 5
    assert lamp.light.range == 1
    assert redness_with_range(0) > 50
    assert lamp.light.range is None
    app.drag(fields["intensity"], QPoint(10, 8), QPoint(60, 8))
    assert lamp.light.intensity == pytest.approx(75_000)
