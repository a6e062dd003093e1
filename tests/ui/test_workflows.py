"""What a new user meets on the way through whole tasks."""

import re

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog
from support.driver import pixels
from support.files import triangle_gltf, write_json
from support.scenes import alpha_texture, group, pane, scene_of

from okeditor import Document, Material, Mesh, OkItem, View
from okeditor.core.data.shapes import box
from okeditor.ui.theme import DARK, LIGHT


def in_picture(view, points):
    places = view.project(np.array(points, float))
    return (places > 0).all() and (places[..., :2] < view.size).all()


def test_the_inspector_says_why_a_drawn_object_is_not_seen_and_frames_a_culled_one(app):
    app.show(scene_of(pane("buried", -1, half=1), pane("wall", alpha=1), pane("away", x=90)))
    inspector = app.panels["inspector"]
    app.click_row("buried")
    app.rest()
    assert inspector.not_visible.isVisible()
    assert "behind or inside &#x27;wall" in inspector.not_visible.text()
    inspector.not_visible.linkActivated.emit(inspector.not_visible.text().split('href="')[1].split('"')[0])
    app.rest()
    assert app.selected == ["/wall"]
    assert not inspector.not_visible.isVisible()
    app.click_row("away")
    inspector.details.linkActivated.emit(inspector.details.text().split('href="')[1].split('"')[0])
    app.rest()
    assert inspector.headline.text().startswith("Draw #")


def test_the_inspector_says_how_much_of_a_nearly_hidden_object_is_hidden(app):
    app.show(scene_of(pane("decal", -0.01), pane("<robot>", alpha=1, half=3, x=1.2)))
    app.click_row("decal")
    app.rest()
    line = app.panels["inspector"].not_visible
    assert line.isVisible()
    assert re.search(r"hardly seen:</b> it is 9\d% hidden by &#x27;&lt;robot&gt;", line.text())


def test_things_added_in_a_row_are_siblings_and_lights_land_in_the_picture(app):
    add = app.window.registry.qactions
    for distance in (0.3, 4, 11, 70):
        app.workspace.files.show(Document(), view := View(eye=(1, 2, distance), target=(1, 2, 0)))
        for name in ("add.point_light", "add.spot_light", "add.directional_light"):
            add[name].trigger()
        assert len(app.context.scene.roots) == 3
        assert app.context.camera.view.eye == view.eye
        assert in_picture(app.context.camera.view, [root.position for root in app.context.scene.roots])
    for name in ("add.group", "add.box", "add.sphere"):
        add[name].trigger()
    assert app.selected == ["/group/sphere"]
    app.click_row("sphere")
    add["add.billboard"].trigger()
    assert app.selected == ["/group/sphere/billboard"]


def test_imported_models_are_one_object_each_and_come_into_view(app, tmp_path, monkeypatch):
    files = [tmp_path / name for name in ("crates.obj", "far.obj", "panes.glb")]
    files[0].write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\no a\nf 1 2 3\no b\nf 3 2 1\n")
    files[1].write_text("v 300 0 0\nv 400 0 0\nv 300 90 0\no far\nf 1 2 3\n")
    Document(scene_of(pane("near"), pane("rear", -1))).save(files[2])
    for chosen in (files[:1], files[1:]):
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_, chosen=chosen: (list(map(str, chosen)), ""))
        app.keys("Ctrl+I")
        app.rest()
    scene = app.context.scene
    assert [root.name for root in scene.roots] == ["crates", "far", "near", "rear"]
    assert [child.name for child in scene.roots[0].children] == ["a", "b"]
    assert "still sorted" in app.banner("edit")
    assert in_picture(app.context.camera.view, [(0, 0, 0), (400, 0, 0), (300, 90, 0)])
    assert len(app.context.document.history.steps) == 3


def test_a_reload_keeps_the_clip_the_time_and_the_variant(app, tmp_path):
    gltf = triangle_gltf(
        materials=[{}],
        extensionsUsed=["KHR_materials_variants"],
        extensions={"KHR_materials_variants": {"variants": [{"name": "day"}, {"name": "night"}]}},
    )
    mappings = {"mappings": [{"material": 0, "variants": [1]}]}
    gltf["meshes"][0]["primitives"][0]["extensions"] = {"KHR_materials_variants": mappings}
    keys = len(gltf["accessors"])
    gltf["accessors"].append({"bufferView": 0, "componentType": 5126, "count": 1, "type": "SCALAR"})
    gltf["accessors"].append({"bufferView": 0, "componentType": 5126, "count": 1, "type": "VEC3"})
    clip = {
        "samplers": [{"input": keys, "output": keys + 1}],
        "channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}],
    }
    gltf["animations"] = [{"name": name, **clip} for name in ("walk", "run")]
    app.open(write_json(tmp_path / "a.gltf", gltf))
    old = app.context.document
    old.variant = "night"
    app.workspace.playback.choose(old.scene.animations[1:])
    app.workspace.playback.seek(75)
    app.keys("Ctrl+R")
    app.rest()
    bar, new = app.window.time_bar, app.context.document
    assert new is not old
    assert new.scene.time == 75
    assert not new.dirty
    assert (bar.clips.currentText(), bar.variants.currentText()) == ("run", "night")


