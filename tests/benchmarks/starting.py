"""Runs the okeditor command, and prints the time of day at which its window is first painted."""

import os
import sys
import tempfile
import time

from okeditor.cli.main import main


def painted(bar, event):
    print(time.time(), flush=True)
    os._exit(0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(XDG_CONFIG_HOME=home, XDG_STATE_HOME=home)
    from okeditor.ui.panels.status import StatusBar

    StatusBar.paintEvent, sys.argv = painted, ["okeditor"]
    main()
