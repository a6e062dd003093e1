"""The commands and the options for web pages, and what other commands need to read a capture."""

from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from okeditor.cli.options import ViewRequest, complain, max_wrong_option, size_option
from okeditor.core.data.text import counted, printable
from okeditor.core.errors import LoadError
from okeditor.core.sources import CAPTURE_SUFFIX, is_capture, is_page, without_password

if TYPE_CHECKING:
    from okeditor.core.capture.capture import Capture
    from okeditor.core.web.capturing import PageRequest

F = TypeVar("F", bound=Callable[..., Any])
PAGE_OPTIONS = ("canvas", "script", "wait", "frame", "timeout")
MAX_SECONDS = 86_400

canvas_option = click.option(
    "--canvas", metavar="SELECTOR|N", help="Which canvas of a page, by CSS selector or from 0. [default: the largest]"
)
target_option = click.option(
    "--picture", "target_name", metavar="NAME", help="Of a capture: which target. [default: the one with the scene]"
)


def page_options(command: F) -> F:
    seconds = click.FloatRange(0, MAX_SECONDS)
    options = (
        canvas_option,
        click.option(
            "--script", type=click.Path(path_type=Path), metavar="FILE.js", help="Run this in the page first."
        ),
        click.option("--wait", type=seconds, metavar="SECONDS", help="Wait this long after the page has settled."),
        click.option("--frame", type=click.IntRange(1), metavar="N", help="Take the page's N-th frame, from 1."),
        click.option(
            "--timeout",
            type=click.FloatRange(1, MAX_SECONDS),
            metavar="SECONDS",
            help="For a page to draw. [default: 30]",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


def page_request(given: dict[str, Any]) -> "PageRequest":
    """Takes the page options out of `given`."""
    from okeditor.core.formats.load_context import decode_text, read_file
    from okeditor.core.web.capturing import PageRequest

    values = {name: value for name in PAGE_OPTIONS if (value := given.pop(name)) is not None}
    if "wait" in values and "frame" in values:
        raise click.UsageError("--wait and --frame both choose the moment: give one of them")
    if script := values.get("script"):
        try:
            values["script"] = decode_text(read_file(script))
        except LoadError as error:
            raise LoadError(f"{script}: {error}") from None
    if given.get("size"):
        values["size"] = ViewRequest(size=given["size"]).picture.size
    return PageRequest(**values)


def refuse_view(file: str, request: ViewRequest, allowed: tuple[str, ...] = ()) -> None:
    """A frame of a program has that program's camera, scene and engine."""
    for name in (each.name for each in fields(request)):
        if name not in allowed and getattr(request, name) not in (None, ()):
            raise click.UsageError(
                f"--{name} needs a scene, and {without_password(file)} is a frame as its program drew it"
            )


def refuse_target(name: str | None) -> None:
    if name is not None:
        raise click.UsageError("--picture chooses among the targets of a capture, and a scene has only one")


def open_capture(file: str, request: ViewRequest) -> "Capture":
    from okeditor.core.capture.capture import load_capture

    refuse_view(file, request)
    return load_capture(file)


def _need_page(page: str) -> None:
    if not is_page(page):
        raise click.UsageError(f"{page}: a page is a URL that starts with http:// or https://, or an .html file")


@click.command()
@click.argument("page")
@click.option("-o", "--output", required=True, metavar="FRAME.okframe", type=click.Path(path_type=Path))
@size_option
@page_options
def capture(page: str, output: Path, **options: Any) -> None:
    """Save one frame of a web page, with its fragments.

    PAGE is a URL or an .html file. It is opened in Chrome or Chromium, and needs no change.
    """
    from okeditor.core.frame.view_options import command_line
    from okeditor.core.web.capturing import capture_with

    _need_page(page)
    if not is_capture(output.name):
        raise click.UsageError(f"{output}: the output must end in {CAPTURE_SUFFIX}")
    size = ViewRequest(size=options["size"]).defaults(page).size
    captured = capture_with(page, replace(page_request(options), size=size))
    captured.save(output)
    report = captured.check()
    for note in report.notes:
        complain(note)
    click.echo(
        f"{printable(str(output))}: {counted(len(captured.draws), 'draw')} of {captured.title}. {report.summary}."
    )
    click.echo(f"See it: {command_line([], str(output), [])}")


@click.command()
@click.argument("page")
@canvas_option
@max_wrong_option
def attach(page: str, canvas: str | None, max_wrong: float | None) -> None:
    """Open a web page beside the window, to capture and change it while it runs."""
    from okeditor.ui.app import attach_to

    _need_page(page)
    attach_to(page, canvas, max_wrong)
