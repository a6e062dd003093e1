"""The debug view modes, each with its legend. A new mode is one function and one line in MODE_RENDERERS."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from okeditor.core.analysis.measuring import compare
from okeditor.core.analysis.mode_names import SURFACE_MODES, Mode
from okeditor.core.data.arrays import Array
from okeditor.core.data.material import PASSES
from okeditor.core.data.text import counted
from okeditor.core.diagnose.blockers import in_short
from okeditor.core.diagnose.exact import TOLERANCE, Comparison
from okeditor.core.diagnose.wording import share
from okeditor.core.engines.registry import engine_named
from okeditor.core.frame.fragments import FAR_DEPTH
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import ALPHA_BLEND, NO_BLEND
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.counting import count_fragments
from okeditor.core.render.overrides import NO_OVERRIDES, DrawOverrides
from okeditor.core.render.projection import Projection
from okeditor.core.render.target import Target

Rgb = tuple[int, int, int]

_PASS_COLORS: dict[str, Rgb] = {
    "opaque": (86, 150, 230),
    "blended": (245, 160, 50),
    "overlay": (80, 200, 150),
    "depth pre-pass": (165, 172, 185),
    "behind glass": (225, 130, 190),
    "transmission": (235, 225, 110),
}
_OTHER_PASS_COLOR: Rgb = (185, 145, 235)
WRONG_COLOR: Rgb = (255, 45, 110)
FAINT_TO_STRONG: tuple[Rgb, ...] = ((95, 45, 170), WRONG_COLOR, (255, 235, 140))
STRONG_ERROR = 126  # The top of that scale. It goes by the square root, so that faint errors can be told apart.
FIRST_TO_LAST: tuple[Rgb, ...] = ((70, 40, 150), (45, 120, 190), (40, 180, 150), (150, 215, 70), (253, 231, 60))
HEAT: tuple[Rgb, ...] = ((40, 50, 130), (120, 50, 160), (205, 65, 115), (250, 130, 50), (252, 210, 80), (255, 255, 225))
NEAR_TO_FAR: tuple[Rgb, ...] = ((255, 255, 255), (30, 30, 30))
NOTHING: Rgb = (14, 16, 28)
GHOST = DrawOverrides("FLAT", (170, 185, 210, 34), ALPHA_BLEND, min_alpha=0.1)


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
    """Returns the gradient's RGBA bytes at positions from 0 to 1."""
    table = np.full((256, 4), 255, np.uint8)
    for channel, values in enumerate(zip(*stops, strict=True)):
        table[:, channel] = np.interp(np.arange(256), np.linspace(0, 255, len(stops)), values).round()
    colors: Array = table.take((np.clip(places, 0, 1) * 255 + 0.5).astype(np.uint8), 0)
    return colors


def _bar(stops: tuple[Rgb, ...], first: str, last: str) -> tuple[tuple[Rgb, str], ...]:
    return tuple(zip(stops, [first, *[""] * (len(stops) - 2), last], strict=True))


def _tinted(backend: GlBackend, frame: Frame, target: Target, colors: Array) -> None:
    colors[frame.depth_sorted, 3] = 165
    backend.render(frame, target, DrawOverrides("TINT", colors, ALPHA_BLEND, min_alpha=0.03))


def pass_color(name: str) -> Rgb:
    return _PASS_COLORS.get(name, _OTHER_PASS_COLOR)


def pass_colors(frame: Frame) -> Array:
    colors: Array = np.array([(*pass_color(each.name), 255) for each in frame.passes], np.uint8)[frame.pass_index]
    return colors


def pass_entries(frame: Frame) -> tuple[tuple[Rgb, str], ...]:
    counts = Counter[str]()
    for each, count in zip(frame.passes, frame.pass_counts.tolist(), strict=True):
        counts[each.name] += count
    # All would not fit in a line.
    listed = [(name, count) for name, count in counts.items() if count or name in PASSES]
    return tuple((pass_color(name), f"{name} ({count:,})") for name, count in listed)


def _passes(backend: GlBackend, frame: Frame, target: Target) -> Legend:
    _tinted(backend, frame, target, pass_colors(frame))
    return Legend("Passes", pass_entries(frame))


def order_colors(draws: Array) -> tuple[Array, Legend]:
    """Takes the indices of some draws, and returns a colour for each."""
    first, last = draws[[0, -1]] if len(draws) else (0, 0)
    legend = Legend("Draw order", _bar(FIRST_TO_LAST, f"{first:,} (first)", f"{last:,} (last)"), gradient=True)
    return _ramp(FIRST_TO_LAST, np.linspace(0, 1, len(draws))), legend


