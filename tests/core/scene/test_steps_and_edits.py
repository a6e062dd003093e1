"""Whatever a step does, the document is as it was: while playing, and after a reset."""

import logging
from contextlib import suppress

import numpy as np
import pytest
from support.animated import bending_pane, passing_panes
from support.files import CASE_VIEW, write_json
from support.random_edits import EDITS, random_edit
from support.scenes import group, listing, pane, scene_of, square

from okeditor import EditError, Light, Material, OkObject, RenderListener, View, load


def once(action):
    """An object that does something in the first step of each run."""

    class Once(OkObject):
        def pre_step(self, dt):
            if self.scene.time == pytest.approx(dt):
                action()

    return Once("once")


@pytest.fixture
def document(tmp_path):
    return load(write_json(tmp_path / "a.gltf", passing_panes()))


def written(document, folder):
    document.save(folder / "saved.glb")
    document.export(folder / "exported.glb")
    document.detached().save(folder / "detached.glb")
    files = [(folder / f"{name}.glb").read_bytes() for name in ("saved", "exported", "detached")]
    return files, document.to_bytes(), document.history.done


ALLOWED = {
    "rename": lambda document, red: setattr(red, "name", "other"),
    "rename the scene": lambda document, red: setattr(document.scene, "name", "other"),
    "delete": lambda document, red: red.delete(),
    "duplicate": lambda document, red: red.duplicate(),
    "group": lambda document, red: document.group(document.scene.roots[:2]),
    "reparent": lambda document, red: red.reparent(document.scene.roots[1]),
    "attach": lambda document, red: red.attach(pane("new")),
    "range": lambda document, red: red.add_range(square()),
    "unique": lambda document, red: red.make_material_unique(),
    "invisible": lambda document, red: setattr(red, "visible", False),
    "light": lambda document, red: setattr(red, "light", Light("point")),
    "speed": lambda document, red: setattr(red, "speed", (1, 0, 0)),
    "paste": lambda document, red: document.paste(document.copy([red])),
    "terrain": lambda document, red: document.add("terrain"),
}
REFUSED = {
    "undo": lambda document, red: document.undo(),
    "save": lambda document, red: document.save(),
    "new scene": lambda document, red: document.new_scene(),
    "add a scene": lambda document, red: document.add_scene(scene_of(pane("new"))),
    "take away": lambda document, red: OkObject("loose").attach(red),
}


@pytest.mark.parametrize("name", [*ALLOWED, *REFUSED])
def test_no_step_changes_a_byte_that_is_saved(document, tmp_path, name):
    scene, red = document.scene, document.scene.find("/red")
    scene.add_object(once(lambda: (ALLOWED | REFUSED)[name](document, red)))
    before, frame = written(document, tmp_path), listing(scene.draw(CASE_VIEW))
    scene.step(0.1)
    assert ["during a step" in text for text in scene.step_errors.values()] == ([True] if name in REFUSED else [])
    scene.step(0.1)
    assert written(document, tmp_path) == before
    scene.reset()
    assert written(document, tmp_path) == before
    assert listing(scene.draw(CASE_VIEW)) == frame
    assert scene.find("/red") is red


def test_an_edit_starts_from_what_was_authored(document):
    scene, blue = document.scene, document.scene.find("/blue")
    material = blue.ranges[0].material

    def play():
        blue.set_material(Material((0, 1, 0, 1)))
        blue.extras = {"state": "played"}
        blue.set_origin((5, 0, 0))

    scene.add_object(once(play))
    for edit in (lambda: blue.add_range(square()), lambda: blue.move(0, 1, 0)):
        scene.step(1)
        edit()
    scene.step(1)
    blue.extras = {"state": "played"}
    scene.reset()
    assert blue.ranges[0].material == material
    assert blue.position == (0, 1, 0)
    assert blue.extras == {"state": "played"}


def test_what_a_step_spawned_cannot_be_edited(document):
    document.scene.add_object(once(lambda: document.add("box")))
    for edit in (lambda box: box.move(1, 0, 0), lambda box: box.edit_material(metallic=0.5)):
        document.scene.step(1)
        with pytest.raises(EditError, match="the edit that added it was undone"):
            edit(document.scene.roots[-1])
    assert len(document.history.steps) == 1


def test_an_edit_that_is_taken_back_after_a_step_leaves_nothing(document):
    blue = document.scene.find("/blue")
    document.scene.add_object(once(lambda: setattr(blue, "name", "played")))
    with pytest.raises(ZeroDivisionError), document.edit("Fails"):
        blue.name = "edited"
        document.scene.step(1)
        raise ZeroDivisionError
    document.scene.reset()
    assert blue.name == "blue"


