"""The command behind scripts/conformance."""

from fnmatch import fnmatch
from pathlib import Path

import click
from PIL import Image

from engines.real import ENGINES, EXACT
from engines.scoring import Answer, Truth, score, side_by_side
from engines.sets import UNLIT_SETS
from engines.shots import SIZE, framed
from engines.unlit import unlit_copy
from okeditor import Renderer
from okeditor.core.plugins import is_engine


@click.command()
@click.option("--engine", "engines", multiple=True, type=click.Choice(ENGINES), help="Only this engine.")
@click.option("--set", "sets", multiple=True, type=click.Choice(UNLIT_SETS), help="Only this set.")
@click.option("--model", "patterns", multiple=True, help="Only the models whose names match, as in 'random-*'.")
@click.option("--profile", help="Score this profile in place of each engine's own.")
@click.option("--pictures", type=click.Path(file_okay=False, path_type=Path), help="Write comparisons to this folder.")
def main(engines, sets, patterns, profile, pictures):
    """Draws the same views in the real engines and in okeditor, and compares them."""
    engines = [ENGINES[name] for name in engines or ENGINES]
    models = {name: read for each in sets or UNLIT_SETS for name, read in UNLIT_SETS[each].items()}
    shots = [
        framed(name, unlit_copy(read()))
        for name, read in models.items()
        if any(fnmatch(name, each) for each in patterns or "*")
    ]
    peeled, failed = EXACT.pictures(shots), False
    with Renderer(*SIZE) as renderer:
        for engine in engines:
            reals = engine.pictures(shots)
            print(f"\n{engine.title} {engine.version}\n{'':34}    real    ours precision recall  differs undecided")
            if not is_engine(profile or engine.name):
                continue
            for shot, real, exact in zip(shots, reals, peeled, strict=True):
                if real is None or exact is None:
                    print(f"{shot.name:34} not drawn")
                    continue
                truth, answer = (
                    Truth.of(real, exact, engine.blend_space),
                    Answer.of(renderer, shot, profile or engine.name),
                )
                s = score(truth, answer)
                failed |= not s.meets_bar
                print(
                    f"{shot.name:34} {s.real_wrong:7,} {s.our_wrong:7,} {s.precision:8.1%} {s.recall:7.1%} {s.difference:8.2%} {s.undecided:8.1%}{'' if s.meets_bar else '  MISS'}"
                )
                if pictures:
                    pictures.mkdir(parents=True, exist_ok=True)
                    Image.fromarray(side_by_side(truth, answer)).save(pictures / f"{engine.name}-{shot.name}.png")
    raise SystemExit(int(failed))


if __name__ == "__main__":
    main()
