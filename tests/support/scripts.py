"""Scene scripts, written as a user would."""

import os
import textwrap

PRELUDE = """\
import okeditor
from okeditor import Material, OkItem, OkObject, OkScene, View
def pane(name, z=0, color=(1, 0, 0, 0.5), cls=OkItem):
    corners = [(-1, -1, z), (1, -1, z), (1, 1, z), (-1, 1, z)]
    return cls(name, corners, [0, 1, 2, 0, 2, 3], Material(color=color, unlit=True, double_sided=True))
scene, house = OkScene(), OkObject("house")
house.attach(pane("far", -1, (0, 0, 1, 0.5)))
house.attach(pane("near", 1))
scene.add_object(house)
"""
# The number of the first line after it.
LINE = PRELUDE.count("\n") + 1
LEAVES_A_MARK = "open(__file__ + '.ran', 'w').close()"


def write_script(path, rest="", prelude=PRELUDE):
    """By replacing the file, as editors do."""
    path.with_suffix(".new").write_text(prelude + textwrap.dedent(rest))
    os.replace(path.with_suffix(".new"), path)
    return path


def has_run(path):
    return path.with_name(path.name + ".ran").exists()
