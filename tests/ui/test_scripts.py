import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication
from support.driver import LEFT, NONE, pixels
from support.files import CASE_VIEW
from support.scenes import group, pane, scene_of
from support.scripts import LEAVES_A_MARK, LINE, has_run, write_script

from okeditor import OkError, OkItem, run_script, show
from okeditor.core.document.recovery import Recovery, contents


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scene.py"


def start(app, path):
    app.workspace.files.open(str(path), lambda document: CASE_VIEW, named=True)
    app.rest()


def wait_for_roots(app, *names):
    app.qtbot.waitUntil(lambda: tuple(each.name for each in app.context.scene.roots) == names, timeout=15_000)


def wait_for_failure(app, text):
    app.qtbot.waitUntil(lambda: "file" in app.workspace.banners.shown and text in app.banner("file"), timeout=15_000)


def press(text):
    return lambda box: next(each for each in box.buttons() if each.text().replace("&", "") == text).click()


def test_a_reload_keeps_what_the_user_has_set_up_and_a_failure_keeps_the_scene(app, path):
    shed = "scene.add_object(shed := OkObject('shed'))\nshed.attach(pane('door'))\n"
    start(app, write_script(path, shed))
    app.tree.fold(app.rows(app.tree).index("shed"), False)
    app.click_row("far")
    app.keys("H", "3")
    app.click_row("near")
    view = app.context.camera.view

    write_script(path, "house.attach(pane('new'))\n" + shed + "scene.add_object(pane('sign'))")
    wait_for_roots(app, "house", "shed", "sign")
    assert app.context.camera.view == view
    assert app.selected == ["/house/near"]
    assert app.context.hidden.count == 1
    assert app.rows(app.tree) == ["house", "new", "near", "far", "shed", "sign"]

    write_script(path, "def build():\n    1 / 0\nbuild()")
    wait_for_failure(app, f"scene.py: line {LINE + 1}: ZeroDivisionError")
    assert "in build\n    1 / 0" in app.workspace.banners.shown["file"].details.toPlainText()
    assert len(app.context.scene.roots) == 3
    assert app.selected == ["/house/near"]

    write_script(path)
    wait_for_roots(app, "house")
    assert not app.workspace.banners.shown
    assert app.selected == ["/house/near"]


def test_a_scene_that_was_playing_plays_on_after_a_reload_and_shows_a_step_that_raises(app, path):
    start(app, write_script(path, "house.step_self = lambda dt: house.move(dt, 0, 0)"))
    app.workspace.playback.play(True)
    write_script(path, "house.name = 'new'\nhouse.step_self = lambda dt: oops")
    wait_for_roots(app, "new")
    app.qtbot.waitUntil(lambda: "NameError" in "".join(app.context.hook_errors.values()))


def test_a_script_that_fails_at_first_is_followed_with_its_modules(app, path, tmp_path):
    (tmp_path / "names.py").write_text("NAME = (")
    start(app, write_script(path, "import names\nhouse.name = names.NAME"))
    wait_for_failure(app, "line 1 of names.py: SyntaxError")
    for name in ("hut", "hall"):
        (tmp_path / "names.py").write_text(f"NAME = '{name}'")
        wait_for_roots(app, name)
    assert app.context.camera.view.eye == CASE_VIEW.eye


@pytest.mark.parametrize("first", [False, True])
def test_mending_an_endless_script_stops_it(app, path, first):
    if not first:
        start(app, write_script(path))
    write_script(path, LEAVES_A_MARK + "\nwhile True: pass")
    if first:
        app.workspace.files.open(str(path), named=True)
    app.qtbot.waitUntil(lambda: has_run(path))
    write_script(path, "house.name = 'mended'")
    wait_for_roots(app, "mended")


def test_a_dropped_or_recent_script_asks_first(app, path):
    write_script(path, LEAVES_A_MARK)
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    drop = QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, LEFT, NONE)
    app.answer(lambda box: box.defaultButton().click())
    app.window.dropEvent(drop)
    app.rest()
    assert not has_run(path)
    app.answer(press("Run"))
    app.window.dropEvent(drop)
    wait_for_roots(app, "house")

    app.workspace.files.new()
    path.with_name("scene.py.ran").unlink()
    app.window.registry.qmenus["file.recent"].aboutToShow.emit()
    app.answer(press("Cancel"))
    app.window.registry.qmenus["file.recent"].actions()[0].trigger()
    app.rest()
    assert not has_run(path)


def test_recovered_work_does_not_run_its_script(app, path):
    document = run_script(write_script(path))
    document.add("box")
    (left := Recovery()).write(contents(document))
    left.release()
    app.workspace.autosave.offer()
    app.workspace.banners.shown["recovery"].buttons["Restore"].click()
    write_script(path, LEAVES_A_MARK)
    app.qtbot.waitUntil(lambda: "disk" in app.workspace.banners.shown)
    app.answer(press("Cancel"))
    app.workspace.banners.shown["disk"].buttons["Reload, losing my edits"].click()
    app.rest()
    assert len(app.context.scene.roots) == 2
    assert not has_run(path)


