"""Changed data goes to a side file if the model has such files, and saves leave no trail of them."""

import shutil

import pytest
from support.files import CASES
from support.geometry import source_of

from okeditor import SaveError, load
from okeditor.core.document.recovery import Recovery, contents, find_abandoned


@pytest.fixture
def path(tmp_path):
    """`a.gltf` with `a.bin`, alone in a folder."""
    (tmp_path / "model").mkdir()
    load(CASES / "two-roots.gltf").save(tmp_path / "a.glb")
    load(tmp_path / "a.glb").save(tmp_path / "model/a.gltf")
    return tmp_path / "model/a.gltf"


def buffer_uris(path):
    return {each["uri"] for each in source_of(path).read_only_entries("buffers")}


def buffer_files(path):
    return {each.name for each in path.parent.glob("*.bin")}


@pytest.mark.parametrize("reopens", [False, True])
def test_repeated_saves_leave_one_new_file(validator, path, reopens):
    document, original = load(path), path.with_suffix(".bin").read_bytes()
    for count, shape in enumerate(("box", "sphere", "cone"), 3):
        document = load(path) if reopens else document
        document.add(shape)
        assert document.save() == []
        assert buffer_uris(path) == buffer_files(path)
        assert len(buffer_files(path)) == 2
        assert len(load(path).scene.roots) == count
    assert path.with_suffix(".bin").read_bytes() == original
    assert validator.errors(path) == []


def test_new_data_joins_a_buffer_that_is_rewritten_anyway(path):
    document = load(path)
    document.scene.roots[0].delete()
    document.add("box")
    [note] = document.save()
    [uri] = buffer_uris(path)
    assert uri in note
    assert buffer_files(path) == {"a.bin", uri}


def test_undoing_brings_back_a_file_that_a_save_has_removed(path):
    document = load(path)
    document.add("box")
    document.save()
    files = {each: each.read_bytes() for each in path.parent.iterdir()}
    document = load(path)
    document.add("sphere")
    document.save()
    document.undo()
    document.save()
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == files


@pytest.mark.parametrize("reason", ["another model names it", "it was changed"])
def test_a_replaced_file_stays_if_it_is_not_just_ours(path, reason):
    document = load(path)
    document.add("box")
    document.save()
    [name] = buffer_files(path) - {"a.bin"}
    if reason == "it was changed":
        path.with_name(name).write_bytes(b"theirs")
    else:
        shutil.copy(path, path.with_name("backup.gltf"))
    document.add("sphere")
    document.save()
    assert name not in buffer_uris(path)
    assert name in buffer_files(path)


def test_a_failed_save_leaves_the_folder_as_it_was(path):
    document = load(path)
    document.add("box")
    document.save()
    files = set(path.parent.iterdir())
    document.add("sphere")
    path.chmod(0o444)
    with pytest.raises(SaveError, match="read-only"):
        document.save()
    assert set(path.parent.iterdir()) == files


def test_an_edited_glb_becomes_a_gltf_with_one_side_file(path, tmp_path):
    document = load(tmp_path / "a.glb")
    for shape in ("box", "sphere"):
        document.add(shape)
        document.save(saved := tmp_path / "b.gltf")
    assert buffer_uris(saved) == buffer_files(saved)
    assert len(buffer_files(saved)) == 1


def test_restored_work_gets_a_side_file_too(path):
    document, recovery = load(path), Recovery()
    document.add("box")
    recovery.write(contents(document))
    recovery.release()
    [offer] = find_abandoned()
    offer.restore().save()
    offer.recovery.discard()
    assert buffer_uris(path) == buffer_files(path)
    assert load(path).scene.find("/box")


def test_a_self_contained_gltf_stays_so(tmp_path):
    document = load(shutil.copy(CASES / "two-roots.gltf", tmp_path))
    document.add("box")
    document.save()
    assert [each.name for each in tmp_path.iterdir()] == ["two-roots.gltf"]
