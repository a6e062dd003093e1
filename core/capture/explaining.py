"""Puts a capture in words: where it came from, how well it was rebuilt, and what one object did in it."""

import math

import numpy as np

from okeditor.core.capture.capture import Capture
from okeditor.core.capture.judging import CaptureReport
from okeditor.core.capture.record import Call
from okeditor.core.capture.timeline import ON_SCREEN
from okeditor.core.data.text import counted, pass_title, printable
from okeditor.core.diagnose.wording import draw_numbers

# By OpenGL's enumerant.
TOPOLOGIES = ("points", "lines", "line loop", "line strip", "triangles", "triangle strip", "triangle fan")
LISTED = 6


def call_text(call: Call) -> str:
    """Such as "drawElementsInstanced, triangles, 8 parts"."""
    words = [printable(call.call), *TOPOLOGIES[call.mode : call.mode + 1]]
    return ", ".join([*words, counted(call.parts, "part")] if call.parts != 1 else words)


def self_check_text(report: CaptureReport) -> str:
    check = report.self_check
    # It is rounded down, so that 100% means every pixel.
    percent = f"{math.floor(check.rebuilt_share * 10_000) / 100:g}%"
    parts = [f"Self-check: the fragments rebuild {percent} of the real pixels"]
    if check.edges:
        parts.append(f", apart from {counted(check.edges, 'pixel')} on antialiased edges")
    if check.unjudged_pixels:
        draws = len({draw for draw, _, _ in check.not_understood if draw >= 0})
        parts.append(f". {counted(check.unjudged_pixels, 'pixel is', 'pixels are')} not judged")
        parts.append(f", and {counted(draws, 'draw is', 'draws are')} not understood" if draws else "")
    return "".join(parts) + "."


def draw_problems(capture: Capture, report: CaptureReport | None) -> dict[int, str]:
    """Returns the reason for each draw that is not understood."""
    problems = {draw: call.problem for draw, call in enumerate(capture.record.draws) if call.problem}
    measured = report.self_check.not_understood if report else []
    return problems | {draw: reason for draw, reason, _ in measured if draw >= 0}


def about_capture(capture: Capture) -> list[str]:
    record = capture.record
    sizes = ["{} ({}x{})".format(name, *capture.target(name).size) for name in capture.targets]
    lines = [
        f"Frame {record.frame:,} of {record.source or 'a program'}.",
        f"{record.api} on {record.gpu}.",
        f"{'Targets' if len(sizes) > 1 else 'Target'}: {_some(sizes)}.",
    ]
    return list(map(printable, lines))


def about_node(capture: Capture, node: int) -> tuple[str, list[str]]:
    """Returns a headline and sentences on what a node, with its descendants, drew in the frame."""
    frame, hierarchy = capture.draws, capture.hierarchy
    draws, own = np.flatnonzero(capture.draws_under(node)), np.flatnonzero(frame.node == node)
    if reason := capture.why_not_drawn(node):
        shadow = ["It is drawn only into a shadow map."] if len(own) else []
        return "Not drawn", [f"{reason[:1].upper()}{reason[1:]}.", *shadow]
    if not len(draws):
        reason = hierarchy.obstacle(node)
        return "No draws", [f"{reason[:1].upper()}{reason[1:]}." if reason else "Nothing in it was drawn."]
    counts = np.bincount(frame.pass_index[draws])
    places = dict[str, int]()
    for at in np.flatnonzero(counts).tolist():
        place = f"the {pass_title(frame.passes[at].name)}"
        place += "" if frame.passes[at].target in ON_SCREEN else f" of '{frame.passes[at].target}'"
        places[place] = places.get(place, 0) + int(counts[at])
    lines = [f"{_some([f'{count:,} in {place}' for place, count in places.items()])}."]
    if len(draws) == 1:
        lines = [f"In {next(iter(places))}: {call_text(capture.record.draws[draws[0]])}."]
    return draw_numbers(draws.tolist(), len(frame)), lines


def _some(items: list[str]) -> str:
    return ", ".join(items[:LISTED]) + (f" and {len(items) - LISTED:,} more" if len(items) > LISTED else "")
