"""A real game with okeditor.hpp in it: its tree, its frames, edits, and the C++ that makes them last."""

import random
import socket
import stat
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from support.command import okeditor
from support.native import BACKGROUND, draws_on, live, okeditor_with_display, order, paths, running, wait_until

from okeditor import CaptureError, LiveGame, Renderer, View, capture_program, load, load_capture, take_scene
from okeditor.core.capture import changes, moves
from okeditor.core.native.link import links_folder, running_programs

NEAR, FAR = "/greenhouse/near pane", "/greenhouse/far pane"


def node_at(tree, path):
    return tree.objects[tree.paths.find(path)]


def state_of(tree):
    return [(path, each.is_member, each.settings) for path, each in zip(paths(tree), tree.objects, strict=True)]


def differing(a, b):
    """The share of pixels that differ by more than rounding."""
    return (np.abs(a[..., :3].astype(int) - b[..., :3]).max(2) > 6).mean()


@pytest.mark.parametrize(("recent", "cause"), [(True, "same-root"), (False, "draw-order")])
def test_attach_find_the_fault_fix_it_live_paste_the_code_and_no_pixel_is_wrong(built, tmp_path, recent, cause):
    with live(built.game(recent), "samples=4") as game:
        capture = game.capture()
        report = capture.check()
        [found] = report.root_causes
        assert found.cause == cause
        assert {capture.hierarchy.paths.of(node) for node in found.nodes} == {NEAR, FAR}
        remedies = report.remedies(found)
        assert len(remedies) == 2
        for remedy in reversed(remedies):
            game.apply(capture.hierarchy, remedy.changes, remedy.title)
            mended, code = game.capture(), game.code
            assert mended.check().wrong_pixels == 0
            game.undo()
            assert game.capture().check().wrong_pixels == report.wrong_pixels
    # A second file of the game includes the whole header here.
    rebuilt = capture_program([built.with_pasted(tmp_path / "game", code, recent, ()), "samples=4"], frame=2)
    assert (rebuilt.check().wrong_pixels, rebuilt.check().not_judged) == (0, [])
    assert (rebuilt.picture()[0] == mended.picture()[0]).all()


def test_every_draw_has_its_object_and_its_pass(built):
    capture = capture_program([built.game(), "post"], frame=2)
    passes = [(each.render_pass, each.path) for each in capture.draws]
    assert [path for name, path in passes if name == "shadow"] == [
        "/wall",
        "/shelf/pot[1]",
        "/shelf/pot[2]",
        "/behind the camera",
    ]
    assert [path for name, path in passes if name == "blended"] == [NEAR, FAR]
    assert [name for name, _ in passes[-2:]] == ["post-processing", "gui"]
    assert [capture.report(each).self_check.rebuilt_share for each in capture.targets] == [1, 1]
    reasons = dict(capture.skipped)
    assert "shouldDraw() answers no" in reasons["/cellar/barrel"]
    assert "getVisible() is false" in reasons["/ghost"]
    assert "culled" in reasons["/behind the camera"]


def test_causes_come_from_the_real_order(built):
    with live(built.game(), "empty", "origins", "sortinterval=1000000") as game:
        assert [each.cause for each in game.capture().check().root_causes] == ["sort-origin"]
        game.set("/misplaced", "position", (0, 0, -6))
        game.set("/centred", "position", (0.3, 0, -1))
        assert game.capture().check().wrong_pixels == 0
        order("pass")
        assert [each.cause for each in game.capture().check().root_causes] == ["stale-order"]


def test_the_tree_mirrors_the_scene_and_follows_it(built):
    with live(built.game()) as game:
        tree = game.hierarchy()
        assert game.hierarchy(tree) is tree
        assert node_at(tree, NEAR).type == "Pane"
        assert node_at(tree, NEAR).answers == {"shouldDraw": True, "isBlended": True}
        assert [each.name for each in tree.materials_of(tree.paths.find(NEAR))] == ["alpha"]
        assert node_at(tree, "/cellar").answers["shouldDraw"] is False
        assert node_at(tree, "/shelf/pot[2]").is_member
        order("respawn")
        later = game.hierarchy(tree)
        assert paths(later) == [*paths(tree), "/gun", "/gun/bullet"]
        assert node_at(later, NEAR).id == node_at(tree, NEAR).id