def _order(backend: GlBackend, frame: Frame, target: Target) -> Legend:
    colors, legend = order_colors(np.arange(len(frame)))
    _tinted(backend, frame, target, colors)
    return legend


def _wireframe(backend: GlBackend, frame: Frame, target: Target) -> Legend:
    backend.render(frame, target, DrawOverrides("TINT", (30, 33, 40, 150), min_alpha=0.03))
    backend.draw(
        frame, DrawOverrides("FLAT", pass_colors(frame), NO_BLEND, depth_write=False, alpha_test=False, wireframe=True)
    )
    return Legend("Wireframe, by pass", pass_entries(frame))


def _overdraw(backend: GlBackend, frame: Frame, target: Target) -> Legend:
    def count(ordered: Frame) -> Array:
        backend.clear(ordered, target)
        return count_fragments(backend, ordered, target, NO_OVERRIDES, target.whole)

    # Within a pass, the rows of a queue are in tree order.
    unsorted = int(count(frame.only(np.lexsort((frame.rows, frame.pass_index)))).sum())
    counts = count(frame)
    total, saved = int(counts.sum()), 1 - counts.sum() / max(unsorted, 1)
    effect = f"{'saves' if saved > 0 else 'costs'} {share(abs(saved))}" if total != unsorted else "saves nothing"
    sort = engine_named(frame.engine).opaque_order if frame.engine else "This order"
    image, legend = overdraw_picture(counts)
    target.write(image)
    return replace(legend, note=f"{legend.note} {sort} {effect} against tree order.")


def overdraw_picture(counts: Array) -> tuple[Array, Legend]:
    """Takes the number of fragments in each pixel."""
    table = np.array([(*color, 255) for color in (NOTHING, *HEAT)], np.uint8)
    note = f"{counts.sum() / max(int(np.count_nonzero(counts)), 1):.2f} per covered pixel."
    labels = [*map(str, range(1, len(HEAT))), f"{len(HEAT)}+"]
    legend = Legend("Fragments that pass the depth test", tuple(zip(HEAT, labels, strict=True)), note)
    return table.take(np.minimum(counts, len(HEAT)), 0), legend


def _depth(backend: GlBackend, frame: Frame, target: Target) -> Legend:
    backend.render(frame, target, DrawOverrides("FLAT"))
    stored = target.read_depth_stencil() >> 8
    written = stored < FAR_DEPTH
    depth = Projection(frame.camera).view_depth(stored[written] / FAR_DEPTH)
    image, legend = depth_picture(written, depth, f"Along the view axis. {_blended_depth(frame)}".strip())
    target.write(image)
    return legend


def _blended_depth(frame: Frame) -> str:
    """Says how many of the blended draws write depth, themselves or in a pre-pass."""
    blended = frame.rows[frame.state_mask(lambda state: state.blend != NO_BLEND and any(state.color_mask))]
    writing = int(np.isin(blended, frame.rows[frame.state_mask(lambda state: state.depth_write)]).sum())
    if writing:
        return f"Depth is written by {writing:,} of {counted(len(blended), 'blended draw')}."
    return "No blended draw writes depth." if len(blended) else ""


def depth_picture(written: Array, depth: Array, note: str, is_reversed: bool = False) -> tuple[Array, Legend]:
    """Takes a mask of the pixels that have a depth, and those depths."""
    image = np.full((*written.shape, 4), (*NOTHING, 255), np.uint8)
    if not len(depth):
        return image, Legend("Depth buffer", note="Nothing in view writes depth.")
    near, far = (depth.max(), depth.min()) if is_reversed else (depth.min(), depth.max())
    image[written] = _ramp(NEAR_TO_FAR, np.abs(depth - near) / max(abs(far - near), depth.max() * 1e-5, 1e-30))
    return image, Legend("Depth buffer", _bar(NEAR_TO_FAR, f"{near:.4g}", f"{far:.4g}"), note, gradient=True)


def marked(frame: Array, pixels: Array, error: Array | None = None) -> Array:
    """Returns the image dimmed to grey, with these pixels (as y * width + x) in the colour of their visible error."""
    grey = (frame[..., 0] >> 3) + (frame[..., 1] >> 2) + (frame[..., 2] >> 4)
    # One multiplication copies the grey into three bytes of a word, and the addition tints it and sets its alpha.
    image: Array = (grey * np.uint32(0x010101) + np.uint32(0xFF100C0A)).view(np.uint8).reshape(frame.shape)
    colors = (
        (*WRONG_COLOR, 255) if error is None else _ramp(FAINT_TO_STRONG, np.sqrt(np.arange(256) / STRONG_ERROR))[error]
    )
    image.reshape(-1, 4)[pixels] = colors
    return image


