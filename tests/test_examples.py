"""Every script in examples/: under plain Python with the real window, and under a command."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))

# Runs a script as Python does, and closes its window once that has drawn something.
WATCHED = """
import runpy, sys
from okeditor.ui.window import MainWindow

def show(window):
    def painted():
        if window.viewport.canvas.preparing is None and len(window.context.frame):
            context = window.context
            print("drawn", context.hook_errors, repr(window.viewport.canvas.problem), flush=True)
            context.document.saved = context.document.history.token
            window.viewport.canvas.painted.disconnect(painted)
            QTimer.singleShot(0, window.close)
    window.viewport.canvas.painted.connect(painted)
    window.setVisible(True)

from PySide6.QtCore import QTimer
MainWindow.show = show
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def python(*arguments, cwd):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=90, cwd=cwd)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout


def test_there_are_examples():
    assert len(EXAMPLES) >= 3


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_draws(example, tmp_path):
    assert "drawn {} ''" in python("-c", WATCHED, example, cwd=tmp_path)
    if "QApplication" not in example.read_text():
        assert json.loads(python("-m", "okeditor", "order", example, "--json", cwd=tmp_path))["draws"]
