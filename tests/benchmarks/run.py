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
from peers import cities, models
from sweeps import sweeps
from web import web
from workloads import Workloads


def window(workloads):
    small, large = (child("window.py", "interactions", workloads.city(items)) for items in (1000, 100_000))
    table(["In the window", "1,000 items", "100,000 items"], ([key, ms(small[key]), ms(large[key])] for key in small))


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
    shown = statistics.median(-time.time() + child("starting.py") for _ in range(5))
    results = child("window.py", "endurance", workloads.city(1000))
    table(["The window", "Measured"], [["From the command to the first paint", ms(shown)], *results.items()])


_OF_FILES = (cities, models, edits, playing, diagnosis, layers, sweeps, saving, commands)
PARTS = {each.__name__: each for each in (*_OF_FILES, web, games, window, million, endurance)}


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
