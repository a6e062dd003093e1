"""Tries an installed okeditor as a user would. Run it with that installation's Python, away from the checkout."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

import okeditor

PACKAGE = Path(okeditor.__file__).parent
DEMO = PACKAGE / "resources" / "night-street.glb"
VIEW = ["--size", "320x180", "--eye", "12,6,14"]


def run(*arguments):
    command = Path(sysconfig.get_path("scripts"), "okeditor")
    return subprocess.run([command, *arguments], stdout=subprocess.PIPE, text=True, timeout=120)


assert PACKAGE.is_relative_to(sys.prefix), PACKAGE
assert (PACKAGE / "py.typed").exists(), PACKAGE
assert all(getattr(okeditor, name) for name in dir(okeditor))

assert run("render", DEMO, "-o", "demo.png", *VIEW).returncode == 0
assert len(Image.open("demo.png").getcolors(320 * 180)) > 100

checked = run("check", DEMO, "--json", "--html", "demo.html", "--max-wrong", "0", *VIEW)
assert checked.returncode == 1
assert json.loads(checked.stdout)["files"][0]["findings"]
assert "data:image/png" in Path("demo.html").read_text()

application = QApplication([])
window = okeditor.show(okeditor.load(DEMO))
canvas = window.viewport.canvas
canvas.painted.connect(lambda: canvas.preparing is None and application.exit(0))
QTimer.singleShot(120_000, lambda: application.exit(1))
assert application.exec() == 0
assert not canvas.problem
assert len(window.context.frame)
window.close()
print("The installed package renders, checks and opens its window.")
