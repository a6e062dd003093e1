"""Says why a page gives no frame, or why the one that it gives may not be the whole truth."""

from typing import TYPE_CHECKING

from okeditor.core.data.text import printable
from okeditor.core.web.probe_link import Status
from okeditor.core.web.session import PageCanvas, Session

if TYPE_CHECKING:
    from playwright.sync_api import Frame

_OUT_OF_REACH = {"worker": "in a worker", "webgpu": "with WebGPU"}


def missing_scripts(session: Session) -> bool:
    return session.site is not None and any(each.endswith((".js", ".mjs")) for each in session.site.refused)


def has_failed(session: Session, statuses: list[tuple["Frame", Status]]) -> bool:
    """Whether a page that has not drawn shows by its own failure that it will not."""
    asked = {kind for _, each in statuses for kind in each.asked}
    is_lost = any(each.state.is_lost and each.state.is_shown for each in session.canvases(statuses))
    is_refused = asked & {*_OUT_OF_REACH, "no webgpu", "no webgl"}
    return bool(session.errors or is_refused or is_lost or missing_scripts(session))


def missed_canvases(session: Session, statuses: list[tuple["Frame", Status]], taken: PageCanvas) -> list[str]:
    """Returns a doubt for each canvas on show that gives no frame, and may be the page's main one."""
    kinds = {kind for _, each in statuses for kind in each.out_of_reach}
    ways = [words for kind, words in _OUT_OF_REACH.items() if kind in kinds]
    doubts = [f"another canvas draws {words}, which cannot be captured" for words in ways]
    for each in session.canvases(statuses):
        if each.state.is_shown and each.area > taken.area and (each.state.is_lost or not each.state.frames):
            doubts.append(f"the larger canvas {each.label} has drawn nothing, or has lost its context")
    return [f"{each}: choose this one with --canvas" for each in doubts[:9]]


def why_no_frame(session: Session, statuses: list[tuple["Frame", Status]], choice: str | int | None) -> str:
    canvases, asked = session.canvases(statuses), {kind for _, each in statuses for kind in each.asked}
    if canvases and choice is not None and not session.choose(canvases, choice):
        cause = f"it has no WebGL canvas '{choice}': choose from {', '.join(each.label for each in canvases[:9])}"
    elif any(each.state.is_lost and each.state.is_shown for each in canvases):
        cause = "its WebGL context was lost"
    elif asked & {"webgl", "webgl2", "experimental-webgl"} and not (asked & {"worker"}):
        cause = "it made a WebGL context, but drew no frame"
    elif asked & {"webgpu", "no webgpu"}:
        cause = "it draws with WebGPU, and only WebGL can be captured"
    elif "worker" in asked:
        cause = "it draws in a worker, which cannot be captured"
    elif asked & {"no webgl", "no webgl2"}:
        cause = "this browser gave it no WebGL context"
    else:
        cause = "it made no WebGL context" if session.errors or missing_scripts(session) else "it does not use WebGL"
    return " ".join([f"{cause}.", *page_notes(session)]).removesuffix(".")


def page_notes(session: Session) -> list[str]:
    """Returns sentences on what has gone wrong in the page itself."""
    notes = [f"The page threw an error: {session.errors[0]}"] if session.errors else []
    if session.site and (missing := list(session.site.refused)):
        notes.append(
            f"The page asked for {', '.join(missing[:3])}, which its folder does not have. "
            "If it needs files from above that folder, serve it, and give its URL."
        )
    return [printable(each)[:2000] for each in notes]
