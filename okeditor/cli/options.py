"""The options that choose a scene and a view, and the ways in which commands print."""

import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.shell_completion import CompletionItem

from okeditor.core.data.text import printable
from okeditor.core.errors import LoadError, OkError
from okeditor.core.plugins import DEFAULT_ENGINE, engine_names, engines_in
from okeditor.core.sources import is_capture, is_page, without_password

if TYPE_CHECKING:
    from okeditor.core.document.defaults import Defaults
    from okeditor.core.document.document import Document
    from okeditor.core.frame.view import View
    from okeditor.core.renderer import Renderer
    from okeditor.core.scene.scene import OkScene

F = TypeVar("F", bound=Callable[..., Any])


def _numbers(form: str, kind: type) -> dict[str, Any]:
    separator = "x" if "x" in form else ","

    def convert(text: str) -> tuple[Any, ...]:
        try:
            values = tuple(map(kind, re.split("[xX\u00d7]" if separator == "x" else ",", text)))
        except ValueError:
            values = ()
        if len(values) != len(form.split(separator)) or not all(abs(value) < math.inf for value in values):
            raise ValueError(f"'{text}' should be {form}")
        return values

    return {"type": convert, "metavar": form}


class _EngineNames(click.ParamType):  # type: ignore[type-arg]  # In click 8.2 it takes no type argument.
    """Looks for the engines of installed packages only when a name is needed, since that slows every start."""

    name = "engine"

    def __init__(self, several: bool) -> None:
        self._several = several

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return f"[{'|'.join(engine_names())}]" + (",...|all" if self._several else "")

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str | tuple[str, ...]:
        try:
            names = engines_in(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)
        if len(names) > 1 and not self._several:
            self.fail(f"this command takes one engine, not {value!r}. Only 'check' and 'fix' take several", param, ctx)
        return names if self._several else names[0]

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        before = incomplete[: incomplete.rfind(",") + 1] if self._several else ""
        names = [*engine_names(), *(["all"] if self._several and not before else [])]
        return [CompletionItem(before + name) for name in names if (before + name).startswith(incomplete)]


def _percent(text: str) -> float:
    if not 0 <= (value := float(text)) <= 100:
        raise ValueError(f"it must lie between 0 and 100, not {value:g}")
    return value


def _default(value: object) -> str:
    return f"[default: from okeditor.toml, or {value}]"


_ENGINE_HELP = f"Whose rules decide what is seen. {_default(DEFAULT_ENGINE)}"
one_engine_option = click.option("--engine", type=_EngineNames(several=False), help=_ENGINE_HELP)


def several_engines_option(default: str) -> Callable[[F], F]:
    text = f"Whose rules decide what is seen. [default: {default}]"
    return click.option("--engine", "engines", type=_EngineNames(several=True), help=text)


engines_option = several_engines_option(f"from okeditor.toml, or {DEFAULT_ENGINE}")
max_wrong_option = click.option(
    "--max-wrong", type=_percent, metavar="PERCENT", help=f"Of a view's pixels. {_default(0.1)}"
)
size_option = click.option("--size", **_numbers("WxH", int), help=_default("1280x720"))
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
scene_option = click.option("--scene", type=int, metavar="N", help="Which scene, from 0. [default: the file's]")


def view_options(command: F, engine_option: Callable[[F], F] = one_engine_option) -> F:
    options = (
        click.option("--eye", **_numbers("X,Y,Z", float), help="Where the camera stands."),
        click.option("--target", **_numbers("X,Y,Z", float), help="What it looks at. [default: the scene's centre]"),
        click.option("--fov", type=float, metavar="DEGREES", help="Vertical field of view. [default: 50]"),
        click.option("--up", **_numbers("X,Y,Z", float), help="With --eye: which way is up. [default: 0,1,0]"),
        click.option("--ortho", type=float, metavar="HEIGHT", help="With --eye: no perspective, and this high."),
        click.option("--near", type=float, metavar="DISTANCE", help="With --eye: the near plane. [default: fitted]"),
        click.option("--far", type=float, metavar="DISTANCE", help="With --eye: the far plane. [default: fitted]"),
        click.option("--camera", metavar="NAME", help="Look through a camera of the scene, by name or path."),
        size_option,
        click.option("--background", **_numbers("R,G,B", int), help="Each from 0 to 255."),
        engine_option,
        scene_option,
        click.option("--time", type=float, metavar="SECONDS", help="Play up to this moment. [default: at rest]"),
        click.option(
            "--clip", multiple=True, metavar="NAME", help="The animation to play, by name or number. May be repeated."
        ),
        click.option("--variant", metavar="NAME", help="Show a material variant."),
    )
    for option in reversed(options):
        command = option(command)
    return command


