"""One file's check as plain data, which can cross from a worker process and become text, JSON or HTML."""

import base64
import io
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from okeditor.cli.options import ViewRequest, origins, view_json
from okeditor.core.data.text import printable

if TYPE_CHECKING:
    from okeditor.core.analysis.report import Report
    from okeditor.core.data.arrays import Array
    from okeditor.core.diagnose.advice import Advice
    from okeditor.core.diagnose.findings import Finding
    from okeditor.core.document.defaults import Defaults
    from okeditor.core.document.document import Document
    from okeditor.core.frame.view import View

Result = dict[str, Any]

LISTED = 10
CROPPED_FINDINGS = 24
PICTURE_WIDTH, CROP_SIDE = 800, 180


def finding_json(finding: "Finding") -> Result:
    return {name: getattr(finding, name) for name in ("cause", "paths", "pixels", "message", "fix")}


def advice_json(advice: "Advice") -> Result:
    return {name: getattr(advice, name) for name in ("kind", "paths", "message", "fix")}


def _as_swept(report: "Report", request: ViewRequest, document: "Document") -> ViewRequest:
    """Returns the request with the scene, the variant, the moment and the camera that the sweep found worst."""
    from okeditor.core.analysis.sweep import worst

    if not report.samples:
        return request
    sample = worst(report.samples)
    state = sample.state
    if len(document.scenes) > 1:
        request = replace(request, scene=[each.key for each in document.scenes].index(state.scene))
    if state.time is not None and request.time is None:
        clips = (state.playing[0].name,) if len(state.playing) == 1 else request.clip
        request = replace(request, time=state.time, clip=clips)
    return replace(request, variant=state.variant, camera=sample.camera, fov=None)


def _left_out(request: ViewRequest, document: "Document") -> list[str]:
    """Returns a note on what a check of one view has not looked at."""
    has_more = {
        "other scenes": len(document.scenes) > 1 and request.scene is None,
        "variants": document.variants and request.variant is None,
        "animation": document.scene.moves and request.time is None,
    }
    names = " or ".join(name for name, there in has_more.items() if there)
    return (
        [f"This is one view, and says nothing of the file's {names}. Without a camera, all are checked."]
        if names
        else []
    )


def reopening_command(file: str, view: "View", request: ViewRequest) -> str:
    from okeditor.core.frame.view_options import camera_options, command_line, scene_options

    options = camera_options(view) if request.camera is None else ["--camera", request.camera]
    options += scene_options(request.scene, request.engine, request.time, request.clip, request.variant)
    return command_line([], file, options)


def failure_of(file: str, engine: str | None, message: str) -> Result:
    """Returns the result of a file of which nothing could be measured. With faulty defaults it has no engine."""
    return {"file": file, "engine": engine, "passed": False, "error": message}


def result_of(file: str, document: "Document", report: "Report", request: ViewRequest, defaults: "Defaults") -> Result:
    from okeditor.core.analysis.sweep import largest_shares
    from okeditor.core.diagnose.blockers import in_short
    from okeditor.core.engines.registry import engine_named

    notes = report.notes + ([] if report.samples else _left_out(request, document))
    request = _as_swept(report, request, document)
    state = {"scene": request.scene, "variant": request.variant, "time": request.time}
    view = view_json(report.view) | {name: value for name, value in state.items() if value is not None}
    error = {"error": f"{file}: not judged: {in_short(report.not_judged)}"} if report.not_judged else {}
    return error | {
        "file": file,
        "engine": report.engine,
        "evidence": engine_named(report.engine).evidence,
        "passed": report.passed(defaults.max_wrong),
        "max_wrong": defaults.max_wrong,
        "defaults": origins(defaults, "engines", "max_wrong", "size"),
        "not_judged": report.not_judged,
        "summary": report.summary,
        "caveats": report.caveats,
        "wrong_pixels": report.wrong_pixels,
        "wrong_percent": report.wrong_share * 100,
        "lower_bound": bool(report.comparison.too_deep),
        "view": view | ({} if request.time is None else {"clips": request.clip}),
        "where": report.where,
        "scope": report.scope,
        "command": reopening_command(file, report.view, request),
        "findings": [finding_json(each) for each in report.findings],
        "advice": [advice_json(each) for each in report.advice],
        "notes": notes,
        "swept": [{"name": each.name, "wrong_percent": each.share * 100} for each in report.samples],
        "seen": [
            {"paths": list(paths), "wrong_percent": share * 100}
            for paths, share in largest_shares(report.findings, report.wrong.size, report.samples).items()
        ],
    }


def pictures_of(report: "Report") -> Result:
    from okeditor.core.analysis.mode_names import Mode
    from okeditor.core.analysis.modes import from_comparison

    whole = {
        "As drawn": report.frame,
        "Exact": report.exact,
        "Errors": from_comparison(report.comparison, Mode.ERRORS)[0],
    }
    return {
        "whole": {title: _data_uri(image, PICTURE_WIDTH) for title, image in whole.items()},
        "crops": [
            [_data_uri(image, CROP_SIDE) for image in report.crops(each)[:2]]
            for each in report.findings[:CROPPED_FINDINGS]
        ],
    }


def _data_uri(pixels: "Array", widest: int) -> str:
    import PIL.Image

    image, file = PIL.Image.fromarray(pixels).convert("RGB"), io.BytesIO()
    image.thumbnail((widest, widest))
    image.save(file, "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def listed(findings: list[Result], advice: list[Result], most: int = LISTED) -> list[str]:
    lines = []
    for title, entries in (("findings", findings), ("advice", advice)):
        for each in entries[:most]:
            lines.append(f"  [{each.get('cause') or 'advice, ' + each['kind']}] {each['message']}\n      {each['fix']}")
        if len(entries) > most:
            lines.append(f"  And {len(entries) - most:,} more under '{title}' with --json.")
    return lines


def verdict_word(result: Result) -> str:
    return "??" if "error" in result else "ok" if result["passed"] else "FAIL"


def as_text(result: Result, briefly: bool = False) -> str:
    """With `briefly` it has only the largest finding, and neither advice nor notes."""
    lines = [f"{verdict_word(result):<4} {printable(result['file'])}: {result['summary']} (engine {result['engine']})"]
    lines += [f"  Also not judged: {blocker}." for blocker in result["not_judged"][1:LISTED]]
    if result["swept"] and not briefly:
        scope = f" ({result['scope']})" if result["scope"] else ""
        lines.append(
            f"  The worst of {len(result['swept'])} views{scope}. A sweep is a sample: another view may be worse."
        )
    if result["wrong_pixels"]:
        lines.append(f"  See it: {result['command']}")
        lines += [f"  That view: {result['where']}"] if result["where"] else []
    lines += [f"  {each['message']}" for each in result.get("regressions", ())[:LISTED]]
    if briefly:
        return "\n".join(lines + listed(result["findings"], [], most=1))
    return "\n".join(lines + listed(result["findings"], result["advice"]) + [f"  {note}" for note in result["notes"]])
