"""The fix command."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from okeditor.cli.fix_results import repair_json, repair_lines
from okeditor.cli.options import (
    ViewRequest,
    complain,
    json_option,
    open_document,
    print_json,
    several_engines_option,
    show_progress,
    view_options,
)
from okeditor.cli.real_results import web_engines_among
from okeditor.core.data.text import printable
from okeditor.core.errors import CaptureError, SaveError

if TYPE_CHECKING:
    from okeditor.core.document.document import Document
    from okeditor.core.real.confirming import Confirmation
    from okeditor.core.repair.repair import Repair

WORST_CONFIRMED = 3
_PATH = click.Path(path_type=Path, dir_okay=False)
_engines_option = several_engines_option("from okeditor.toml, or the best plan for Okinawa and all that were run")


@click.command()
@click.argument("file")
@click.option(
    "-o", "--output", required=True, metavar="OUT", type=click.Path(path_type=Path), help="A .glb, .gltf or .vrm."
)
@partial(view_options, engine_option=_engines_option)
@click.option("--code", metavar="OUT", type=_PATH, help="Also use settings of one engine, and write them as code.")
@click.option("--max-draws", type=click.IntRange(1), metavar="N", help="[default: twice the draws, plus 4]")
@click.option(
    "--max-triangles",
    type=click.IntRange(1),
    metavar="N",
    help="[default: three times the blended ones, plus the others]",
)
@click.option(
    "--recipe",
    metavar="FILE",
    type=_PATH,
    help="Apply this recipe. If there is no such file, search, and save the plan there.",
)
@click.option(
    "--compress",
    type=click.Choice(["meshopt", "draco"]),
    help="Keeps the order of the triangles. [default: as the input]",
)
@click.option("--keep-look", is_flag=True, help="Use no fix that changes the exact frame, such as MASK.")
@click.option("--real", is_flag=True, help="Confirm the result in the real web engine.")
@json_option
def fix(
    file: str,
    output: Path,
    engines: tuple[str, ...] | None,
    code: Path | None,
    max_draws: int | None,
    max_triangles: int | None,
    recipe: Path | None,
    compress: Any,
    keep_look: bool,
    real: bool,
    as_json: bool,
    **options: Any,
) -> int:
    """Find the plan that leaves the least visible error within a budget, and save the fixed model.

    It exits with 1, and writes nothing, if a recipe or the real engine shows that the model would get worse.
    On a terminal, Ctrl+C ends the search with the best plan so far.
    """
    from okeditor.core.engines.registry import default_fix_engines
    from okeditor.core.formats.atomic_write import write_atomically
    from okeditor.core.formats.save import GLTF_SUFFIXES, checked_suffix
    from okeditor.core.repair.fix_code import code_for
    from okeditor.core.repair.recipe import Recipe

    checked_suffix(output, GLTF_SUFFIXES)
    saved = Recipe.load(recipe) if recipe and recipe.exists() else None
    saved = saved if saved and saved.steps else None
    written = [each for each in (output, code, None if saved else recipe) if each]
    for path in written:  # Said now, since the search can take a minute.
        if not path.parent.is_dir():
            raise SaveError(printable(f"{path}: not saved: its folder does not exist"))
    if len({each.resolve() for each in (output, code, recipe) if each}) < 1 + bool(code) + bool(recipe):
        raise click.UsageError("-o, --code and --recipe must name different files")
    chosen = engines or (saved and saved.engines)
    asked = ViewRequest(**options, engine=chosen[0] if chosen else None)
    with asked.opened(file, sweeps=True) as (scene, view, request), request.renderer() as renderer:
        document: Document = scene.store.document
        document.refuse_to_save_over_input(output)
        _refuse_inputs(document, written[1:])
        chosen = chosen or _engines_from_files(file, document)
        if code and len(chosen or ()) != 1:
            raise click.UsageError("--code is for one engine: name it with --engine")
        if saved and not code and not all(each.saved_in_file for each in saved.steps):
            raise click.UsageError("the recipe has engine settings, which act only through code: add --code")
        confirmers = _confirmers(document, chosen) if real else ()
        with _stoppable() as progress:
            repair = renderer.try_fix(
                request.subject(scene), saved, view, progress, every_moment=request.time is None,
                engines=chosen or default_fix_engines(), max_draws=max_draws, max_triangles=max_triangles,
                with_code=bool(code), keep_look=keep_look,
            )  # fmt: skip
        repair.apply(scene)
        confirmations = {name: _confirmed(file, document, name, repair, renderer.size) for name in confirmers}
    refusal = _refusal(repair, confirmations, bool(max_draws or max_triangles))
    if not refusal:
        text = code_for(document, repair.engine) if code else ""
        for note in document.save(output, compress=compress, tidy=bool(repair.applied)):
            complain(f"{output}: {note}")
        if code:
            write_atomically(code, text.encode())
        if recipe and not saved and repair.applied:
            repair.plan.recipe.save(recipe)
    size = None if refusal else _size_of(output)
    if as_json:
        print_json(repair_json(repair, confirmations, size))
    else:
        click.echo("\n".join(repair_lines(repair, confirmations, size)))
    if refusal:
        complain(f"{output}: not saved: {refusal}")
    return 1 if refusal else 2 if any(each.blockers for each in confirmations.values()) else 0


def _size_of(output: Path) -> int:
    """A plan knows only the size of a save in the input's own form."""
    from okeditor.core.document.load import load

    files = load(output).inputs if output.suffix.lower() == ".gltf" else [output]
    return sum(each.stat().st_size for each in {each.resolve() for each in files} if each.exists())


