"""Pictures from the real engines. Each is kept on disk under a digest of all that it depends on."""

import base64
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import click
import numpy as np
import platformdirs
from PIL import Image

from engines.gltf_file import GltfFile
from engines.shots import digest
from okeditor import CaptureError
from okeditor.core.real.packages import WEB_ENGINES, find_installation
from okeditor.core.real.served_model import NODE_TAG
from okeditor.core.web.browser import Browser
from okeditor.core.web.viewer import PAGE, Statement, Viewer, view_message

HERE = Path(__file__).parent
INSTANCING = "EXT_mesh_gpu_instancing"
CACHE = platformdirs.user_cache_path("okeditor-conformance")
# Through the system's OpenGL the engines share okeditor's rasteriser. Chromium's own rounds edges otherwise.
BROWSER_ARGUMENTS = ("--use-angle=gl",)
# Peeling a model with hundreds of layers takes minutes.
TIMEOUT = 3600
LAMP_ON_CAMERA = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class RealEngine:
    """`name` is that of okeditor's profile. `blend_space` was measured: in the other, even a lone pane is wrong."""

    name: str
    title: str
    blend_space: str
    reads_gpu_instancing: bool = field(default=True, kw_only=True)

    def as_loaded(self, shot):
        """Instances that an engine never loads are no fault of its order, so the exact picture must lack them too."""
        if self.reads_gpu_instancing or INSTANCING.encode() not in shot.glb:
            return shot
        gltf = GltfFile.from_glb(shot.glb)
        for node in gltf.all("nodes"):
            node.get("extensions", {}).pop(INSTANCING, None)
        return replace(shot, glb=gltf.glb())

    def pictures(self, shots):
        """Returns an iterator over the pictures of the shots, as RGB bytes."""
        folder = CACHE / f"{self.name}-{digest(self.version.encode(), *(each.read_bytes() for each in self.sources))}"
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"{each.key}.png" for each in shots]
        if missing := {path: shot for path, shot in zip(paths, shots, strict=True) if not path.exists()}:
            print(f"Drawing {len(missing)} models in {self.title}", file=sys.stderr)
            self.draw(missing)
        if failed := sorted({shot.name for path, shot in missing.items() if not path.exists()}):
            raise click.ClickException(f"{self.title} did not draw {', '.join(failed)}: its errors are above.")
        return (np.asarray(Image.open(path).convert("RGB")) for path in paths)


class WebEngine(RealEngine):
    """It draws in the viewer that `check --real` uses."""

    sources = (*sorted(PAGE.glob("*.js")), *sorted((HERE / "web").glob("*.mjs")))

    @cached_property
    def installation(self):
        return find_installation(WEB_ENGINES[self.name], [HERE])

    @property
    def version(self):
        return self.installation.version

    def draw(self, shots):
        """Takes each shot by the path of its picture. After a failure the others go on, in a new page."""
        waiting = list(shots.items())
        with Browser(arguments=BROWSER_ARGUMENTS) as browser:
            while waiting:
                with closing(Viewer(browser, self.installation.packages, TIMEOUT, {"/suite/": HERE / "web"})) as viewer:
                    try:
                        self.start(viewer)
                        while waiting:
                            url = self.picture(viewer, waiting[0][1])
                            waiting.pop(0)[0].write_bytes(base64.b64decode(url.partition(",")[2]))
                            if self.installation.engine.needs_new_page:
                                break
                    except CaptureError as error:
                        print(f"{waiting.pop(0)[1].name}: {error}", file=sys.stderr)
                    for problem in viewer.problems:
                        print(problem, file=sys.stderr)

    def start(self, viewer):
        viewer.start(self.installation.engine.module, is_bare=True)

    def picture(self, viewer, shot):
        gltf = GltfFile.from_glb(shot.glb)
        for index, node in enumerate(gltf.all("nodes")):
            node["extras"] = {NODE_TAG: index}
        viewer.load(
            gltf.glb(), [Statement(each["owner"], _parts(gltf, each), each["code"]) for each in shot.statements]
        )
        return viewer.call(str, "pictures", _views(shot), self.blend_space == "linear", module="/suite/pictures.mjs")


class Exact(WebEngine):
    @cached_property
    def installation(self):
        return ENGINES["threejs"].installation

    def start(self, viewer):
        viewer.open()

    def picture(self, viewer, shot):
        return viewer.call(str, "pictures", viewer.serve(shot.glb), _views(shot), module="/suite/exact.mjs")


def _views(shot):
    return [view_message(each, each.near, each.far, LAMP_ON_CAMERA) for each in shot.views_under("threejs")]


def _parts(gltf, statement):
    """Returns the node and the range of each primitive that has the statement's object or material."""
    return [
        (index, at)
        for index, node in enumerate(gltf.all("nodes"))
        if "mesh" in node
        for at, each in enumerate(gltf.all("meshes")[node["mesh"]]["primitives"])
        if (node if statement["owner"] == "object" else gltf.all("materials")[each["material"]])["name"]
        == statement["name"]
    ]


class Godot(RealEngine):
    program = shutil.which(os.environ.get("GODOT", "godot"))
    sources = tuple(sorted((HERE / "godot").iterdir()))

    @cached_property
    def version(self):
        return subprocess.check_output([self.program, "--version"], text=True).partition(".stable")[0].strip()

    def draw(self, shots):
        with tempfile.TemporaryDirectory() as work:
            jobs = []
            for path, shot in shots.items():
                (model := Path(work, f"{digest(shot.glb)}.glb")).write_bytes(shot.glb)
                jobs.append(shot.job | {"name": shot.name, "model": str(model), "out": str(path)})
            self.run(Path(work), "draw.gd", jobs)

    def run(self, folder, script, jobs, project_settings=""):
        """The folder of the models becomes a project, which the editor imports with its defaults."""
        shutil.copytree(HERE / "godot", folder, dirs_exist_ok=True)
        with (folder / "project.godot").open("a") as project:
            project.write(project_settings)
        (jobs_file := folder / "jobs.json").write_text(json.dumps(jobs))
        command = [self.program, "--path", folder, "--audio-driver", "Dummy"]
        # The user's own editor settings are neither read nor written.
        environment = os.environ | {f"XDG_{kind}_HOME": str(CACHE / "godot") for kind in ("CONFIG", "DATA", "CACHE")}
        for options in (["--headless", "--import"], ["--resolution", "64x64", "--script", script, "--", jobs_file]):
            subprocess.run([*command, *options], env=environment, stdout=subprocess.DEVNULL, check=True)


EXACT = Exact("exact", "three.js by depth peeling", "both")
ENGINES = {
    each.name: each
    for each in (
        WebEngine("threejs", "three.js", "srgb"),
        WebEngine("babylon", "Babylon.js", "srgb"),
        WebEngine("playcanvas", "PlayCanvas", "srgb"),
        WebEngine("filament", "Filament", "linear", reads_gpu_instancing=False),
        Godot("godot", "Godot", "linear", reads_gpu_instancing=False),
    )
}


def run_trials(engine, trials):
    """Yields each trial with the engine's pictures of its shots, and its exact pictures or None."""
    peeled = EXACT.pictures([engine.as_loaded(each.exact_shot) for each in trials if each.exact_shot])
    pictures = engine.pictures([shot for each in trials for shot in each.shots])
    for trial in trials:
        yield trial, [next(pictures) for _ in trial.shots], next(peeled) if trial.exact_shot else None
