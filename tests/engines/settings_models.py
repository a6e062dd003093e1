"""A model with all that makes loaders rename, move, split and share things, and with settings on its parts."""

import numpy as np

from engines.building import SceneBuilder, pane
from engines.gltf_file import GltfFile
from okeditor import load
from okeditor.core.edit.materials import change_materials

HOSTILE = 'a "b".c/[0]\n</script>\\ @SETTINGS@ ${x} {value} ??/ ガラス🙂\u2028'


def _skinned(scene, material):
    primitive = scene.primitive(pane(), material)
    primitive["attributes"]["JOINTS_0"] = scene.add_values(np.zeros((4, 4), int), 5121)
    primitive["attributes"]["WEIGHTS_0"] = scene.add_values(np.tile([1.0, 0, 0, 0], (4, 1)))
    return primitive


def awkward_model():
    scene = SceneBuilder()
    first, second, unnamed, hostile = (
        scene.material(name, (at / 4, 0, 1, 0.5)) for at, name in enumerate(("glass", "glass", "", HOSTILE))
    )
    house = scene.node("house")
    shared = scene.mesh(scene.primitive(pane(), first))
    scene.node("a pane.1", house, mesh=shared)
    scene.node("a pane.1", house, mesh=shared)
    # three.js clones a material for a primitive that has vertex colours.
    colored = scene.primitive(pane(), first)
    colored["attributes"]["COLOR_0"] = scene.add_values(np.ones((4, 3)))
    several = scene.node("", house, mesh=scene.mesh(scene.primitive(pane(), second), colored))
    scene.item("", pane(), unnamed, parent=several)
    scene.item(HOSTILE, pane(), hostile, parent=several)
    two = scene.mesh(scene.primitive(pane(), hostile), scene.primitive(pane(), second))
    joint = scene.node("joint", house, mesh=two)
    skin = scene.add("skins", {"joints": [joint]})
    skinned = scene.node("a pane.1", mesh=scene.mesh(_skinned(scene, unnamed)), skin=skin)
    scene.item("on the skin", pane(), second, parent=skinned)
    scene.item("last", pane(), first)
    return scene


def with_settings(scene, folder, engine, on_object, on_material):
    """Returns the document, edited so that its nodes are no longer in the order of the file.

    `on_object` and `on_material` take a number that is different for each, and return its settings.
    """
    (folder / "in.glb").write_bytes(scene.glb())
    document = load(folder / "in.glb")
    items = [each for root in document.scene.roots for each in _subtree(root) if getattr(each, "ranges", ())]
    for number, item in enumerate(items, 1):
        if values := on_object(number):
            item.set_engine_settings(engine, **values)
    store = document.store
    for index in range(len(scene.all("materials"))):
        set_on_material(store, index, engine, on_material(index + 1))
    document.scene.roots[0].attach(items[-1], 0)
    return document


def set_on_material(store, index, engine, values):
    with store.edit("Set"):
        settings = store.data.materials[index].engine_settings.updated(engine, values)
        change_materials(store, [index], engine_settings=settings)


def saved(document, folder):
    document.save(folder / "out.glb")
    return GltfFile.from_glb((folder / "out.glb").read_bytes())


def settings_in(entry, engine):
    return entry.get("extras", {}).get("engineSettings", {}).get(engine, {})


def _subtree(node):
    return [node, *(each for child in node.children for each in _subtree(child))]
