"""Records the blended order of real three.js and Babylon.js in orders.json. Needs Chromium, and npm install here."""

import json
import sys
from contextlib import closing
from pathlib import Path

from okeditor.core.real.packages import WEB_ENGINES, find_installation
from okeditor.core.web.browser import Browser
from okeditor.core.web.viewer import Viewer

HERE = Path(__file__).parent

if __name__ == "__main__":
    sys.path.insert(0, str(HERE.parent))
    from support.engine_scenes import engine_scenes

    found = {name: find_installation(WEB_ENGINES[name], [HERE]) for name in ("threejs", "babylon")}
    record = {"versions": {name: each.version for name, each in found.items()}}
    packages = {name: folder for each in found.values() for name, folder in each.packages.items()}
    with Browser() as browser, closing(Viewer(browser, packages, more_files={"/suite/": HERE / "web"})) as viewer:
        viewer.open()
        for name, scene in engine_scenes().items():
            record[name] = {each: viewer.call(list[str], each, *scene, module="/suite/orders.mjs") for each in found}
    lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in record.items()]
    (HERE / "orders.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
