"""Seeded stacks of panes whose order hangs on the bounds that a loader gives them."""

import numpy as np

from engines.building import SQUARE_INDICES, SceneBuilder, box, pane

LAYERS = 6


def _stack(seed):
    """Returns the scene and each layer's quads. A small box far to one side pulls a layer's centre off its pane."""
    rng, scene = np.random.default_rng(seed), SceneBuilder()
    material = scene.material("film", (1, 1, 1, 0.6))
    layers = [
        np.concatenate([pane(2.5, (*rng.uniform(-0.3, 0.3, 2), z)), box(0.2, rng.uniform(-1.5, 1.5, 3))])
        for z in np.linspace(-0.6, 0.6, LAYERS)
    ]
    return rng, scene, material, layers


def skinned(seed):
    """The pane and the box follow different joints, which are not in their bind pose."""
    rng, scene, material, layers = _stack(seed)
    root = scene.node("armature")
    for number, quads in enumerate(layers):
        primitive, joints = scene.primitive(quads, material), np.zeros((4 * len(quads), 4))
        joints[4:, 0] = 1
        primitive["attributes"] |= {
            "JOINTS_0": scene.add_values(joints, 5121),
            "WEIGHTS_0": scene.add_values(np.tile([1, 0, 0, 0], (len(joints), 1))),
        }
        hip = scene.node(f"hip{number}", root)
        hand = scene.node(f"hand{number}", hip, translation=np.round(rng.uniform(-1, 1, 3), 3).tolist())
        scene.node(f"n{number}", mesh=scene.mesh(primitive), skin=scene.add("skins", {"joints": [hip, hand]}))
    return scene


def morphed(seed):
    """A target moves the box, and in the last scene some default weights are 1."""
    rng, scene, material, layers = _stack(seed)
    for number, quads in enumerate(layers):
        primitive, offsets = scene.primitive(quads, material), np.zeros((4 * len(quads), 3))
        offsets[4:] = rng.uniform(-1, 1, 3)
        primitive["targets"] = [{"POSITION": scene.add_values(offsets)}]
        mesh = scene.mesh(primitive)
        scene.all("meshes")[mesh]["weights"] = [number % 2 * (seed == 2)]
        scene.node(f"n{number}", mesh=mesh)
    return scene


def sharing_vertices(seed):
    """Each layer's positions have the box, but its indices only the pane."""
    _, scene, material, layers = _stack(seed)
    for number, quads in enumerate(layers):
        primitive = scene.primitive(quads, material) | {"indices": scene.add_values(SQUARE_INDICES, 5123)}
        scene.node(f"n{number}", mesh=scene.mesh(primitive))
    return scene


BOUNDS_SCENES = {
    f"{make.__name__.replace('_', '-')}-{seed}": lambda make=make, seed=seed: make(seed)
    for make in (skinned, morphed, sharing_vertices)
    for seed in range(3)
}
