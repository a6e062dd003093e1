import numpy as np
import pytest
from support.files import write_json
from support.fuzzing import exercise, samples, trial
from support.samples import Gltf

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


SKY, TRIGGER = ({"extras": {"okinawa": {kind: {}}}} for kind in ("sky", "trigger"))
FOUND_BY_FUZZING = {
    "a sky without size": ({"mesh": 0, **SKY}, np.zeros((3, 3))),
    "a flat mesh far away": ({"mesh": 0}, [[1e20, 0, 0], [1e20, 1, 0], [1e20, 0, 1]]),
    "a trigger of no thickness": ({"scale": [1, 1, 1e-320], **TRIGGER}, np.eye(3)),
    "a light of no depth": ({"scale": [1, 1, 1e-320], "extensions": {"KHR_lights_punctual": {"light": 0}}}, np.eye(3)),
    "a camera of no depth": ({"camera": 0, "mesh": None, "scale": [1, 1, 1e-320]}, np.eye(3)),
    "a near plane at the eye": ({"camera": 1, "mesh": None}, np.eye(3)),
    "a far plane beyond all": ({"camera": 0, "mesh": None}, np.eye(3)),
}


@pytest.mark.parametrize("name", FOUND_BY_FUZZING)
def test_extreme_numbers_overflow_nowhere(tmp_path, renderer, name):
    node, points = FOUND_BY_FUZZING[name]
    gltf = Gltf(extensions={"KHR_lights_punctual": {"lights": [{"type": "spot"}]}})
    gltf["cameras"] = [
        {"type": "orthographic", "orthographic": {"znear": 0, "zfar": 1e308}},
        {"perspective": {"znear": 1e-320}},
    ]
    gltf.item({"POSITION": gltf.accessor(points)}, node)
    gltf["nodes"].append({"mesh": 0, "extras": {"okinawa": {"speed": [1, 0, 0]}}})
    assert exercise(write_json(tmp_path / "a.gltf", gltf), renderer)
