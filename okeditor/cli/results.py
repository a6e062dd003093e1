"""A model's check as plain data, with the command that reopens it, and any check as text."""

from dataclasses import replace
from typing import TYPE_CHECKING

from okeditor.cli.options import ViewRequest, origins, view_json
from okeditor.core.data.text import counted, printable
from okeditor.core.reports.verdicts import Result, is_said, verdict_json

if TYPE_CHECKING:
    from okeditor.core.analysis.report import Report
    from okeditor.core.document.defaults import Defaults
    from okeditor.core.document.document import Document
    from okeditor.core.frame.view import View

LISTED, PAIRS_IN_TEXT = 10, 3


def _as_swept(report: "Report", request: ViewRequest, document: "Document", max_wrong: float) -> ViewRequest:
    """Returns the request with the scene, the variant, the moment and the camera that the sweep found worst."""
    from okeditor.core.analysis.worst_view import worst

    if not report.samples:
        return request
    sample = worst(report.samples, max_wrong)
    state = sample.state
    if len(document.scenes) > 1:
        request = replace(request, scene=[each.key for each in document.scenes].index(state.scene))
    if state.time is not None and request.time is None:
        clips = (state.playing[0].name,) if len(state.playing) == 1 else request.clip
        request = replace(request, time=state.time, clip=clips)
    return replace(request, variant=state.variant, camera=sample.camera, fov=None)


def _elsewhere(report: "Report", max_wrong: float) -> list[str]:
    """Returns a note on the objects that fail in other views, and have no finding in this one."""
    from okeditor.core.analysis.worst_view import is_over
    from okeditor.core.diagnose.wording import share

    blamed = {path for each in report.root_causes for path in each.paths}
    failing = {
        paths: (part, sample.name)
        for sample in sorted(report.samples, key=lambda each: each.share)
        for paths, part in sample.seen.items()
        if is_over(part, max_wrong) and blamed.isdisjoint(paths)
    }
    if not failing:
        return []
    paths, (part, name) = max(failing.items(), key=lambda each: each[1])
    others = len(failing) - 1
    more = f" So {'does' if others == 1 else 'do'} {counted(others, 'other pair')}." if others else ""
    return [
        printable(f"In another view, {' with '.join(paths)} makes {share(part)} of the pixels wrong: {name}.{more}")
    ]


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
    from okeditor.core.analysis.worst_view import largest_shares
    from okeditor.core.engines.registry import engine_named

    notes = report.notes + (_elsewhere(report, defaults.max_wrong) if report.samples else _left_out(request, document))
    request = _as_swept(report, request, document, defaults.max_wrong)
    state = {"scene": request.scene, "variant": request.variant, "time": request.time}
    view = view_json(report.view) | {name: value for name, value in state.items() if value is not None}
    seen = largest_shares(report.draws, report.findings, report.samples)
    return verdict_json(file, report, defaults.max_wrong, seen) | {
        "evidence": engine_named(report.engine).evidence,
        "defaults": origins(defaults, "engines", "max_wrong", "size"),
        "view": view | ({} if request.time is None else {"clips": request.clip}),
        "command": reopening_command(file, report.view, request),
        "notes": notes,
    }


def listed(causes: list[Result], advice: list[Result], most: int = LISTED, pairs: int = PAIRS_IN_TEXT) -> list[str]:
    """Lists root causes, each with its worst few findings, and then the advice that they have not already given."""
    lines = []
    for each in causes[:most]:
        lines.append(f"  [{each['cause']}] {each['message']}")
        lines += [f"      {line}" for line in _fix_lines(each)]
        if pairs and (each["finding_count"] > 1 or each["cause"] != each["findings"][0]["cause"]):
            for finding in each["findings"][:pairs]:
                where = printable(" and ".join(finding["paths"]))
                lines.append(f"      - {finding['cause']}, {counted(finding['pixels'], 'pixel')}: {where}")
            if each["finding_count"] > pairs:
                lines.append(f"      - and {each['finding_count'] - pairs:,} more")
    advice = [each for each in advice if not is_said(each, causes)]
    lines += [f"  [advice, {each['kind']}] {each['message']}\n      {each['fix']}" for each in advice[:most]]
    for title, entries in (("root_causes", causes), ("advice", advice)):
        if len(entries) > most:
            lines.append(f"  And {len(entries) - most:,} more under '{title}' with --json.")
    return lines


def _fix_lines(cause: Result) -> list[str]:
    """A captured app's fix is code, with a line for each statement."""
    if not cause.get("remedies"):
        return [cause["fix"]]
    title, code = cause["remedies"][0]["title"], cause["remedies"][0]["code"].splitlines()
    # It is cut only after a whole statement or block.
    ends = [at for at, line in enumerate(code, 1) if line != "{" and not line.startswith(" ")]
    count = ends[:LISTED][-1]
    more = [f"// And {len(code) - count:,} more lines with --json."] if len(code) > count else []
    return [f"{title}:", *(f"    {line}" for line in [*code[:count], *more])]


def verdict_word(result: Result) -> str:
    return "??" if "error" in result else "ok" if result["passed"] else "FAIL"


def as_text(result: Result, briefly: bool = False) -> str:
    """With `briefly` it has only the largest root cause, and neither advice nor notes."""
    under = f"captured from {result['capture']['program']}" if "capture" in result else f"engine {result['engine']}"
    lines = [f"{verdict_word(result):<4} {printable(result['file'])}: {result['summary']} ({under})"]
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
        return "\n".join(lines + listed(result["root_causes"], [], most=1, pairs=0))
    return "\n".join(
        lines + listed(result["root_causes"], result["advice"]) + [f"  {note}" for note in result["notes"]]
    )
