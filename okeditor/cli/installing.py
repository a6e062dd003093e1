"""The command that fills the cache of web engines."""

import click

from okeditor.cli.options import show_progress
from okeditor.core.data.text import printable


@click.command("install-engines")
@click.option("--engine", "names", default="all", metavar="NAME,...|all", help="Which web engines. [default: all]")
def install_engines(names: str) -> None:
    """Download web engines for 'check --real', with npm.

    They are for models whose project has no such engine in its node_modules.
    """
    from okeditor.core.real.installing import install_engine
    from okeditor.core.real.packages import WEB_ENGINES, web_engine

    for engine in [web_engine(each.strip()) for each in (WEB_ENGINES if names == "all" else names.split(","))]:
        show_progress(f"Installing {engine.title}")
        folder = install_engine(engine.name)
        show_progress("")
        click.echo(printable(f"{engine.title} {next(iter(engine.pinned.values()))} is in {folder}"))