def test_the_demo_has_something_to_play(app):
    app.workspace.files.open_demo()
    app.rest()
    before = app.picture()
    app.keys("Shift+Space", "Shift+Space", "Shift+Space")
    assert (app.picture() != before).any(2).sum() > 50


@pytest.mark.parametrize("theme", [DARK, LIGHT], ids=lambda each: each.name)
def test_check_boxes_stand_out_and_numbers_fit_their_fields(app, theme):
    item = pane("it")
    item.position = (-1.23456e-5, 0, 0)
    app.window.set_theme(theme)
    app.show(scene_of(item))
    app.click_row("it")
    app.rest()
    rules = app.panels["inspector"].rules
    for each in (rules.visible, rules.area):
        square = pixels(each.grab().toImage())[:, :15].mean(2)
        assert np.ptp(square) > 100
    field = next(
        each for each in app.panels["inspector"].findChildren(type(rules.box["size"][0])) if "e-" in each.text()
    )
    assert field.fontMetrics().horizontalAdvance(field.text()) < field.width() - 8
    assert float(field.text()) == pytest.approx(-1.23456e-5, rel=0.05)


def test_a_preview_shows_a_model_through_the_hull_that_outlines_it(renderer):
    inside_out = Mesh(box().positions * 1.1, box().indices[::-1])
    toon = group(
        "toon",
        OkItem("body", box(), material=Material((1, 0, 0, 1), unlit=True)),
        OkItem("outline", inside_out, material=Material((0, 0, 0, 1), unlit=True)),
    )
    image = renderer.preview(scene_of(toon).roots[0]).image
    assert tuple(image[len(image) // 2, image.shape[1] // 2, :3]) == (255, 0, 0)


def test_a_level_plays_from_a_number_field_and_the_panels_say_what_is_left_out(app):
    mover, distant = pane("mover", alpha=1), pane("distant", -5)
    distant.set_traits(draw_within=1)
    app.show(scene_of(mover, distant))
    window = app.window
    assert "Rules leave out 1 object" in window.status.cost.text()
    app.click_row("mover")
    writes = window.panels.widgets["inspector"].ranges.flags["depth_write"]
    assert writes.isChecked()
    assert not writes.isEnabled()
    window.panels.widgets["inspector"].motion.speed[0].setFocus()
    window.panels.widgets["inspector"].motion.speed[0].selectAll()
    app.type("2")
    app.keys("Return")
    app.rest()
    assert window.panels.widgets["motion"].path.currentText() == "from this camera"
    app.keys("Space")
    assert window.workspace.playback.playing
    app.qtbot.waitUntil(lambda: window.panels.widgets["findings"].view.empty_text.startswith("Pause"))
    app.keys("Space")
    app.rest()
    assert window.panels.widgets["findings"].view.empty_text.startswith("No pixel")


def test_a_fault_of_something_that_need_not_blend_offers_opaque_first(app):
    solid = pane("near", alpha=1, alpha_mode="blend", texture=alpha_texture(np.full((2, 2), 255)))
    app.show(scene_of(group("house", solid, pane("far", -1, (0, 0, 1)))))
    app.keys("F3")
    app.rest()
    panel = app.panels["findings"]
    assert (app.workspace.diagnosis.chosen.cause, [fix.kind for fix in panel.fixes]) == ("needless-blend", ["opaque"])
    panel.view.setFocus()
    app.keys("Right", "F3")
    assert app.workspace.diagnosis.chosen.cause == "same-root"
    assert [fix.kind for fix in panel.fixes][:2] == ["opaque", "promote"]
    inspector = app.panels["inspector"]
    for name in ("near", "far"):  # With a texture and without, nothing is wider than the panel.
        app.click_row(name)
        app.rest()
        assert inspector.widget().width() <= inspector.viewport().width()


def test_a_recording_keeps_its_trigger_events_at_an_earlier_frame(app):
    mover = pane("mover", alpha=1)
    mover.position, mover.speed = (-2, 0, 0), (20, 0, 0)
    scene = scene_of(mover)
    scene.add("trigger")
    app.show(scene)
    motion, recording = app.panels["motion"], app.workspace.recording
    recording.start(0.25, orbit=False)
    app.qtbot.waitUntil(lambda: not recording.under_way, timeout=30_000)
    recording.go_to(1)
    app.rest()
    assert not scene.events
    assert app.rows(motion.events, 1) == ["/mover left /trigger", "/mover entered /trigger"]
    app.workspace.playback.reset()
    assert app.rows(motion.events) == []
