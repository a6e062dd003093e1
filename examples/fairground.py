"""A scene that runs: a carousel of glass, a cart that drives through a trigger, smoke, fog, a lamp and a sky.

Open it with `okeditor examples/fairground.py` and press Space. Record, in the Motion panel, finds the stale orders.
"""

import math

import okeditor
from okeditor import Emitter, Material, Mesh, OkItem, OkScene, View

PANE = Mesh([(-0.8, 0, 0), (0.8, 0, 0), (0.8, 2, 0), (-0.8, 2, 0)], [0, 1, 2, 0, 2, 3])
COLORS = {"red": (1, 0.1, 0.1), "yellow": (1, 0.8, 0), "green": (0, 0.8, 0.3), "blue": (0.1, 0.3, 1)}


class Rider(OkItem):
    """Goes round the middle. It is a root, so the engine sorts it; but only every twelfth frame."""

    def __init__(self, name: str, turn: float) -> None:
        super().__init__(name, PANE, material=Material((*COLORS[name], 0.6), name=name, double_sided=True))
        self.start = turn
        self.reset_self()
        self.step_self(0)

    def reset_self(self) -> None:
        self.turn = self.start

    def step_self(self, dt: float) -> None:
        self.turn += dt * 1.5
        self.position = (0.7 * math.cos(self.turn), 0.3, 1.8 * math.sin(self.turn))


scene = OkScene("Fairground")
scene.add("sky")
ground = scene.add("terrain", position=(0, -0.4, 0))
ground.scale = (40, 8, 40)
for number, name in enumerate(COLORS):
    scene.add_object(Rider(name, number * math.pi / 2))

cart = scene.add("box", position=(-6, 0.5, 3.5))
cart.name, cart.speed = "cart", (2, 0, 0)
scene.add("emitter", cart, position=(-6, 1, 3.5)).set_traits(emitter=Emitter(rate=12, size=0.6))

lamp = scene.add("billboard", position=(3.5, 2.6, 3))
lamp.name = "lamp"
gate = scene.add("trigger", position=(3, 0.8, 3.5))
gate.name = "gate"
gate.on_enter = lambda other: lamp.edit_material(color=(0.2, 1, 0.3, 1))
scene.add("fog", position=(-5, 1, -4))
scene.add("sound", position=(5, 1, -2))

okeditor.show(scene, View(eye=(1, 3.5, 12), target=(0, 1.2, 0)))
