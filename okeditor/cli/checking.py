"""The check command: many files, each under one engine or several."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from okeditor.cli.baseline import Baseline
from okeditor.cli.engine_table import EngineTable, file_details
from okeditor.cli.folders import find_models
from okeditor.cli.options import (
    ViewRequest,
    complain,
    engines_option,
    json_option,
    max_wrong_option,
    print_json,
    show_progress,
    view_options,
)
from okeditor.cli.pages import PAGE_OPTIONS, page_options, page_request, refuse_view
from okeditor.cli.real_results import real_request, web_engines_among
from okeditor.cli.results import as_text
from okeditor.cli.tasks import Checker, cores, plan, results_by_file, shared_renderer
from okeditor.core.data.text import printable
from okeditor.core.reports.verdicts import Result
from okeditor.core.sources import is_capture, is_page, without_password


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@partial(view_options, engine_option=engines_option)
@click.option("--real", is_flag=True, help="Load each model in the real web engine, and judge what that draws.")
@max_wrong_option
@click.option("--baseline", type=click.Path(path_type=Path), metavar="JSON", help="Fail only on what is new or worse.")
@click.option("--html", type=click.Path(path_type=Path), metavar="OUT", help="Also write one page with pictures.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Checks at a time. [default: one for each core]")
@page_options
@json_option
def check(
    files: tuple[str, ...],
    engines: tuple[str, ...] | None,
    real: bool,
    max_wrong: float | None,
    baseline: Path | None,
    html: Path | None,
    jobs: int | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Find wrong pixels and their causes, in files, folders of them, or web pages.

    With several engines it ends with a table of files by engines.
    Exit status 1 means more wrong pixels than allowed; 2 means that a file could not be judged.
    """
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"{html}: the report's name must end in .html")
    earlier, found = baseline and Baseline(baseline), find_models(files)
    pages = [file for file in found.files if is_page(file)]
    captured = [*pages, *filter(is_capture, found.files)]
    if real and captured:
        raise click.UsageError(f"--real is for models, and {without_password(captured[0])} is a real frame already")
    run = real_request(options) if real else None
    if not pages and (name := next((name for name in PAGE_OPTIONS if options[name] is not None), None)):
        raise click.UsageError(f"--{name} is for web pages, and none was given")
    of_pages = page_request(options) if captured else None
    request = ViewRequest(**{name: value for name, value in options.items() if name not in PAGE_OPTIONS})
    inputs, jobs = [Path(each) for each in (*found.files, baseline) if each], jobs or cores()
    if len(captured) == len(found.files):
        refuse_view(captured[0], replace(request, engine=(engines and engines[0]) or None), ("size",) if pages else ())
    else:  # Bad options and a missing driver are no single file's fault.
        shared_renderer().set_framing(request.picture)
    tasks = plan(found, request, engines and web_engines_among(engines) if real else engines, max_wrong, jobs, real)
    if as_json or html:  # Both get committed or passed on.
        tasks = [replace(task, hides_query=True) for task in tasks]
    as_table = any(len(task.defaults.engines) > 1 for task in tasks)
    checker = Checker(request, of_pages, pictures=bool(html), clean_pictures=not as_table, real=run)
    results, said = list[Result](), set[str]()
    for done, own in enumerate(results_by_file(checker, tasks, jobs), 1):
        results += own
        show_progress("")
        for result in own:
            inputs += result.pop("inputs", [])
            if earlier and "error" not in result:
                earlier.judge_frame(result)
            # One okeditor.toml serves many files, and one damaged file fails under every engine.
            for line in (*result.get("defaults", ()), result.get("error")):
                if line and line not in said:
                    said.add(line)
                    complain(line)
        measured = [each for each in own if "summary" in each and not as_json]
        for text in (
            file_details(measured)
            if as_table and not any("capture" in each and "real" not in each for each in own)
            else map(as_text, measured)
        ):
            click.echo(text)
        if len(found.files) > 1:
            show_progress(f"{done} of {len(found.files)} files checked", logged=True)
    show_progress("")
    skipped = [{"file": file, "reason": reason} for file, reason in found.skipped.items()]
    table = EngineTable(results) if as_table else None
    if as_json:
        listed = [{key: value for key, value in each.items() if key != "pictures"} for each in results]
        print_json({"files": listed, "skipped": skipped})
    else:
        for file, reason in found.skipped.items():
            click.echo(printable(f"skip {file}: {reason}"))
        if table:
            click.echo(table.as_text())
    if html:
        _write_page(html, results, table, skipped, inputs)
    return 2 if any("error" in each for each in results) else int(not all(each["passed"] for each in results))


def _write_page(
    path: Path, results: list[Result], table: EngineTable | None, skipped: list[Result], inputs: list[Path]
) -> None:
    from okeditor.core.formats.atomic_write import write_atomically
    from okeditor.core.formats.input_protection import refuse_to_replace
    from okeditor.core.reports.page import report_page

    refuse_to_replace(path, inputs)
    table_of = partial(EngineTable, engines=table.engines) if table else None
    write_atomically(path, report_page(results, skipped, table_of))
