"""Which engine and limits the commands use, and checks under several engines. Most run in this process."""

import json
import re
import shlex
import shutil
from pathlib import Path

import click
import PIL.Image
import pytest
from click.testing import CliRunner
from support.command import okeditor
from support.files import CASES
from support.scripts import write_script

from okeditor import LoadError
from okeditor.cli.main import cli
from okeditor.core.plugins import engine_names

VIEW = ["--eye", "0,0,10", "--size", "48x48"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """panes.gltf is wrong only in Okinawa, and crossing.gltf in every engine."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(CASES / "one-root.gltf", "panes.gltf")
    shutil.copy(CASES / "intersecting.gltf", "crossing.gltf")


def folder(name, toml):
    Path(name).mkdir(exist_ok=True)
    Path(name, "okeditor.toml").write_text(toml)
    return str(Path(shutil.copy(CASES / "one-root.gltf", Path(name, "panes.gltf"))))


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), standalone_mode=False, catch_exceptions=False)


def check(*arguments):
    return run("check", *arguments, "--jobs", 1)


def files(*arguments):
    return json.loads(check(*arguments, "--json").stdout)["files"]


def table_of(text):
    """Returns the words in the cells of a printed table, row by row."""
    return [re.split("  +", line) for line in text[text.index("\nfile  ") + 1 :].partition("\n\n")[0].splitlines()]


@pytest.mark.parametrize("command", [["pixel", 9, 9], ["play", "--seconds", 0.02], ["fix", "-o", "out.glb"]])
def test_a_command_takes_the_first_engine_says_so_and_gives_way_to_an_option(command):
    model = folder("game", 'engine = ["threejs", "unity"]')
    done = run(command[0], model, *command[1:], *VIEW, "--json")
    assert json.loads(done.stdout)["engine"] == "threejs"
    assert f"using engine threejs from {Path('game', 'okeditor.toml').absolute()}\n" in done.stderr
    done = run(command[0], model, *command[1:], *VIEW, "--json", "--engine", "okinawa")
    assert (json.loads(done.stdout)["engine"], done.stderr) == ("okinawa", "")


def test_order_and_render_take_the_engine_and_the_size():
    assert "/house/far" in run("order", folder("game", 'engine = "unity"'), *VIEW).stdout.splitlines()[0]
    run("render", folder("game", 'engine = "unity"\nsize = [40, 30]'), "-o", "a.png")
    run("render", "panes.gltf", "-o", "b.png", "--engine", "unity", "--size", "40x30")
    run("render", "panes.gltf", "-o", "c.png", "--size", "40x30")
    a, b, c = (PIL.Image.open(f"{name}.png").tobytes() for name in "abc")
    assert a == b != c


def test_check_looks_up_each_file_and_a_faulty_toml_stops_only_its_own():
    folder(".", "size = [40, 30]")
    folder("lenient", "max-wrong = 50")
    folder("typo", 'engine = "threjs"')
    folder("web", 'engine = "threejs"\nsize = [32, 32]')
    done = check("panes.gltf", "lenient", "typo", "web", "--eye", "0,0,10", "--json", "--html", "a.html")
    results = json.loads(done.stdout)["files"]
    assert done.return_value == 2
    assert [(each["engine"], each["passed"]) for each in results] == [
        ("okinawa", False), ("okinawa", True), (None, False), ("threejs", True),
    ]  # fmt: skip
    assert [results[at]["view"]["size"] for at in (0, 1, 3)] == [[40, 30], [40, 30], [32, 32]]
    assert "okeditor.toml: 'threjs' is not one of the engines" in done.stderr
    assert "using max-wrong 50 from" in Path("a.html").read_text()
    assert check("lenient", *VIEW, "--max-wrong", 1).return_value == 1
    with pytest.raises(LoadError, match="threjs"):
        run("order", Path("typo", "panes.gltf"), "--engine", "godot")


def test_see_it_shows_the_same_view_whatever_the_toml_says():
    [result] = files("panes.gltf", "--size", "48x48")
    Path("okeditor.toml").write_text('engine = "godot"')
    [again] = files(*shlex.split(result["command"])[1:], "--size", "48x48")
    assert again["wrong_pixels"] == result["wrong_pixels"] > 0


@pytest.mark.parametrize(
    ("view", "option", "engine"),
    [("", [], "godot"), ("engine='unity'", [], "unity"), ("engine='unity'", ["--engine", "okinawa"], "okinawa")],
)
def test_a_script_s_own_view(view, option, engine):
    Path("okeditor.toml").write_text('engine = "godot"')
    script = write_script(Path("a.py"), f"okeditor.show(scene, View({view}))")
    assert json.loads(run("pixel", script, 9, 9, *VIEW, *option, "--json").stdout)["engine"] == engine
    assert [each["engine"] for each in files(script, *VIEW, *option)] == [engine]


def test_a_table_of_files_by_engines():
    Path("broken.glb").write_text("junk")
    done = check("panes.gltf", "crossing.gltf", "broken.glb", *VIEW, "--engine", "threejs,okinawa", "--html", "a.html")
    heading, *rows = table_of(done.stdout)
    assert done.return_value == 2
    assert heading == ["file", "threejs", "okinawa*"]
    assert [[cell.split()[0] for cell in row] for row in rows] == [
        ["panes.gltf", "ok", "FAIL"], ["crossing.gltf", "FAIL", "FAIL"], ["broken.glb", "??", "??"],
    ]  # fmt: skip
    assert done.stdout.count("See it") == 3
    assert done.stderr.count("broken.glb") == 1
    page = Path("a.html").read_text()
    cells = re.findall(r'<td><a href="#([\w-]+)"><span[^>]*>(.*?)</span>', page)
    sections = {anchor: re.sub("<.*?>", "", title) for anchor, title in re.findall(r'<h2 id="(.*?)">(.*)</h2>', page)}
    assert (len(cells), len(sections)) == (6, 5)
    assert [sections[anchor] for anchor, _ in cells if "panes" in sections[anchor]] == [
        "panes.gltf under threejs Passed",
        "panes.gltf under okinawa Failed",
    ]
    assert all(sections[anchor].endswith(word) for anchor, word in cells)
    assert check("panes.gltf", *VIEW, "--engine", "threejs,okinawa").return_value == 1
    assert check("panes.gltf", *VIEW, "--engine", "threejs,unity").return_value == 0


def test_a_list_in_the_toml_gives_the_table_too():
    both, one = folder("both", 'engine = ["unity", "threejs"]'), folder("one", 'engine = "threejs"\nmax-wrong = 2')
    assert table_of(check(both, one, *VIEW).stdout) == [
        ["file", "unity*", "threejs", "limit"], [both, "ok 0.0%", "ok 0.0%", "0.1%"], [one, "-", "ok 0.0%", "2%"],
    ]  # fmt: skip


def test_all_engines_at_once_on_several_cores_give_what_each_gives_alone():
    arguments = [CASES.parent / "faults" / "rest-pose-differs.gltf", *VIEW, "--time", 0.5]
    together = json.loads(okeditor("check", *arguments, "--engine", "all", "--jobs", 2, "--json").stdout)["files"]
    assert together == [files(*arguments, "--engine", name)[0] for name in engine_names()]


def test_a_script_s_hooks_start_afresh_for_each_engine():
    script = write_script(Path("a.py"), "steps = []\nhouse.step_self = lambda dt: print(len(steps)) or steps.append(1)")
    done = check(script, *VIEW, "--time", 0.01, "--engine", "okinawa,unity")
    assert done.stderr.split() == ["0", "0"]


def test_a_baseline_is_by_file_and_engine():
    known = files("crossing.gltf", *VIEW, "--engine", "unity") + files("panes.gltf", *VIEW, "--engine", "okinawa,unity")
    Path("known.json").write_text(json.dumps({"files": known}))
    results = files("crossing.gltf", "panes.gltf", *VIEW, "--engine", "okinawa,unity", "--baseline", "known.json")
    assert [each["passed"] for each in results] == [False, True, True, True]
    assert "does not have this file under this engine" in results[0]["notes"][-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["order", "--engine", "godot,unity"], "takes one engine"),
        (["open", "--engine", "all"], "takes one engine"),
        (["check", "--engine", "godot,unty"], "'unty' is not one of the engines"),
        (["check", "--engine", ""], "'' is not one of the engines"),
        (["check", "--max-wrong", "nan"], "between 0 and 100"),
    ],
)
def test_bad_options(arguments, message):
    with pytest.raises(click.UsageError, match=message):
        run(*arguments, "panes.gltf")


def test_tree_lists_the_passes_of_the_engine():
    Path("okeditor.toml").write_text('engine = "threejs"')
    model = shutil.copy(CASES / "overlay.gltf", "a.gltf")
    assert "overlay)" not in run("tree", model).stdout
    assert "overlay)" in run("tree", model, "--engine", "okinawa").stdout
