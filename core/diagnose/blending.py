"""The blend unit of a GPU, in numpy.

Every blend but MIN and MAX is linear in the colour that lies under the fragment:

    result = under * transmittance + premultiplied

Ordinary alpha blending has a transmittance of 1 - alpha, and a premultiplied colour of colour * alpha.
"""

from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.color import BYTE_TO_LINEAR, to_linear, to_srgb
from okeditor.core.frame.frame import BlendSpace
from okeditor.core.frame.pipeline_state import BlendEquation, BlendFactor, PipelineState

FEW_LAYERS = 16
BRIGHTEST = 64  # The light that a byte of 255 stands for in the space "hdr".
_LINEAR: Array = BYTE_TO_LINEAR * np.float32(255)
# The signs of the source's term and of the destination's.
_SIGNS = {
    BlendEquation.FUNC_ADD: (1, 1),
    BlendEquation.FUNC_SUBTRACT: (1, -1),
    BlendEquation.FUNC_REVERSE_SUBTRACT: (-1, 1),
}


class BlendTerms(NamedTuple):
    """The last axis of each array has the three channels, or has length 1 if they are alike. Colours go up to 255."""

    transmittance: Array
    premultiplied: Array
    # MIN and MAX clamp the result in place of blending it. Without them, these are single numbers.
    floor: Array = np.full(1, -1e9, np.float32)
    ceiling: Array = np.full(1, 1e9, np.float32)

    def in_space(self, space: BlendSpace) -> "BlendTerms":
        """sRGB values are blended in bytes, which clamp each result. Linear light is blended in floats."""
        if space != "srgb":
            return self
        return self._replace(floor=self.floor.clip(0, 255), ceiling=self.ceiling.clip(0, 255))


def blend_terms(state: PipelineState, color: Array, alpha: Array) -> BlendTerms:
    """Takes the fragments' colours in the blend space, ... x 3, and their alphas from 0 to 1, ... x 1."""
    blend, mask = state.blend, np.array(state.color_mask)
    if blend.equation == BlendEquation.MIN:
        terms = BlendTerms(np.ones_like(alpha), np.zeros_like(color), ceiling=color)
    elif blend.equation == BlendEquation.MAX:
        terms = BlendTerms(np.ones_like(alpha), np.zeros_like(color), floor=color)
    else:
        source_sign, destination_sign = _SIGNS[blend.equation]
        source = color if source_sign > 0 else -color
        transmittance = _factor(blend.destination, color, alpha, blend.constant) * np.float32(destination_sign)
        # A source factor that reads the destination makes a term in `under`, which belongs to the transmittance.
        if blend.source == BlendFactor.DST_COLOR:
            terms = BlendTerms(transmittance + source / 255, np.zeros_like(color))
        elif blend.source == BlendFactor.ONE_MINUS_DST_COLOR:
            terms = BlendTerms(transmittance - source / 255, source)
        else:
            terms = BlendTerms(transmittance, source * _factor(blend.source, color, alpha, blend.constant))
    return terms if mask.all() else where_written(mask, terms)


def where_written(mask: Array, terms: BlendTerms) -> BlendTerms:
    """Returns terms that leave the colour as it is wherever the mask is False."""
    unchanged = BlendTerms(np.ones(1, np.float32), np.zeros(1, np.float32))
    return BlendTerms(
        *(own if own is none else np.where(mask, own, none) for own, none in zip(terms, unchanged, strict=True))
    )


def faded(terms: BlendTerms, share: Array) -> BlendTerms:
    """Returns terms with only this share of their effect, as if the fragments had that much less alpha."""
    transmittance, premultiplied = 1 - (1 - terms.transmittance) * share, terms.premultiplied * share
    return where_written(share > 0, terms._replace(transmittance=transmittance, premultiplied=premultiplied))


