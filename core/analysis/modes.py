"""The ways to picture a frame, each with its legend. A new mode is one function and one line in PAINTERS."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.data.arrays import Array
from okeditor.core.data.material import BLENDED, PASSES
from okeditor.core.data.text import counted
from okeditor.core.diagnose.blockers import in_short, scene_blockers, view_blockers
from okeditor.core.diagnose.exact import Comparison, compare
from okeditor.core.diagnose.wording import share
from okeditor.core.frame.engine_names import OKINAWA
from okeditor.core.frame.engines import okinawa
from okeditor.core.frame.state import Blend
from okeditor.core.render.backend import DrawOverrides, GlBackend, projection_of
from okeditor.core.render.capture import count_fragments
from okeditor.core.render.target import DEPTH_STEPS, Target
from okeditor.core.traversal.draw_list import DrawList

Rgb = tuple[int, int, int]

PASS_COLORS: tuple[Rgb, ...] = ((86, 150, 230), (245, 160, 50), (80, 200, 150))
WRONG_COLOR: Rgb = (255, 45, 110)
FIRST_TO_LAST: tuple[Rgb, ...] = ((70, 40, 150), (45, 120, 190), (40, 180, 150), (150, 215, 70), (253, 231, 60))
HEAT: tuple[Rgb, ...] = ((40, 50, 130), (120, 50, 160), (205, 65, 115), (250, 130, 50), (252, 210, 80), (255, 255, 225))
NEAR_TO_FAR: tuple[Rgb, ...] = ((255, 255, 255), (30, 30, 30))
NOTHING: Rgb = (14, 16, 28)
GHOST = DrawOverrides("FLAT", (170, 185, 210, 34), Blend.ALPHA, faintest=0.1)


@dataclass(frozen=True)
class Legend:
    """`entries` are swatches, or with `gradient` the stops of one bar, whose labels may be empty."""

    title: str
    entries: tuple[tuple[Rgb, str], ...] = ()
    note: str = ""
    gradient: bool = False

    def __str__(self) -> str:
        keys = [f"#{bytes(color).hex()} {label}" for color, label in self.entries if label]
        return ". ".join(filter(None, [self.title + (": " + ", ".join(keys) if keys else ""), self.note]))


def _ramp(stops: tuple[Rgb, ...], places: Array) -> Array:
    """RGBA bytes for places from 0 to 1."""
    table = np.full((256, 4), 255, np.uint8)
    for channel, values in enumerate(zip(*stops, strict=True)):
        table[:, channel] = np.interp(np.arange(256), np.linspace(0, 255, len(stops)), values).round()
    colors: Array = table.take((np.clip(places, 0, 1) * 255 + 0.5).astype(np.uint8), 0)
    return colors


def _bar(stops: tuple[Rgb, ...], first: str, last: str) -> tuple[tuple[Rgb, str], ...]:
    return tuple(zip(stops, [first, *[""] * (len(stops) - 2), last], strict=True))


def _tinted(backend: GlBackend, draws: DrawList, target: Target, colors: Array) -> None:
    colors[draws.render_pass == BLENDED, 3] = 165
    backend.frame(draws, target, DrawOverrides("TINT", colors, Blend.ALPHA, faintest=0.03))


def _pass_colors(draws: DrawList) -> Array:
    colors: Array = np.array([(*color, 255) for color in PASS_COLORS], np.uint8)[draws.render_pass]
    return colors


def _pass_entries(draws: DrawList) -> tuple[tuple[Rgb, str], ...]:
    counts = np.bincount(draws.render_pass, minlength=3).tolist()
    return tuple((color, f"{name} ({n:,})") for color, name, n in zip(PASS_COLORS, PASSES, counts, strict=True))


def _passes(backend: GlBackend, draws: DrawList, target: Target) -> Legend:
    _tinted(backend, draws, target, _pass_colors(draws))
    return Legend("Passes", _pass_entries(draws))


def _order(backend: GlBackend, draws: DrawList, target: Target) -> Legend:
    _tinted(backend, draws, target, _ramp(FIRST_TO_LAST, np.linspace(0, 1, len(draws))))
    return Legend("Draw order", _bar(FIRST_TO_LAST, "0 (first)", f"{max(len(draws) - 1, 0):,} (last)"), gradient=True)


def _wireframe(backend: GlBackend, draws: DrawList, target: Target) -> Legend:
    backend.frame(draws, target, DrawOverrides("TINT", (30, 33, 40, 150), faintest=0.03))
    backend.draw(
        draws, DrawOverrides("FLAT", _pass_colors(draws), Blend.OFF, depth_write=False, cut_outs=True, wireframe=True)
    )
    return Legend("Wireframe, by pass", _pass_entries(draws))


def _overdraw(backend: GlBackend, draws: DrawList, target: Target) -> Legend:
    def count(listed: DrawList) -> Array:
        target.clear()
        return count_fragments(backend, listed, target, DrawOverrides(), target.whole)

    view, queue = projection_of(draws).view, draws.queue
    in_tree_order = okinawa(queue, view, np.arange(len(queue.traversal.roots))).rows
    unsorted = int(count(replace(draws, rows=in_tree_order[np.isin(in_tree_order, draws.rows)])).sum())
    counts = count(draws)
    table = np.array([(*color, 255) for color in (NOTHING, *HEAT)], np.uint8)
    target.write(table.take(np.minimum(counts, len(HEAT)), 0))
    total, saved = int(counts.sum()), 1 - counts.sum() / max(unsorted, 1)
    effect = f"{'saves' if saved > 0 else 'costs'} {share(abs(saved))}" if total != unsorted else "saves nothing"
    average = total / max(int(np.count_nonzero(counts)), 1)
    sort = "Nearest-first" if view.engine == OKINAWA else f"The order of {draws.engine.title}"
    note = f"{average:.2f} per covered pixel. {sort} {effect} against tree order."
    labels = [*map(str, range(1, len(HEAT))), f"{len(HEAT)}+"]
    return Legend("Fragments that pass the depth test", tuple(zip(HEAT, labels, strict=True)), note)


def _depth(backend: GlBackend, draws: DrawList, target: Target) -> Legend:
    backend.frame(draws, target, DrawOverrides("FLAT"))
    stored = target.read_depth_stencil() >> 8
    written = stored < DEPTH_STEPS
    depth = projection_of(draws).view_depth(stored[written] / DEPTH_STEPS)
    image = np.full((*stored.shape, 4), (*NOTHING, 255), np.uint8)
    legend = Legend("Depth buffer", note="Nothing in view writes depth.")
    if len(depth):
        near, far = depth.min(), depth.max()
        image[written] = _ramp(NEAR_TO_FAR, (depth - near) / max(far - near, far * 1e-5))
        bar = _bar(NEAR_TO_FAR, f"{near:.4g}", f"{far:.4g}")
        legend = Legend("Depth buffer", bar, "Along the view axis. Blended draws write none.", gradient=True)
    target.write(image)
    return legend


def marked(frame: Array, pixels: Array) -> Array:
    """The frame dimmed to grey, with these pixels (as y * width + x) in the colour of errors."""
    grey = (frame[..., 0] >> 3) + (frame[..., 1] >> 2) + (frame[..., 2] >> 4)
    image: Array = (grey * np.uint32(0x010101) + np.uint32(0xFF100C0A)).view(np.uint8).reshape(frame.shape)
    image.reshape(-1, 4)[pixels, :3] = WRONG_COLOR
    return image


def wrong_note(comparison: Comparison) -> str:
    if blockers := scene_blockers(comparison.draws.queue) + view_blockers(comparison):
        return f"Not judged: {in_short(blockers)}."
    count, bound = comparison.wrong_pixels, "At least " if comparison.unjudged else ""
    if not count and not bound:
        return "No pixel is wrong."
    return f"{bound}{counted(count, 'pixel')} wrong ({share(count / comparison.wrong.size)})."


def from_comparison(comparison: Comparison, mode: Mode) -> tuple[Array, Legend]:
    if mode == Mode.EXACT:
        return comparison.exact, Legend("Exact frame: each pixel sorted far to near", note=wrong_note(comparison))
    legend = Legend("Errors", ((WRONG_COLOR, "differs from the exact frame"),), wrong_note(comparison))
    return marked(comparison.frame, np.flatnonzero(comparison.wrong)), legend


PAINTERS: dict[Mode, Callable[[GlBackend, DrawList, Target], Legend]] = {
    Mode.PASSES: _passes,
    Mode.ORDER: _order,
    Mode.OVERDRAW: _overdraw,
    Mode.DEPTH: _depth,
    Mode.WIREFRAME: _wireframe,
}


def paint_mode(backend: GlBackend, draws: DrawList, target: Target, mode: Mode) -> Legend:
    """Any mode but the shaded one, which needs no legend."""
    if mode in PAINTERS:
        return PAINTERS[mode](backend, draws, target)
    image, legend = from_comparison(compare(backend, draws), mode)
    target.write(image)
    return legend
