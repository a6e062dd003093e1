"""Runs the okeditor command, and prints the time of day at which its window is first painted."""

import os
import sys
import tempfile
import time

from okeditor.cli.main import main
from okeditor.ui import app


def painted(event):
    print(time.time(), flush=True)
    os._exit(0)


class Watched(set):
    """Stands in for the set of open windows, to meet the window before it is shown."""

    def add(self, window):
        window.status.paintEvent = painted


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(XDG_CONFIG_HOME=home, XDG_STATE_HOME=home)
    app._open_windows, sys.argv = Watched(), ["okeditor"]
    main()
