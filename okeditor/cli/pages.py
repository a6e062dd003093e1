"""The options for web pages, and what other commands need to read a capture."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from okeditor.cli.options import ViewRequest
from okeditor.core.errors import LoadError
from okeditor.core.sources import without_password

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
        click.option("--wait", type=seconds, metavar="SECONDS", help="Wait this long after it has settled."),
        click.option("--frame", type=click.IntRange(1), metavar="N", help="Take its N-th frame, from 1."),
        click.option(
            "--timeout",
            type=click.FloatRange(1, MAX_SECONDS),
            metavar="SECONDS",
            help="For it to draw. [default: 30]",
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
