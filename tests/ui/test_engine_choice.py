"""Which engine and limit the window uses, and what it says about them."""

import shutil

import pytest
from PySide6.QtWidgets import QApplication
from support.files import CASE_VIEW, CASES, FAULTS
from support.scripts import write_script

from okeditor import Document, View, load
from okeditor.cli.options import ViewRequest
from okeditor.core.engines.registry import all_engines


@pytest.fixture
def model(tmp_path):
    (tmp_path / "game").mkdir()
    (tmp_path / "game" / "okeditor.toml").write_text('engine = ["unity", "godot"]')
    return shutil.copy(CASES / "one-root.gltf", tmp_path / "game")


def engine(app):
    assert app.window.engines.currentData() == app.context.camera.view.engine
    return app.context.camera.view.engine


def pick(app, name):
    app.window.registry.qactions[f"engine.{name}"].trigger()


def status(app):
    app.picture()
    return app.window.status.cost.text()


def test_an_option_then_the_toml_then_the_last_choice(launch, model):
    app = launch()
    pick(app, "threejs")
    app.close()

    app = launch()
    app.open("one-root.gltf")
    assert engine(app) == "threejs"
    assert status(app).endswith("(run), your last choice")
    app.open(model)
    assert engine(app) == "unity"
    assert status(app).endswith("(only read), set by okeditor.toml")
    assert model.replace("one-root.gltf", "okeditor.toml") in app.window.engines.toolTip()
    app.workspace.files.new()
    assert engine(app) == "threejs"
    app.workspace.engine_choice.ask_for("ironseed", None)
    app.open(model)
    assert (engine(app), app.window.settings.value("engine")) == ("ironseed", "threejs")


def test_a_choice_outlives_a_reload_and_is_in_the_copied_command(app, model):
    app.open(model)
    pick(app, "okinawa")
    app.workspace.files.reload()
    app.rest()
    assert engine(app) == "okinawa"
    app.window.registry.qactions["view.copy_open_command"].trigger()
    assert "--engine okinawa" in QApplication.clipboard().text()


def test_a_time_on_the_command_line_is_played_under_the_toml_s_engine(app, model):
    document = load(model)
    document.scene.roots[0].speed = (1, 0, 0)
    document.save()
    app.workspace.files.open(model, ViewRequest(time=20).apply)
    app.rest()
    assert (app.context.scene.engine, app.context.scene.time) == ("unity", pytest.approx(20))


def test_a_remembered_plugin_that_is_gone(launch):
    app = launch()
    app.window.settings.setValue("engine", "uninstalled")
    app.close()
    assert engine(launch()) == "okinawa"


def test_a_view_from_python_keeps_its_engine(app, tmp_path):
    pick(app, "threejs")
    app.workspace.files.show(Document(), View(engine="okinawa"), with_its_engine=True)
    assert engine(app) == "okinawa"
    (tmp_path / "okeditor.toml").write_text('engine = "godot"')
    for view, expected in (("", "godot"), ("engine='unity'", "unity")):
        script = write_script(tmp_path / f"{expected}.py", f"okeditor.show(scene, View({view}))")
        app.workspace.files.open(str(script), named=True)
        app.rest()
        assert engine(app) == expected


def test_a_faulty_toml_is_shown_and_once_mended_sets_the_limit(app, model, tmp_path):
    (toml := tmp_path / "game" / "okeditor.toml").write_text("max-wrng = 50")
    app.open(model, CASE_VIEW)
    assert f"{toml}: 'max-wrng' is not one of the keys" in app.banner("defaults")
    assert "okeditor.toml has a fault" in status(app)
    assert "limit" not in app.window.status.wrong.text()
    toml.write_text("max-wrong = 50")
    app.workspace.banners.shown["defaults"].buttons["Read it again"].click()
    assert "defaults" not in app.workspace.banners.shown
    assert app.window.status.wrong.text().endswith("1 root cause, within the limit of 50% (Okinawa)")
    app.workspace.engine_choice.ask_for(None, 1)
    assert "limit" not in app.window.status.wrong.text()


def test_the_status_bar_the_solo_menu_and_motion_follow_the_engine(app):
    app.open("one-root.gltf")
    app.window.panels.show("motion")
    for name, each in all_engines().items():
        pick(app, name)
        # Godot draws each blended material in its depth pre-pass too.
        assert status(app).startswith(f"{4 if name == 'godot' else 2} draw calls in {each.title}")
        solo = app.window.registry.qmenus["solo"].actions()
        assert [action.objectName() for action in solo] == [f"solo.{own.name}" for own in each.passes]
        assert all(action.isEnabled() for action in solo)
        assert app.panels["motion"].interval.isVisible() == (name == "okinawa")
    assert "drew its 2 draws with 1 GL call" in app.window.status.cost.toolTip()


def test_the_tree_shows_the_pass_that_the_engine_imports(app):
    app.open("overlay.gltf")
    app.panels["scene"].search.setText("pass:overlay")
    for name, has_overlay in (("okinawa", True), ("threejs", False)):
        pick(app, name)
        tree = app.panels["scene"].model
        assert tree.matches.any() == has_overlay
        assert any("1 overlay" in tree.tooltip(entry) for entry in range(len(tree.size))) == has_overlay


def test_the_pass_behind_glass_can_be_soloed(app):
    pick(app, "babylon")
    app.open(FAULTS / "blend-behind-transmission.gltf")
    app.window.registry.qactions["solo.behind glass"].trigger()
    red, green, _ = app.color((0, 0, 0))
    assert red > green + 50
