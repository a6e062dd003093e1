"""Seeded scenes that mix all that an engine's import and order depend on."""

import random

import numpy as np

from engines.building import SceneBuilder, box, pane


def _blob():
    """An alpha texture that is solid in the middle, and fades to clear corners."""
    y, x = np.mgrid[-1:1:16j, -1:1:16j]
    return np.clip(2.2 - 2 * np.hypot(x, y), 0, 1)


def random_scene(seed, engine, one_opaque_material=False):
    """Every third scene shares meshes between nodes."""
    rng, scene = random.Random(seed), SceneBuilder()
    kinds = {
        "thin": {"color": (1, 1, 1, 0.35)},
        "dense": {"color": (1, 1, 1, 0.7)},
        "film": {"color": (1, 1, 1, 0.55)},
        "solid-blend": {"color": (1, 1, 1, 1)},
        "leaf": {"color": (1, 1, 1, 1), "alpha_texture": _blob()},
        "cut-out": {"color": (1, 1, 1, 1), "alpha_texture": _blob(), "mode": "MASK"},
        "opaque": {"color": (1, 1, 1, 1), "mode": "OPAQUE"},
    }
    if one_opaque_material:
        kinds["cut-out"]["mode"] = "BLEND"
    materials = [scene.material(name, **kind, doubleSided=rng.random() < 0.5) for name, kind in kinds.items()]

    def three(low, high):
        return [round(rng.uniform(low, high), 3) for _ in range(3)]

    def primitive():
        shapes = [
            rng.choice([pane, pane, box])(three(0.7, 1.8), three(-0.7, 0.7)) for _ in range(rng.choice([1, 1, 3]))
        ]
        return scene.primitive(np.concatenate(shapes), rng.choice(materials), indexed=rng.random() < 0.85)

    meshes, nodes = [], []
    for number in range(rng.randint(5, 11)):
        if seed % 3 == 1 and meshes and rng.random() < 0.5:
            mesh = rng.choice(meshes)
        else:
            meshes.append(mesh := scene.mesh(*(primitive() for _ in range(rng.choice([1, 1, 2, 3])))))
        turn = np.array([*three(-1, 1), rng.uniform(-1, 1)])
        place = {
            "translation": three(-1.2, 1.2),
            "rotation": np.round(turn / np.linalg.norm(turn), 7).tolist(),
            "scale": (np.array(three(0.8, 1.2)) * (rng.choice([1, 1, 1, -1]), 1, 1)).tolist(),
        }
        parent = rng.choice(nodes) if nodes and rng.random() < 0.4 else None
        nodes.append(scene.node(f"n{number}", parent, mesh=mesh, **place))
    return _without_ties(scene) if engine == "filament" else scene


def _without_ties(scene):
    """Leaves each mesh at most one BLEND primitive, in first place. The others become opaque.

    Filament's order is otherwise down to chance. The primitives of a mesh tie in an unstable sort, and a two-sided one
    that follows an opaque one inherits a bit of its sort key, which can put the front faces first.
    """
    materials = scene.all("materials")
    opaque = next(at for at, each in enumerate(materials) if each["name"] == "opaque")
    for mesh in scene.all("meshes"):
        mesh["primitives"].sort(key=lambda each: materials[each["material"]]["alphaMode"] != "BLEND")
        for primitive in mesh["primitives"][1:]:
            if materials[primitive["material"]]["alphaMode"] == "BLEND":
                primitive["material"] = opaque
    return scene
