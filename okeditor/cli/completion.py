"""The completion command."""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and files in a shell.

    \b
    bash, in ~/.bashrc:         eval "$(okeditor completion bash)"
    zsh, in ~/.zshrc:           eval "$(okeditor completion zsh)"
    fish, in its config.fish:   okeditor completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "okeditor", "_OKEDITOR_COMPLETE").source())
