"""The last stages of a GPU, in numpy: the stencil test, the depth test and blending, run on captured fragments.

Each layer has at most one fragment for a pixel, so it is applied as a whole. Leaving draws out gives the scrubber's
pictures and the thumbnails.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from okeditor.core.capture.draw_states import COMPARISONS, DrawState
from okeditor.core.capture.record import Clear, DepthCopy, Framebuffer, StencilSide
from okeditor.core.capture.timeline import LayerArrays, StartImage, Step, Target, Timeline, channels, color_type
from okeditor.core.data.arrays import Array
from okeditor.core.data.color import to_srgb
from okeditor.core.diagnose.blending import blend_terms, decoded, encoded
from okeditor.core.frame.pipeline_state import NO_BLEND, DepthTest, PipelineState

_COMPARE: dict[str, Callable[..., Array]] = {
    "NEVER": lambda a, b: np.zeros(np.broadcast(a, b).shape, bool),
    "LESS": np.less,
    "EQUAL": np.equal,
    "LEQUAL": np.less_equal,
    "GREATER": np.greater,
    "NOTEQUAL": np.not_equal,
    "GEQUAL": np.greater_equal,
    "ALWAYS": lambda a, b: np.ones(np.broadcast(a, b).shape, bool),
}
# By enumerant: ZERO, REPLACE, INCR, DECR, INVERT, INCR_WRAP and DECR_WRAP. Any other keeps the value.
_STENCIL_OPS: dict[int, Callable[[Array, int], Array]] = {
    0: lambda old, reference: np.zeros_like(old),
    0x1E01: lambda old, reference: np.full_like(old, reference),
    0x1E02: lambda old, reference: old + (old < 255),
    0x1E03: lambda old, reference: old - (old > 0),
    0x150A: lambda old, reference: ~old,
    0x8507: lambda old, reference: old + np.uint8(1),
    0x8508: lambda old, reference: old - np.uint8(1),
}
LARGEST_HALF = 65504


class Outcome(NamedTuple):
    """What became of the fragments of a layer that have one state.

    A fragment is `due` if it belongs in the exact frame: it passed, or only a see-through surface's depth rejected it.
    """

    fragments: LayerArrays
    state: DrawState
    passed_stencil: Array
    passed: Array
    due: Array


class DepthBuffer(NamedTuple):
    """`solid` is the depth as it would be if no see-through surface wrote any."""

    depth: Array
    solid: Array
    stencil: Array


class Replay:
    """`color` is the target's picture so far, with one element for each pixel.

    `shown` is a mask of the draws to replay, and `pixel` the only pixel. With `alone`, the draws are replayed as if
    nothing else were there: without clears, on a `color` that the caller has set, and with no stencil test.
    `lift` is draws x 2: how far each draw's depths are brought forward where they are tested, and where written.
    With `on_white`, the target is cleared as if a white page showed through it.
    """

    def __init__(
        self,
        timeline: Timeline,
        target: Target,
        shown: Array | None = None,
        pixel: int | None = None,
        alone: bool = False,
        lift: Array | None = None,
        on_white: bool = False,
    ) -> None:
        self._lift, self._on_white = lift, on_white
        self._timeline, self._target, self._shown, self._pixel, self._alone = timeline, target, shown, pixel, alone
        self._buffers: dict[tuple[str, int, int], DepthBuffer] = {}
        self.color = np.zeros(target.size[0] * target.size[1], color_type(target.framebuffer))

    @property
    def depth(self) -> Array:
        """The depth buffer, from 0 to 1."""
        depth: Array = self._buffer(self._target).depth / _depth_steps(self._target.framebuffer)
        return depth

    def picture(self) -> Array:
        return picture_of(self.color, self._target)

    def finish(self) -> "Replay":
        for _ in self:
            pass
        return self

    def __iter__(self) -> Iterator[Step | Outcome]:
        """Yields each outcome in the target once it has been applied, and each other step before that is."""
        steps, own = self._timeline.steps, self._target
        last = max((at for at, (target, _) in enumerate(steps) if target is own), default=-1)
        # Other targets matter only for a depth that this one shares or copies.
        depths = {own.framebuffer.depth} | {step.source for _, step in steps if isinstance(step, DepthCopy)}
        for target, step in steps[: last + 1]:
            if target is not own and (self._alone or target.framebuffer.depth not in depths - {""}):
                continue
            if isinstance(step, LayerArrays):
                for outcome in self._layer(target, step):
                    if target is own:
                        yield outcome
                continue
            if target is own:
                yield step
            if self._alone:
                continue
            if isinstance(step, Clear):
                self._clear(target, step)
            elif isinstance(step, DepthCopy) and (source := self._buffers.get((step.source, *target.size))):
                self._buffers[target.framebuffer.depth, *target.size] = DepthBuffer(*map(np.copy, source))
            elif isinstance(step, StartImage) and target is own:
                self.color = over_white(step.color) if self._on_white else step.color.copy()

    def _buffer(self, target: Target) -> DepthBuffer:
        if (key := (target.framebuffer.depth, *target.size)) not in self._buffers:
            count, far = target.size[0] * target.size[1], 0 if target.is_reversed else _depth_steps(target.framebuffer)
            depth = np.full(count, far, np.float32)
            self._buffers[key] = DepthBuffer(depth, depth.copy(), np.zeros(count, np.uint8))
        return self._buffers[key]

    def _clear(self, target: Target, clear: Clear) -> None:
        (width, height), buffer, area = target.size, self._buffer(target), area_of(clear)
        if clear.depth is not None:
            depth = _stored(np.array([clear.depth], np.float32).clip(0, 1), target.framebuffer)
            buffer.depth.reshape(height, width)[area] = buffer.solid.reshape(height, width)[area] = depth
        if clear.stencil is not None:
            stencil = buffer.stencil.reshape(height, width)[area]
            stencil[:] = stencil & (255 - clear.stencil_mask) | clear.stencil & clear.stencil_mask
        if clear.color and target is self._target:
            color = np.array(clear.color, np.float32)
            color += self._on_white * (1 - color[3].clip(0, 1))
            if target.framebuffer.format != "float":
                color = np.rint((to_srgb(color) if target.blend_space == "linear" else color.clip(0, 1)) * 255)
            for channel in np.flatnonzero(clear.color_mask[: target.framebuffer.channels]):
                channels(self.color).reshape(height, width, 4)[*area, channel] = color[channel]

    def _layer(self, target: Target, layer: LayerArrays) -> Iterator[Outcome]:
        if self._pixel is not None:
            layer = layer.only(slice(*np.searchsorted(layer.pixel, [self._pixel, self._pixel + 1])))
        if self._shown is not None and not (is_shown := self._shown.take(layer.draw)).all():
            layer = layer.only(is_shown)
        if not len(layer.pixel):
            return
        states = self._timeline.state_index
        used = np.unique(states[layer.draw.min() : layer.draw.max() + 1])
        state_index = states.take(layer.draw) if len(used) > 1 else None
        for at in used.tolist():
            own = layer if state_index is None else layer.only(state_index == at)
            if len(own.pixel):
                yield self._apply(target, own._replace(pixel=own.pixel.astype(np.intp)), self._timeline.states[at])

    def _apply(self, target: Target, fragments: LayerArrays, state: DrawState) -> Outcome:
        buffer, pixel, pipeline = self._buffer(target), fragments.pixel, state.pipeline
        is_covered = np.ones(len(pixel), bool)
        if state.alpha_to_coverage:  # The middle of the pixel stands for all its samples.
            is_covered = colors_in_space(fragments.color, target)[1][:, 0] >= 0.5
        depth, stencil = _stored(fragments.depth, target.framebuffer), None if self._alone else state.stencil
        written = depth
        if self._lift is not None:
            lifts = self._lift[fragments.draw].T * (1 if target.is_reversed else -1)
            depth, written = (_stored(fragments.depth + each, target.framebuffer) for each in lifts)
        compare = _COMPARE[state.depth_func or "ALWAYS"]
        if self._alone and pipeline.depth_test == DepthTest.EQUAL:  # The pass that it is meant to equal is left out.
            compare = _COMPARE["GEQUAL" if target.is_reversed else "LEQUAL"]
        passed_depth = compare(depth, buffer.depth.take(pixel))
        passed_stencil = is_covered
        if stencil:
            passed_stencil = _stencil_test(buffer.stencil, pixel, stencil, is_covered, passed_depth)
        due = passed = passed_depth & passed_stencil
        if pipeline.depth_test in (DepthTest.LESS, DepthTest.LEQUAL):
            due = passed | (passed_stencil & compare(depth, buffer.solid.take(pixel)))
        if pipeline.depth_write:
            buffer.depth[_where(pixel, passed)] = _where(written, passed)
            if not state.is_seen_through:
                buffer.solid[_where(pixel, due)] = _where(written, due)
        if target is self._target and any(pipeline.color_mask):
            at, color = _where(pixel, passed), _where(fragments.color, passed)
            is_copied = pipeline.blend == NO_BLEND and all(pipeline.color_mask)
            self.color[at] = color if is_copied else _blended(self.color.take(at), color, pipeline, target)
        return Outcome(fragments, state, passed_stencil, passed, due)


def area_of(clear: Clear | DepthCopy) -> tuple[slice, slice]:
    """Returns the rows and the columns that a step acts on."""
    if isinstance(clear, DepthCopy):
        return slice(None), slice(None)
    left, top, width, height = clear.rect
    return slice(max(top, 0), max(top + height, 0)), slice(max(left, 0), max(left + width, 0))


def _where(values: Array, mask: Array) -> Array:
    return values if mask.all() else values[mask]


def _depth_steps(framebuffer: Framebuffer) -> int:
    """A depth of 32 bits is a float, and is kept as it is."""
    return 1 if framebuffer.depth_bits in (0, 32) else int(2**framebuffer.depth_bits) - 1


def _stored(depth: Array, framebuffer: Framebuffer) -> Array:
    steps = _depth_steps(framebuffer)
    return depth if steps == 1 else np.rint(depth * np.float32(steps))


def _stencil_test(buffer: Array, pixel: Array, side: StencilSide, is_covered: Array, passed_depth: Array) -> Array:
    """Updates the buffer, and returns a mask of the fragments that pass."""
    old, reference = buffer[pixel], min(max(side.reference, 0), 255)
    passed = _COMPARE[COMPARISONS.get(side.func, "ALWAYS")](reference & side.mask, old & side.mask)
    cases = (side.on_fail, ~passed), (side.on_depth_fail, passed & ~passed_depth), (side.on_pass, passed & passed_depth)
    for operation, mask in cases:
        if operation in _STENCIL_OPS and (own := mask & is_covered).any():
            new = _STENCIL_OPS[operation](old[own], reference)
            buffer[pixel[own]] = old[own] & (255 - side.write_mask) | new & side.write_mask
    return passed & is_covered


def colors_in_space(colors: Array, target: Target) -> tuple[Array, Array]:
    """Returns the colours as they are blended, where white is 255, and their alphas from 0 to 1: n x 3 and n x 1."""
    rgba = channels(colors)
    if target.blend_space == "hdr":
        rgba = np.nan_to_num(rgba).clip(-LARGEST_HALF, LARGEST_HALF)
        return rgba[:, :3] * np.float32(255), rgba[:, 3:]
    return decoded(rgba[:, :3], target.blend_space), rgba[:, 3:] / np.float32(255)


def _blended(under: Array, colors: Array, state: PipelineState, target: Target) -> Array:
    """`under` is changed, and returned. The target's own alpha is not followed."""
    terms = blend_terms(state, *colors_in_space(colors, target)).in_space(target.blend_space)
    result = np.clip(colors_in_space(under, target)[0] * terms.transmittance + terms.premultiplied, *terms[2:])
    is_float = target.blend_space == "hdr"
    channels(under)[:, :3] = result / 255 if is_float else np.rint(encoded(result, target.blend_space))
    return under


