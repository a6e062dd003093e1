"""The command behind scripts/conformance."""

from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import click
import numpy as np
from PIL import Image

from engines.real import ENGINES, Godot, run_trials
from engines.recording import record
from engines.scoring import FEW_PIXELS, Score
from engines.sets import LEFT_TO_CHANCE, SETS, absent_models, trials_of
from engines.shots import DIRECTIONS, SIZE
from engines.transmission import GlassScore
from engines.trials import SettingScore
from okeditor import Renderer
from okeditor.core.plugins import BUILT_IN_ENGINES

COLUMNS = (
    "Engine",
    "Unlit models that meet the bar",
    f"With over {FEW_PIXELS} wrong pixels",
    "Worst precision",
    "Worst recall",
    "Worst difference",
    "Transmission",
    "Settings",
)


@click.command()
@click.option("--engine", "engines", multiple=True, type=click.Choice(ENGINES), help="Only this engine. Repeatable.")
@click.option("--set", "sets", multiple=True, type=click.Choice(SETS), help="Only this set. Repeatable.")
@click.option("--model", "patterns", multiple=True, help="Only names that match, such as 'random-*'. Repeatable.")
@click.option("--profile", type=click.Choice(BUILT_IN_ENGINES), help="Score this profile against every engine.")
@click.option("--pictures", type=click.Path(file_okay=False, path_type=Path), help="Write comparisons to this folder.")
@click.option("--record", "records", is_flag=True, help="Only renew the recordings that the tests read.")
def main(engines, sets, patterns, profile, pictures, records):
    """Draws the same views in the real engines and in okeditor, and compares them. Exits with 1 if a trial fails.

    Godot 4 is taken from $GODOT or the PATH, and the public models from $OKEDITOR_MODELS.
    """
    chosen, skipped = [ENGINES[name] for name in engines or ENGINES], []
    if ENGINES["godot"] in chosen and not Godot.program:
        chosen.remove(ENGINES["godot"])
        skipped.append("Godot. Put Godot 4 on the PATH as godot, or name it in GODOT.")
    if records:
        scores = {}
        for engine in chosen:
            record(engine)
    else:
        if absent := [name for each in sets or SETS for name in absent_models(each)]:
            skipped.append(f"{', '.join(dict.fromkeys(absent))}. Name the folder of these models in OKEDITOR_MODELS.")
        for engine in (each for each in chosen if each.name in LEFT_TO_CHANCE):
            skipped.append(f"{', '.join(LEFT_TO_CHANCE[engine.name])} in {engine.title}, which breaks ties by chance.")
        with Renderer(*SIZE) as renderer:
            compare = partial(_compare, renderer, patterns or ["*"], profile, pictures)
            scores = {engine: [each for name in sets or SETS for each in compare(engine, name)] for engine in chosen}
        print()
        for row in (COLUMNS, ["---"] * len(COLUMNS), *(_summary(*each) for each in scores.items())):
            print("|", " | ".join(row), "|")
    for each in skipped:
        click.secho(f"SKIPPED: {each}", err=True, fg="red", bold=True)
    if not (chosen if records else any(scores.values())):
        raise click.UsageError("These options leave nothing to run.")
    raise SystemExit(int(not all(each.meets_bar for own in scores.values() for each in own)))


def _compare(renderer, patterns, profile, pictures, engine, set_name):
    """Prints and yields the score of each trial of a set."""
    makers = trials_of(set_name, engine.name)
    trials = [make(DIRECTIONS) for name, make in makers.items() if any(fnmatchcase(name, each) for each in patterns)]
    for trial, real, peeled in run_trials(engine, trials):
        score, panels = trial.judge(renderer, profile or engine.name, **trial.evidence(engine, real, peeled))
        if trial is trials[0]:
            print(f"\n{f'{engine.title} {engine.version}: {set_name}':41} {score.HEADING}")
        print(f"{'' if score.meets_bar else 'MISS':4} {trial.name:36} {score}", flush=True)
        if pictures:
            pictures.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.hstack([real[0], *panels])).save(pictures / f"{engine.name}-{set_name}-{trial.name}.png")
        yield score


def _summary(engine, scores):
    unlit, glass, settings = (
        [each for each in scores if type(each) is kind] for kind in (Score, GlassScore, SettingScore)
    )
    counted = [each for each in unlit if each.is_counted]

    def met(own):
        return f"{sum(each.meets_bar for each in own)} of {len(own)}" if own else ""

    def worst(choose, values):
        return f"{choose(values):.1%}" if values else ""

    return (
        f"{engine.title} {engine.version}",
        met(unlit),
        met(counted),
        worst(min, [each.precision for each in counted]),
        worst(min, [each.recall for each in counted]),
        worst(max, [each.difference for each in unlit]),
        met(glass),
        met(settings),
    )


if __name__ == "__main__":
    main(prog_name="scripts/conformance")
