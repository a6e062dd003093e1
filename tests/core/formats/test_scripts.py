import os
import sys
import threading

import pytest
from support.files import CASES
from support.scenes import group, pane, scene_of
from support.scripts import LEAVES_A_MARK, LINE, PRELUDE, has_run, write_script

from okeditor import Document, LoadError, OkObject, SaveError, SceneError, ScriptError, load, run_script
from okeditor.core.scene.object import row_of
from okeditor.core.store.matching import match_nodes


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scene.py"


def roots(document):
    return [each.name for each in document.scene.roots]


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "okeditor.show(scene)\nscene.add_object(pane('after the window has closed'))",
        "if __name__ == '__main__':\n    other, scene = scene, OkScene()\n    okeditor.show(other)",
        "try:\n    okeditor.show(scene)\nexcept Exception:\n    raise ValueError",
        "town = scene\ndel scene",
        "document = okeditor.Document(OkScene(), scene)",
        "town = okeditor.Document(scene)\nmain = scene\ndel scene",
        "game = okeditor.OkSceneHandler()\ngame.add_scene(scene)\nokeditor.show(game)",
        "import argparse\nargparse.ArgumentParser().parse_args()\nraise SystemExit(0)",
    ],
)
def test_the_ways_to_end_a_script(path, ending):
    document = run_script(write_script(path, ending))
    assert roots(document) == ["house"]
    assert len(document.scene.draw()) == 2
    assert document.path == path
    assert not document.dirty


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_it_is_decoded_as_python_does(path, encoding):
    source = ("# coding: latin-1\n" if encoding == "latin-1" else "") + PRELUDE + "house.name = 'café'"
    path.write_bytes(source.replace("\n", "\r\n").encode(encoding))
    assert roots(run_script(path)) == ["café"]


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("1 / 0", f"line {LINE}: ZeroDivisionError: division by zero"),
        ("x = (", f"line {LINE}: SyntaxError: '(' was never closed"),
        ("scene.find('/shed')", f"line {LINE}: PathError: no object at '/shed'"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("raise ValueError('a\\nb\\x1b')", "ValueError: a\\nb\\x1b"),
        ("okeditor.show(house)", "a scene or a document is needed, not OkObject"),
        ("del scene", "leaves no scene"),
        ("a, b = scene, OkScene()\ndel scene", "several scenes (a, b)"),
    ],
)
def test_a_failure_is_one_line_with_its_place(path, ending, cause):
    with pytest.raises(ScriptError) as caught:
        run_script(write_script(path, ending))
    assert str(caught.value).startswith(f"{path}: ")
    assert cause in str(caught.value)
    assert "in execute" not in caught.value.details


def test_modules_beside_it_are_read_afresh_and_the_process_is_left_as_it_was(path, tmp_path):
    write_script(path, "import os, parts\nhouse.name = parts.NAME\nos.chdir('/')")
    before = os.getcwd(), sys.argv[:], sys.path[0], sys.modules["__main__"]
    for name in ("one", "two"):
        (tmp_path / "parts.py").write_text(f"NAME = '{name}'")
        document = run_script(path)
        assert roots(document) == [name]
        assert document.script.files == (path, tmp_path / "parts.py")
    assert before == (os.getcwd(), sys.argv, sys.path[0], sys.modules["__main__"])
    (tmp_path / "parts.py").write_text("\nNAME = oops")
    with pytest.raises(ScriptError, match=r"line 2 of parts\.py: NameError") as caught:
        run_script(path)
    assert tmp_path / "parts.py" in caught.value.files


def test_an_endless_script_can_be_stopped(path):
    def checkpoint():
        if has_run(path):
            raise TimeoutError

    with pytest.raises(TimeoutError):
        run_script(write_script(path, LEAVES_A_MARK + "\nwhile True: pass"), checkpoint)
    for thread in threading.enumerate():
        if thread.name == "okeditor-script":
            thread.join(10)
            assert not thread.is_alive()
    assert roots(run_script(write_script(path))) == ["house"]


def test_load_never_runs_code(path):
    with pytest.raises(LoadError, match="never runs code"):
        load(write_script(path, LEAVES_A_MARK))
    assert not has_run(path)


def test_saving_overwrites_neither_the_script_nor_a_model_that_it_loaded(path, tmp_path):
    (model := tmp_path / "town.gltf").write_bytes(original := (CASES / "one-root.gltf").read_bytes())
    write_script(path, f"document = okeditor.load({str(model)!r})\ndocument.add('box')", "import okeditor\n")
    source, document = path.read_text(), run_script(path)
    (link := tmp_path / "link.glb").symlink_to(path)
    for write in (document.save, lambda: document.save(path), lambda: document.save(link)):
        with pytest.raises(SaveError):
            write()
    document.save(tmp_path / "new.glb")
    with pytest.raises(SaveError):
        document.export(link)
    assert path.read_text() == source
    assert model.read_bytes() == original
    assert roots(load(tmp_path / "new.glb")) == roots(document)


def test_saving_names_the_code_that_is_left_out(tmp_path):
    class Door(OkObject):
        def should_draw(self):
            return True

    document = Document(scene_of(*(Door(name) for name in "abcde"), plain := pane("plain"), top := group("top")))
    top.step_self = lambda dt: None
    [note] = document.save(tmp_path / "a.glb")
    assert "should_draw() of /a, /b, /c and 2 more" in note
    assert "step_self() of /top" in note
    assert "/top" in document.export(tmp_path / "b.glb", [top])[-1]
    assert document.export(tmp_path / "c.glb", [plain]) == []
    document.delete([each for each in document.scene.roots if each is not plain])
    assert document.save() == []


def test_an_entry_is_one_step_but_may_undo_and_save(tmp_path):
    document = Document(scene_of(a := pane("a")))
    with document.entry("Both"):
        a.name, a.position = "b", (1, 0, 0)
    with document.entry("Back"):
        document.undo()
        document.save(tmp_path / "a.glb")
    assert [step.name for step in document.history.steps] == ["Both"]
    assert a.name == "a"
    assert not document.dirty
    with pytest.raises(SceneError), document.entry("Inside"), document.edit("Block"):
        a.name = "c"
        document.undo()
    assert a.name == "a"
    assert document.history.open is None


@pytest.mark.parametrize("suffix", [".glb", ".obj"])
def test_a_detached_copy_writes_what_was_authored_and_leaves_the_playing_scene_alone(tmp_path, suffix):
    document = Document(scene_of(a := pane("a")))
    document.export(before := tmp_path / f"a{suffix}")
    expected, a.step_self = before.read_bytes(), lambda dt: (a.move(1, 0, 0), setattr(a, "name", "played"))
    document.scene.step(0.1)
    copy = document.detached()
    assert (a.name, a.position) == ("played", (1, 0, 0))
    a.delete()
    version = document.store.version
    copy.export(before)
    assert before.read_bytes() == expected
    assert document.store.version == version


def test_objects_are_matched_by_path_across_a_reload():
    old = scene_of(group("a", pane("x"), pane("x"), pane("gone")), group("b", pane("x")))
    new = scene_of(pane("new"), group("b", pane("y"), pane("x")), group("a", pane("x"), pane("x")))
    new_ids = match_nodes(old.store, old.key, new.store, new.key)
    for path in ("/a", "/a/x[1]", "/a/x[2]", "/b/x"):
        assert new_ids[row_of(old.find(path))[1]] == row_of(new.find(path))[1]
    assert new_ids[row_of(old.find("/a/gone"))[1]] == -1
