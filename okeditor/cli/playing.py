"""The play command: faults over time."""

from typing import TYPE_CHECKING, Any

import click

from okeditor.cli.options import ViewRequest, json_option, print_json, show_progress, view_options
from okeditor.core.data.text import printable

if TYPE_CHECKING:
    from okeditor.core.analysis.temporal import FrameResult

_FIELDS = ("index", "time", "wrong_pixels", "stale_pixels", "pop_pixels", "swaps", "cause", "message")
_ABOVE_ZERO = click.FloatRange(0, min_open=True)


@click.command()
@click.argument("file")
@view_options
@click.option("--seconds", type=_ABOVE_ZERO, help="How long. [default: the animation's length, or 4]")
@click.option("--fps", type=_ABOVE_ZERO, default=60.0, help="Frames a second. [default: 60]")
@click.option("--interval", type=click.IntRange(1), metavar="N", help="Frames between Okinawa's sorts. [default: 12]")
@click.option("--orbit", is_flag=True, help="Go once around the target meanwhile.")
@json_option
def play(
    file: str, seconds: float | None, fps: float, interval: int | None, orbit: bool, as_json: bool, **options: Any
) -> None:
    """Play the scene as the engine would, and count each frame's wrong pixels and pops."""
    from okeditor.core.analysis.survey import DEFAULT_SECONDS
    from okeditor.core.analysis.temporal import blockers_in, orbit_path, summary
    from okeditor.core.diagnose.blockers import refuse_unjudged
    from okeditor.core.scene.camera import view_through
    from okeditor.core.scene.object import row_of

    request = ViewRequest(**options)
    if request.time is not None or (orbit and request.camera is not None):
        raise click.UsageError("play starts at 0, so it takes no --time; and --orbit cannot be combined with --camera")
    with request.opened(file) as (scene, view, request), request.renderer() as renderer:
        scene.sort_interval, length = interval or scene.sort_interval, seconds or scene.duration or DEFAULT_SECONDS
        start = view or scene.draw(framing=request.picture).view or request.picture
        camera = None if request.camera is None else scene.find_camera(request.camera)
        path = (
            orbit_path(start, length)
            if orbit
            else lambda time: view_through(*row_of(camera), start) if camera else start
        )
        results = []
        for result in renderer.play(scene, path, length, fps):
            show_progress(f"{result.time:.2f} of {length:.2f} s")
            results.append(result)
        show_progress("")
        refuse_unjudged(blockers_in(results))
    if as_json:
        frames = [{name: getattr(each, name) for name in _FIELDS} for each in results]
        return print_json({"engine": start.engine, "summary": summary(results), "frames": frames})
    row = "{:>6} {:>8} {:>8} {:>8} {:>8}  {}".format
    if faulty := [each for each in results if each.wrong_pixels or each.pop_pixels]:
        click.echo(row("frame", "time", "wrong", "stale", "pop", "top cause"))
    for each in faulty:
        counts = each.wrong_pixels, each.stale_pixels, each.pop_pixels
        click.echo(row(each.index, f"{each.time:.3f}", *counts, _remark(each)))
    click.echo(f"{summary(results)} (engine {start.engine})")


def _remark(result: "FrameResult") -> str:
    swaps = [f"{first} and {second} swap" for first, second in result.swaps[:3]]
    return printable("; ".join([result.cause, *swaps] if result.cause else swaps))
