"""Runs the benchmarks on cities from a fresh seed, and prints Markdown tables."""

import argparse
import os
import platform
import secrets
import statistics
import tempfile
import time

# As the okeditor command does: idle BLAS threads spin on the cores that a software rasteriser needs.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# An installed program does not compile itself at each start.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

from commands import commands
from games import games
from layers import layers
from library import diagnosis, edits, playing, saving
from measuring import child, ms, table
from objects import emitters, visibility
from peers import cities, models
from sweeps import sweeps
from web import web
from workloads import Workloads


def _small_and_large(title, measure):
    small, large = measure(1000), measure(100_000)
    table([title, "1,000 items", "100,000 items"], ([key, ms(small[key]), ms(large[key])] for key in small))


def window(workloads):
    _small_and_large("In the window", lambda items: child("window.py", "interactions", workloads.city(items)))


def browsing(workloads):
    files = workloads.city(100_000), workloads.city(10_000, textures=1000)
    many, textured = (child("window.py", "browsing", path) for path in files)
    rows = ([key, ms(many[key]), ms(textured[key])] for key in many)
    table(["Longest stall", "100,000 items", "10,000 items, 1,000 textures"], rows)


def scripts(workloads):
    _small_and_large("Scripts and the Console", lambda items: child("scripting.py", workloads.city(items), items))


def million(workloads):
    runs = [
        child("window.py", "workflow", workloads.city(items, unique=unique))
        for unique in (False, True)
        for items in (100_000, 1_000_000)
    ]

    def cells(key):
        shown = [f"{each[key]:,.0f} MB" if key == "peak memory" else ms(each[key]) for each in runs]
        for at in (1, 3):
            shown[at] += f" ({runs[at][key] / runs[at - 1][key]:.1f}x)"
        return [key, *shown]

    table(
        ["In the window", "100,000, shared", "1,000,000, shared", "100,000, unique", "1,000,000, unique"],
        map(cells, runs[0]),
    )


def endurance(workloads):
    starts = [(time.time(), child("starting.py")) for _ in range(5)]
    shown = [
        [f"From the command to {key}", ms(statistics.median(times[key] - start for start, times in starts))]
        for key in starts[0][1]
    ]
    results = child("window.py", "endurance", workloads.city(1000))
    table(["The window", "Measured"], [*shown, *results.items()])


_OF_FILES = (cities, models, edits, playing, emitters, visibility, diagnosis, layers, sweeps, saving, commands)
PARTS = {each.__name__: each for each in (*_OF_FILES, web, games, window, browsing, scripts, million, endurance)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    print(f"Seed {options.seed}; {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            PARTS[name](Workloads(folder, options.seed))


if __name__ == "__main__":
    main()
