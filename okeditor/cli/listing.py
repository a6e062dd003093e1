"""The commands that list things: tree, order and pixel."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from okeditor.cli.options import (
    ViewRequest,
    complain,
    json_option,
    one_engine_option,
    print_json,
    scene_option,
    view_options,
)
from okeditor.cli.pages import open_capture, refuse_target, target_option
from okeditor.core.data.text import printable
from okeditor.core.errors import NotJudged
from okeditor.core.sources import is_capture

if TYPE_CHECKING:
    from okeditor.core.capture.capture import Capture
    from okeditor.core.data.paths import Paths
    from okeditor.core.frame.frame import Frame

MAX_INDENT = 40
# Each has a node, its kind, its passes and its depth.
TreeRows = Iterable[tuple[int, str, Sequence[str], int]]


def _pass_width(names: Iterable[str]) -> int:
    return max([8, *map(len, names)])


@click.command()
@click.argument("file")
@scene_option
@one_engine_option
@json_option
def tree(file: str, scene: int | None, engine: str | None, as_json: bool) -> None:
    """List the hierarchy, with the passes of each object."""
    request = ViewRequest(scene=scene, engine=engine)
    paths, rows = _captured_tree(open_capture(file, request)) if is_capture(file) else _scene_tree(file, request)
    if as_json:
        print_json(
            {"nodes": [{"path": paths.of(node), "kind": kind, "passes": passes} for node, kind, passes, _ in rows]}
        )
        return
    lines = (
        f"{'  ' * min(depth, MAX_INDENT)}{f'({depth}) ' if depth > MAX_INDENT else ''}{paths.segment(node)}  "
        f"({', '.join([printable(kind), *passes])})"
        for node, kind, passes, depth in rows
    )
    click.echo("\n".join(lines))


def _scene_tree(file: str, request: ViewRequest) -> tuple["Paths", TreeRows]:
    from okeditor.core.data.kinds import KINDS
    from okeditor.core.engines.registry import engine_named

    with request.opened(file) as (opened, _, request):
        queue = opened.queue()
    imported, nodes = engine_named(request.picture.engine).imported(queue), queue.traversal.nodes.tolist()
    kinds = [KINDS[kind] for kind in queue.snapshot.kind[nodes].tolist()]
    depths = queue.snapshot.tree.depth[nodes].tolist()
    return queue.paths, zip(nodes, kinds, map(imported.passes_of, nodes), depths, strict=True)


def _captured_tree(capture: "Capture") -> tuple["Paths", TreeRows]:
    hierarchy, nodes = capture.hierarchy, range(len(capture.hierarchy))
    rows = zip(nodes, map(hierarchy.kind, nodes), map(capture.passes_of, nodes), hierarchy.depth.tolist(), strict=True)
    return hierarchy.paths, rows


@click.command()
@click.argument("file")
@view_options
@json_option
def order(file: str, as_json: bool, **options: Any) -> None:
    """List one frame's draws in order, and what was left out."""
    draws: Frame
    skipped: Sequence[tuple[str, str]]
    if is_captured := is_capture(file):
        capture = open_capture(file, ViewRequest(**options))
        draws, skipped = capture.draws, capture.skipped
    else:
        with ViewRequest(**options).opened(file) as (scene, view, request):
            draws = scene.draw(view, framing=request.picture)
        skipped = draws.skipped
    targets = [draws.passes[at].target for at in draws.pass_index.tolist()] if is_captured else []
    if as_json:
        listed = [
            {
                "index": d.index,
                "pass": d.render_pass,
                "path": d.path,
                "range": d.range,
                "cull": d.state.cull.name.lower(),
                **({"target": targets[d.index]} if targets else {}),
            }
            for d in draws
        ]
        print_json({"draws": listed, "skipped": [{"path": path, "reason": reason} for path, reason in skipped]})
        return
    faces, width = {"FRONT": ", back faces"}, _pass_width(each.name for each in draws.passes)
    lines = [
        f"{d.index:>6}  {d.render_pass:<{width}} {d.path}  (range {d.range}{faces.get(d.state.cull.name, '')})"
        + (f" to {targets[d.index]}" if targets else "")
        for d in draws
    ]
    lines += [f"{'-':>6}  {'skipped':<{width}} {path}  ({reason})" for path, reason in skipped]
    click.echo("\n".join(lines))


@click.command()
@click.argument("file")
@click.argument("x", type=int)
@click.argument("y", type=int)
@view_options
@json_option
@target_option
def pixel(file: str, x: int, y: int, target_name: str | None, as_json: bool, **options: Any) -> None:
    """List every fragment at pixel X, Y, counted from the top left."""
    if is_capture(file):
        capture = open_capture(file, ViewRequest(**options))
        history, report = capture.pixel(x, y, target_name), capture.report(target_name)
        engine: str | None = report.engine
        if report.self_check.unjudged[y, x]:
            raise NotJudged(f"{file}: this pixel could not be judged. {report.not_understood[0]}")
    else:
        refuse_target(target_name)
        with ViewRequest(**options).opened(file) as (scene, view, request), request.renderer() as renderer:
            history, engine = renderer.pixel(scene, x, y, view), request.engine
    if not history.complete:
        complain(f"{file}: the pixel has too many fragments in one pass, and that pass is left out")
    if as_json:
        fragments = [
            {
                "index": f.draw, "path": f.path, "range": f.range, "pass": f.render_pass, "depth": f.depth,
                "color": f.color, "alpha": round(f.alpha, 4), "result": f.result, "against": f.against,
                "after": f.after, "drawn_order": f.drawn, "exact_order": f.exact,
            }
            for f in history.fragments
        ]  # fmt: skip
        verdict = {"engine": engine, "color": history.color, "exact": history.exact, "wrong": history.wrong}
        print_json(verdict | {"fragments": fragments})
        return

    def rgb(color: tuple[int, ...]) -> str:
        return ",".join(map(str, color))

    word = "WRONG" if history.wrong else "right"
    click.echo(f"colour {rgb(history.color)}, exact {rgb(history.exact)}: {word} (engine {engine})")
    width = _pass_width(each.render_pass for each in history.fragments)
    row = partial("{:>6}  {:<{width}} {:>10}  {:<12} {:<6} {:<12} {:>5} {:>5}  {}".format, width=width)
    click.echo(row("draw", "pass", "depth", "source", "alpha", "after", "drawn", "exact", "object and result"))
    for f in history.fragments:
        values = f"{f.depth:.6g}", rgb(f.color), f"{f.alpha:.2f}", rgb(f.after), f.drawn or "-", f.exact or "-"
        click.echo(row(f.draw, f.render_pass, *values, f"{f.path} (range {f.range}): {f.outcome}"))
