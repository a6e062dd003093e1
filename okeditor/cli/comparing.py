"""The engines command."""

from typing import Any

import click

from okeditor.cli.options import ViewRequest, json_option, print_json, view_options
from okeditor.core.reports.verdicts import diagnosis_json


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
