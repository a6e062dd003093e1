import pytest
from support.fuzzing import samples, trial

from okeditor import Renderer

TRIALS = {"a.gltf": 150, "a.glb": 50, "a.obj": 60, "a.mtl": 20, "a.png": 8}
TRIALS |= {f"{form}.{suffix}": 30 for form in ("text", "binary") for suffix in ("ply", "stl")}


@pytest.mark.parametrize("name", TRIALS)
def test_a_damaged_file_works_or_is_refused_in_one_line(tmp_path, name):
    files = samples(tmp_path)[name]
    with Renderer(32, 32) as renderer:
        opened = sum(trial(*files, seed, renderer) for seed in range(TRIALS[name]))
    # A damaged texture or material must not stop its model.
    assert opened == TRIALS[name] if name in ("a.mtl", "a.png") else 0 < opened < TRIALS[name]
