"""Three panes of glass in one group draw in tree order, so they are right from the front and wrong from behind.

okeditor examples/panes.py          the window, which follows each change to this file
okeditor check examples/panes.py    finds the view that is wrong
"""

import okeditor
from okeditor import Material, OkItem, OkObject, OkScene, View

CORNERS, INDICES = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], [0, 1, 2, 0, 2, 3]
COLORS = {"blue": (0.1, 0.3, 1), "green": (0.1, 0.9, 0.2), "red": (1, 0.1, 0.1)}

window = OkObject("window")
for place, (name, color) in enumerate(COLORS.items()):
    pane = OkItem(name, CORNERS, INDICES, Material(color=(*color, 0.6), double_sided=True, unlit=True))
    pane.position = (0, 0, place - 1)
    window.attach(pane, index=place)

scene = OkScene("Panes")
scene.add_object(window)

okeditor.show(scene, View(eye=(3, 2, 7), target=(0, 0, 0)))