def _refuse_inputs(document: "Document", paths: list[Path]) -> None:
    from okeditor.core.formats.input_protection import refuse_to_replace

    for path in paths:
        refuse_to_replace(path, document.inputs if path.exists() else ())


def _engines_from_files(file: str, document: "Document") -> tuple[str, ...] | None:
    """Returns the engines that an okeditor.toml or a script's view has chosen."""
    from okeditor.core.document.defaults import defaults_for

    defaults = defaults_for(file).under_script(document.script.view if document.script else None)
    return defaults.engines if "engines" in defaults.sources else None


def _confirmers(document: "Document", chosen: tuple[str, ...] | None) -> list[str]:
    """With no engine chosen, they are the web engines that are installed."""
    from okeditor.core.real.confirming import require_engine
    from okeditor.core.real.packages import WEB_ENGINES

    found, errors = [], []
    for name in web_engines_among(chosen) if chosen else WEB_ENGINES:
        try:
            require_engine(document, name)
            found.append(name)
        except CaptureError as error:
            errors.append(error)
    if errors and (chosen or not found):
        raise errors[0]
    return found


def _confirmed(file: str, fixed: "Document", engine: str, repair: "Repair", size: tuple[int, int]) -> "Confirmation":
    from okeditor.core.real.confirming import confirm

    def progress(done: int, total: int) -> None:
        show_progress(f"Drawing frame {done} of {total} in the real engine")

    # They are drawn at full size, where a coarse rasteriser tells close layers apart best.
    samples = [
        replace(each.sample, view=replace(each.view, size=size))
        for each in (*repair.held_out, *repair.views[:WORST_CONFIRMED])
    ]
    try:
        return confirm(open_document(file, with_notices=False), fixed, engine, samples, progress)
    finally:
        show_progress("")


def _refusal(repair: "Repair", confirmations: dict[str, "Confirmation"], has_limits: bool) -> str:
    if repair.plan.harms:
        return f"the recipe makes a view worse: {repair.plan.harms[0]}. Delete the recipe to search again"
    if has_limits and not repair.plan.is_within_budget:
        return f"the recipe is over the budget, with {repair.plan.cost_in_words}"
    worse = [each for each in confirmations.values() if repair.applied and each.is_worse]
    return f"it gets worse in {worse[0].title}" if worse else ""


@contextmanager
def _stoppable() -> Iterator[Callable[[str], None]]:
    """Yields a function that shows the progress. A build that is interrupted must fail, so it is for terminals only."""
    from okeditor.core.repair.trial import StopSearch

    said, presses = [""], list[int]()

    def progress(doing: str) -> None:
        if doing != said[0]:
            said[0] = doing
            show_progress(doing)
        if len(presses) > 1:
            raise click.Abort
        if presses:
            raise StopSearch

    old = signal.signal(signal.SIGINT, lambda number, frame: presses.append(number)) if sys.stderr.isatty() else None
    try:
        yield progress
    finally:
        show_progress("")
        if old:
            signal.signal(signal.SIGINT, old)
