"""The window gives no false all-clear, and loses no file."""

import json

import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QMessageBox
from support.animated import wrong_in_a_variant_and_a_clip
from support.files import FAULTS, triangle_gltf, write_json
from support.scenes import BLUE, group, pane, scene_of

from okeditor import OkItem, load
from okeditor.core.document.recovery import Recovery, contents
from okeditor.ui.dialogs.fix import FixDialog
from okeditor.ui.keys import shortcuts


def sweep(app):
    app.keys("Ctrl+Shift+F")
    app.qtbot.waitUntil(lambda: not app.workspace.diagnosis.sweeping, timeout=60_000)
    app.rest()
    return app.panels["findings"].sweep_note.text()


def test_the_sweep_goes_to_the_variant_and_the_moment_of_the_worst_view(app, tmp_path):
    builder = wrong_in_a_variant_and_a_clip("STEP")
    app.open(write_json(tmp_path / "a.gltf", builder.done()))
    assert "variant 'glass', at 1 s of 'pass'" in sweep(app)
    assert app.window.time_bar.variants.currentText() == "glass"
    assert app.workspace.diagnosis.current.wrong_pixels > 0
    assert not app.context.document.dirty


def test_the_sweep_plays_step_hooks(app):
    class Creeping(OkItem):
        def step_self(self, dt):
            self.move(0, 0, dt)

    app.show(scene_of(group("g", pane("mover", -2, cls=Creeping), pane("still", 0, BLUE))))
    assert "its step hooks" in sweep(app)
    assert app.context.scene.time > 2
    assert app.workspace.diagnosis.current.wrong_pixels > 0


def test_the_sweep_says_that_it_left_the_other_scenes_out(app):
    app.open(FAULTS / "fault-in-second-scene.gltf")
    assert "The other scenes were not swept" in sweep(app)


def test_a_missing_texture_is_not_judged_anywhere(app):
    app.open(FAULTS / "missing-texture.gltf")
    app.click_row("g")
    app.rest()
    assert app.window.status.wrong.text().startswith("Not judged")
    assert "'pal.png'" in app.panels["findings"].limits.text()
    assert sweep(app).startswith("Not judged")
    app.qtbot.waitUntil(lambda: app.panels["inspector"].verdict.text().startswith("Not judged"))
    app.keys("Shift+F4")
    dialog = app.window.findChild(FixDialog)
    app.qtbot.waitUntil(lambda: "not fixed" in dialog.summary.text())
    assert not dialog.apply.isEnabled()
    dialog.reject()


@pytest.mark.parametrize(("button", "name"), [("Cancel", "theirs"), ("Save", "mine")])
def test_saving_restored_work_asks_before_it_replaces_a_newer_file(launch, tmp_path, button, name):
    document, recovery = load(path := write_json(tmp_path / "a.gltf", triangle_gltf())), Recovery()
    document.scene.roots[0].name = "mine"
    recovery.write(contents(document))
    recovery.release()
    write_json(path, triangle_gltf(nodes=[{"name": "theirs"}]))
    app, asked = launch(), []
    app.workspace.autosave.offer()
    app.workspace.autosave._restore()
    app.rest()
    app.answer(lambda box: asked.append(box.text()) or box.button(QMessageBox.StandardButton[button]).click())
    app.keys("Ctrl+S")
    app.qtbot.waitUntil(lambda: bool(asked))
    app.saved()
    assert asked == ["Another program changed a.gltf. Replace its version with yours?"]
    assert json.loads(path.read_text())["nodes"][0]["name"] == name
    assert app.context.document.dirty == (name == "theirs")


def test_copied_names_stay_text_in_a_spreadsheet(app):
    names = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =1", '"=1+1"', "a\t=1", "plain"]
    app.show(scene_of(*(pane(name, -at) for at, name in enumerate(names))))
    app.window.sharing.copy_rows(app.tree)
    cells = QApplication.clipboard().text().split("\n")
    assert cells == [*(f"'{name}" for name in names[:6]), "a\\t=1", "plain"]


def test_on_macos_no_key_is_the_systems_or_is_used_twice(app):
    keys = {each.id: shortcuts(each.keys, "darwin") for each in app.window.registry.table.values()}
    every = [key.toString() for own in keys.values() for key in own]
    assert len(every) == len(set(every))
    assert not {"Ctrl+Space", "Meta+Space", "Ctrl+Tab", "Ctrl+H", "Ctrl+M", "Ctrl+`", "F11"}.intersection(every)
    assert keys["edit.delete"][0] == QKeySequence("Backspace")
