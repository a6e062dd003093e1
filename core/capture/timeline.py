"""Puts a record's runs in the order in which they are replayed, and groups them into the targets that are judged."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple, TypeGuard

import numpy as np
from numpy.typing import DTypeLike

from okeditor.core.capture.draw_states import DrawState, draw_state
from okeditor.core.capture.record import Clear, DepthCopy, Framebuffer, Layer, Record, Run, Span, TooDeep
from okeditor.core.data.arrays import Array
from okeditor.core.errors import LoadError
from okeditor.core.frame.frame import BlendSpace

_BLEND_SPACES: dict[str, BlendSpace] = {"srgb": "linear", "float": "hdr"}
ON_SCREEN = ("canvas", "window")  # What a page and a native program call the target that the user sees.
LARGE_COPY = 0.1  # A plain copy to more than this share of a target begins another picture there.
# A replay keeps several buffers of each size that it meets, and this bounds their memory.
MAX_TARGET_PIXELS = 200_000_000


class LayerArrays(NamedTuple):
    """See `Layer` in record.py. A colour is one element, so that it can be moved as a whole."""

    pixel: Array
    draw: Array
    depth: Array
    color: Array

    def only(self, chosen: Array | slice) -> "LayerArrays":
        return LayerArrays(*(each[chosen] for each in self))


class StartImage(NamedTuple):
    color: Array


class SortingBegins(NamedTuple):
    """From here to the next clear of colour or depth, each pixel's fragments are meant to come from far to near."""


Step = Clear | DepthCopy | LayerArrays | StartImage | SortingBegins


def channels(colors: Array) -> Array:
    """Views colours as RGBA: ... x 4."""
    return colors.view(np.uint8 if colors.dtype == np.uint32 else np.float32).reshape(*colors.shape, 4)


def color_type(framebuffer: Framebuffer) -> np.dtype[np.generic]:
    return np.dtype("V16" if framebuffer.format == "float" else np.uint32)


@dataclass(eq=False)
class Target:
    """One picture that the frame builds in a framebuffer, from a clear or its first draw until it is put to other use.

    `real` is what the GPU had there in the end. Without it, the target's draws are only listed.
    """

    framebuffer: Framebuffer
    runs: list[Run]
    name: str = ""
    is_reversed: bool = False
    real: Array | None = None
    too_deep: list[Array] = field(default_factory=list)

    @property
    def size(self) -> tuple[int, int]:
        return self.framebuffer.width, self.framebuffer.height

    @property
    def blend_space(self) -> BlendSpace:
        return _BLEND_SPACES.get(self.framebuffer.format, "srgb")


def is_barrier(step: object) -> TypeGuard[Clear | DepthCopy]:
    """Whether what is drawn after this step is in front of all before it, in the pixels that it reaches."""
    return isinstance(step, DepthCopy) or (isinstance(step, Clear) and (step.color, step.depth) != (None, None))


