"""Writes a view as command-line options, so that a user can open it again."""

import os
import re
import shlex
from collections.abc import Sequence

from okeditor.core.data.text import printable
from okeditor.core.frame.view import View


def camera_options(view: View) -> list[str]:
    """Leaves out the options that have their default value."""
    eye, target, up = (",".join(map(_number, point)) for point in (view.eye, view.target, view.up))
    options = ["--eye", eye, "--target", target, "--fov", _number(view.fov)]
    if view.up != View().up:
        options += ["--up", up]
    for option, value in (("--ortho", view.ortho_height), ("--near", view.near), ("--far", view.far)):
        options += [] if value is None else [option, _number(value)]
    return options


def scene_options(
    scene: int | None, engine: str | None, time: float | None, clips: Sequence[str], variant: str | None
) -> list[str]:
    """Says what is shown, and at which moment. None leaves an option out."""
    given = {"--scene": scene, "--engine": engine, "--time": None if time is None else _number(time)}
    pairs = [*given.items(), *(("--clip", each) for each in clips), ("--variant", variant)]
    return [word for option, value in pairs if value is not None for word in (option, str(value))]


def _number(value: float) -> str:
    return f"{value + 0.0:.9g}"


def command_line(command: list[str], file: str, options: list[str], windows: bool = os.name == "nt") -> str:
    words = ["okeditor", *command, f"./{file}" if file.startswith("-") else file, *options]
    return printable(" ".join(map(_quoted_for_windows if windows else shlex.quote, words)))


def _quoted_for_windows(word: str) -> str:
    """Quotes a word so that neither cmd.exe nor PowerShell runs any part of it.

    subprocess.list2cmdline is not enough: it quotes for the program, and leaves a shell's & and ( bare.
    Only PowerShell reads $, ` and typographic quotes, so a word with one of those is exact only there.
    """
    if re.fullmatch(r"--[a-z-]+|-o|[\w./\\][\w./\\:-]*", word):
        return word
    word = re.sub(r'(\\+)(?="|$)', r"\1\1", word)  # The program reads a backslash before a quote as an escape.
    word = re.sub("[$`\u201c-\u201e]", r"`\g<0>", word)
    return '"' + word.replace('"', '""') + '"'
