"""Reading okeditor.toml."""

from pathlib import Path

import pytest

from okeditor import LoadError, View, defaults_for
from okeditor.core.document.defaults import OPTION
from okeditor.core.plugins import engine_names

SAMPLE = (Path(__file__).parents[2] / "saved" / "defaults-1.toml").read_text()


def write(folder, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "okeditor.toml").write_text(text)
    return folder / "a.glb"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_version_1_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "okeditor.toml").write_text(f"{SAMPLE}# Café\n", encoding, newline=newline)
    found = defaults_for(tmp_path / "a.glb")
    assert (found.engine, found.engines, found.max_wrong, found.size) == (
        "godot",
        ("godot", "threejs"),
        0.5,
        (320, 180),
    )


def test_without_a_file_or_with_an_empty_one_it_is_okinawa(tmp_path):
    for model in (tmp_path / "a.glb", write(tmp_path / "empty", "")):
        found = defaults_for(model)
        assert (found.engines, found.max_wrong, found.size, found.sources) == (("okinawa",), 0.1, (1280, 720), {})


def test_each_key_comes_from_the_nearest_file_that_has_it(tmp_path, monkeypatch):
    write(tmp_path, 'engine = "godot"\nmax-wrong = 1')
    write(tmp_path / "trees", "max-wrong = 0")
    write(tmp_path / "web", 'engine = "all"')
    monkeypatch.chdir(tmp_path / "web")
    found = defaults_for("../trees/oak/a.glb")
    assert (found.engines, found.max_wrong) == (("godot",), 0)
    assert [Path(found.sources[name]).parent for name in ("engines", "max_wrong")] == [tmp_path, tmp_path / "trees"]
    assert defaults_for("a.glb").engines == tuple(engine_names())


def test_a_linked_model_belongs_to_both_projects(tmp_path):
    model = write(tmp_path / "library" / "props", "").with_name("a.glb")
    write(tmp_path / "library", 'engine = "unity"\nmax-wrong = 3')
    write(tmp_path / "game", 'engine = "godot"').symlink_to(model)
    found = defaults_for(tmp_path / "game" / "a.glb")
    assert (found.engine, found.max_wrong) == ("godot", 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('engin = "godot"', "'engin' is not one of the keys engine, max-wrong"),
        ("max_wrong = 1", "'max_wrong' is not one of the keys"),
        ('[okeditor]\nengine = "godot"', "'okeditor' is not one of the keys"),
        ('engine = "three.js"', "'three.js' is not one of the engines 'okinawa', "),
        ('engine = ["godot", "\\u001b[2J"]', r"'\x1b[2J' is not one of the engines"),
        ("engine = []", "is not one of the engines"),
        ("engine = 4", "engine must be a name"),
        ("engine = godot", "not valid TOML: Invalid value (at line 1"),
        ('max-wrong = "1%"', "max-wrong must be a number from 0 to 100"),
        ("max-wrong = nan", "max-wrong must be"),
        ("max-wrong = 101", "max-wrong must be"),
        ("max-wrong = true", "max-wrong must be"),
        ('size = "640x480"', "such as [1920, 1080]"),
        ("size = [0, 480]", "size must be"),
        ("version = 2\nnew-key = 1", "it has version 2, and this okeditor reads only version = 1"),
        pytest.param("engine = " + "[" * 5000, "", id="deep"),
    ],
)
def test_a_fault_is_an_error_that_names_the_file(tmp_path, text, message):
    with pytest.raises(LoadError) as raised:
        defaults_for(write(tmp_path, text))
    assert str(raised.value).startswith(f"{tmp_path / 'okeditor.toml'}: ")
    assert message in str(raised.value)


def test_a_broken_link_is_not_taken_for_no_file(tmp_path):
    (tmp_path / "okeditor.toml").symlink_to("gone")
    with pytest.raises(LoadError, match=r"okeditor\.toml: "):
        defaults_for(tmp_path / "a.glb")


def test_a_script_s_engine_comes_between_an_option_and_a_file(tmp_path):
    found, named = defaults_for(write(tmp_path, 'engine = "godot"')), View(engine="unity")
    assert found.under_script(View()).engine == "godot"
    assert found.under_script(named).engine == "unity"
    assert found.overridden(OPTION, engines=("okinawa",)).under_script(named).engine == "okinawa"
