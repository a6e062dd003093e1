"""Runs every benchmark on cities from a fresh seed, and prints Markdown tables."""

import argparse
import json
import os
import platform
import secrets
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from city import half_width, write_city
from contenders import orbit, seconds

from okeditor import Renderer, View, load

HERE = Path(__file__).parent
MODELS = Path(os.environ.get("OKEDITOR_MODELS", HERE.parents[2] / "shared" / "models"))


def child(script, *arguments):
    result = subprocess.run([sys.executable, HERE / script, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return json.loads(result.stdout.splitlines()[-1])


def table(*rows):
    print(
        "\n".join("| " + " | ".join(row) + " |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])) + "\n",
        flush=True,
    )


def median(action, tries=5):
    action()
    return statistics.median(seconds(action) for _ in range(tries))


def against_panda(name, path, items):
    ours, theirs = (
        child("contenders.py", each, path, half_width(items), 20 if items < 50_000 else 8)
        for each in ("okeditor", "panda3d")
    )
    if not 0.8 < ours["covered"] / theirs["covered"] < 1.25:
        sys.exit(f"{name}: the two pictures do not show the same city")

    def cell(key, scale, unit):
        return f"{ours[key] * scale:,.0f} / {theirs[key] * scale:,.0f} {unit} (**{theirs[key] / ours[key]:.1f}x**)"

    return [name, cell("frame", 1000, "ms"), cell("open", 1000, "ms"), cell("memory", 1, "MB")]


def diagnosis(name, path, view):
    with Renderer() as renderer:
        scene = load(path).scene
        view = view or renderer.render(scene).draws.view
        frame = median(lambda: renderer.render(scene, view))
        costs = (
            median(lambda: renderer.check(scene, view)),
            median(lambda: renderer.check(scene), 1),
            seconds(lambda: renderer.check(scene, view).advice),
        )
    return [
        name,
        f"{frame * 1000:.0f} ms",
        f"{costs[0] / frame:.1f} frames",
        f"{costs[1] / frame:.0f} frames",
        f"{costs[2] / frame:.1f} frames",
    ]


def saving(name, path):
    def save():
        document = load(path)
        document.scene.roots[0].move(0, 1, 0)
        return seconds(document.save, path.with_name("saved.glb"))

    return [
        name,
        f"{median(lambda: load(path), 3) * 1000:,.0f} ms",
        f"{np.median([save() for _ in range(3)]) * 1000:,.0f} ms",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    seed = parser.parse_args().seed
    print(f"Seed {seed}; {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    with tempfile.TemporaryDirectory() as folder:
        cities = {
            f"{items:,} items, {kind} meshes": (
                write_city(Path(folder) / f"{items}{kind}.glb", items, kind == "unique", seed),
                items,
            )
            for items in (1000, 10_000, 100_000)
            for kind in ("shared", "unique")
        }
        table(
            ["okeditor / Panda3D", "Frame", "File to first frame", "Peak memory"],
            *(against_panda(name, *city) for name, city in cities.items()),
        )

        windows = [child("window.py", cities[f"{items:,} items, shared meshes"][0]) for items in (1000, 100_000)]
        table(
            ["In the window", "1,000 items", "100,000 items"],
            *([key, *(f"{each[key] * 1000:.0f} ms" for each in windows)] for key in windows[0]),
        )

        scenes = [("10,000 items", cities["10,000 items, shared meshes"][0], View(eye=orbit(half_width(10_000), 1)[0]))]
        scenes += [
            (name, path, None) for name in ("LittlestTokyo", "KnightCat") for path in MODELS.glob(f"{name}/*.gl*")
        ]
        table(
            ["Diagnosis", "Frame", "Findings of one view", "Sweep", "Findings and advice"],
            *(diagnosis(*each) for each in scenes),
        )
        table(
            ["Saving", "Open", "Save after one edit"],
            *(saving(name, city[0]) for name, city in list(cities.items())[2:]),
        )


if __name__ == "__main__":
    main()
