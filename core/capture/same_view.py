"""Tells whether two captures show the same view. A capture has no camera, so their fragments have to say.

A camera that moves changes the fragments of nearly every draw, while an edit changes those of only a few. Each draw has
one vote, since a single large one can mislead: a flat floor keeps most of its depths while the camera walks over it.
"""

import numpy as np

from okeditor.core.capture.capture import Capture
from okeditor.core.capture.timeline import LayerArrays
from okeditor.core.data.arrays import Array

# A draw has stayed if the first share of its fragments were at the same pixel and depth before. The view is the same
# if more than the second share of the draws have stayed, which leaves room for those that are animated.
STAYED_FRAGMENTS, STAYED_DRAWS = 0.99, 1 / 3
PIXEL_STRIDE = 13  # Only every such pixel is compared.


def shows_same_view(before: Capture, after: Capture) -> bool:
    if before.target().size != after.target().size:
        return False
    old_places, _ = _fragments(before)
    places, draws = _fragments(after)
    # Both counts are indexed by the draws of `after`.
    fragment_counts, stayed_counts = np.bincount(draws), np.bincount(draws, np.isin(places, old_places))
    has_stayed = (stayed_counts >= STAYED_FRAGMENTS * fragment_counts)[fragment_counts > 0]
    return bool(has_stayed.sum() > STAYED_DRAWS * len(has_stayed))


def _fragments(capture: Capture) -> tuple[Array, Array]:
    """Returns two arrays with an entry for each fragment of the main target: its pixel and depth as one, and its draw.

    It leaves out what stays put under any camera: draws without a depth test, and a sky on the far plane.
    """
    timeline, main = capture.timeline, capture.target()
    tests_depth = np.array([each.tests_depth for each in timeline.states], bool)[timeline.state_index]  # By draw.
    places, draws = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for target, step in timeline.steps:
        if target is main and isinstance(step, LayerArrays):
            layer = step.only(step.pixel % PIXEL_STRIDE == 0)
            layer = layer.only(tests_depth[layer.draw] & (layer.depth > 0) & (layer.depth < 1))
            places.append(layer.pixel.astype(np.int64) << 32 | layer.depth.view(np.uint32))
            draws.append(layer.draw)
    return np.concatenate(places), np.concatenate(draws)
