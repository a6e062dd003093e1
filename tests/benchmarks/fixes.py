"""Runs `okeditor fix` on public models, judges each result in the real engines, and prints the table of docs/fixes.md.

PYTHONPATH=tests xvfb-run -a .venv/bin/python tests/benchmarks/fixes.py [--engine NAME] [--code] [MODEL ...]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
from engines.fixed import JUDGES, judge_all, prepared, side_by_side
from measuring import table
from workloads import MODELS

from okeditor import CaptureError

BLENDED_SET = (
    "AnimatedCat BathDay CandleHolder CrystalBall EnergyCore Ghostie GlassTable GlassVaseFlowers HumanDNA Jellyfish "
    "KnightCat Larynx Martini MuscleCar SmallBush Smoke SunglassesKhronos TreeLowPoly WhiteDwarf"
)
# Below this, over all its views, a model has nothing to lose.
LEAST_ERROR = 1000


def timed(*arguments):
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "okeditor", *arguments, "--json"], capture_output=True, check=False)
    return json.loads(done.stdout), time.perf_counter() - started


def fixed(name, engine, folder, with_code, for_all):
    """Returns the original, its fixed copy, and the time of the fix in default sweeps."""
    model = prepared(
        next(each for each in sorted((MODELS / name).iterdir()) if each.suffix in (".glb", ".gltf")), engine
    )
    output, sweep = folder / f"{name}-{engine}.glb", timed("check", model, "--engine", engine)[1]
    options = [] if for_all else ["--engine", engine, *(["--code", output.with_suffix(".txt")] if with_code else [])]
    result, took = timed("fix", model, "-o", output, *options)
    steps = [each["title"] for each in result["applied"]]
    print(name, engine, f"{took:.1f} s, {took / sweep:.1f} sweeps", result["cost"], steps, file=sys.stderr)
    return model, output, took / sweep


def cell(result):
    if isinstance(result, CaptureError) or result.blockers:
        return "not judged"
    if result.before < LEAST_ERROR:
        return f"{result.before:,} to {result.after:,}"
    return f"{1 - result.after / result.before:.1%}"


@click.command()
@click.argument("names", nargs=-1)
@click.option("--engine", "engines", multiple=True, type=click.Choice(JUDGES))
@click.option("--code", "with_code", is_flag=True, help="Allow engine settings.")
@click.option("--for-all", is_flag=True, help="Tell `fix` no engine.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="For the fixed models, and pictures.")
def main(names, engines, with_code, for_all, keep):
    names, engines, columns, times = names or BLENDED_SET.split(), engines or tuple(JUDGES), [], []
    with tempfile.TemporaryDirectory() as temporary:
        (folder := keep or Path(temporary)).mkdir(parents=True, exist_ok=True)
        for engine in engines:
            runs = [fixed(name, engine, folder, with_code, for_all) for name in names]
            times.append([each[2] for each in runs])
            results = judge_all([each[:2] for each in runs], engine)
            judged = {name: each for name, each in zip(names, results, strict=True) if cell(each) != "not judged"}
            for name, result in judged.items():
                side_by_side(result).save(folder / f"{name}-{engine}.png", compress_level=1)
                print(name, engine, result.before, result.after, cell(result), file=sys.stderr)
            gains = [1 - each.after / each.before for each in judged.values() if each.before >= LEAST_ERROR]
            columns.append([*map(cell, results), f"{statistics.median(gains):.1%}" if gains else ""])
    slowest = list(map(max, zip(*times, strict=True)))
    sweeps = [f"{each:.1f}" for each in (*slowest, statistics.median(slowest))]
    headers = ["Model", *(JUDGES[each].title for each in engines), "Time, in sweeps"]
    table(headers, zip([*names, "Median"], *columns, sweeps, strict=True))


if __name__ == "__main__":
    main()
