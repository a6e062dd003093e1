"""Shows what an engine's own techniques for transparency would make of a frame, such as alpha hash."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from okeditor.core.analysis.depth_faults import with_depth_faults
from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.compositing import Compositor
from okeditor.core.diagnose.exact import Comparison, compare_with_exact, visible_error
from okeditor.core.diagnose.glass import GlassPass
from okeditor.core.diagnose.order_free import METHODS
from okeditor.core.engines.registry import engine_named
from okeditor.core.frame.fragments import FragmentLists, PassFragments, Rect
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.pipeline_state import NO_BLEND, Cull
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.capture import capture_frame
from okeditor.core.render.overrides import one_sided


@dataclass(frozen=True, eq=False)
class Technique:
    name: str
    title: str
    how: str  # How to turn it on in the frame's engine.
    image: Array  # RGBA bytes, height x width x 4.
    visible_error: int  # Against the frame's exact frame.


def techniques(backend: GlBackend, frame: Frame, checkpoint: Checkpoint = never_cancelled) -> list[Technique]:
    """Applies each technique of the frame's engine to all its blended materials. The least error comes first."""
    offered = engine_named(frame.engine).techniques if frame.engine else {}
    if not offered or not frame.depth_sorted.any():
        return []
    two_sided = _with_back_faces(frame)
    apart = [name for name in offered if METHODS[name].shows_back_faces and two_sided is not frame]
    ordered, images = _painted(backend, frame, [name for name in offered if name not in apart], checkpoint)
    exact = with_depth_faults(backend, ordered, Rect(0, 0, *frame.view.size), checkpoint).exact
    if apart:
        images |= _painted(backend, two_sided, apart, checkpoint)[1]
    found = (
        Technique(name, METHODS[name].title, offered[name], image, int(visible_error(image, exact).sum()))
        for name, image in images.items()
    )
    return sorted(found, key=lambda each: each.visible_error)


def _with_back_faces(frame: Frame) -> Frame:
    """Turns off the culling of one-sided blended draws. If there are none, it returns the frame itself."""
    chosen = frame.depth_sorted & one_sided(frame) & frame.state_mask(lambda each: each.blend != NO_BLEND)
    if not chosen.any():
        return frame
    states = (*frame.states, *(each._replace(cull=Cull.NONE) for each in frame.states))
    return replace(frame, states=states, state_index=frame.state_index + np.where(chosen, len(frame.states), 0))


def _painted(
    backend: GlBackend, frame: Frame, names: list[str], checkpoint: Checkpoint
) -> tuple[Comparison, dict[str, Array]]:
    """One capture serves both the exact frame and the techniques, which read its lists as they go by."""
    fragments, pictures = capture_frame(backend, frame, checkpoint, every_fragment=bool(names)), _Pictures(frame, names)
    if names:
        passes = (replace(each, lists=pictures.painting(each)) for each in fragments.passes)
        fragments = replace(fragments, passes=passes)
    comparison = compare_with_exact(frame, fragments, checkpoint, explained=0)
    return comparison, {name: pictures.over(name, comparison.drawn) for name in names}


class _Pictures:
    """The colours that each technique has given the listed pixels so far. Its arrays are by y * width + x."""

    def __init__(self, frame: Frame, names: list[str]) -> None:
        self._frame, self._glass = frame, GlassPass(frame) if frame.has_glass else None
        self._is_painted = np.zeros(frame.view.size[0] * frame.view.size[1], bool)
        self._colors = {name: np.zeros((len(self._is_painted), 3), np.uint8) for name in names}

    def painting(self, captured: PassFragments) -> Iterator[FragmentLists]:
        """Hands on the lists of a pass, and paints each on the way."""
        for lists in captured.lists:
            yield lists
            before = captured.before.reshape(-1, 4)[lists.pixel, :3]
            compositor = Compositor(lists, self._frame, captured.render_pass)
            if self._glass and compositor.is_glass.any():
                compositor = self._glass.resolve(compositor, before)[1]
            for name, colors in self._colors.items():
                under = np.where(self._is_painted[lists.pixel, None], colors[lists.pixel], before)
                colors[lists.pixel] = METHODS[name].colors(compositor, under)
            self._is_painted[lists.pixel] = True

    def over(self, name: str, drawn: Array) -> Array:
        image = drawn.copy()
        image.reshape(-1, 4)[self._is_painted, :3] = self._colors[name][self._is_painted]
        return image
