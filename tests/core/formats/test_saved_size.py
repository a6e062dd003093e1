"""The size of a save is known without writing it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.files import CASES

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
    document.save(tmp_path / "out" / name)
    document.add("sphere")
    with ThreadPoolExecutor(1) as worker:
        size = worker.submit(saved_size, fork, document.scenes).result()
    assert size == sum(each.stat().st_size for each in (tmp_path / "out").iterdir())
    assert set(tmp_path.iterdir()) == before | {tmp_path / "out"}
