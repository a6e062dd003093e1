"""Files in tests/saved stand for what users have on disk, and are never written again. Each must open whole."""

import shutil
from pathlib import Path

import platformdirs
import pytest

from okeditor import Area, Billboard, Emitter, Fog, Sky, Sound, Terrain, Trigger, load
from okeditor.core.data.traits import KEY_OF_TRAIT, Traits
from okeditor.core.document.recovery import find_abandoned

SAVED = Path(__file__).parents[2] / "saved"
TRAITS = {
    "mover": Traits(speed=(1, 2, 3), spin=(0.25, 0.5, 0.75), draw_within=50, step_within=60),
    "cellar": Traits(area=Area("cellar", (1, 0, 0), (4, 5, 6), ("roof",), True)),
    "terrain": Traits(terrain=Terrain(2, 0.25, 1.5, 7)),
    "sky": Traits(sky=Sky()),
    "billboard": Traits(billboard=Billboard(True)),
    "emitter": Traits(emitter=Emitter(10, 3, 2, 45, 0.5, 9.5, 4)),
    "fog": Traits(fog=Fog(5)),
    "trigger": Traits(trigger=Trigger()),
    "sound": Traits(sound=Sound(8, "rain.ogg")),
}


def test_every_key_of_version_1_is_read():
    document = load(SAVED / "extras-1.gltf")
    find = document.scene.find
    assert {name: find(f"/{name}").traits for name in TRAITS} == TRAITS
    assert not document.notices
    assert find("/group").get_item_tags(find("/group/glow")) == ["a", "b"]
    material = find("/group/glow").ranges[0].material
    assert (material.alpha_mode, material.depth_write, material.overlay) == ("additive", True, True)


def test_engine_settings_of_version_1_are_read():
    document = load(SAVED / "engine-settings-1.gltf")
    pane = document.scene.find("/pane")
    assert not document.notices
    assert pane.engine_settings("threejs") == {"renderOrder": 2}
    assert pane.material_settings("threejs") == {"depthWrite": True}
    assert pane.engine_settings("godot") == {"sorting_offset": 0.5}
    assert pane.material_settings("godot") == {"render_priority": 3}


def test_no_trait_lacks_a_saved_example():
    assert all(any(getattr(each, name) is not None for each in TRAITS.values()) for name in KEY_OF_TRAIT)


@pytest.fixture
def recovery_folder():
    return shutil.copytree(SAVED / "recovery-1", platformdirs.user_state_path("okeditor") / "recovery" / "left")


def test_a_recovery_folder_of_version_1_is_restored_with_its_side_file(recovery_folder, tmp_path):
    [left] = find_abandoned()
    document = left.restore()
    left.recovery.release()
    assert document.dirty
    assert document.path == Path("/models/pane.gltf")
    assert not document.notices
    document.save(tmp_path / "restored.glb")
    pane = load(tmp_path / "restored.glb").scene.find("/renamed")
    assert pane.position == (1, 2, 3)
    assert pane.ranges[0].mesh.positions.max(0).tolist() == [2, 2, 0]


def test_a_recovery_folder_of_a_later_version_is_left_alone(recovery_folder):
    about = recovery_folder / "about.json"
    about.write_text(about.read_text().replace('"version": 1', '"version": 2'))
    assert find_abandoned() == []
    assert about.exists()


def test_a_recovery_folder_with_a_digest_and_released_entries(tmp_path):
    """In it, the second of two objects was deleted."""
    shutil.copytree(SAVED / "recovery-1-digest", platformdirs.user_state_path("okeditor") / "recovery" / "left")
    [left] = find_abandoned()
    document = left.restore()
    left.recovery.release()
    assert document.digests.of(Path("/models/panes.gltf")).startswith("813c54cf0ccc")
    document.save(tmp_path / "restored.gltf")
    assert [draw.path for draw in load(tmp_path / "restored.gltf").scene.draw()] == ["/root/near"]
    assert load(tmp_path / "restored.gltf").store.sources.file.entry("materials", 1) == {}
