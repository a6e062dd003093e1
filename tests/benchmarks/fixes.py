"""Runs `fix` on the demo and on every public model with blended materials, and prints the table of docs/fixes.md."""

import sys
import time
from pathlib import Path

import numpy as np
from measuring import table
from workloads import MODELS

from okeditor import Renderer, load

DEMO = Path(__file__).parents[2] / "resources" / "night-street.glb"


def out_of_reach(renderer, scene, views):
    """Wrong pixels in which draws cross, or hide each other in a ring: no order of draws mends those."""
    total = 0
    for each in views:
        findings = renderer.check(scene, each.view).findings if each.after else []
        stuck = [finding.where for finding in findings if finding.cause in ("intersecting", "cycle")]
        total += len(np.unique(np.concatenate([[], *stuck])))
    return total


def row(renderer, name, scene):
    started = time.perf_counter()
    repair = renderer.try_fix(scene, None)
    took = time.perf_counter() - started
    repair.apply(scene)
    stuck = out_of_reach(renderer, scene, repair.views)
    removed = f"{(repair.before - repair.after) / (repair.before - stuck):.0%}" if repair.before > stuck else ""
    unseen = f"{repair.held_out_before:,} to {repair.held_out_after:,}"
    cells = [name, f"{repair.before:,}", f"{repair.after:,}", f"{stuck:,}", removed, unseen, f"{took:.0f} s"]
    print(*cells, *(fix.title for fix in repair.applied), sep="; ", file=sys.stderr)
    return cells


def main():
    found = {path.parent.name: path for path in sorted(MODELS.glob("*/*")) if path.suffix in (".glb", ".gltf", ".obj")}
    scenes = (
        (name, load(path).scene) for name, path in ({"Demo": DEMO} | found).items() if name in (sys.argv[1:] or [name])
    )
    with Renderer() as renderer:
        table(
            ["Model", "Before", "After", "Crossing", "Removed of the rest", "Other views", "Time"],
            (
                row(renderer, name, scene)
                for name, scene in scenes
                if any(d.render_pass == "blended" for d in scene.draw())
            ),
        )


if __name__ == "__main__":
    main()
