"""Times reloading a script, and the Console, in the real window: python scripting.py MODEL ITEMS"""

import json
import statistics
import sys

from measuring import seconds
from window import fresh_window, longest_stall, median, run_until, wait

LOADING = "import okeditor\nscene = okeditor.load({model!r}).scene\n"
BUILDING = """from okeditor import Mesh, OkItem, OkScene
scene, mesh = OkScene(), Mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)])
for number in range({items}):
    item = OkItem(f"item{{number}}", mesh)
    item.position = number % 100 * 3, 0, number // 100 * 3
    scene.add_object(item)
"""


def reloading(window, script):
    """Returns the time until the new scene is drawn, and the longest stall."""
    files, canvas = window.workspace.files, window.viewport.canvas

    def until_drawn():
        files.reload()
        run_until(lambda: not files.loading and canvas.preparing is None)
        canvas.repaint()

    files.open(str(script), named=True)
    times = [(wait(window), seconds(until_drawn))[1] for _ in range(3)]
    return statistics.median(times), longest_stall(window, files.reload)


def console(window):
    window.panels.show("console")
    panel = window.panels.widgets["console"]

    def entry(source):
        return lambda at=0: panel.run(source)

    every_item = entry("for item in scene.objects_of('item'): item.move(0, 1, 0)")
    return {
        "Console: 1 + 1": median(window, entry("1 + 1")),
        "Console: move an object": median(window, entry("scene.roots[0].move(0, 1, 0)")),
        "Console: complete a path": median(window, lambda at: panel.prompt.completion_wanted.emit("scene.find('/z")),
        "Console: print 10,000 lines": median(window, entry("for line in range(10_000): print(line)")),
        "Console: move every item": (wait(window), seconds(every_item))[1],
        "longest stall: moving every item": longest_stall(window, every_item),
    }


def main(window, folder, model, items):
    results = {}
    sources = {
        "builds a tenth as many, one by one": BUILDING.format(items=int(items) // 10),
        "loads them": LOADING.format(model=model),
    }
    for number, (does, source) in enumerate(sources.items()):
        (script := folder / f"script{number}.py").write_text(source)
        until_drawn, stall = reloading(window, script)
        results |= {f"reload a script that {does}": until_drawn, f"longest stall: a script that {does}": stall}
    print(json.dumps(results | console(window)))


if __name__ == "__main__":
    with fresh_window() as (main_window, home):
        main(main_window, home, *sys.argv[1:])
