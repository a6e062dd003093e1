"""A report as plain data, which can cross from a worker process and become text, JSON or HTML.

Every command imports this, so what is slow to import is imported where it is used.
"""

import base64
import io
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from okeditor.core.analysis.report import Report
    from okeditor.core.data.arrays import Array
    from okeditor.core.diagnose.advice import Advice
    from okeditor.core.diagnose.findings import Finding
    from okeditor.core.diagnose.root_causes import RootCause

Result = dict[str, Any]

# A cloud of smoke has tens of thousands of findings. Only the worst are put in words, and some of each root cause.
WORDED_FINDINGS, FINDINGS_OF_A_CAUSE = 1000, 20
PICTURE_WIDTH, CROP_SIDE = 800, 180


def finding_json(finding: "Finding") -> Result:
    return {name: getattr(finding, name) for name in ("cause", "paths", "pixels", "visible_error", "message", "fix")}


def root_cause_json(cause: "RootCause") -> Result:
    return {name: getattr(cause, name) for name in ("cause", "paths", "share", "message", "fix")} | {
        "finding_count": len(cause.findings),
        "findings": [finding_json(each) for each in cause.findings[:FINDINGS_OF_A_CAUSE]],
    }


def diagnosis_json(report: "Report") -> Result:
    return {
        "visible_error": report.visible_error,
        "root_causes": [root_cause_json(each) for each in report.root_causes],
        "finding_count": len(report.findings),
        "findings": [finding_json(each) for each in report.findings[:WORDED_FINDINGS]],
    }


def advice_json(advice: "Advice") -> Result:
    return {name: getattr(advice, name) for name in ("kind", "paths", "message", "fix")}


def verdict_json(file: str, report: "Report", max_wrong: float, seen: dict[tuple[str, ...], float]) -> Result:
    """Returns what any check gives. `seen` has the largest share that each pair of objects was seen to make wrong."""
    from okeditor.core.diagnose.blockers import in_short

    error = {"error": f"{file}: not judged: {in_short(report.not_judged)}"} if report.not_judged else {}
    return error | {
        "file": file,
        "engine": report.engine,
        "passed": report.passed(max_wrong),
        "max_wrong": max_wrong,
        "not_judged": report.not_judged,
        "summary": report.summary,
        "caveats": report.caveats,
        "wrong_pixels": report.wrong_pixels,
        "wrong_percent": report.wrong_share * 100,
        "lower_bound": bool(report.comparison.too_deep),
        "where": report.where,
        "scope": report.scope,
        **diagnosis_json(report),
        "advice": [advice_json(each) for each in report.advice],
        "notes": report.notes,
        "swept": [{"name": each.name, "wrong_percent": each.share * 100} for each in report.samples],
        "seen": [{"paths": list(paths), "wrong_percent": share * 100} for paths, share in seen.items()],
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
        "crops": [[_data_uri(image, CROP_SIDE) for image in report.crops(each)[:2]] for each in report.root_causes],
        "advice": [{title: _data_uri(image, CROP_SIDE) for title, image in each.pictures} for each in report.advice],
    }


def _data_uri(pixels: "Array", widest: int) -> str:
    import PIL.Image

    image, file = PIL.Image.fromarray(pixels).convert("RGB"), io.BytesIO()
    image.thumbnail((widest, widest))
    image.save(file, "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def is_said(advice: Result, causes: list[Result]) -> bool:
    return any(each["cause"] == advice["kind"] and set(advice["paths"]) <= set(each["paths"]) for each in causes)
