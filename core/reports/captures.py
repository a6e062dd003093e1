"""The check of a captured frame, as the same plain data and the same page that a model's check gives."""

import re
from pathlib import Path

from okeditor.core.analysis.worst_view import is_over, largest_shares
from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.capture.capture import Capture
from okeditor.core.capture.judging import CaptureReport
from okeditor.core.capture.timeline import ON_SCREEN
from okeditor.core.formats.atomic_write import write_atomically
from okeditor.core.formats.save import checked_suffix
from okeditor.core.frame.view_options import command_line
from okeditor.core.reports.page import report_page
from okeditor.core.reports.verdicts import Result, pictures_of, verdict_json
from okeditor.core.sources import CAPTURE_SUFFIX


def capture_result(file: str, capture: Capture, command: str, max_wrong: float, pictures: bool) -> Result:
    report, seen = capture.check(max_wrong), dict[tuple[str, ...], float]()
    for each in capture.reports():
        for paths, share in largest_shares(each.draws, each.findings, ()).items():
            # A draw's number changes with every draw before it, so a baseline knows it only by its program.
            lasting = tuple(sorted({re.sub(r"/draw \d+$", "", path) for path in paths}))
            seen[lasting] = max(seen.get(lasting, 0), share)
    result = verdict_json(file, report, max_wrong, seen) | {
        "view": {"size": report.view.size, "engine": report.engine},
        "where": "" if report.target in ON_SCREEN else f"the target '{report.target}', before it reaches the screen",
        "command": command,
    }
    return as_captured(result, capture, report) | ({"pictures": pictures_of(report)} if pictures else {})


def as_captured(result: Result, capture: Capture, report: CaptureReport) -> Result:
    """Adds to a result what only a captured frame has."""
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


def write_report(
    capture: Capture, stem: str, path: Path, max_wrong: float, checkpoint: Checkpoint = never_cancelled
) -> None:
    """`stem` is what the report calls the capture's file. It names no folder, so the report can be passed on."""
    checked_suffix(path, (".html", ".htm"))
    capture.reports(checkpoint)
    name = stem + CAPTURE_SUFFIX
    result = capture_result(name, capture, command_line([], name, []), max_wrong, pictures=True)
    write_atomically(path, report_page([result | {"defaults": []}]))
