"""Ways to composite blended fragments that need no order of draws, as engines offer them.

Each takes some pixels' fragments and the sRGB colours under them, and returns sRGB colours from 0 to 255, pixels x 3.
They act on plain alpha blending. Other fragments, such as glass and additive light, are blended far to near.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.blending import decoded, encoded
from okeditor.core.diagnose.compositing import Compositor
from okeditor.core.frame.pipeline_state import ALPHA_BLEND, Glass

SAMPLES = 4
# Dual depth peeling takes the nearest and the furthest layer in each pass.
PEELING_PASSES = 5


class Layers:
    """Its arrays are pixels x layers."""

    def __init__(self, compositor: Compositor, under: Array) -> None:
        self.compositor, self.under = compositor, under

    @cached_property
    def is_blended(self) -> Array:
        is_plain = self.compositor.of_states(lambda each: each.blend == ALPHA_BLEND and each.glass != Glass.BACKDROP)
        mask: Array = is_plain & self.compositor.visible
        return mask

    @cached_property
    def past_glass(self) -> Array:
        """The share of each fragment that the engine's glass leaves. No way of blending changes that."""
        losses = self.compositor.losses
        return losses.kept if losses else np.ones(self.is_blended.shape, np.float32)

    def far_to_near(self, share: Array) -> Array:
        """Blends with the alpha of each blended fragment multiplied by its share."""
        kept = np.where(self.is_blended, share, self.past_glass).astype(np.float32)
        return self.compositor.blended(self.under, self.compositor.exact_order, kept)

    def cut_at(self, threshold: Array | float) -> Array:
        """Makes each blended fragment opaque if its alpha is above the threshold, and otherwise drops it."""
        alpha = self.compositor.alpha
        return self.far_to_near((alpha > threshold) / np.maximum(alpha, np.float32(1e-6)))


def hashed(layers: Layers) -> Array:
    """Every fragment has a threshold of its own. The grain is like an engine's, but not the same grain."""
    lists = layers.compositor.lists
    return layers.cut_at(np.random.default_rng(int(lists.pixel[0])).random(lists.draw.shape, np.float32))


def covered(layers: Layers) -> Array:
    """Equal alphas cover the same samples, so a layer hides those behind it that are no more opaque.

    Each alpha is rounded to the nearest number of samples. A driver may round up instead, or dither.
    """
    space = layers.compositor.render_pass.blend_space
    samples = [layers.cut_at((at + 0.5) / SAMPLES) for at in range(SAMPLES)]
    return encoded(np.mean([decoded(each, space) for each in samples], axis=0), space)


def peeled(layers: Layers) -> Array:
    """The layers in the middle are lost if there are more than the passes can take. Invisible ones count too."""
    rank = layers.compositor.depth_rank
    is_taken = (rank < PEELING_PASSES) | (rank > rank.max(1, keepdims=True) - PEELING_PASSES)
    return layers.far_to_near(is_taken * layers.past_glass)


def weighted(layers: Layers) -> Array:
    """McGuire and Bavoil's weighted average, with their equation 9 for the weights, in linear light."""
    lists = layers.compositor.lists
    alpha = layers.compositor.alpha * layers.is_blended * layers.past_glass
    weight = alpha * alpha * (0.03 / (1e-5 + (lists.depth.astype(np.float64) / 200) ** 4)).clip(1e-2, 3e3)
    total = (weight[..., None] * decoded(lists.color[..., :3], "linear")).sum(1)
    average = total / np.maximum(weight.sum(1, keepdims=True), 1e-5)
    revealed = (1 - alpha).prod(1, keepdims=True)
    behind = decoded(layers.far_to_near(np.zeros_like(alpha)), "linear")
    return encoded(average * (1 - revealed) + behind * revealed, "linear")


def sorted_per_pixel(layers: Layers) -> Array:
    return layers.far_to_near(layers.past_glass)


def _bytes(color: Array) -> Array:
    return np.asarray(np.clip(color + 0.5, 0, 255), np.uint8)


class Method(NamedTuple):
    title: str
    composite: Callable[[Layers], Array]
    shows_back_faces: bool = False  # Whether it turns off the culling of blended materials, as Babylon.js does.

    def colors(self, compositor: Compositor, under: Array) -> Array:
        """Returns bytes. A pass that is not depth-sorted, such as an overlay, is drawn as it always is."""
        if not compositor.render_pass.depth_sorted:
            return _bytes(compositor.as_drawn(under))
        return _bytes(self.composite(Layers(compositor, under)))


METHODS = {
    "alpha-hash": Method("Alpha hash", hashed),
    "alpha-to-coverage": Method(f"Alpha to coverage, with {SAMPLES} samples", covered),
    "depth-peeling": Method(f"Order-independent blending, by peeling {2 * PEELING_PASSES} layers", peeled, True),
    "weighted-blending": Method("Order-independent blending, by a weighted average", weighted),
    "fragment-sorting": Method("Order-independent blending, by sorting each pixel's layers", sorted_per_pixel),
}
