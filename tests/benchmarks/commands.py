"""Each command, from the start of its process to the end."""

import subprocess
import sys
from functools import partial

from measuring import seconds, table


def _run(*arguments):
    done = subprocess.run([sys.executable, "-m", "okeditor", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)


def commands(workloads):
    out, sizes = workloads.folder / "out", (1000, 100_000)
    lines = {
        "tree": ["tree", "--json"],
        "order": ["order", "--json"],
        "stats": ["stats", "--json"],
        "render": ["render", "-o", f"{out}.png"],
        "pixel": ["pixel", 640, 360],
        "check, one view": ["check", "--eye", "300,400,700"],
        "check, a sweep": ["check"],
        "play, 12 frames": ["play", "--seconds", 0.2, "--orbit"],
        "convert to .gltf": ["convert", f"{out}.gltf"],
    }

    def rows():
        yield ["--help", f"{seconds(_run, '--help'):.2f} s", ""]
        for name, (command, *rest) in lines.items():
            yield [name, *(f"{seconds(partial(_run, command, workloads.city(items), *rest)):.2f} s" for items in sizes)]
        yield ["diff", *(f"{seconds(_run, 'diff', *[workloads.city(items)] * 2):.2f} s" for items in sizes)]

    table(["Command", *(f"{items:,} items" for items in sizes)], rows())