class Timeline:
    """`steps` has all that can be replayed, each with its target. The other arrays have one entry for each draw.

    `is_sorted` marks the draws whose order is judged, and those that are drawn among them.
    """

    def __init__(self, record: Record, data: bytes) -> None:
        self.record, self._data, self._used_bytes = record, data, 0
        self.targets: list[Target] = []
        self.steps: list[tuple[Target, Step]] = []
        self.target_index, self.state_index = np.zeros((2, len(record.draws)), np.int64)
        self.is_sorted = np.zeros(len(record.draws), bool)
        self._numbers: dict[DrawState, int] = {}
        self._states: list[DrawState] = []
        self._is_reversed: dict[str, bool] = {}
        self._latest: dict[tuple[str, str], int] = {}
        for run in record.runs:
            self._add_run(run)
        self.states = tuple(self._states)
        if sum(np.prod(each.size) for each in self.targets if each.runs[0].is_captured) > MAX_TARGET_PIXELS:
            raise LoadError(f"its targets have more than the limit of {MAX_TARGET_PIXELS:,} pixels")
        self.is_judged = np.array([each.is_judged for each in self.states], bool)[self.state_index]
        self._mark_sorting()
        self._name_targets()

    def draws_of(self, target: Target) -> Array:
        return np.concatenate([np.arange(run.first_draw, run.first_draw + run.draw_count) for run in target.runs])

    def state_of(self, draw: int) -> DrawState:
        return self._states[int(self.state_index[draw])]

    def _add_run(self, run: Run) -> None:
        framebuffer, draws = run.target, range(run.first_draw, run.first_draw + run.draw_count)
        # A program that clears its depth to 0 takes the larger depth for the nearer.
        for step in run.steps:
            if isinstance(step, Clear) and step.depth is not None and step.before_draw <= run.first_draw:
                self._is_reversed[framebuffer.depth] = step.depth < 0.5
            elif isinstance(step, DepthCopy):
                self._is_reversed[framebuffer.depth] = self._is_reversed.get(step.source, False)
        is_reversed, known = self._is_reversed.get(framebuffer.depth, False), dict[object, int]()
        for index in draws:
            call = self.record.draws[index]
            if (key := (call.state, call.is_glass, call.transmittance, call.problem)) not in known:
                state = draw_state(call, self.record.states[call.state], framebuffer, is_reversed)
                known[key] = self._numbers.setdefault(state, len(self._states))
                self._states += [state] if known[key] == len(self._states) else []
            self.state_index[index] = known[key]

        images = framebuffer.color, framebuffer.depth
        if images in self._latest and self._continues(self.targets[self._latest[images]], run):
            self.targets[self._latest[images]].runs.append(run)
        else:
            self._latest[images] = len(self.targets)
            self.targets.append(Target(framebuffer, [run]))
        target = self.targets[self._latest[images]]
        self.target_index[draws.start : draws.stop], target.is_reversed = self._latest[images], is_reversed
        if run.is_captured:
            self._add_steps(target, run)

    def _continues(self, target: Target, run: Run) -> bool:
        """A program may leave a target in the middle of a pass, as for a mirror, or come back to use it for another
        picture. It goes on with the same one if it does not wipe it, or paint over it as post-processing does."""
        if (run.target, run.is_captured) != (target.framebuffer, target.runs[0].is_captured):
            return False
        if not any(each.draw_count for each in target.runs):
            return True
        if not run.draw_count:
            return not any(isinstance(step, Clear) and step.color for step in run.steps)
        if not run.is_captured:
            return run.first_draw == target.runs[-1].first_draw + target.runs[-1].draw_count
        if run.start is None or target.real is None:
            return False
        # If something else has changed its pixels meanwhile, such as a copy, its fragments no longer add up.
        if self._image(run.start, run.target).tobytes() != target.real.tobytes():
            return False
        draws = range(run.first_draw, run.first_draw + run.draw_count)
        return any(self.state_of(draw).is_judged for draw in draws) or not self._paints_over(run)

    def _paints_over(self, run: Run) -> bool:
        """Whether its first draw fills the target, or is a plain copy to a good part of it, such as one viewport."""
        layer = next((step for step in run.steps if isinstance(step, Layer)), None)
        draws = self._array(layer.draws, np.uint32) if layer else np.empty(0)
        share = np.count_nonzero(draws == run.first_draw) / (run.target.width * run.target.height)
        first = self.state_of(run.first_draw)
        return bool(share == 1 or (share > LARGE_COPY and not (first.tests_depth or first.is_seen_through)))

    def _add_steps(self, target: Target, run: Run) -> None:
        if run.start and target.real is None:
            self.steps.append((target, StartImage(self._image(run.start, run.target))))
        if run.end:
            target.real = self._image(run.end, run.target)
        for step in run.steps:
            if isinstance(step, TooDeep):
                target.too_deep.append(self._pixels(step.pixels, run.target))
            elif not isinstance(step, Layer):
                self.steps.append((target, step))
            elif len((layer := self._layer(step, run)).pixel):
                self.steps.append((target, layer))

    # The arrays of the data

    def _array(self, span: Span, kind: DTypeLike, length: int | None = None) -> Array:
        (offset, size), item = span, np.dtype(kind).itemsize
        self._used_bytes += size
        # Only a start image and a first layer are read twice. More overlap could make a small file take hours.
        if offset + size > len(self._data) or self._used_bytes > 2 * len(self._data):
            raise LoadError("its record names more data than it has")
        if size % item or length not in (None, size // item):
            raise LoadError("one of its arrays has the wrong length")
        return np.frombuffer(self._data, kind, size // item, offset)

    def _image(self, span: Span, framebuffer: Framebuffer) -> Array:
        return self._array(span, color_type(framebuffer), framebuffer.width * framebuffer.height)

    def _pixels(self, span: Span, framebuffer: Framebuffer) -> Array:
        pixel = self._array(span, np.uint32)
        if len(pixel) and (pixel[-1] >= framebuffer.width * framebuffer.height or (pixel[1:] <= pixel[:-1]).any()):
            raise LoadError("a layer's pixels are out of order, or outside its target")
        return pixel

    def _layer(self, layer: Layer, run: Run) -> LayerArrays:
        pixel = self._pixels(layer.pixels, run.target)
        draw = self._array(layer.draws, np.uint32, len(pixel))
        depth = self._array(layer.depths, np.float32, len(pixel))
        if len(pixel) and not run.first_draw <= draw.min() <= draw.max() < run.first_draw + run.draw_count:
            raise LoadError("a fragment names a draw of another run")
        if len(pixel) and not 0 <= depth.min() <= depth.max() <= 1:
            raise LoadError("a fragment's depth is not between 0 and 1")
        return LayerArrays(pixel, draw, depth, self._array(layer.colors, color_type(run.target), len(pixel)))

    # Sorted stretches

    def _mark_sorting(self) -> None:
        """Between two barriers, sorting begins with the first judged draw. A layer may hold draws from before and
        after that, and is then cut in two. That keeps the order within each pixel."""
        begins: dict[Target, list[int]] = {}
        for target in (each for each in self.targets if each.real is not None):
            draws = self.draws_of(target)
            barriers = [step.before_draw for run in target.runs for step in run.steps if is_barrier(step)]
            for stretch in np.split(draws, np.searchsorted(draws, sorted(barriers))):
                if len(judged := stretch[self.is_judged[stretch]]):
                    self.is_sorted[stretch[stretch >= judged[0]]] = True
                    begins.setdefault(target, []).append(int(judged[0]))
        steps, self.steps = self.steps, []
        for (target, is_layer), group in groupby(steps, lambda each: (each[0], isinstance(each[1], LayerArrays))):
            own: list[Step] = [step for _, step in group]
            if is_layer and begins.get(target):
                own = _with_beginning([each for each in own if isinstance(each, LayerArrays)], begins[target])
            self.steps += [(target, step) for step in own]

    def _name_targets(self) -> None:
        counts: dict[str, int] = {}
        for target in self.targets:
            if not len(draws := self.draws_of(target)):
                continue
            role = self.record.draws[draws[0]].role
            name = {"shadow": "shadow map", "backdrop": "glass backdrop"}.get(role, "offscreen")
            if is_shown := target.framebuffer.color == "canvas":
                name = "canvas" if self.record.is_of_page else "window"
            counts[name] = counts.get(name, 0) + 1
            target.name = name if counts[name] == 1 else f"{name}{' part' if is_shown else ''} {counts[name]}"


def _with_beginning(layers: list[LayerArrays], begins: list[int]) -> list[Step]:
    """Takes layers with no clear between them, and removes from `begins` the draws that they have reached."""
    last = max(int(each.draw.max()) for each in layers)
    if not (reached := [each for each in begins if each <= last]):
        return list(layers)
    del begins[: len(reached)]
    masks = [each.draw < reached[-1] for each in layers]
    before = [each if mask.all() else each.only(mask) for each, mask in zip(layers, masks, strict=True) if mask.any()]
    after = [
        each.only(~mask) if mask.any() else each for each, mask in zip(layers, masks, strict=True) if not mask.all()
    ]
    return [*before, SortingBegins(), *after]
