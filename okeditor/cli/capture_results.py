"""The check of a page or of a saved capture, as the same plain data that a model's check gives."""

from dataclasses import replace
from typing import TYPE_CHECKING

from okeditor.cli.options import origins
from okeditor.cli.results import Result, pictures_of, verdict_json
from okeditor.core.sources import is_capture, without_password

if TYPE_CHECKING:
    from okeditor.core.capture.capture import Capture
    from okeditor.core.capture.judging import CaptureReport
    from okeditor.core.document.defaults import Defaults
    from okeditor.core.web.capturing import PageRequest


def check_captures(file: str, request: "PageRequest", defaults: "Defaults", pictures: bool) -> list[Result]:
    """Returns a result for each canvas."""
    from okeditor.core.capture.capture import load_capture
    from okeditor.core.frame.view_options import command_line
    from okeditor.core.web.capturing import capture_every_canvas

    if is_capture(file):
        return [capture_result(file, load_capture(file), command_line([], file, []), defaults, pictures)]
    name, results = without_password(file), []
    for canvas, capture in capture_every_canvas(file, replace(request, size=defaults.size)).items():
        chosen = canvas or request.canvas
        command = command_line(["attach"], name, [] if chosen is None else ["--canvas", str(chosen)])
        results.append(
            capture_result(f"{name} (canvas {canvas})" if canvas else name, capture, command, defaults, pictures)
        )
    return results


def capture_result(file: str, capture: "Capture", command: str, defaults: "Defaults", pictures: bool) -> Result:
    from okeditor.core.analysis.sweep import largest_shares

    report, seen = capture.check(defaults.max_wrong), dict[tuple[str, ...], float]()
    for each in capture.reports():
        for paths, share in largest_shares(each.draws, each.findings, ()).items():
            seen[paths] = max(seen.get(paths, 0), share)
    result = verdict_json(file, report, defaults.max_wrong, seen) | {
        "defaults": origins(defaults, "max_wrong"),
        "view": {"size": report.view.size, "engine": report.engine},
        "where": "" if report.target == "canvas" else f"the target '{report.target}', before it reaches the canvas",
        "command": command,
    }
    return as_captured(result, capture, report) | ({"pictures": pictures_of(report)} if pictures else {})


def as_captured(result: Result, capture: "Capture", report: "CaptureReport") -> Result:
    """Adds to a result what only a captured frame has."""
    from okeditor.core.analysis.sweep import is_over

    unjudged = max(each.self_check.unjudged_pixels / each.wrong.size for each in capture.reports())
    for entry, cause in zip(result["root_causes"], report.root_causes, strict=True):
        entry["remedies"] = [{"title": each.title, "code": each.code} for each in report.remedies(cause)]
    return result | {
        "evidence": "captured",
        # A baseline cannot vouch for a frame of which much is not known.
        "lower_bound": is_over(unjudged, result["max_wrong"]),
        "capture": {
            "program": capture.title,
            "gpu": capture.record.gpu,
            "frame": capture.record.frame,
            "draws": len(capture.draws),
            "target": report.target,
            "rebuilt_percent": report.self_check.rebuilt_share * 100,
            "unjudged_pixels": report.self_check.unjudged_pixels,
            "edge_pixels": report.self_check.edges,
        },
    }
