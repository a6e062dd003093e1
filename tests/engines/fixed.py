"""The benchmark of fixes: the visible error of originals and of their fixed copies in the real engines.

PYTHONPATH=tests xvfb-run -a .venv/bin/python -m engines.fixed --engine godot ORIGINAL FIXED [ORIGINAL FIXED ...]
"""

import gzip
import pickle
import statistics
from pathlib import Path

import click
import numpy as np
from PIL import Image

from engines import fix_views
from engines.gltf_file import GltfFile
from engines.godot_judge import GodotJudge
from engines.real import CACHE
from engines.shots import digest
from engines.web_judge import WebJudge
from okeditor import CaptureError, NotJudged, load

JUDGES = {"threejs": WebJudge("threejs"), "babylon": WebJudge("babylon"), "godot": GodotJudge()}
GLOSSY = "KHR_materials_pbrSpecularGlossiness"
# In the picture of what remains, the faintest error has this much red, and each further level adds this much.
FAINTEST, GAIN = 90, 4


def prepared(model, engine):
    """Returns the file to fix and to give as the original. It is the model itself, unless the engine misreads that.

    three.js no longer reads specular-glossiness materials, and draws them solid white. It gets a converted copy.
    """
    model = Path(model)
    if engine != "threejs" or GLOSSY.encode() not in model.read_bytes():
        return model
    gltf = GltfFile.read(model)
    for material in gltf.all("materials"):
        if (glossy := material.get("extensions", {}).pop(GLOSSY, None)) is not None:
            own = {
                f"baseColor{kind}": glossy[f"diffuse{kind}"]
                for kind in ("Factor", "Texture")
                if f"diffuse{kind}" in glossy
            }
            finish = {"metallicFactor": 0, "roughnessFactor": 1 - glossy.get("glossinessFactor", 1)}
            material["pbrMetallicRoughness"] = own | finish
    path = CACHE / "converted" / model.absolute().parent.name / f"{model.stem}.glb"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gltf.glb())
    return path


def judged(original, fixed, engine):
    """Returns the visible error before and after. For many models `judge_all` is faster, since it starts once."""
    [result] = judge_all([(original, fixed)], engine)
    if isinstance(result, CaptureError):
        raise result
    if result.blockers:
        raise NotJudged(f"not judged: {result.blockers[0]}")
    return result.before, result.after


def judge_all(pairs, engine, seed=0):
    """Takes paths of originals and of fixed models. Returns a Confirmation or a CaptureError for each pair."""
    results = references_of([Path(original) for original, _ in pairs], engine, seed)
    usable = [at for at, each in enumerate(results) if not isinstance(each, CaptureError)]
    subjects = [(load(pairs[at][1]), results[at]) for at in usable]
    for at, result in zip(usable, JUDGES[engine].confirmations(subjects) if usable else (), strict=True):
        results[at] = result
    return results


def references_of(originals, engine, seed=0):
    """Returns the References or a CaptureError for each original. They are kept on disk, and errors are not."""
    judge = JUDGES[engine]
    sources = (each.read_bytes() for each in (Path(fix_views.__file__), *judge.sources))
    folder = CACHE / f"fixes-{engine}-{digest(judge.title.encode(), *sources)}"
    folder.mkdir(parents=True, exist_ok=True)
    paths, missing, errors = [], {}, {}
    for original in originals:
        document = load(original)
        key = digest(*(each.read_bytes() for each in sorted(document.inputs)))
        paths.append(path := folder / f"{key}-{seed}.pickle.gz")
        if not path.exists():
            missing[path] = document, fix_views.random_samples(document, [seed, int(key, 16)])
    for path, result in zip(missing, judge.references(list(missing.values())) if missing else (), strict=True):
        if isinstance(result, CaptureError):
            errors[path] = result
        else:
            # A run that is stopped must not leave half a file under the final name.
            (partial := path.with_suffix(".partial")).write_bytes(gzip.compress(pickle.dumps(result), 1))
            partial.replace(path)
    return [errors.get(path) or pickle.loads(gzip.decompress(path.read_bytes())) for path in paths]


def side_by_side(confirmation):
    """Each view is a row: the exact frame, the original, the fixed model, and in red the error that remains."""
    rows = []
    for each in confirmation.views:
        exact, error = each.reference.exact[..., :3], each.reference.error_of(each.picture).astype(int)
        remains = exact // 4
        remains[error > 0] = np.minimum(FAINTEST + GAIN * error[error > 0, None], 255) * [1, 0, 0]
        rows.append(np.hstack([exact, each.reference.drawn[..., :3], each.picture[..., :3], remains]))
    return Image.fromarray(np.vstack(rows))


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--engine", "engines", multiple=True, type=click.Choice(JUDGES), help="Only this engine. Repeatable.")
@click.option("--pictures", type=click.Path(file_okay=False, path_type=Path), help="Write comparisons to this folder.")
@click.option("--seed", default=0, type=click.IntRange(0), help="Another seed gives other views.")
def main(files, engines, pictures, seed):
    """FILES are pairs of an original and its fixed copy. Exits with 2 if a pair cannot be judged.

    A fixed file's engine settings are applied. Godot 4 is taken from $GODOT or the PATH.
    """
    if len(files) % 2:
        raise click.UsageError("Each original needs a fixed file after it.")
    pairs, all_judged = list(zip(files[::2], files[1::2], strict=True)), True
    for engine in engines or JUDGES:
        try:
            title, results = JUDGES[engine].title, judge_all(pairs, engine, seed)
        except CaptureError as error:
            title, results = engine, [error] * len(pairs)
        print(f"\n{title:44} {'before':>11} {'after':>11} {'removed':>8}  views worse")
        gains = []
        for (original, _), result in zip(pairs, results, strict=True):
            name = f"{original.absolute().parent.name}-{original.stem}"
            if isinstance(result, CaptureError):
                print(f"{name:44} NOT JUDGED: {result}")
                all_judged = False
                continue
            print(f"{name:44} {_columns(result)}")
            all_judged &= not result.blockers
            if result.before and not result.blockers:
                gains.append(1 - result.after / result.before)
            if pictures and result.views:
                pictures.mkdir(parents=True, exist_ok=True)
                side_by_side(result).save(pictures / f"{engine}-{name}.png", compress_level=1)
        if gains:
            print(f"Of {len(gains)} with an error, the median loses {statistics.median(gains):.1%} of it.", flush=True)
    raise SystemExit(0 if all_judged else 2)


def _columns(result):
    removed = f"{1 - result.after / result.before:.1%}" if result.before else ""
    worse = sum(each.after > each.before for each in result.views)
    blocker = f"  NOT JUDGED: {result.blockers[0]}" if result.blockers else ""
    return f"{result.before:11,} {result.after:11,} {removed:>8}  {worse} of {len(result.views)}{blocker}"


if __name__ == "__main__":
    main(prog_name="python -m engines.fixed")