@cache
def _bytes_of_halves() -> Array:
    light = np.nan_to_num(np.arange(2**16, dtype=np.uint16).view(np.float16), posinf=LARGEST_HALF, neginf=0)
    return np.rint(encoded(light.astype(np.float64) * 255, "hdr")).astype(np.uint8)


def as_bytes(colors: Array) -> Array:
    """Returns colours as the diagnosis and the screen take them: RGBA bytes, ... x 4. This is always a copy."""
    rgba = channels(colors)
    if rgba.dtype == np.uint8:
        return rgba.copy()
    with np.errstate(over="ignore", invalid="ignore"):
        result: Array = _bytes_of_halves().take(rgba.astype(np.float16).view(np.uint16))
    result[..., 3] = np.rint(np.nan_to_num(rgba[..., 3]).clip(0, 1) * 255)
    return result


def over_white(colors: Array) -> Array:
    """Returns the bytes of a canvas as a browser shows them on a white page."""
    rgba = channels(colors).astype(np.uint16)
    result: Array = np.minimum(rgba + (255 - rgba[..., 3:]), 255).astype(np.uint8).view(np.uint32)[..., 0]
    return result


def picture_of(colors: Array, target: Target) -> Array:
    """Returns an opaque image, height x width x 4."""
    image = as_bytes(colors).reshape(target.size[1], target.size[0], 4)
    image[..., 3] = 255
    return image
