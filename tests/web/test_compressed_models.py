"""The engines' own loaders and decoders read from a compressed save what they read from a plain one."""

import base64
import json

import numpy as np
import pytest
from support.files import FAULTS, model, write_json
from support.geometry import pane_with_every_attribute

from okeditor import load

# Draco gives normals a length of 1, which those of 8 bits miss by nearly 0.01.
TOLERANCES = {"normal": 0.01, "tangent": 2e-3, "uv": 2**-16}


@pytest.fixture(scope="module")
def meshes_in(browser, pages):
    with browser.new_profile((64, 64)) as profile:
        page = profile.new_page()
        page.goto(f"{pages}/decoders.html")
        page.wait_for_function("() => window.meshesIn")
        script = "async ([engine, glb]) => JSON.stringify(await meshesIn(engine, glb))"
        yield lambda engine, path: json.loads(
            page.evaluate(script, [engine, base64.b64encode(path.read_bytes()).decode()])
        )


@pytest.mark.parametrize("engine", ["threejs", "babylon"])
@pytest.mark.parametrize("method", ["meshopt", "draco"])
@pytest.mark.parametrize("name", ["hair", "every attribute", "MuscleCar", "CesiumMilkTruck-meshopt"])
def test_an_engine_decodes_the_same_triangles_in_the_same_order(meshes_in, tmp_path, name, method, engine):
    made = {
        "hair": FAULTS / "hair-cards-skinned.gltf",
        "every attribute": write_json(tmp_path / "in.gltf", pane_with_every_attribute()),
    }
    document = load(made.get(name) or model(name))
    document.save(tmp_path / "before.glb")
    document.save(tmp_path / "after.glb", compress=method)
    before, after = meshes_in(engine, tmp_path / "before.glb"), meshes_in(engine, tmp_path / "after.glb")
    assert len(after) == len(before) > 0
    for mesh, expected in zip(after, before, strict=True):
        assert mesh.keys() == expected.keys()
        for kind, values in expected.items():
            # Integers that became floats are rounded to 32 bits. So are MuscleCar's positions, by each Draco decoder.
            tolerance = TOLERANCES.get(kind, 1e-6 if name == "MuscleCar" else 0)
            np.testing.assert_allclose(mesh[kind], values, rtol=1e-7, atol=tolerance, err_msg=kind)