def test_resetting_is_no_edit(document):
    blue = document.scene.find("/blue")
    blue.reset_self = lambda: setattr(blue, "position", (9, 9, 9))
    document.scene.step(1)
    document.scene.reset()
    assert blue.position == (0, 0, 0)
    assert not document.dirty
    assert not document.scene.step_errors


def test_an_interrupted_step_leaves_no_removal_for_the_next():
    victim, killer = pane("victim"), OkObject("killer")
    scene = scene_of(victim, killer)

    def interrupted(dt):
        victim.delete()
        raise KeyboardInterrupt

    killer.step_self = interrupted
    with pytest.raises(KeyboardInterrupt):
        scene.step(1)
    killer.step_self = lambda dt: None
    scene.reset()
    scene.step(1)
    assert victim in scene.roots


def test_an_undone_import_takes_its_clips_along(document, tmp_path):
    other = load(write_json(tmp_path / "b.gltf", bending_pane()))
    document.import_model(other)
    document.undo()
    assert [each.name for each in document.scene.animations] == ["pass"]
    document.scene.seek(1)
    document.redo()
    document.scene.reset()
    document.scene.seek(1)
    assert document.scene.find("/hip/arm").position == (2, 1, 0)


def test_a_step_places_things_where_playing_has_put_them():
    hand, cup = OkObject("hand"), pane("cup")
    hand.speed, cup.speed = (1, 0, 0), (0, 1, 0)
    scene = scene_of(hand, cup, group("other"))
    scene.seek(2)
    hand.post_step = lambda dt: (cup.reparent(hand), scene.add("box", hand, position=(7, 7, 7)))
    scene.advance(1 / 30)
    assert cup.world_matrix[:3, 3] == pytest.approx((0, 2 + 1 / 30, 0))
    assert scene.find("/hand/box").world_matrix[:3, 3] == pytest.approx((7, 7, 7))
    scene.reset()
    assert cup.parent is None
    assert cup.position == (0, 0, 0)


def test_seeking_and_stepping_agree_on_an_animated_object_with_a_speed(document):
    scene, red = document.scene, document.scene.find("/red")
    red.speed = (1, 0, 0)
    scene.seek(1)
    sought = red.position
    scene.reset()
    scene.advance(1)
    assert red.position == pytest.approx(sought)


def test_an_area_scaled_to_nothing_holds_no_viewer():
    gone, other = group("gone"), group("other", pane("pane"))
    scene = scene_of(gone, other)
    gone.set_traits(area={"sees": []})
    other.set_traits(area={})
    gone.scale = (0, 0, 0)
    assert len(scene.draw(CASE_VIEW)) == 1


def test_a_hook_error_is_logged_once_however_it_is_asked(caplog):
    item = pane("item")
    item.should_draw = lambda: 1 / 0
    scene = scene_of(item)
    with caplog.at_level(logging.ERROR):
        assert all(each.errors for each in (item.draw(), item.draw(), scene.draw(View())))
        assert len(caplog.records) == 1
        item.should_draw = lambda: True
        item.draw()
        item.should_draw = lambda: np.zeros(2)
        item.draw()
    assert len(caplog.records) == 2


def test_on_draw_can_be_given_to_one_listener():
    scene, drawn = scene_of(pane("a")), []
    scene.listener = RenderListener()
    scene.listener.on_draw = drawn.append
    scene.draw(CASE_VIEW)
    assert [draw.path for draw in drawn] == ["/a"]


def attempt(document, rng):
    """A stretch multiplies the scale that it reads, which is the played one."""
    with suppress(EditError):
        random_edit(document, rng, str(rng.choice([each for each in EDITS if each != "stretch"])))


@pytest.mark.parametrize("seed", range(6))
def test_random_steps_between_random_edits_leave_the_file_of_the_edits_alone(tmp_path, seed):
    """The reference makes the same edits, and never plays."""
    source = write_json(tmp_path / "a.gltf", bending_pane() if seed % 2 else passing_panes(same_root=True))
    played, reference, chaos = load(source), load(source), np.random.default_rng(seed)
    for each in (played, reference):
        each.scene.add_object(OkObject("host"))
    played.scene.roots[-1].step_self = lambda dt: attempt(played, chaos)
    for turn in range(12):
        for _ in range(3):
            played.scene.step(0.1)
            assert all("EditError" in text for text in played.scene.step_errors.values())
            played.scene.draw(CASE_VIEW)
        assert played.to_bytes() == reference.to_bytes()
        played.store.playback.undo_step_edits()
        for each in (played, reference):
            each.undo() if turn % 4 == 3 else attempt(each, np.random.default_rng([seed, turn]))
