"""The commands for running programs: web pages, Okinawa games, and any OpenGL program."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from okeditor.cli.options import ViewRequest, complain, max_wrong_option, size_option
from okeditor.cli.pages import canvas_option, page_options, page_request
from okeditor.core.data.text import counted, printable
from okeditor.core.sources import CAPTURE_SUFFIX, Program, is_capture, is_page, without_password

if TYPE_CHECKING:
    from okeditor.core.capture.capture import Capture
    from okeditor.core.document.document import Document

game_option = click.option("--game", metavar="PROCESS|TITLE", help="Which running game. [default: the only one]")
source_argument = click.argument("words", metavar="[PAGE | -- COMMAND...]", nargs=-1)


class _TakesACommand(click.Command):
    """Only what follows -- is ever run, so that a mistyped page or a model never is."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["command"] = tuple(args[args.index("--") + 1 :]) if "--" in args else ()
        return super().parse_args(ctx, args)


def _source(words: tuple[str, ...], game: str | None, only_for_pages: dict[str, Any]) -> str | Program:
    command = click.get_current_context().meta["command"]
    if words and game is not None:
        raise click.UsageError("--game is for a game that already runs: leave out the page or the command")
    if len(words) == 1 and is_page(words[0]):
        return words[0]
    if words != command:
        raise click.UsageError(
            f"{without_password(words[0])}: a page is a URL that starts with http:// or https://, or an .html file. "
            "A command comes after --"
        )
    if name := next((name for name, value in only_for_pages.items() if value is not None), None):
        raise click.UsageError(f"--{name} is for web pages")
    return Program(command, game)


@click.command(cls=_TakesACommand)
@source_argument
@click.option("-o", "--output", required=True, metavar="FRAME.okframe", type=click.Path(path_type=Path))
@size_option
@page_options
@game_option
def capture(words: tuple[str, ...], output: Path, game: str | None, **options: Any) -> None:
    """Save one frame of a running program, with its fragments.

    PAGE is a URL or an .html file, which is opened in Chrome or Chromium. COMMAND is an Okinawa game, or on Linux any
    OpenGL program, which is ended afterwards. With neither, it takes the Okinawa game that is running.
    From a game, an output that ends in .glb or .gltf gets the scene in place of the frame.
    """
    from okeditor.core.frame.view_options import command_line

    source = _source(words, game, {name: options[name] for name in ("canvas", "script", "size")})
    takes_scene = isinstance(source, Program) and output.suffix.lower() in (".glb", ".gltf")
    if not (is_capture(output.name) or takes_scene):
        raise click.UsageError(f"{output}: the output must end in {CAPTURE_SUFFIX}")
    if isinstance(source, str):
        from okeditor.core.web.capturing import capture_with

        size = ViewRequest(size=options["size"]).defaults(source).size
        said = _save_frame(capture_with(source, replace(page_request(options), size=size)), output)
    elif takes_scene:
        said = _save_scene(_from_program(source, options, takes_scene), output)
    else:
        said = _save_frame(_from_program(source, options, takes_scene), output)
    click.echo(f"{printable(str(output))}: {said}.")
    click.echo(f"See it: {command_line([], str(output), [])}")


def _from_program(program: Program, options: dict[str, Any], takes_scene: bool) -> Any:
    from okeditor.core.native.capturing import capture_program, take_scene
    from okeditor.core.native.live import LiveGame

    request = page_request(options)
    if program.command:
        take = take_scene if takes_scene else capture_program
        return take(program.command, wait=request.wait, frame=request.frame, timeout=request.timeout)
    if request.frame is not None:
        raise click.UsageError("--frame counts from a program's start, and so needs its command")
    with LiveGame(game=program.game, timeout=request.timeout) as game:
        game.pause(request.wait or 0)
        return game.take_scene() if takes_scene else game.capture()


def _save_frame(captured: "Capture", output: Path) -> str:
    captured.save(output)
    report = captured.check()
    for note in report.notes:
        complain(note)
    return f"{counted(len(captured.draws), 'draw')} of {captured.title}. {report.summary}"


def _save_scene(document: "Document", output: Path) -> str:
    for note in [*document.notices, *document.save(output)]:
        complain(note)
    return counted(len(document.scene.traversal().nodes), "object")


@click.command(cls=_TakesACommand)
@source_argument
@canvas_option
@game_option
@max_wrong_option
def attach(words: tuple[str, ...], canvas: str | None, game: str | None, max_wrong: float | None) -> None:
    """Open the window on a running program, to capture and change it.

    PAGE is opened beside the window. COMMAND is an Okinawa game, or on Linux any OpenGL program, and runs on after the
    window is closed. With neither, it attaches to the Okinawa game that is running.
    """
    from okeditor.core.native.link import choose_program
    from okeditor.ui.app import attach_to

    source = _source(words, game, {"canvas": canvas})
    if isinstance(source, Program) and not source.command:
        source = Program(game=str(choose_program(game).process))
    attach_to(source, canvas, max_wrong)


@click.command()
@click.argument("output", metavar="[OUT.hpp]", default="okeditor.hpp", type=click.Path(path_type=Path))
def header(output: Path) -> None:
    """Write okeditor.hpp, the one header that an Okinawa game includes. OUT may be a folder."""
    from okeditor.core.formats.cpp import text
    from okeditor.core.formats.cpp.level import write_code

    write_code(output := output / "okeditor.hpp" if output.is_dir() else output, text.header())
    click.echo(f"{printable(str(output))}: include it, and call okeditor::loop(step, draw) in place of OkCore::loop.")
