"""The check command: many files, on all cores."""

import os
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from okeditor.cli.baseline import Baseline
from okeditor.cli.folders import find_models
from okeditor.cli.options import ViewRequest, complain, json_option, print_json, show_progress, view_options
from okeditor.cli.results import Result, as_text, failure_of, pictures_of, result_of
from okeditor.core.data.text import printable
from okeditor.core.errors import OkError

if TYPE_CHECKING:
    from okeditor.core.renderer import Renderer


# Windows can wait for no more processes than this at once.
MAX_WORKERS = 61


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@view_options
@click.option("--max-wrong", type=float, default=0.1, metavar="PERCENT", help="Of a view's pixels. [default: 0.1]")
@click.option("--baseline", type=click.Path(path_type=Path), metavar="JSON", help="Fail only on what is new or worse.")
@click.option("--html", type=click.Path(path_type=Path), metavar="OUT", help="Also write one page with pictures.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Files at a time. [default: one for each core]")
@json_option
def check(
    files: tuple[str, ...],
    max_wrong: float,
    baseline: Path | None,
    html: Path | None,
    jobs: int | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Find wrong pixels and their causes, in files or folders of them.

    Exit status 1 means more wrong pixels than allowed; 2 means that a file could not be judged.
    """
    if not 0 <= max_wrong <= 100:
        raise click.UsageError(f"--max-wrong must lie between 0 and 100, not {max_wrong:g}")
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"{html}: the report's name must end in .html")
    request, earlier, found = ViewRequest(**options), baseline and Baseline(baseline), find_models(files)
    models, inputs = list(found.files), [Path(each) for each in (*found.files, baseline) if each]
    _renderer(request)  # Bad options and a missing driver are no single file's fault.
    results = []
    for result in _each(_Job(request, max_wrong, html, found.errors), models, jobs or _cores()):
        results.append(result)
        inputs += result.pop("inputs", [])
        show_progress("")
        if earlier and "error" not in result:
            earlier.judge_frame(result)
        if "error" in result:
            complain(result["error"])
        if "summary" in result and not as_json:
            click.echo(as_text(result))
        if len(models) > 1:
            show_progress(f"{len(results)} of {len(models)} files checked", logged=True)
    show_progress("")
    skipped = [{"file": file, "reason": reason} for file, reason in found.skipped.items()]
    if as_json:
        listed = [{key: value for key, value in each.items() if key != "pictures"} for each in results]
        print_json({"files": listed, "skipped": skipped})
    for file, reason in {} if as_json else found.skipped.items():
        click.echo(printable(f"skip {file}: {reason}"))
    if html:
        _write_page(html, results, skipped, inputs)
    return 2 if any("error" in each for each in results) else int(not all(each["passed"] for each in results))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _renderer(request: ViewRequest) -> "Renderer":
    return request.renderer()


@dataclass(frozen=True)
class _Job:
    """Checks one file, here or in a worker. `errors` are those of the folders among the files."""

    request: ViewRequest
    max_wrong: float
    html: Path | None
    errors: dict[str, str]

    def __call__(self, file: str) -> Result:
        """Turns any failure into a result, so that the other files and the report are still done."""
        if file in self.errors:
            return failure_of(file, self.request, self.errors[file])
        extra: Result = {}
        try:
            with self.request.opened(file, sweeps=True) as (scene, view):
                document = scene.store.document
                extra["inputs"] = list(document.inputs) if self.html else []
                report = _renderer(self.request).check(
                    self.request.subject(scene),
                    view,
                    lambda done, total: show_progress(f"{file}: view {done} of {total}"),
                    every_moment=self.request.time is None,
                )
                extra |= {"pictures": pictures_of(report)} if self.html else {}
                return result_of(file, document, report, self.request, self.max_wrong) | extra
        except OkError as error:
            message = str(error)
        except MemoryError:
            message = f"{file}: there is not enough memory to check it"
        except Exception as error:
            traceback.print_exc()
            message = f"{file}: okeditor itself failed while checking it ({error!r})"
        return failure_of(file, self.request, message) | {"inputs": extra.get("inputs", [])}


def _each(work: _Job, files: list[str], jobs: int) -> Iterator[Result]:
    """Yields the results in the order of the files, however many processes check them."""
    if min(jobs, len(files)) == 1:
        yield from map(work, files)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor
    from concurrent.futures.process import BrokenProcessPool

    # Spawned, because a forked process would inherit this one's GL driver.
    pool = partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn"))
    while files:
        with pool(min(jobs, len(files), MAX_WORKERS)) as workers:
            try:
                for result in workers.map(work, files):
                    files = files[1:]
                    yield result
            except BrokenProcessPool:
                # One file has killed a worker. The first that is left runs alone, to tell whether it was that one.
                with pool(1) as alone:
                    try:
                        yield alone.submit(work, files[0]).result()
                    except BrokenProcessPool:
                        yield failure_of(
                            files[0], work.request, f"{files[0]}: checking it crashed or ran out of memory"
                        )
                files = files[1:]


def _write_page(path: Path, results: list[Result], skipped: list[Result], inputs: list[Path]) -> None:
    import jinja2

    from okeditor.core.formats.atomic_write import write_atomically
    from okeditor.core.formats.input_protection import refuse_to_replace
    from okeditor.resources import FOLDER

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["printable"] = printable
    worst_first = sorted(
        results, key=lambda each: (each["passed"], "error" not in each, -each.get("wrong_percent", 101))
    )
    page = environment.from_string((FOLDER / "report.html").read_text(encoding="utf-8")).render(
        results=worst_first, skipped=skipped
    )
    refuse_to_replace(path, inputs)
    write_atomically(path, page.encode())
