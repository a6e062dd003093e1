"""The engines' own techniques, turned on as okeditor says, against what okeditor expects of them."""

from contextlib import closing

import pytest
from engines.building import SceneBuilder, box, pane
from engines.shots import open_scene
from support.web import TESTS

from okeditor import View
from okeditor.core.analysis.measuring import compare
from okeditor.core.analysis.techniques import techniques
from okeditor.core.diagnose.exact import visible_error
from okeditor.core.real.packages import WEB_ENGINES, find_installation
from okeditor.core.real.served_model import NODE_TAG
from okeditor.core.render.context import GlThread
from okeditor.core.web.viewer import Statement, Viewer

UNLIT = "KHR_materials_unlit"


def pane_in_a_box():
    """Its alphas cover as many samples whether a driver rounds them up or to the nearest."""
    scene = SceneBuilder()
    scene.json["extensionsUsed"] = [UNLIT]
    for at, (shape, color) in enumerate([(box(2), (1, 0, 0, 0.23)), (pane(3), (0, 0, 1, 0.7))]):
        scene.item(f"{at}", shape, scene.material(f"{at}", color, extensions={UNLIT: {}}), extras={NODE_TAG: at})
    return scene.glb()


@pytest.mark.parametrize(
    ("engine", "name"),
    [
        ("threejs", "alpha-hash"),
        ("threejs", "alpha-to-coverage"),
        ("playcanvas", "alpha-to-coverage"),
        ("babylon", "depth-peeling"),
    ],
)
def test_the_error_is_about_that_of_the_real_engine(browser, engine, name):
    glb = pane_in_a_box()
    frame = open_scene(glb).draw(View(eye=(1, 1, 5), size=(200, 200), engine=engine))
    with closing(GlThread()) as thread:
        exact = thread.submit(lambda backend: compare(backend, frame)).result().exact
        found = thread.submit(lambda backend: techniques(backend, frame)).result()
    [technique] = [each for each in found if each.name == name]

    installation = find_installation(WEB_ENGINES[engine], [TESTS / "engines"])
    code = technique.how.rpartition("then ")[2].replace("material", "target")
    with closing(Viewer(browser, installation.packages, more_files={"/tests/": TESTS / "web" / "pages"})) as viewer:
        viewer.open()
        if "antialias" in technique.how:
            viewer.call(object, "multisample", module="/tests/settings.mjs")
        viewer.call(object, "start", installation.engine.module, {"packages": [*installation.packages], "isBare": True})
        viewer.load(glb, [Statement("material", [(0, 0), (1, 0)], code)])
        for _ in range(2):  # Babylon.js asks for the shaders of its peeling only during a frame.
            viewer.show(frame.view, *frame.camera.planes)
        real = int(visible_error(viewer.picture()[0], exact).sum())
    assert technique.visible_error == pytest.approx(real, rel=0.15)
