"""Every view option with every command, and outputs that would replace an input. The commands run in this process."""

import itertools
import json

import numpy as np
import PIL.Image
import pytest
from click.testing import CliRunner
from support.animated import Builder, png, two_panes
from support.files import write_json

from okeditor import SaveError, load
from okeditor.cli.main import cli

EYE = {"--eye": "0,0,6", "--target": "0,0,0"}
# For each option: those that both runs have, and those that only the second has.
OPTIONS = {
    "--eye": (EYE, {"--eye": "0,0,60"}),
    "--target": (EYE, {"--target": "0,0,12"}),
    "--fov": (EYE, {"--fov": "120"}),
    "--up": (EYE | {"--size": "72x16"}, {"--up": "1,0,0"}),
    "--ortho": (EYE, {"--ortho": "30"}),
    "--near": (EYE, {"--near": "10"}),
    "--far": (EYE, {"--far": "0.1"}),
    "--camera": ({"--scene": "0", "--camera": "far"}, {"--camera": "close"}),
    "--size": (EYE, {"--size": "96x12"}),
    "--background": (EYE, {"--background": "255,255,255"}),
    "--engine": (EYE, {"--engine": "threejs"}),
    "--scene": (EYE, {"--scene": "1"}),
    "--time": (EYE, {"--time": "0.5"}),
    "--clip": (EYE | {"--time": "0.5"}, {"--clip": "stay"}),
    "--variant": (EYE, {"--variant": "solid"}),
}
COMMANDS = {
    "render": ["-o", "out.png"], "order": ["--json"], "pixel": ["24", "8", "--json"], "check": ["--json"],
    "play": ["--json", "--seconds", "0.2", "--fps", "10"], "fix": ["-o", "out.glb", "--json"], "engines": ["--json"],
}  # fmt: skip
# A background changes no draw and no count, and `engines` shows every engine anyway.
UNCHANGED = {*itertools.product(("order", "play", "fix", "engines"), ["--background"]), ("engines", "--engine")}


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Scene 0 has two panes in the wrong order, and markers above and beside them. Scene 1 has two smaller ones."""
    monkeypatch.chdir(tmp_path)
    builder = two_panes()
    builder.add("nodes", name="marker", mesh=0, translation=[0, 6, 0], scale=[0.3] * 3)
    builder.add("nodes", name="strip", mesh=1, translation=[8, 0, 0], scale=[0.1, 0.1, 0.1])
    builder.add("cameras", type="perspective", perspective={"yfov": 0.5, "znear": 0.1})
    builder.add("nodes", name="close", camera=0, translation=[0, 0, 4])
    builder.add("nodes", name="small near", mesh=0, translation=[0, 0, 1])
    builder.add("nodes", name="small far", mesh=1)
    builder.add("nodes", name="small", children=[6, 7], scale=[0.5, 0.9, 1])
    builder.add("nodes", name="far", camera=0, translation=[0, 0, 60])
    builder.gltf["nodes"][2]["scale"] = [2, 1, 1]
    builder.variant("solid", {0: builder.add("materials", name="solid")})
    builder.clip("leave", (0, "translation", [0, 1], [[50, 0, 1]] * 2, "LINEAR"))
    builder.clip("stay", (0, "translation", [0, 1], [[0, 0, 1]] * 2, "LINEAR"))
    return write_json(tmp_path / "a.gltf", builder.done() | {"scenes": [{"nodes": [2, 3, 4, 5, 9]}, {"nodes": [8]}]})


def run(*arguments):
    result = CliRunner().invoke(cli, list(map(str, arguments)), standalone_mode=False, catch_exceptions=False)
    return result.stdout


def outcome(command, model, options):
    """What a command found, without anything that only repeats its options."""
    text = run(command, model, *COMMANDS[command], *itertools.chain(*({"--size": "48x36"} | options).items()))
    if command == "render":
        return np.asarray(PIL.Image.open("out.png")).tolist()
    value = json.loads(text)
    if command == "check":
        return [value["files"][0][key] for key in ("wrong_pixels", "findings")], value["files"][0]["view"]["background"]
    return {key: each for key, each in value.items() if key != "engine"}


def test_every_view_option_is_listed_here():
    assert set(OPTIONS) == {each.opts[0] for each in cli.commands["order"].params} - {"file", "--json"}
    with_a_view = {name for name, each in cli.commands.items() if "eye" in [p.name for p in each.params]}
    assert with_a_view == {*COMMANDS, "open", "stats"}


def test_stats_counts_the_frame_that_order_lists(model):
    counts = []
    for options in (EYE, EYE | {"--target": "0,0,12"}, EYE | {"--scene": "1"}):
        arguments = model, "--json", *itertools.chain(*options.items())
        counts.append(json.loads(run("stats", *arguments))["frame"]["draws"])
        assert counts[-1] == len(json.loads(run("order", *arguments))["draws"])
    assert len(set(counts)) > 1


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("command", COMMANDS)
def test_every_view_option_acts_in_every_command(model, command, option):
    both, second = OPTIONS[option]
    if command == "play":  # It starts at 0 and refuses a time, and its first clip would take a pane away.
        if option == "--time":
            with pytest.raises(Exception, match="takes no --time"):
                outcome(command, model, both | second)
            return
        both = {key: value for key, value in both.items() if key != "--time"} | (
            {} if option == "--clip" else {"--clip": "stay"}
        )
    same = outcome(command, model, both) == outcome(command, model, both | second)
    assert same == ((command, option) in UNCHANGED)


def test_another_scene_is_drawn_checked_and_fixed(model):
    options = ["--scene", "1", "--size", "48x36", "--json"]
    assert [each["path"] for each in json.loads(run("order", model, *options))["draws"]] == [
        "/small/small near",
        "/small/small far",
    ]
    assert json.loads(run("tree", model, "--scene", "1", "--json"))["nodes"][1]["passes"] == ["blended"]
    assert json.loads(run("check", model, *options))["files"][0]["findings"][0]["paths"][0] == "/small/small near"
    assert json.loads(run("fix", model, "-o", "out.glb", *options))["after"] == 0
    assert [len(scene.roots) for scene in load("out.glb").scenes] == [5, 3]


@pytest.mark.parametrize("command", ["check", "pixel", "play", "fix"])
def test_every_verdict_names_its_engine(model, command):
    arguments = [command, model, "--size", "48x36", "--engine", "babylon", "--eye", "0,0,6", *COMMANDS[command]]
    value = json.loads(run(*arguments))
    assert value.get("files", [value])[0]["engine"] == "babylon"
    assert "(engine babylon)" in run(*(each for each in arguments if each != "--json"))


@pytest.mark.parametrize("user", ["gltf", "unused in a gltf", "mtl", "undrawn in an mtl", "ply", "script"])
def test_a_picture_does_not_replace_a_texture(tmp_path, user):
    (texture := tmp_path / "truck.png").write_bytes(before := png([[[255, 0, 0, 255]]]))
    builder = Builder()
    info = builder.texture(None, "TRUCK.png")
    builder.add("nodes", mesh=builder.textured_pane(info) if user == "gltf" else builder.pane([1, 1, 1, 1]))
    write_json(tmp_path / "a.gltf", builder.done())
    (tmp_path / "a.mtl").write_text("newmtl m\nmap_Kd truck.png" if user == "mtl" else "newmtl other\nmap_Ks truck.png")
    (tmp_path / "a.obj").write_text("mtllib a.mtl\nusemtl m\nv 0 0 0")
    properties = "".join(f"property float {name}\n" for name in "xyz")
    (tmp_path / "a.ply").write_text(
        f"ply\nformat ascii 1.0\ncomment TextureFile truck.png\nelement vertex 1\n{properties}end_header\n0 0 0\n"
    )
    (tmp_path / "a.py").write_text(
        f"import okeditor\nscene = okeditor.OkScene()\nokeditor.load_texture({str(texture)!r})"
    )
    suffix = {"gltf": "gltf", "mtl": "obj", "ply": "ply", "script": "py"}[user.split()[-1]]
    with pytest.raises(SaveError, match=r"would replace the input '(?i:truck\.png)'"):
        run("render", tmp_path / f"a.{suffix}", "-o", texture, "--size", "8x8")
    assert texture.read_bytes() == before


def test_a_report_does_not_replace_a_file_that_a_model_names(tmp_path):
    (page := tmp_path / "sign.html").write_text("mine")
    path = write_json(tmp_path / "a.gltf", two_panes().done() | {"extensions": {"VENDOR_web": {"url": "sign.html"}}})
    with pytest.raises(SaveError, match="would replace the input"):
        run("check", path, "--size", "8x8", "--html", page)
    assert page.read_text() == "mine"


def test_a_model_may_be_fixed_onto_itself(model):
    before = model.read_bytes()
    run("fix", model, "-o", model, "--size", "48x36")
    assert model.read_bytes() != before
