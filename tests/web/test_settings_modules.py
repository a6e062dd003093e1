"""The modules that apply engine settings, run in the real web engines on the saved file."""

from contextlib import closing
from typing import NamedTuple

import pytest
from engines.building import SceneBuilder, pane
from engines.settings_models import awkward_model, saved, settings_in, with_settings
from support.web import TESTS

from okeditor import CaptureError
from okeditor.core.real.packages import WEB_ENGINES, find_installation
from okeditor.core.real.served_model import NODE_TAG
from okeditor.core.scene.settings_module import settings_module
from okeditor.core.web.viewer import Viewer

PROPERTIES = {
    "threejs": ("renderOrder", "polygonOffsetUnits"),
    "babylon": ("alphaIndex", "zOffsetUnits"),
    "playcanvas": ("drawBucket", "depthBias"),
}
MODULE = "/tests/settings.mjs"


class Running(NamedTuple):
    name: str
    viewer: Viewer

    def numbered(self, scene, folder):
        """Gives each object and material a value of its own."""
        of_object, of_material = PROPERTIES[self.name]
        return with_settings(scene, folder, self.name, lambda n: {of_object: n}, lambda n: {of_material: n})

    def applied(self, gltf, code, of_material=None, variant=None):
        for index, node in enumerate(gltf.all("nodes")):
            node["extras"] = node.get("extras", {}) | {NODE_TAG: index}
        names = PROPERTIES[self.name][0], of_material or PROPERTIES[self.name][1]
        url = self.viewer.serve(gltf.glb())
        return sorted(self.viewer.call(list, "applied", url, code, *names, variant, module=MODULE))

    def expected(self, gltf, nodes=None):
        of_object, of_material = PROPERTIES[self.name]
        return [
            [index, at, settings_in(node, self.name)[of_object], settings_in(material, self.name)[of_material]]
            for index, node in enumerate(gltf.all("nodes"))
            if "mesh" in node and (nodes is None or index in nodes)
            for at, primitive in enumerate(gltf.all("meshes")[node["mesh"]]["primitives"])
            for material in [gltf.all("materials")[primitive["material"]]]
        ]


@pytest.fixture(scope="module", params=PROPERTIES)
def engine(request, browser):
    installation = find_installation(WEB_ENGINES[request.param], [TESTS / "engines"])
    with closing(Viewer(browser, installation.packages, more_files={"/tests/": TESTS / "web" / "pages"})) as viewer:
        viewer.open()
        viewer.call(object, "start", installation.engine.module, list(installation.packages), module=MODULE)
        yield Running(request.param, viewer)


def test_every_object_and_material_gets_its_own_settings(engine, tmp_path):
    document = engine.numbered(awkward_model(), tmp_path)
    gltf, code = saved(document, tmp_path), settings_module(document.store, engine.name)
    assert len(engine.expected(gltf)) == 11
    assert engine.applied(gltf, code) == engine.expected(gltf)


def test_a_missing_object_is_named(engine, tmp_path):
    document = engine.numbered(awkward_model(), tmp_path)
    gltf, code = saved(document, tmp_path), settings_module(document.store, engine.name)
    next(each for each in gltf.all("nodes") if each["name"] == "last")["name"] = "other"
    with pytest.raises(CaptureError, match=r"it lacks the object /house/last\."):
        engine.applied(gltf, code)


def test_another_number_of_meshes_is_refused(engine, tmp_path):
    document = engine.numbered(awkward_model(), tmp_path)
    gltf, code = saved(document, tmp_path), settings_module(document.store, engine.name)
    gltf.all("scenes")[0]["nodes"].append(gltf.add("nodes", {"mesh": 0}))
    with pytest.raises(CaptureError, match="it has 12 meshes, not 11"):
        engine.applied(gltf, code)


def test_without_settings_it_does_nothing_to_any_model(engine, tmp_path):
    other = SceneBuilder()
    other.item("pane", pane(), other.material("glass", (1, 1, 1, 0.5)))
    document = with_settings(awkward_model(), tmp_path, engine.name, lambda n: {}, lambda n: {})
    code = settings_module(document.store, engine.name)
    assert engine.applied(other, code) == engine.applied(other, "export default () => {}")


def test_a_primitive_with_nothing_to_draw_takes_no_place(engine, tmp_path):
    scene = awkward_model()
    empty = scene.primitive(pane(), 0)
    scene.all("accessors")[empty["indices"]]["count"] = 2
    scene.all("scenes")[0]["nodes"].append(scene.add("nodes", {"name": "empty", "mesh": scene.mesh(empty)}))
    document = engine.numbered(scene, tmp_path)
    gltf, code = saved(document, tmp_path), settings_module(document.store, engine.name)
    others = range(len(gltf.all("nodes")) - 1)
    assert engine.applied(gltf, code)[:-1] == engine.expected(gltf, others)


def test_a_variant_s_settings_are_applied_only_when_it_is_named(engine, tmp_path):
    scene = awkward_model()
    red = scene.material("glass", (1, 0, 0, 0.5))
    scene.json["extensionsUsed"] = ["KHR_materials_variants"]
    scene.json["extensions"] = {"KHR_materials_variants": {"variants": [{"name": "red"}]}}
    mappings = [{"material": red, "variants": [0]}]
    scene.all("meshes")[0]["primitives"][0]["extensions"] = {"KHR_materials_variants": {"mappings": mappings}}
    document = engine.numbered(scene, tmp_path)
    gltf, code = saved(document, tmp_path), settings_module(document.store, engine.name)
    assert engine.applied(gltf, code) == engine.expected(gltf)
    gltf.all("meshes")[0]["primitives"][0]["material"] = red
    assert engine.applied(gltf, code, variant="red") == engine.expected(gltf)


@pytest.mark.parametrize(
    ("engine", "setting", "value", "number"),
    [("threejs", "blending", "AdditiveBlending", 2), ("babylon", "alphaMode", "ALPHA_ADD", 1)],
    indirect=["engine"],
)
def test_the_engine_s_constants_need_no_import(engine, tmp_path, setting, value, number):
    document = with_settings(awkward_model(), tmp_path, engine.name, lambda n: {}, lambda n: {setting: value})
    parts = engine.applied(saved(document, tmp_path), settings_module(document.store, engine.name), setting)
    assert {each[3] for each in parts} == {number}


@pytest.mark.parametrize("engine", ["threejs", "babylon"], indirect=True)
def test_the_model_is_the_file_s_default_scene(engine, tmp_path):
    scene = awkward_model()
    scene.json["scenes"].insert(0, {"nodes": [other := scene.add("nodes", {"name": "other", "mesh": 0})]})
    scene.json["scene"] = 1
    document = engine.numbered(scene, tmp_path)
    gltf, code = saved(document, tmp_path), settings_module(document.store, engine.name)
    assert engine.applied(gltf, code) == engine.expected(gltf, range(other))
