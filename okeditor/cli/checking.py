"""The check command."""

import shlex
import sys
from typing import TYPE_CHECKING, Any

import click

from okeditor.cli.options import Shot, complain, json_option, print_json, view_json, view_options
from okeditor.core.data.text import printable
from okeditor.core.errors import OkError

if TYPE_CHECKING:
    from okeditor.core.diagnose.report import Report

LISTED = 10


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@view_options
@click.option("--max-wrong", type=float, default=0.1, metavar="PERCENT", help="Of a view's pixels. [default: 0.1]")
@json_option
def check(files: tuple[str, ...], max_wrong: float, as_json: bool, **options: Any) -> int:
    """Find wrong pixels and their causes, in one view or the worst of many.

    Exit status 1 means more wrong pixels than allowed; 2 means that a file could not be checked.
    """
    if not 0 <= max_wrong <= 100:
        raise click.UsageError(f"--max-wrong must lie between 0 and 100, not {max_wrong:g}")
    shot, results, status = Shot(**options), list[dict[str, object]](), 0
    with shot.renderer() as renderer:
        for file in files:
            try:
                with shot.opened(file) as (scene, view):
                    report = renderer.check(scene, view, _show_progress)
            except OkError as error:
                complain(str(error))
                results.append({"file": file, "error": str(error)})
                status = 2
                continue
            passed = (report.wrong_pixels + report.comparison.unjudged) * 100 <= max_wrong * report.wrong.size
            status = max(status, int(not passed))
            if as_json:
                results.append(_as_json(file, report, passed))
            else:
                click.echo(_as_text(file, report, passed, shot))
    if as_json:
        print_json({"files": results})
    return status


def _show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        click.echo(f"view {done} of {total}\r" if done < total else "\033[K", err=True, nl=False)


def _as_json(file: str, report: "Report", passed: bool) -> dict[str, object]:
    return {
        "file": file,
        "passed": passed,
        "wrong_pixels": report.wrong_pixels,
        "wrong_percent": report.wrong_share * 100,
        "lower_bound": bool(report.comparison.unjudged),
        "view": view_json(report.view),
        "findings": [
            {"cause": f.cause, "paths": f.paths, "pixels": f.pixels, "message": f.message, "fix": f.fix}
            for f in report.findings
        ],
        "advice": [{"kind": a.kind, "paths": a.paths, "message": a.message, "fix": a.fix} for a in report.advice],
        "notes": report.notes,
        "swept": [{"name": each.name, "wrong_percent": each.share * 100} for each in report.samples],
    }


def _as_text(file: str, report: "Report", passed: bool, shot: Shot) -> str:
    from okeditor.core.diagnose.sweep import worst

    lines = [f"{'ok  ' if passed else 'FAIL'} {printable(file)}: {report.summary}"]
    if report.samples:
        lines.append(f"  The worst of {len(report.samples)} views. A sweep is a sample: another view may be worse.")
        if report.wrong_pixels:
            view, name = report.view, worst(report.samples).name
            place = [
                "--eye",
                "{:.9g},{:.9g},{:.9g}".format(*view.eye),
                "--target",
                "{:.9g},{:.9g},{:.9g}".format(*view.target),
            ]
            place = (
                ["--camera", name.removeprefix("camera ")]
                if name.startswith("camera ")
                else [*place, "--fov", f"{view.fov:g}"]
            )
            scene = [] if shot.scene is None else ["--scene", str(shot.scene)]
            lines.append(f"  See it: {printable(shlex.join(['okeditor', file, *scene, *place]))}")
    for title, entries in (
        ("findings", [(f.cause, f.message, f.fix) for f in report.findings[: LISTED + 1]]),
        ("advice", [(f"advice, {a.kind}", a.message, a.fix) for a in report.advice[: LISTED + 1]]),
    ):
        lines += [f"  [{label}] {message}\n      {fix}" for label, message, fix in entries[:LISTED]]
        if len(entries) > LISTED:
            lines.append(f"  There is more under '{title}' with --json.")
    return "\n".join(lines + [f"  {note}" for note in report.notes])
