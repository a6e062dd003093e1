"""Captures fragment lists with OpenGL 3.3, one layer at a time.

The stencil counts a pixel's fragments as they arrive, and round k lets only the first k + 1 through, so the last one
written is the k-th. Unlike depth peeling this compares no depths, and so loses no coplanar layer. Each round draws
everything again, which would cost the square of the depth. So the draws, or the faces of one draw, are first cut into
consecutive parts of a few layers each, and each part is peeled within its own rectangle.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.core.frame.fragments import Rect
from okeditor.core.frame.frame import Frame
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.counting import count_fragments, counting_in_stencil
from okeditor.core.render.gl import gl
from okeditor.core.render.overrides import DrawOverrides
from okeditor.core.render.target import Target

# A part with more layers than the first number is cut into parts that should have the second.
MOST_LAYERS, WANTED_LAYERS = 6, 3


class LayerPeeling:
    """`first` and `counts` cover `band`, and say where each pixel's list starts in the result and how long it is."""

    def __init__(
        self,
        backend: GlBackend,
        target: Target,
        overrides: DrawOverrides,
        band: Rect,
        first: Array,
        counts: Array,
        checkpoint: Checkpoint,
    ) -> None:
        self._backend, self._target, self._band, self._checkpoint = backend, target, band, checkpoint
        self._overrides = replace(overrides, output="CAPTURE")
        # For each pixel, the place of its next fragment, and how many are still to come.
        self._next, self._left = first.astype(np.int64), counts.astype(np.int32)
        self._packed = np.zeros((int(counts.sum()), 4), np.uint32)

    def capture(self, draws: Frame, boxes: Array) -> Array:
        """Takes each draw's box on the screen, and returns the packed fragments."""
        self._add(draws, boxes, None, self._band, self._left.copy())
        return self._packed

    def _add(self, draws: Frame, boxes: Array, faces: range | None, area: Rect, counts: Array) -> None:
        """Captures one part, whose fragments in `area` have been counted. `faces` narrows a single draw."""
        counts = np.minimum(counts, self._left[area.within(self._band)])
        if not (layers := int(counts.max())):
            return
        tight = Rect.around(counts > 0, area)
        if len(draws) == 1 and faces is None:
            primitives, [primitive] = draws.queue.primitives, draws.primitive
            faces = range(primitives.index_count[primitive] // primitives.topology[primitive])
        size = len(faces or draws)
        if layers <= MOST_LAYERS or size <= 1:
            return self._peel(draws, faces, tight, counts[tight.within(area)])
        cuts = np.linspace(0, size, min(-(-layers // WANTED_LAYERS), size) + 1).astype(int).tolist()
        for start, stop in pairwise(cuts):
            self._checkpoint()
            own = slice(None) if faces else slice(start, stop)
            low = np.maximum(boxes[own, :2].min(0), tight[:2]).astype(int)
            high = np.minimum(np.ceil(boxes[own, 2:].max(0)), np.add(tight[:2], tight[2:])).astype(int)
            if (low < high).all():
                part, own_faces = draws.only(own), faces[start:stop] if faces else None
                rect, overrides = Rect(*low.tolist(), *(high - low).tolist()), replace(self._overrides, faces=own_faces)
                own_counts = count_fragments(self._backend, part, self._target, overrides, rect)
                self._add(part, boxes[own], own_faces, rect, own_counts)

    def _peel(self, draws: Frame, faces: range | None, area: Rect, counts: Array) -> None:
        target, here = self._target, area.within(self._band)
        y, x = np.nonzero(counts)
        lengths, places = counts[y, x], self._next[here][y, x]
        fragments = self._packed.view(np.complex128)[:, 0]  # Four words as one number, which numpy moves faster.
        for layer in range(int(counts.max())):
            self._checkpoint()
            deep = lengths > layer
            y, x, lengths, places = y[deep], x[deep], lengths[deep], places[deep]
            rect = Rect(area.x + int(x.min()), area.y + int(y[0]), int(np.ptp(x)) + 1, int(y[-1] - y[0]) + 1)
            target.bind_extra(gl.GL_RGBA32UI)
            with target.scissored(rect), counting_in_stencil(layer):
                self._backend.draw(draws, replace(self._overrides, faces=faces))
            image = target.read_capture(rect).view(np.complex128)[..., 0]
            fragments[places + layer] = image[y + (area.y - rect.y), x + (area.x - rect.x)]
        self._next[here] += counts
        self._left[here] -= counts
