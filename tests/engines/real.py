"""Pictures from the real engines. Each is kept on disk under a digest of all that it depends on."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import click
import numpy as np
import platformdirs
from PIL import Image

from engines.gltf_file import GltfFile
from engines.shots import digest

HERE = Path(__file__).parent
INSTANCING = "EXT_mesh_gpu_instancing"
CACHE = platformdirs.user_cache_path("okeditor-conformance")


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
            with tempfile.TemporaryDirectory() as work:
                jobs = []
                for path, shot in missing.items():
                    (model := Path(work, f"{digest(shot.glb)}.glb")).write_bytes(shot.glb)
                    jobs.append(shot.job | {"name": shot.name, "model": str(model), "out": str(path)})
                (jobs_file := Path(work, "jobs.json")).write_text(json.dumps(jobs))
                self.draw(jobs_file)
        if failed := sorted({shot.name for path, shot in missing.items() if not path.exists()}):
            raise click.ClickException(f"{self.title} did not draw {', '.join(failed)}: its errors are above.")
        return (np.asarray(Image.open(path).convert("RGB")) for path in paths)


@dataclass(frozen=True)
class WebEngine(RealEngine):
    package: str
    imports: tuple[str, ...] = ()  # The other adapters that its own one uses.

    @property
    def version(self):
        return json.loads((HERE / "node_modules" / self.package / "package.json").read_text())["version"]

    @property
    def sources(self):
        return [HERE / "web" / f"{name}.mjs" for name in (self.name, "page", *self.imports)]

    def draw(self, jobs_file):
        environment = {"CHROMIUM": shutil.which("chromium") or "chromium"} | os.environ
        subprocess.run(["node", HERE / "web" / "browser.mjs", self.name, jobs_file], env=environment, check=True)


class Godot(RealEngine):
    program = shutil.which(os.environ.get("GODOT", "godot"))
    sources = tuple(sorted((HERE / "godot").iterdir()))

    @cached_property
    def version(self):
        return subprocess.check_output([self.program, "--version"], text=True).partition(".stable")[0].strip()

    def draw(self, jobs_file):
        """The folder of the models becomes a project, which the editor imports with its defaults."""
        shutil.copytree(HERE / "godot", jobs_file.parent, dirs_exist_ok=True)
        command = [self.program, "--path", jobs_file.parent, "--audio-driver", "Dummy"]
        # The user's own editor settings are neither read nor written.
        environment = os.environ | {f"XDG_{kind}_HOME": str(CACHE / "godot") for kind in ("CONFIG", "DATA", "CACHE")}
        for options in (["--headless", "--import"], ["--resolution", "64x64", "--script", "draw.gd", "--", jobs_file]):
            subprocess.run([*command, *options], env=environment, stdout=subprocess.DEVNULL, check=True)


EXACT = WebEngine("exact", "three.js by depth peeling", "both", "three", ("threejs",))
ENGINES = {
    each.name: each
    for each in (
        WebEngine("threejs", "three.js", "srgb", "three"),
        WebEngine("babylon", "Babylon.js", "srgb", "babylonjs"),
        WebEngine("playcanvas", "PlayCanvas", "srgb", "playcanvas"),
        WebEngine("filament", "Filament", "linear", "filament", reads_gpu_instancing=False),
        Godot("godot", "Godot", "linear", reads_gpu_instancing=False),
    )
}


def run_trials(engine, trials):
    """Yields each trial with the engine's pictures of its shots, and its exact pictures or None."""
    peeled = EXACT.pictures([engine.as_loaded(each.exact_shot) for each in trials if each.exact_shot])
    pictures = engine.pictures([shot for each in trials for shot in each.shots])
    for trial in trials:
        yield trial, [next(pictures) for _ in trial.shots], next(peeled) if trial.exact_shot else None
