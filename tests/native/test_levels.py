"""Scenes that are exported as C++, compiled into the test game, and held against okeditor's own picture."""

import numpy as np
import pytest
from support.command import okeditor
from support.native import BACKGROUND, live, paths

from okeditor import (
    Document,
    Image,
    Light,
    Material,
    Mesh,
    OkItem,
    OkObject,
    OkScene,
    Renderer,
    SaveError,
    Texture,
    View,
)
from okeditor.core.formats.cpp.layout import SCENE, Layout

NAME = 'a "name" \\ ??/ */\n#error é'
CORNERS = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * 0.4
UVS = np.array([(0, 1), (1, 1), (1, 0), (0, 0)])


def square(z=0, **values):
    return Mesh(np.add(CORNERS, (0, 0, z)), [0, 1, 2, 0, 2, 3], uvs=UVS, **values)


def flat(*color, **values):
    return Material(color, unlit=True, **values)


def sampler_scene():
    """Each square has one thing that the engine lacks, in a place of its own."""
    pixels = np.array([[(255, 0, 0, 255), (0, 255, 0, 200)], [(0, 0, 255, 100), (255, 255, 0, 30)]], np.uint8)
    image, scene, root = Image(pixels), OkScene(), OkObject(NAME)
    sharp = {"mag_filter": "nearest", "min_filter": "nearest"}
    moved = Texture(image, ("clamp", "mirror"), transform=(2, 0, -0.5, 0, 2, 0), **sharp)
    items = [
        OkItem("raw colour", square(), material=flat(0.2, 0.5, 0.1)),
        OkItem("two-sided", square(), material=flat(1, 0, 0, 0.5, double_sided=True)),
        OkItem("one-sided", square(), material=flat(1, 1, 1)),
        OkItem("mirrored", square(), material=flat(1, 1, 1, texture=Texture(image, **sharp))),
        OkItem("tinted", square(), material=flat(0.5, 1, 0.5, 0.9, texture=moved)),
        OkItem(
            "cut out",
            square(),
            material=flat(1, 1, 1, texture=Texture(image, **sharp), alpha_mode="mask", alpha_cutoff=0.3),
        ),
        OkItem("glowing", square(), material=flat(0.5, 0.2, 0, 0.5, alpha_mode="additive")),
        OkItem("painted", square(colors=[(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)]), material=flat(1, 1, 1)),
        OkItem("ranges", square(0.2), material=flat(1, 0, 0, 0.5)),
        OkItem("hidden", square(), material=flat(1, 1, 1)),
        OkItem("turned", square(), material=flat(0, 0, 1)),
    ]
    for at, item in enumerate(items):
        root.attach(item, at)
        item.position = (at % 4 - 1.5, 1 - at // 4, 0)
    items[1].rotation = items[2].rotation = (0, np.pi, 0)
    items[3].scaling = (-1, 1, 1)
    items[8].add_range(square(-0.2), material=flat(0, 0, 1, 0.5))
    items[8].add_range(square(-0.4), material=flat(0, 1, 0))
    items[9].attach(OkItem("under the hidden", square(), material=flat(1, 1, 1)))
    items[9].visible = False
    items[10].rotation, items[10].scaling = (0.4, 0.5, 0.6), (1, 0.5, 1)
    scene.add_object(root)
    # The near root is listed first, so only a sort draws these two rightly.
    for z, color in ((1, (1, 1, 0, 0.5)), (0.5, (0, 1, 1, 0.5))):
        scene.add_object(pane := OkItem("pane", square(), material=flat(*color)))
        pane.position = (1.3, -0.9, z)
    scene.activate()
    return scene


@pytest.mark.parametrize("recent", [True, False])
def test_the_exported_level_draws_the_same_picture(built, tmp_path, recent):
    document = Document(sampler_scene())
    document.scene.find("/pane[1]").attach(mover := OkObject("mover"))
    mover.speed, mover.spin = (60, 0, 0), (0, 6, 0)
    document.save(tmp_path / "level.glb")
    result = okeditor("convert", tmp_path / "level.glb", tmp_path / "level.cpp")
    assert "call void buildLevel(OkScene *scene)" in result.stderr
    assert "Not carried" not in result.stderr
    code = (tmp_path / "level.cpp").read_text()
    assert code.isascii()
    with live(built.link(tmp_path / "game", code, recent), "empty", "samples=4") as game:
        real, tree, taken = game.capture().picture()[0], game.hierarchy(), game.take_scene().scene
    assert tree.objects[0].name == NAME
    assert [path.rpartition("/")[2] for path in paths(tree)[1:4]] == ["raw colour", "two-sided", "one-sided"]
    assert taken.find("/pane[1]/mover").speed == pytest.approx(mover.speed)
    assert taken.find("/pane[1]/mover").spin == pytest.approx(mover.spin)
    with Renderer(320, 240) as renderer:
        ours = renderer.render(document.scene, View((0, 0, 6), fov=45, background=BACKGROUND)).image
    differs = np.abs(ours[..., :3].astype(int) - real[..., :3]).max(2) > 12
    # Only the game is antialiased, so edges differ. No block of 3 x 3 may.
    blocks = np.lib.stride_tricks.sliding_window_view(differs, (3, 3)).all((2, 3))
    assert np.argwhere(blocks).tolist() == []
    assert (ours[..., :3] != BACKGROUND).any(2).mean() > 0.15


def test_it_lists_what_cannot_be_carried(tmp_path):
    document = Document()
    document.add("box").edit_material(transmission=1, metallic=1)
    document.add("camera")
    document.add("emitter")
    document.add("group").light = Light("point")
    notes = " ".join(document.export(tmp_path / "2 old-town.cpp"))
    for what in ("transmission", "metalness", "cameras", "lights", "the trait 'emitter'", "build2OldTown"):
        assert what in notes
        assert what in (tmp_path / "2 old-town.cpp").read_text()


def test_code_that_somebody_has_written_or_edited_is_never_replaced(tmp_path):
    document, path = Document(), tmp_path / "level.cpp"
    with pytest.raises(SaveError, match="empty"):
        document.export(path)
    document.add("box")
    document.export(path)
    document.export(path)
    path.write_text(edited := path.read_text() + "// Mine.")
    with pytest.raises(SaveError, match="replaced only if okeditor wrote it"):
        document.export(path)
    assert okeditor("header", path).returncode == 2
    assert path.read_text() == edited
    assert okeditor("header", tmp_path).returncode == 0
    assert "inline void loop(" in (tmp_path / "okeditor.hpp").read_text()


def test_an_exported_obj_has_texture_coordinates_for_every_corner(tmp_path):
    scene = OkScene()
    scene.add_object(OkItem("bare", CORNERS, [0, 1, 2]))
    Document(scene).export(tmp_path / "bare.obj")
    lines = (tmp_path / "bare.obj").read_text().splitlines()
    assert sum(line.startswith("vt ") for line in lines) == sum(line.startswith("v ") for line in lines) > 0
    assert "f 1/1 2/2 3/3" in lines


def test_plain_edits_are_plain_calls_and_asking_for_them_changes_nothing():
    document = Document(sampler_scene())
    pane = document.scene.find("/pane[2]")
    pane.position = (1, 2, 0.25)
    pane.edit_material(color=(0, 1, 1, 0.75), alpha_mode="additive")
    token = document.history.token
    item = 'okeditor::findItem(scene, {{"pane", 1}})'
    last = f"{item}->setBlendMode(OK_BLEND_ADDITIVE);\n{item}->setOpacity(0.75f);\n"
    assert document.edit_code(1) == last
    assert document.edit_code() == 'okeditor::find(scene, {{"pane", 1}})->setPosition(1, 2, 0.25f);\n' + last
    assert document.history.token is token
    assert pane.position == (1, 2, 0.25)


@pytest.mark.parametrize("seed", range(20))
def test_siblings_reach_any_order_in_the_fewest_moves(seed):
    order = np.random.default_rng(seed).permutation(7).tolist()
    layout, count = Layout(dict.fromkeys(range(7), "a"), dict.fromkeys(range(7), SCENE), set()), 0
    for node, place in layout.moves_to(order):
        layout.move(node, place)
        count += 1
    longest = [1] * 7
    for at in range(7):
        longest[at] += max((longest[before] for before in range(at) if order[before] < order[at]), default=0)
    assert layout.under(SCENE) == order
    assert count == 7 - max(longest)