def test_save_asks_for_a_model_to_write(app, path):
    start(app, write_script(path, "house.should_draw = lambda: True"))
    source = path.read_text()
    app.answer(lambda dialog: dialog.accept())
    app.keys("Ctrl+S")
    app.rest()
    assert path.read_text() == source
    assert app.context.document.path == path.with_suffix(".glb")
    assert "should_draw() of /house" in app.banner("file")


def test_a_hook_that_raises_shows_on_its_node_and_the_rest_goes_on(app):
    class Faulty(OkItem):
        broken = True

        def should_draw(self):
            return 1 / (not self.broken)

    faulty, stepper = pane("faulty", x=-3, cls=Faulty), pane("stepper", x=3, half=0.5)
    stepper.step_self = lambda dt: {}["key"]
    app.show(scene := scene_of(group("house", faulty), stepper, pane("wall", alpha=1, half=0.5)))
    section, tips = app.panels["inspector"].hook_error, app.panels["scene"].model.tooltip
    assert app.color((0, 0, 0)) == (255, 0, 0)
    assert "below it" in tips(0)
    assert "ZeroDivisionError" in tips(1)
    app.click_row("house")
    assert "faulty" in section.summary.text()
    app.click_row("faulty")
    text = section.traceback.toPlainText()
    assert section.traceback.isVisible()
    assert "return 1 / (not self.broken)" in text
    assert text.count("File ") == 1

    marked = pixels(app.tree.grab().toImage())
    faulty.broken = False
    app.qtbot.waitUntil(section.isHidden)
    assert (marked != pixels(app.tree.grab().toImage())).any()
    scene.step(0.1)
    app.context.refresh()
    app.click_row("stepper")
    assert "KeyError: 'key'" in section.traceback.toPlainText()


def test_show_names_what_is_wrong_with_the_hosts_application(qapp):
    with ThreadPoolExecutor(1) as pool, pytest.raises(OkError, match="thread of the QApplication"):
        pool.submit(show, scene_of(pane("a"))).result()
    source = "import okeditor, PySide6.QtCore as q; a = q.QCoreApplication([]); okeditor.show(okeditor.OkScene())"
    assert (
        "made a QCoreApplication"
        in subprocess.run([sys.executable, "-c", source], capture_output=True, text=True).stderr
    )


@pytest.fixture
def console(app):
    app.show(scene_of(group("house", pane("near", 1), pane("far", -1))))
    app.click_row("near")
    app.window.panels.show("console")

    def enter(*lines):
        for line in lines:
            app.type(line)
            app.keys("Return")
        return app.panels["console"].transcript.toPlainText()

    return enter


def test_a_console_entry_is_one_undo_step(app, console, tmp_path):
    history = app.context.document.history
    assert console("selection[0].path").endswith("'/house/near'")
    assert not history.steps
    console("for each in scene.find('/house').children:", "each.name += '!'", "each.move(1, 0, 0)", "")
    assert app.rows(app.tree) == ["house", "near!", "far!"]
    assert len(history.steps) == 1
    app.keys("Ctrl+Z")
    assert app.rows(app.tree) == ["house", "near", "far"]
    console("document.redo()", "selection = [scene.find('/house')]", f"document.save('{tmp_path}/a.glb')")
    assert app.rows(app.tree)[1] == "near!"
    assert app.selected == ["/house"]
    assert app.window.windowTitle().startswith("a.glb")
    assert not app.window.isWindowModified()


def test_a_console_entry_that_raises_changes_nothing(app, console):
    text = console("selection[0].delete(); print('so far'); 1 / 0")
    assert "so far\nTraceback" in text
    assert "ZeroDivisionError" in text
    assert "taken back" in text
    assert "interpreter.py" not in text
    assert app.selected == ["/house/near"]
    assert "SyntaxError" in console("1 +* 2")
    assert "EOFError" in console("input()")
    assert "SystemExit" in console("exit()")

    assert console("import sys; kept = sys.stderr", "print('later', file=kept)").endswith("\nlater")

    endless = (
        "while True: selection[0].name = 'busy'",
        "while True: pass",
        "while True:\n  try: pass\n  except: pass",
        "[each for each in iter(int, 1) if each]",
    )
    for stops, source in enumerate(endless, 1):
        app.answer(lambda dialog: dialog.cancel())
        app.panels["console"].run(source)
        assert console().count("Stopped at") == stops
    assert not app.context.document.history.steps
    assert app.rows(app.tree)[1] == "near"


def test_the_console_completes_and_remembers(app, console, launch):
    prompt = app.panels["console"].prompt
    for typed, whole in (("sce", "scene"), (".find('/h", ".find('/house"), ("/n", "/near"), ("').posi", "').position")):
        before = prompt.toPlainText()
        app.type(typed)
        app.keys("Tab")
        assert prompt.toPlainText() == before + whole
    assert console("").endswith("(0.0, 0.0, 1.0)")
    app.type("document.re")
    app.keys("Tab")
    assert "reparent" in prompt.completer.model().stringList()
    assert QApplication.activePopupWidget()
    prompt.completer.popup().hide()
    app.activate()
    app.keys("Up")
    assert prompt.toPlainText() == "scene.find('/house/near').position"
    app.keys("Down")
    assert prompt.toPlainText() == "document.re"
    app.close()
    assert launch().window.panels.widgets["console"].prompt.history == ["scene.find('/house/near').position"]
