"""The command behind scripts/conformance."""

from fnmatch import fnmatchcase
from pathlib import Path

import click
import numpy as np
from PIL import Image

from engines.real import ENGINES, Godot, run_trials
from engines.scoring import FEW_PIXELS, Score
from engines.sets import SETS, trials_of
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
def main(engines, sets, patterns, profile, pictures):
    """Draws the same views in the real engines and in okeditor, and compares them. Exits with 1 if a trial fails.

    Godot 4 is taken from $GODOT or the PATH, and the public models from $OKEDITOR_MODELS.
    """
    scores = {}
    with Renderer(*SIZE) as renderer:
        for engine in (ENGINES[name] for name in engines or ENGINES):
            if isinstance(engine, Godot) and not engine.program:
                continue
            for set_name in sets or SETS:
                makers = trials_of(set_name, engine.name)
                names = [name for name in makers if any(fnmatchcase(name, each) for each in patterns or ["*"])]
                trials = [makers[name](DIRECTIONS) for name in names]
                for index, (trial, real, peeled) in enumerate(run_trials(engine, trials)):
                    if any(each is None for each in real):
                        print(trial.name, "not drawn")
                        continue
                    score, panels = trial.judge(
                        renderer, profile or engine.name, **trial.evidence(engine, real, peeled)
                    )
                    if not index:
                        print(f"\n{f'{engine.title} {engine.version}: {set_name}':40} {score.HEADING}")
                    print(f"{'' if score.meets_bar else 'MISS':4} {trial.name:35} {score}", flush=True)
                    scores.setdefault(engine, []).append(score)
                    if pictures:
                        pictures.mkdir(parents=True, exist_ok=True)
                        path = pictures / f"{engine.name}-{set_name}-{trial.name}.png"
                        Image.fromarray(np.hstack([real[0], *panels])).save(path)
    print()
    for row in (COLUMNS, ["---"] * len(COLUMNS), *(_summary(*each) for each in scores.items())):
        print("|", " | ".join(row), "|")
    raise SystemExit(not all(each.meets_bar for own in scores.values() for each in own))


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
