"""Objects with code of their own: a district that can be shut, and a fence that submits its posts itself.

Open it with `okeditor examples/hooks.py`, and type `script.district.open = False` in the Console.
"""

import numpy as np

import okeditor
from okeditor import DrawQueue, Material, Mesh, OkItem, OkObject, OkScene

BOARD = Mesh([(-0.5, 0, 0), (0.5, 0, 0), (0.5, 1, 0), (-0.5, 1, 0)], [0, 1, 2, 0, 2, 3])
BRICK = Material(color=(0.7, 0.25, 0.15, 1), double_sided=True)
WOOD = Material(color=(0.6, 0.45, 0.2, 1), double_sided=True)


class District(OkObject):
    open = True

    def should_draw(self) -> bool:
        return self.open


class Fence(OkObject):
    posts = 13

    def draw_self(self, queue: DrawQueue) -> None:
        for x in np.linspace(-3, 3, self.posts):
            matrix = np.diag([0.25, 0.8, 1, 1])
            matrix[0, 3] = x
            queue.submit(BOARD, WOOD, matrix)


district, fence = District("district"), Fence("fence")
for number, height in enumerate((2, 3, 1.5)):
    house = OkItem(f"house {number + 1}", BOARD, material=BRICK)
    house.position, house.scaling = (2 * number - 2, 0, 0), (1.6, height, 1)
    district.attach(house, index=number)
fence.position = (0, 0, 1.5)

scene = OkScene("Street")
scene.add_object(district)
scene.add_object(fence)

okeditor.show(scene)