def wrong_note(comparison: Comparison) -> str:
    if blockers := comparison.frame.queue.blockers() + comparison.blockers:
        return f"Not judged: {in_short(blockers)}."
    count, bound = comparison.wrong_pixels, "At least " if comparison.too_deep else ""
    if not count and not bound:
        return "No pixel is wrong."
    return f"{bound}{counted(count, 'pixel')} wrong ({share(count / comparison.wrong.size)})."


def from_comparison(comparison: Comparison, mode: Mode) -> tuple[Array, Legend]:
    if mode == Mode.EXACT:
        return comparison.exact, Legend("Exact frame: each pixel sorted far to near", note=wrong_note(comparison))
    bar, pixels = (
        _bar(FAINT_TO_STRONG, f"off by {TOLERANCE + 1}", f"{TOLERANCE + STRONG_ERROR}+ of 255"),
        np.flatnonzero(comparison.wrong),
    )
    image = marked(comparison.drawn, pixels, comparison.error.ravel()[pixels])
    return image, Legend("Errors", bar, wrong_note(comparison), gradient=True)


def _fraction(title: str, note: str, low: str = "0", high: str = "1") -> Legend:
    return Legend(title, _bar(((0, 0, 0), (255, 255, 255)), low, high), note, gradient=True)


# resources/shaders/channels.glsl makes these colours.
_SURFACE_LEGENDS = {
    Mode.NORMALS: Legend(
        "Normals",
        (((255, 128, 128), "+X"), ((128, 255, 128), "+Y"), ((128, 128, 255), "+Z")),
        "In world space, with normal maps, on the side that is seen.",
    ),
    Mode.FACE_ORIENTATION: Legend(
        "Face orientation", (((70, 120, 240), "front"), ((240, 60, 60), "back")), "Culled faces are shown too."
    ),
    Mode.UV_CHECKER: Legend(
        "UV checker",
        (((242, 64, 153), "U near 1"), ((64, 242, 153), "V near 1"), ((128, 128, 128), "no UVs")),
        "The first UV set: 8 large squares from 0 to 1.",
    ),
    Mode.BASE_COLOR: Legend("Base colour", note="Factor, map and vertex colours, without light."),
    Mode.ALPHA: _fraction("Alpha", "Of the nearest surface, before any cut-off. Opaque counts as 1.", "0 (clear)"),
    Mode.METALLIC: _fraction("Metallic", "The factor times the map's blue.", high="1 (metal)"),
    Mode.ROUGHNESS: _fraction("Roughness", "The factor times the map's green, or 1 - glossiness.", "0 (smooth)"),
    Mode.SPECULAR: Legend("Specular colour", note="Of reflections, seen head on. Dark grey is a non-metal's 4%."),
    Mode.OCCLUSION: _fraction("Occlusion", "The map's red, at its strength.", "0 (occluded)"),
    Mode.EMISSION: Legend("Emission", note="The factor times the map, clipped at 1."),
    Mode.TRANSMISSION: _fraction("Transmission", "The factor times the map's red.", high="1 (glass)"),
    Mode.VOLUME: Legend("Volume", note="What is left of white light after the glass's thickness."),
}


def surface_overrides(mode: Mode) -> DrawOverrides:
    """Draws every surface as a solid, so that a pixel has the value of the nearest one and never a mixture."""
    keeps_holes = mode != Mode.ALPHA
    return DrawOverrides(
        "CHANNEL",
        channel=mode.upper().replace("-", "_"),
        blend=NO_BLEND,
        depth_write=True,
        back_faces=mode == Mode.FACE_ORIENTATION,
        alpha_test=keeps_holes,
        clear_texels=not keeps_holes,
    )


def _surface(mode: Mode, backend: GlBackend, frame: Frame, target: Target) -> Legend:
    backend.render(frame, target, surface_overrides(mode))
    return _SURFACE_LEGENDS[mode]


MODE_RENDERERS: dict[Mode, Callable[[GlBackend, Frame, Target], Legend]] = {
    Mode.PASSES: _passes,
    Mode.ORDER: _order,
    Mode.OVERDRAW: _overdraw,
    Mode.DEPTH: _depth,
    Mode.WIREFRAME: _wireframe,
    **{mode: partial(_surface, mode) for mode in SURFACE_MODES},
}


def paint_mode(backend: GlBackend, frame: Frame, target: Target, mode: Mode) -> Legend:
    """Renders any mode but the shaded one, which needs no legend."""
    if mode in MODE_RENDERERS:
        return MODE_RENDERERS[mode](backend, frame, target)
    image, legend = from_comparison(compare(backend, frame, explained=0), mode)
    target.write(image)
    return legend
