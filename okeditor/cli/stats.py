"""The command that says what a model holds and what makes it heavy: stats."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from okeditor.cli.options import ViewRequest, json_option, print_json, view_options

if TYPE_CHECKING:
    from okeditor.core.analysis.assets.records import Asset
    from okeditor.core.analysis.assets.tables import Column

LISTED, LONGEST_CELL = 20, 48


@click.command()
@click.argument("file")
@click.option("--all", "everything", is_flag=True, help=f"List every asset, not the {LISTED} heaviest of each kind.")
@view_options
@json_option
def stats(file: str, everything: bool, as_json: bool, **options: Any) -> None:
    """List the meshes, materials and textures with their sizes, and what one frame draws."""
    from okeditor.core.analysis.assets.inventory import inventory
    from okeditor.core.analysis.assets.tables import TABLES
    from okeditor.core.analysis.frame_cost import frame_cost

    with ViewRequest(**options).opened(file) as (scene, view, request):
        found, cost = inventory(scene.store.document), frame_cost(scene.draw(view, framing=request.picture))
    if as_json:
        return print_json({"file": file, "frame": cost._asdict(), **found.to_json()})
    lines = []
    for heading, summary in (("Model", found.summary), ("One frame", cost.summary)):
        lines += ["", heading, *(f"  {title:<12}{text}" for title, text in summary)]
    for kind in ("meshes", "materials", "textures"):
        if assets := sorted(getattr(found, kind), key=lambda each: (-each.gpu_bytes, -each.triangles_drawn)):
            shown = assets if everything else assets[:LISTED]
            lines += ["", kind.capitalize(), *_table(shown, TABLES[kind])]
            if len(shown) < len(assets):
                lines.append(f"  And {len(assets) - len(shown):,} more, which --all lists.")
    click.echo("\n".join(lines[1:]))


def _table(assets: Sequence["Asset"], columns: Sequence["Column"]) -> Iterator[str]:
    rows = [[each.title for each in columns], *([_cut(each.text(asset)) for each in columns] for asset in assets)]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, columns, strict=True)
        yield "".join(f"  {text:{'>' if each.is_number else '<'}{width}}" for text, width, each in cells).rstrip()


def _cut(text: str) -> str:
    half = LONGEST_CELL // 2
    return text if len(text) <= LONGEST_CELL else f"{text[: half - 3]}...{text[-half:]}"