@dataclass(frozen=True)
class ViewRequest:
    """The camera, scene, time and variant that the view options ask for."""

    eye: tuple[float, float, float] | None = None
    target: tuple[float, float, float] | None = None
    fov: float | None = None
    camera: str | None = None
    size: tuple[int, int] | None = None
    background: tuple[int, int, int] | None = None
    scene: int | None = None
    engine: str | None = None
    time: float | None = None
    clip: tuple[str, ...] = ()
    variant: str | None = None
    up: tuple[float, float, float] | None = None
    ortho: float | None = None
    near: float | None = None
    far: float | None = None

    def __post_init__(self) -> None:
        if self.camera is not None and (self.eye or self.target or self.fov is not None):
            raise click.UsageError("--camera cannot be combined with --eye, --target or --fov")
        for name in ("target", "up", "ortho", "near", "far"):
            if getattr(self, name) is not None and not self.eye:
                raise click.UsageError(f"--{name} needs --eye")
        if self.up is not None and not any(self.up):
            raise click.UsageError("--up must be a direction, not 0,0,0")

    @property
    def _given(self) -> dict[str, Any]:
        names = ("fov", "size", "background", "engine")
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    @property
    def picture(self) -> "View":
        from okeditor.core.frame.view import View

        return View(**self._given)

    def renderer(self, samples: int = 1) -> "Renderer":
        from okeditor.core.renderer import Renderer

        return Renderer(*self.picture.size, samples, framing=self.picture)

    def apply(self, document: "Document", sweeps: bool = False) -> "View | None":
        """Makes the wanted scene current, at the wanted time. Returns the view, unless the command is left to choose.

        A script's view stands in for --eye, except that it never narrows a command that `sweeps` to one view.
        """
        if self.scene is not None:
            document.set_scene(self.scene)
        document.scene.engine = self.engine or document.scene.engine
        if self.variant is not None:
            document.variant = self.variant
        if self.clip:
            document.scene.playing = self.clip
        if self.time is not None or (self.clip and not sweeps):
            start = self._view(document, sweeps)
            document.scene.viewer = start.eye if start else None
            document.scene.seek(self.time or 0)
        return self._view(document, sweeps)

    def _view(self, document: "Document", sweeps: bool) -> "View | None":
        from okeditor.core.scene.camera import view_through
        from okeditor.core.scene.object import row_of

        if self.camera is not None:
            return view_through(*row_of(document.scene.find_camera(self.camera)), self.picture)
        if self.eye is None:
            shown = document.script.view if document.script and not sweeps else None
            return shown and replace(replace(shown, **self._given), size=self.picture.size)
        target = self.target or self.picture.framing(document.scene.queue().extent()).target
        lens = replace(self.picture, ortho_height=self.ortho, near=self.near, far=self.far)
        return replace(lens, eye=self.eye, target=target, up=self.up or lens.up)

    def subject(self, scene: "OkScene") -> "OkScene | Document":
        """Returns what a sweep is to cover: the whole document, unless a scene was chosen."""
        document: Document = scene.store.document
        return document if self.scene is None else scene

    def defaults(self, file: str) -> "Defaults":
        """Returns the file's defaults, as far as no option overrides them."""
        from okeditor.core.document.defaults import OPTION, defaults_for

        return defaults_for(file).overridden(OPTION, engines=self.engine and (self.engine,), size=self.size)

    @contextmanager
    def opened(self, file: str, sweeps: bool = False) -> Iterator[tuple["OkScene", "View | None", "ViewRequest"]]:
        """Opens a file. Yields its scene, the view, and this request with the file's engine and size filled in."""
        defaults = self.defaults(file)
        with working_on(file):
            document = open_document(file)
            defaults = defaults.under_script(document.script.view if document.script else None)
            for line in origins(replace(defaults, engines=(defaults.engine,)), "engines", "size"):
                complain(line)
            request = replace(self, engine=defaults.engine, size=defaults.size)
            view = request.apply(document, sweeps)  # First, since it chooses the scene.
            yield document.scene, view, request


def origins(defaults: "Defaults", *names: str) -> list[str]:
    """Says where those of these values came from that the user has not typed, and that are not okeditor's own."""
    from okeditor.core.document.defaults import OPTION, SCRIPT

    words = {
        "engines": f"engine {','.join(defaults.engines)}",
        "max_wrong": f"max-wrong {defaults.max_wrong:g}",
        "size": "size {}x{}".format(*defaults.size),
    }
    by_source: dict[str, list[str]] = {}
    for name in names:
        source = defaults.sources.get(name, OPTION)
        if source != OPTION and (source, defaults.engine) != (SCRIPT, DEFAULT_ENGINE):
            by_source.setdefault(source, []).append(words[name])
    return [f"using {', '.join(values)} from {source}" for source, values in by_source.items()]


@contextmanager
def working_on(file: str) -> Iterator[None]:
    """Puts the file's name in front of any error, and keeps what a script prints out of the results."""
    try:
        with prints_to_stderr():
            yield
    except LoadError:
        raise
    except OkError as error:
        raise type(error)(f"{file}: {error}") from None


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Keeps stdout for results while a script, its hooks or the programs that it starts may print."""
    sys.stdout.flush()
    # On a terminal both streams show in one place. There, on Windows, dup2 would close the handle that click writes to.
    results = None if os.isatty(1) else os.dup(1)
    if results is not None:
        os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        if results is not None:
            os.dup2(results, 1)
            os.close(results)


def open_document(file: str, with_notices: bool = True) -> "Document":
    """Loads a model, or runs a script, which is safe since the user has named it."""
    from okeditor.core.document.load import load
    from okeditor.core.document.script import is_script, run_script

    if is_capture(file):
        raise LoadError(f"{file}: this command needs a scene, and a capture has only fragments")
    if is_page(file):
        raise LoadError(
            f"{without_password(file)}: this command takes no page. Save a frame of it first, with 'okeditor capture'"
        )
    document = run_script(file) if is_script(file) else load(file)
    for notice in document.notices if with_notices else ():
        complain(f"{file}: {notice}")
    return document


def complain(text: str) -> None:
    click.echo(f"okeditor: {printable(text)}", err=True)


def show_progress(text: str, logged: bool = False) -> None:
    """Shows one line on a terminal, which each call replaces. A log gets only what is `logged`."""
    if sys.stderr.isatty():
        click.echo(f"\033[K{printable(text)[-78:]}\r", err=True, nl=False)
    elif logged:
        click.echo(printable(text), err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value))


def view_json(view: "View") -> dict[str, object]:
    names = ("eye", "target", "up", "fov", "size", "background", "near", "far", "ortho_height", "engine")
    return {name: value for name in names if (value := getattr(view, name)) is not None}
