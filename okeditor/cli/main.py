"""The entry point: finds the command, and turns errors into one line and an exit status."""

import io
import os
import sys
from typing import Any, NoReturn

import click
from click.shell_completion import CompletionItem

from okeditor.cli.checking import check
from okeditor.cli.comparing import engines
from okeditor.cli.completion import completion
from okeditor.cli.converting import convert
from okeditor.cli.differences import diff
from okeditor.cli.fixing import fix
from okeditor.cli.installing import install_engines
from okeditor.cli.listing import order, pixel, tree
from okeditor.cli.options import ViewRequest, complain, max_wrong_option, view_options
from okeditor.cli.pages import refuse_view
from okeditor.cli.playing import play
from okeditor.cli.programs import attach, capture, header
from okeditor.cli.rendering import render
from okeditor.cli.stats import stats
from okeditor.core.errors import OkError
from okeditor.core.sources import is_capture, is_page


class _OpensByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        completing_first_word = ctx.resilient_parsing and not args
        if not completing_first_word and (not args or args[0] not in (*self.commands, "-h", "--help", "--version")):
            looks_like_a_command = len(args) > 1 and args[0].isalpha() and not args[1].startswith("-")
            args = args if looks_like_a_command else ["open", *args]
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        return super().shell_complete(ctx, incomplete) or [CompletionItem(incomplete, type="file")]

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        """Every argument that is plain text is a file. Shells complete it, and our readers report on it."""
        for each in cmd.params:
            if isinstance(each, click.Argument) and each.type is click.STRING:
                each.type = click.Path(readable=False)
        super().add_command(cmd, name)


@click.group(cls=_OpensByDefault, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="okeditor")
def cli() -> None:
    """Inspect a scene and debug its draw order.

    A FILE is a model, a Python script that builds a scene, or a frame that was captured from a program.
    With a FILE in place of a command, or with nothing, the window opens.
    """


@cli.command("open")
@click.argument("file", required=False)
@view_options
@max_wrong_option
def open_window(file: str | None, max_wrong: float | None, **view: Any) -> None:
    """Open the window. With no FILE, on the demo scene."""
    request = ViewRequest(**view)
    _ = request.picture  # A bad option is refused before the window opens.
    from okeditor.ui.app import attach_to, run, show_capture

    if file and is_page(file):
        refuse_view(file, request)
        return attach_to(file, None, max_wrong)
    if file and is_capture(file):
        refuse_view(file, request)
        return show_capture(file, max_wrong)
    run(file, request.apply, request.engine, max_wrong)


_COMMANDS = (tree, render, order, pixel, check, play, fix, engines, convert, capture, attach, install_engines)
for command in (*_COMMANDS, stats, diff, header, completion):
    cli.add_command(command)


def main() -> NoReturn:
    # Our matrices are small, and idle BLAS threads spin on the cores that a software rasteriser needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(cli(prog_name="okeditor", standalone_mode=False) or 0)
    except click.ClickException as error:
        complain(error.format_message())
    except (OkError, OSError) as error:
        complain(str(error))
    except click.Abort:
        sys.exit(130)
    sys.exit(2)