def _factor(factor: BlendFactor, color: Array, alpha: Array, constant: tuple[float, ...]) -> Array:
    match factor:
        case BlendFactor.ZERO:
            return np.zeros_like(alpha)
        case BlendFactor.ONE:
            return np.ones_like(alpha)
        case BlendFactor.SRC_ALPHA:
            return alpha
        case BlendFactor.ONE_MINUS_SRC_ALPHA:
            return 1 - alpha
        case BlendFactor.SRC_COLOR:
            return color / 255
        case BlendFactor.ONE_MINUS_SRC_COLOR:
            return 1 - color / 255
        case BlendFactor.CONSTANT_COLOR | BlendFactor.ONE_MINUS_CONSTANT_COLOR:
            share = np.ones_like(color) * np.array(constant[:3], np.float32)
            return share if factor == BlendFactor.CONSTANT_COLOR else 1 - share
        case BlendFactor.CONSTANT_ALPHA:
            return np.full_like(alpha, constant[3])
        case BlendFactor.ONE_MINUS_CONSTANT_ALPHA:
            return np.full_like(alpha, 1 - constant[3])
    raise ValueError(f"{factor.name} can only be a source factor")


def blend_layer(under: Array, terms: BlendTerms, layer: int) -> Array:
    """Blends one layer of terms that are pixels x layers over colours that are pixels x 3."""
    transmittance, premultiplied, floor, ceiling = (each if each.ndim == 1 else each[:, layer] for each in terms)
    color: Array = under * transmittance
    color += premultiplied
    return np.clip(color, floor, ceiling, out=color)


def blend_layers(under: Array, terms: BlendTerms) -> Array:
    """Blends all the layers. Many are first joined two by two, so that the steps in Python stay few."""
    while terms.premultiplied.shape[1] > max(FEW_LAYERS, len(under) // 64):
        terms = _joined_in_pairs(terms)
    for layer in range(terms.premultiplied.shape[1]):
        under = blend_layer(under, terms, layer)
    return under


def _joined_in_pairs(terms: BlendTerms) -> BlendTerms:
    """Two clamped blends in a row are again one clamped blend, whose limits are the first's put through the second."""
    whole = np.broadcast_arrays(*terms)
    even = whole[0].shape[1] // 2 * 2
    a, b = (BlendTerms(*(each[:, start:even:2] for each in whole)) for start in (0, 1))
    ends = [np.clip(end * b.transmittance + b.premultiplied, b.floor, b.ceiling) for end in (a.floor, a.ceiling)]
    joined = a.transmittance * b.transmittance, a.premultiplied * b.transmittance + b.premultiplied
    halved = zip((*joined, np.minimum(*ends), np.maximum(*ends)), whole, strict=True)
    return BlendTerms(*(np.concatenate([pairs, each[:, even:]], axis=1) for pairs, each in halved))


def showing_through(transmittance: Array) -> Array:
    """Takes pixels x layers. Returns what later layers leave: of what is under them all, and then of each."""
    left = np.ones((len(transmittance), transmittance.shape[1] + 1), np.float32)
    np.cumprod(transmittance[:, ::-1], axis=1, out=left[:, -2::-1])
    return left


def decoded(color: Array, space: BlendSpace) -> Array:
    """Turns sRGB values into those that a pass blends. White is 255 in both."""
    if space == "srgb":
        return color.astype(np.float32)
    if color.dtype == np.uint8:
        return (_LINEAR if space == "linear" else _HIGH_RANGE).take(color)
    linear = to_linear(color / 255)
    return ((linear if space == "linear" else _without_shoulder(linear)) * 255).astype(np.float32)


def encoded(color: Array, space: BlendSpace) -> Array:
    if space == "srgb":
        return color
    return to_srgb(color / 255 if space == "linear" else _with_shoulder(color / 255)) * 255


def _with_shoulder(light: Array) -> Array:
    """Stands in for a program's tone mapping. It keeps light up to a half, and bends all the rest to stay below 1."""
    return np.where(light <= 0.5, light, 1 - 0.25 / np.maximum(light, 0.5))


def _without_shoulder(mapped: Array) -> Array:
    return np.where(mapped <= 0.5, mapped, 0.25 / np.maximum(1 - mapped, 0.25 / BRIGHTEST))


_HIGH_RANGE: Array = (_without_shoulder(BYTE_TO_LINEAR) * 255).astype(np.float32)
