"""The check command: many files, on all cores."""

import os
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from okeditor.cli.baseline import Baseline
from okeditor.cli.options import Shot, complain, json_option, print_json, show_progress, view_options
from okeditor.cli.results import Result, as_text, pictures_of, result_of
from okeditor.core.errors import OkError

if TYPE_CHECKING:
    from okeditor.core.renderer import Renderer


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

    Exit status 1 means more wrong pixels than allowed; 2 means that a file could not be checked.
    """
    if not 0 <= max_wrong <= 100:
        raise click.UsageError(f"--max-wrong must lie between 0 and 100, not {max_wrong:g}")
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"{html}: the report's name must end in .html")
    shot, earlier, models = Shot(**options), baseline and Baseline(baseline), _models(files)
    _renderer(shot)  # Bad options and a missing driver are no single file's fault.
    results = []
    for result in _each(partial(_check, shot, max_wrong, html is not None), models, jobs or _cores()):
        results.append(result)
        show_progress("")
        if "error" in result:
            complain(result["error"])
        else:
            if earlier:
                earlier.judge(result)
            if not as_json:
                click.echo(as_text(result))
        if len(models) > 1:
            show_progress(f"{len(results)} of {len(models)} files checked", logged=True)
    show_progress("")
    if as_json:
        print_json({"files": [{key: value for key, value in each.items() if key != "pictures"} for each in results]})
    if html:
        _write_page(html, results)
    return 2 if any("error" in each for each in results) else int(not all(each["passed"] for each in results))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _models(names: tuple[str, ...]) -> list[str]:
    """A folder with no model stays in the list, to be reported: a check of nothing must not pass."""
    from okeditor.core.formats.load import READERS
    from okeditor.core.formats.script import is_script

    scripts = [name for name in names if is_script(name) and not os.path.isdir(name)]
    if 0 < len(scripts) < len(names):
        raise click.UsageError(
            f"{scripts[0]}: a script among models is not run, since a wildcard may have picked it: "
            "check scripts with a command of their own"
        )
    found = []
    for name in names:
        inside = (
            path for path in sorted(Path(name).rglob("*")) if path.suffix.lower() in READERS and not path.is_dir()
        )
        visible = [
            str(path) for path in inside if not any(part.startswith(".") for part in path.relative_to(name).parts)
        ]
        found += visible or [name]
    return list(dict.fromkeys(found))


@cache
def _renderer(shot: Shot) -> "Renderer":
    return shot.renderer()


def _check(shot: Shot, max_wrong: float, with_pictures: bool, file: str) -> Result:
    if os.path.isdir(file):
        return {"file": file, "error": f"{file}: there is no model in this folder"}
    try:
        with shot.opened(file, sweeps=True) as (scene, view):
            report = _renderer(shot).check(
                scene, view, lambda done, total: show_progress(f"{file}: view {done} of {total}")
            )
            return result_of(file, report, shot, max_wrong) | (
                {"pictures": pictures_of(report)} if with_pictures else {}
            )
    except OkError as error:
        return {"file": file, "error": str(error)}
    except MemoryError:
        return {"file": file, "error": f"{file}: there is not enough memory to check it"}


def _each(work: Callable[[str], Result], files: list[str], jobs: int) -> Iterator[Result]:
    """In the order of the files."""
    if min(jobs, len(files)) == 1:
        yield from map(work, files)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor
    from concurrent.futures.process import BrokenProcessPool

    # Spawned, because a forked process would inherit this one's GL driver.
    pool = partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn"))
    while files:
        with pool(min(jobs, len(files))) as workers:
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
                        yield {"file": files[0], "error": f"{files[0]}: checking it crashed or ran out of memory"}
                files = files[1:]


def _write_page(path: Path, results: list[Result]) -> None:
    import jinja2

    from okeditor.core.data.text import printable
    from okeditor.core.formats.writing import write_atomically
    from okeditor.resources import FOLDER

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["printable"] = printable
    worst_first = sorted(results, key=lambda each: (each.get("passed", False), -each.get("wrong_percent", 101)))
    page = environment.from_string((FOLDER / "report.html").read_text(encoding="utf-8")).render(results=worst_first)
    write_atomically(path, page.encode())
