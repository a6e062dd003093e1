"""The commands that list things: tree, order and pixel."""

from collections.abc import Iterable
from functools import partial
from typing import Any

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

MAX_INDENT = 40


def _pass_width(names: Iterable[str]) -> int:
    return max([8, *map(len, names)])


@click.command()
@click.argument("file")
@scene_option
@one_engine_option
@json_option
def tree(file: str, scene: int | None, engine: str | None, as_json: bool) -> None:
    """List the hierarchy, with the passes of each object."""
    from okeditor.core.data.kinds import KINDS
    from okeditor.core.engines.registry import engine_named

    with ViewRequest(scene=scene, engine=engine).opened(file) as (opened, _, request):
        queue = opened.queue()
    imported = engine_named(request.picture.engine).imported(queue)
    nodes, paths = queue.traversal.nodes.tolist(), queue.paths
    kinds = [KINDS[kind] for kind in queue.snapshot.kind[nodes].tolist()]
    rows = zip(nodes, kinds, map(imported.passes_of, nodes), queue.snapshot.tree.depth[nodes].tolist(), strict=True)
    if as_json:
        print_json(
            {"nodes": [{"path": paths.of(node), "kind": kind, "passes": passes} for node, kind, passes, _ in rows]}
        )
        return
    lines = (
        f"{'  ' * min(depth, MAX_INDENT)}{f'({depth}) ' if depth > MAX_INDENT else ''}{paths.segment(node)}  "
        f"({', '.join([kind, *passes])})"
        for node, kind, passes, depth in rows
    )
    click.echo("\n".join(lines))


@click.command()
@click.argument("file")
@view_options
@json_option
def order(file: str, as_json: bool, **options: Any) -> None:
    """List one frame's draws in order, and what was left out."""
    with ViewRequest(**options).opened(file) as (scene, view, request):
        draws = scene.draw(view, framing=request.picture)
    if as_json:
        listed = [
            {
                "index": d.index,
                "pass": d.render_pass,
                "path": d.path,
                "range": d.range,
                "cull": d.state.cull.name.lower(),
            }
            for d in draws
        ]
        print_json({"draws": listed, "skipped": [each._asdict() for each in draws.skipped]})
        return
    faces, width = {"FRONT": ", back faces"}, _pass_width(each.name for each in draws.passes)
    lines = [
        f"{d.index:>6}  {d.render_pass:<{width}} {d.path}  (range {d.range}{faces.get(d.state.cull.name, '')})"
        for d in draws
    ]
    lines += [f"{'-':>6}  {'skipped':<{width}} {path}  ({reason})" for path, reason in draws.skipped]
    click.echo("\n".join(lines))


@click.command()
@click.argument("file")
@click.argument("x", type=int)
@click.argument("y", type=int)
@view_options
@json_option
def pixel(file: str, x: int, y: int, as_json: bool, **options: Any) -> None:
    """List every fragment at pixel X, Y, counted from the top left."""
    with ViewRequest(**options).opened(file) as (scene, view, request), request.renderer() as renderer:
        history = renderer.pixel(scene, x, y, view)
    engine = request.engine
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
