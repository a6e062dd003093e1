"""The size of a save is known without writing it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.files import CASES, model

from okeditor import load
from okeditor.core.formats.save import saved_size


@pytest.mark.parametrize("name", ["a.glb", "a.gltf"])
def test_a_fork_is_measured_on_another_thread_whatever_happens_to_the_document(tmp_path, name):
    load(CASES / "two-roots.gltf").save(tmp_path / "packed.glb")
    load(tmp_path / "packed.glb").save(tmp_path / name)
    document = load(tmp_path / name)
    document.scene.roots[0].delete()
    fork, before = document.store.fork(), set(tmp_path.iterdir())
    (tmp_path / "out").mkdir()
    document.save(tmp_path / "out" / name, tidy=True)
    document.add("sphere")
    with ThreadPoolExecutor(1) as worker:
        size = worker.submit(saved_size, fork, document.scenes).result()
    assert size == sum(each.stat().st_size for each in (tmp_path / "out").iterdir())
    assert set(tmp_path.iterdir()) == before | {tmp_path / "out"}


@pytest.mark.parametrize("name", ["MuscleCar", "CesiumMilkTruck-Draco", "CesiumMilkTruck-meshopt"])
@pytest.mark.parametrize("edited", [False, True])
def test_compression_and_side_files_are_counted(tmp_path, name, edited):
    document = load(model(name))
    if edited:
        document.add("sphere")
    size = saved_size(document.store, document.scenes)
    document.save(tmp_path / document.path.name, tidy=True)
    assert size == sum(each.stat().st_size for each in tmp_path.rglob("*.*"))