def test_a_stale_id_is_refused_even_if_a_namesake_has_its_address(built, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0:quarantine_size_mb=0:thread_local_quarantine_size_kb=0")
    with live(built.game(), "respawn") as game:
        tree = game.hierarchy()
        edit = changes.hide_or_show(tree, [node_at(tree, path).id for path in ("/wall", "/gun/bullet")])
        game.set("/gun/bullet", "position", (1, 1, 1))
        order("respawn")
        with pytest.raises(CaptureError, match="no longer in the game"):
            game.apply(tree, edit.changes)
        game.undo()
        now = game.hierarchy()
        assert node_at(now, "/wall").settings["visible"]
        assert node_at(now, "/gun/bullet").settings["visible"]
        assert node_at(now, "/gun/bullet").id != node_at(tree, "/gun/bullet").id


def random_edit(rng, tree):
    ids = [each.id for each in tree.objects if "UTF" not in each.name]
    some, (parent, before) = rng.sample(ids, rng.randint(1, 2)), rng.sample([*ids, None, None], 2)
    return rng.choice(
        [
            lambda: moves.promote(tree, some),
            lambda: moves.reparent(tree, some, parent, before, rng.random() < 0.7),
            lambda: moves.shift(tree, some, rng.choice([-1, 1])),
            lambda: changes.hide_or_show(tree, some),
            lambda: changes.set_value(
                tree, some[0], None, rng.choice(["position", "rotation"]), (rng.random(), 0, 1e-5)
            ),
            lambda: changes.set_value(tree, some[0], None, "blendMode", rng.randrange(4)),
        ]
    )()


def test_any_edits_can_be_undone_and_their_code_makes_the_same_scene(built, tmp_path):
    rng = random.Random(18)
    with live(built.game(), "names") as game:
        states = [state_of(game.hierarchy())]
        game.reparent("/shelf/pot[2]", "/shelf", "/shelf/pot[1]")
        states.append(state_of(game.hierarchy()))
        while len(states) <= 60:
            with suppress(CaptureError):
                title, listed = random_edit(rng, tree := game.hierarchy())
                if listed:
                    game.apply(tree, listed, title)
                    states.append(state_of(game.hierarchy()))
        code = game.code
        for state in states[-2::-1]:
            game.undo()
            assert state_of(game.hierarchy()) == state
        assert game.take_scene().scene.find("/shelf").get_all_tags() == ["clay"]
        for _ in states[1:]:
            game.redo()
        assert state_of(game.hierarchy()) == states[-1]
    assert "placeInGroup" in code
    assert code.isascii()
    with live(built.with_pasted(tmp_path / "game", code), "names") as rebuilt:
        assert state_of(rebuilt.hierarchy()) == states[-1]


def test_a_move_keeps_the_picture_and_what_cannot_be_done_is_refused(built):
    with live(built.game()) as game:
        before = game.capture().picture()[0]
        game.reparent("/wall", "/greenhouse")
        game.promote("/shelf/pot[1]")
        game.reparent("/shelf/pot", NEAR)
        assert differing(game.capture().picture()[0], before) < 0.002
        game.set("/greenhouse", "scaling", (1, 5, 1))
        for act, message in (
            (lambda: game.reparent("/greenhouse", NEAR), "its own ancestor"),
            (lambda: game.promote("/greenhouse/wall"), "shear"),
            (lambda: game.set("/greenhouse", "visible", False), "no setting visible"),
            (lambda: game.set(NEAR, "position", 1), "three finite numbers"),
            (lambda: game.set(NEAR, "blendMode", 9), "blendMode"),
        ):
            with pytest.raises(CaptureError, match=message):
                act()
        assert len(game.steps) == 4


def test_a_thumbnail_is_the_games_own_draw_of_that_subtree(built):
    with live(built.game()) as game:
        before, tree = game.capture().picture()[0], game.hierarchy()
        picture = game.thumbnail(node_at(tree, FAR).id, (0, 0, 0))
        assert picture[len(picture) * 3 // 4, picture.shape[1] // 2, :3].tolist() == pytest.approx([24, 47, 150], abs=2)
        assert game.thumbnail(node_at(tree, "/ghost").id) is None
        assert game.thumbnail(node_at(tree, "/cellar/barrel").id) is not None
        assert (game.capture().picture()[0] == before).all()


@pytest.mark.parametrize("recent", [True, False])
def test_the_scene_as_a_document_draws_what_the_game_does(built, tmp_path, recent):
    command = [built.game(recent), "x=0.5", "yaw=0.1", "pitch=-0.05"]
    assert (
        okeditor_with_display("capture", "-o", tmp_path / "scene.glb", "--frame", "2", "--", *command).returncode == 0
    )
    scene, real = load(tmp_path / "scene.glb").scene, capture_program(command, frame=2).picture()[0]
    scene.find("/cellar").visible = not recent
    with Renderer(320, 240) as renderer:
        view = scene.find_camera("game camera").view(View(background=BACKGROUND))
        # Between two texels our filter works in linear light, and the engine's on raw values.
        assert np.abs(renderer.render(scene, view).image[..., :3].astype(int) - real[..., :3]).mean() < 0.8
        assert [each.cause for each in renderer.check(scene, view).findings] == ["same-root"]
    assert not scene.find("/ghost").visible
    assert scene.find("/ghost").ranges


def test_a_fix_of_the_document_goes_back_as_code(built, tmp_path):
    document = take_scene([built.game(), "origins"], frame=2)
    scene = document.scene
    scene.find("/misplaced").set_origin()
    document.promote([scene.find(NEAR), scene.find(FAR)])
    scene.find("/shelf").move(0, 0.5, 0)
    scene.find("/cellar").delete()
    scene.find("/ghost").visible = True
    scene.find("/centred").name = "renamed\\"
    scene.find("/wall").edit_material(color=(0.2, 1, 0.2, 1))
    scene.find("/game camera").move(0, 0, 0.0001)
    document.add("box", scene.find("/wall"), (2, 0.5, -1)).edit_material(unlit=True)
    code = document.edit_code()
    assert "The engine has no call for this edit of 'centred': name" in code
    assert "game camera" not in code.partition("void applyEdits(OkScene *scene) {")[2]
    capture = capture_program([built.with_pasted(tmp_path / "game", code), "origins"], frame=2)
    with Renderer(320, 240) as renderer:
        view = scene.find_camera("game camera").view(View(background=BACKGROUND))
        assert (
            np.abs(renderer.render(scene, view).image[..., :3].astype(int) - capture.picture()[0][..., :3]).mean() < 0.8
        )
        assert capture.check().wrong_pixels == pytest.approx(renderer.check(scene, view).wrong_pixels, abs=50)


def test_it_attaches_to_a_running_game_which_runs_on_afterwards(built, tmp_path):
    with pytest.raises(CaptureError, match="no game is running"):
        LiveGame()
    with running(built.game()) as process:
        with LiveGame(game="greenhouse") as game:
            game.set("/wall", "visible", False)
            with pytest.raises(CaptureError, match="another okeditor is attached"), LiveGame() as second:
                second.capture()
            game.request_capture()
            game.poll()
        assert draws_on()
        assert okeditor("capture", "-o", tmp_path / "frame.okframe", "--game", process.pid).returncode == 0
        assert "getVisible() is false" in okeditor("order", tmp_path / "frame.okframe").stdout.partition("/wall")[2]
        order("quit")
        assert process.wait(20) == 0
    assert list(links_folder().iterdir()) == []


def test_the_link_is_off_unless_turned_on_and_needs_loopback_and_the_token(built):
    with running(built.game(), "nolink"):
        assert running_programs() == []
    with running(built.game()):
        [announcement], [file] = running_programs(), links_folder().iterdir()
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        with open("/proc/net/tcp") as table:
            listening = [row[1] for row in map(str.split, table) if row[1].endswith(f":{announcement.port:04X}")]
        assert listening == [f"0100007F:{announcement.port:04X}"]
        address = "127.0.0.1", announcement.port
        for greeting in (b"status\n", b"0" * 32 + b"\n", b"GET / HTTP/1.1\r\n" * 100):
            with socket.create_connection(address, 10) as stranger, suppress(ConnectionResetError):
                stranger.sendall(greeting)
                assert stranger.recv(100) == b""
        silent = [socket.create_connection(address, 10) for _ in range(10)]
        with LiveGame() as game:
            assert len(game.capture().draws) == 5
        for each in silent:
            each.close()
    assert running_programs() == []
    assert list(links_folder().iterdir()) == []


def test_a_game_that_hangs_is_waited_for_and_one_that_crashes_is_named(built, monkeypatch):
    monkeypatch.setattr("okeditor.core.native.live.STILL_SECONDS", 0.5)
    with live(built.game()) as game:
        capture = game.capture()
        order("hang=2")
        wait_until(lambda: game.poll() or "stopped drawing" in game.problem)
        game.set("/wall", "visible", False)
        assert len(game.capture().draws) == len(capture.draws) - 1
        order("crash")
        with pytest.raises(CaptureError, match="exited with status 7"):
            game.capture()
        assert game.is_closed
    assert capture.check().wrong_pixels > 0


@pytest.mark.parametrize("words", ["", "splash"])
def test_a_game_behind_a_script_takes_over_from_the_preloaded_probe(built, words):
    command = ["sh", "-c", f'"{built.game()}" {words}; true']
    assert [each.cause for each in capture_program(command, timeout=10).check().root_causes] == ["same-root"]
    with live(*command) as game:
        wait_until(lambda: game.poll() or game.hierarchy())


def test_a_saved_frame_of_a_game_still_opens():
    """It is this test game in the real engine, at its commit 5544b05."""
    capture = load_capture(Path(__file__).parents[1] / "saved" / "game-1.okframe")
    report = capture.check()
    [found] = report.root_causes
    assert {capture.hierarchy.paths.of(node) for node in found.nodes} == {NEAR, FAR}
    assert "okeditor::find" in report.remedies(found)[0].code
