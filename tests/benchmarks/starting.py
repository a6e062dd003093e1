"""Runs the okeditor command, and prints the times of day at which its window is first painted, and shows its scene."""

import json
import os
import sys
import tempfile
import time

from okeditor.cli.main import main
from okeditor.ui import app

times = {}


class Watched(set):
    """Stands in for the set of open windows, to meet the window before it is shown."""

    def add(self, window):
        canvas, drawn = window.viewport.canvas, []

        def painted():
            if canvas.preparing is None and len(window.context.queue):
                drawn.append(True)

        def on_screen():
            if drawn:
                print(json.dumps(times | {"its scene on the screen": time.time()}), flush=True)
                os._exit(0)

        window.status.paintEvent = lambda event: times.setdefault("the first paint", time.time())
        canvas.painted.connect(painted)
        canvas.frameSwapped.connect(on_screen)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(XDG_CONFIG_HOME=home, XDG_STATE_HOME=home)
    app._open_windows, sys.argv = Watched(), ["okeditor"]
    main()
