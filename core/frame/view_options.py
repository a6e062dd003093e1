"""A view as the options of a command."""

import os
import shlex
import subprocess

from okeditor.core.data.text import printable
from okeditor.core.frame.view import View


def camera_options(view: View) -> list[str]:
    """With what differs from the defaults."""
    eye, target, up = (",".join(map(_number, point)) for point in (view.eye, view.target, view.up))
    options = ["--eye", eye, "--target", target, "--fov", _number(view.fov), *["--up", up] * (view.up != View().up)]
    for option, value in (("--ortho", view.ortho_height), ("--near", view.near), ("--far", view.far)):
        options += [] if value is None else [option, _number(value)]
    return options


def _number(value: float) -> str:
    return f"{value + 0.0:.9g}"


def command_line(command: list[str], file: str, options: list[str]) -> str:
    words = ["okeditor", *command, f"./{file}" if file.startswith("-") else file, *options]
    return printable(subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words))
