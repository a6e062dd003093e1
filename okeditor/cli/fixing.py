"""The fix and engines commands."""

from pathlib import Path
from typing import Any

import click

from okeditor.cli.options import ViewRequest, complain, json_option, print_json, show_progress, view_options
from okeditor.cli.results import listed
from okeditor.core.data.text import printable
from okeditor.core.errors import SaveError
from okeditor.core.reports.verdicts import advice_json, diagnosis_json


@click.command()
@click.argument("file")
@click.option(
    "-o", "--output", required=True, metavar="OUT", type=click.Path(path_type=Path), help="A .glb, .gltf or .vrm."
)
@view_options
@json_option
def fix(file: str, output: Path, as_json: bool, **options: Any) -> None:
    """Apply the safe fixes that lower the wrong pixels, in one view or many."""
    from okeditor.core.formats.save import GLTF_SUFFIXES, checked_suffix

    checked_suffix(output, GLTF_SUFFIXES)
    if not output.parent.is_dir():  # Said now, since the search can take a minute.
        raise SaveError(printable(f"{output}: not saved: its folder does not exist"))
    with ViewRequest(**options).opened(file, sweeps=True) as (scene, view, request), request.renderer() as renderer:
        scene.store.document.refuse_to_save_over_input(output)
        try:
            repair = renderer.try_fix(
                request.subject(scene), None, view, show_progress, every_moment=request.time is None
            )
        finally:
            show_progress("")
        repair.apply(scene)
    for note in scene.store.document.save(output):
        complain(f"{output}: {note}")
    remaining, advice = diagnosis_json(repair.remaining), [*map(advice_json, repair.remaining.advice)]
    if as_json:
        print_json({
            "engine": repair.engine,
            "before": repair.before,
            "after": repair.after,
            "applied": [{"kind": each.kind, "title": each.title, "paths": each.paths} for each in repair.applied],
            "views": [{"name": each.name, "before": each.before, "after": each.after} for each in repair.views],
            "unseen": {"before": repair.held_out_before, "after": repair.held_out_after},
            "states": [
                {"name": each.name, "before_percent": max(each.before) * 100, "after_percent": max(each.after) * 100}
                for each in repair.states
            ],
            "visible_error": dict(zip(("before", "after"), repair.visible_error, strict=True)),
            "remaining": remaining["findings"],
            "root_causes": remaining["root_causes"],
            "advice": advice,
        })  # fmt: skip
        return
    lines = [repair.summary, *(f"  {each.title}" for each in repair.applied), *repair.caveats]
    if repair.states:
        lines.append(f"No scene, variant or moment gets worse, of {len(repair.states):,} that were changed.")
    if remaining["root_causes"] or advice:
        lines += ["What remains, in the worst view:", *listed(remaining["root_causes"], advice)]
    click.echo("\n".join(lines))


@click.command()
@click.argument("file")
@view_options
@json_option
def engines(file: str, as_json: bool, **options: Any) -> None:
    """Count one view's wrong pixels under every engine.

    Each line also says whether the engine's profile was checked by running the real engine, or only read.
    """
    from okeditor.core.diagnose.blockers import refuse_unjudged
    from okeditor.core.engines.evidence import evidence_label
    from okeditor.core.engines.registry import all_engines

    with ViewRequest(**options).opened(file) as (scene, view, request), request.renderer() as renderer:
        reports = renderer.compare_engines(scene, view)
        refuse_unjudged([blocker for report in reports.values() for blocker in report.not_judged])
    rows = [(engine, reports[name]) for name, engine in all_engines().items()]
    if as_json:
        entries = [
            {
                "engine": engine.name, "evidence": engine.evidence, "version": engine.version,
                "wrong_pixels": report.wrong_pixels, **diagnosis_json(report),
            }
            for engine, report in rows
        ]  # fmt: skip
        return print_json({"engines": entries})
    names, summaries = max(map(len, reports)), max(len(report.summary) for report in reports.values())
    for engine, report in rows:
        evidence = ": ".join(filter(None, [evidence_label(engine), engine.version]))
        click.echo(f"{engine.name:<{names}} {report.wrong_pixels:>9,}  {report.summary:<{summaries}}  {evidence}")
