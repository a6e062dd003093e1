"""The fixed-function state of a draw, in terms that fit any graphics API. The members are named as in OpenGL."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.arrays import Array, finite
from okeditor.core.errors import SceneError

LARGEST_POINT = 3


class BlendFactor(Enum):
    """The two that read the destination's colour can only be source factors. A target has no alpha of its own."""

    ZERO = auto()
    ONE = auto()
    SRC_ALPHA = auto()
    ONE_MINUS_SRC_ALPHA = auto()
    SRC_COLOR = auto()
    ONE_MINUS_SRC_COLOR = auto()
    DST_COLOR = auto()
    ONE_MINUS_DST_COLOR = auto()
    CONSTANT_COLOR = auto()
    ONE_MINUS_CONSTANT_COLOR = auto()
    CONSTANT_ALPHA = auto()
    ONE_MINUS_CONSTANT_ALPHA = auto()


class BlendEquation(Enum):
    FUNC_ADD = auto()
    FUNC_SUBTRACT = auto()
    FUNC_REVERSE_SUBTRACT = auto()
    MIN = auto()  # These two ignore the factors.
    MAX = auto()


class Blend(NamedTuple):
    source: BlendFactor
    destination: BlendFactor
    equation: BlendEquation = BlendEquation.FUNC_ADD
    constant: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)  # The RGBA that the CONSTANT factors read, from 0 to 1.

    @property
    def vanishes_at_zero_alpha(self) -> bool:
        """Whether a fragment with an alpha of 0 leaves its pixel as it is. With premultiplied colour it does not."""
        return self in (ALPHA_BLEND, ADDITIVE_BLEND)

    def __str__(self) -> str:
        if self == NO_BLEND:
            return "off"
        equation = "" if self.equation == BlendEquation.FUNC_ADD else f", {self.equation.name}"
        return f"{self.source.name}, {self.destination.name}{equation}"


NO_BLEND = Blend(BlendFactor.ONE, BlendFactor.ZERO)
ALPHA_BLEND = Blend(BlendFactor.SRC_ALPHA, BlendFactor.ONE_MINUS_SRC_ALPHA)
ADDITIVE_BLEND = Blend(BlendFactor.SRC_ALPHA, BlendFactor.ONE)


class DepthTest(Enum):
    """A smaller depth is nearer. ALWAYS is the same as having no depth test."""

    ALWAYS = auto()
    LESS = auto()
    LEQUAL = auto()
    EQUAL = auto()

    def passes(self, depth: ArrayLike, stored: ArrayLike) -> Array:
        if self == DepthTest.ALWAYS:
            return np.ones(np.shape(depth), bool)
        compare = {DepthTest.LESS: np.less, DepthTest.LEQUAL: np.less_equal, DepthTest.EQUAL: np.equal}[self]
        return np.asarray(compare(depth, stored))


class Cull(Enum):
    """The side of a triangle that is dropped. As in glTF, a mirrored transform does not swap a mesh's sides."""

    NONE = auto()
    BACK = auto()
    FRONT = auto()


class Glass(Enum):
    """How a draw shows a material's transmission."""

    LAYER = auto()  # As one more layer to blend over what is in the target.
    BACKDROP = auto()  # Over the frame's backdrop, in place of what is in the target. See `BACKDROP` in frame.py.
    SOLID = auto()  # Not at all.


class PipelineState(NamedTuple):
    """The defaults are those of an opaque, one-sided surface. The last three fields choose among shaders."""

    blend: Blend = NO_BLEND
    depth_test: DepthTest = DepthTest.LESS
    depth_write: bool = True
    cull: Cull = Cull.BACK
    color_mask: tuple[bool, bool, bool] = (True, True, True)
    polygon_offset: tuple[float, float] = (0.0, 0.0)  # The factor and the units. Less than 0 is nearer.
    point_size: int = LARGEST_POINT  # In pixels.
    # With None, the material's alpha mode says whether alpha is ignored, tested or put out. With a number it is always
    # put out, and a fragment with less is discarded.
    alpha_cutoff: float | None = None
    glass: Glass = Glass.LAYER
    # glTF reverses the whole mapped normal on a back face. With this, only the vertex normal is: bumps stay bumps.
    keeps_tangents: bool = False

    @property
    def see_through(self) -> bool:
        return self.blend != NO_BLEND or self.glass == Glass.BACKDROP

    @property
    def replaces_color(self) -> bool:
        """Whether a fragment leaves nothing of the colour that its pixel had."""
        return not self.see_through and all(self.color_mask)


def check_state(state: object, owner: str) -> None:
    """Raises SceneError for a state from outside that is not well formed. A wrong value would draw as some other."""
    if not isinstance(state, PipelineState) or not isinstance(state.blend, Blend):
        raise SceneError(f"{owner} needs a PipelineState with a Blend")
    values = (*state.blend[:3], state.depth_test, state.cull, state.glass, state.color_mask, state.polygon_offset)
    kinds = (BlendFactor, BlendFactor, BlendEquation, DepthTest, Cull, Glass, tuple, tuple)
    for value, kind in zip(values, kinds, strict=True):
        if not isinstance(value, kind):
            raise SceneError(f"{owner} has {value!r} in its state where a {kind.__name__} belongs")
    if len(state.color_mask) != 3:
        raise SceneError(f"{owner} needs a colour mask of red, green and blue")
    if (factor := state.blend.destination) in (BlendFactor.DST_COLOR, BlendFactor.ONE_MINUS_DST_COLOR):
        raise SceneError(f"{factor.name} can only be a source factor, and {owner} has it as destination")
    if state.blend.constant != NO_BLEND.constant:
        finite(state.blend.constant, (4,), f"the blend constant of {owner}")
    if state.point_size not in range(1, LARGEST_POINT + 1):
        raise SceneError(f"{owner} needs a point size from 1 to {LARGEST_POINT}")
    if state.polygon_offset != (0, 0) or state.alpha_cutoff is not None:
        finite(state.polygon_offset, (2,), f"the polygon offset of {owner}")
        finite(state.alpha_cutoff or 0, (), f"the alpha cut-off of {owner}")
    if state.glass == Glass.BACKDROP and state.blend not in (NO_BLEND, ALPHA_BLEND):
        raise SceneError(f"{owner} shows the backdrop, and so needs NO_BLEND or ALPHA_BLEND")
