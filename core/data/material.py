"""Materials and textures, and the render pass that a material asks for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from operator import attrgetter
from typing import Any

import numpy as np

from okeditor.core.data.animation import MaterialAnimation
from okeditor.core.data.arrays import LARGEST_NUMBER, Array, finite
from okeditor.core.data.engine_settings import NO_SETTINGS, EngineSettings
from okeditor.core.data.image import Image
from okeditor.core.data.mesh import UV_NAMES
from okeditor.core.data.origin import Origin
from okeditor.core.errors import SceneError


class RenderPass(StrEnum):
    OPAQUE = "opaque"
    BLENDED = "blended"
    OVERLAY = "overlay"


# Arrays hold a pass as its index in this tuple.
PASSES = tuple(RenderPass)
OPAQUE, BLENDED, OVERLAY = range(3)

ALPHA_MODES = ("opaque", "mask", "blend", "additive")
BLEND_MODES = ("OK_BLEND_OPAQUE", "OK_BLEND_CUTOUT", "OK_BLEND_ALPHA", "OK_BLEND_ADDITIVE")  # The same in Okinawa.
WRAPS = ("repeat", "clamp", "mirror")
FILTERS = (
    "nearest",
    "linear",
    "nearest_mipmap_nearest",
    "linear_mipmap_nearest",
    "nearest_mipmap_linear",
    "linear_mipmap_linear",
)
UV_SETS = len(UV_NAMES)
MAPS = (
    "texture",
    "metallic_roughness_texture",
    "normal_texture",
    "occlusion_texture",
    "emissive_texture",
    "transmission_texture",
    "specular_glossiness_texture",
    "thickness_texture",
)
# The maps that hold sRGB colours. The others hold numbers.
COLOR_MAPS = ("texture", "emissive_texture", "specular_glossiness_texture")
# Where glass has to be blended instead, this share of its transmission is taken off its alpha.
GLASS_CLEARNESS = 0.7
_BLACK = (0.0, 0.0, 0.0)
_maps_of: Callable[["Material"], tuple["Texture | None", ...]] = attrgetter(*MAPS)


@dataclass(frozen=True)
class Texture:
    """An image and its sampler. `transform` holds the two rows of a 2 x 3 affine matrix that is applied to the UVs."""

    image: Image
    wrap: tuple[str, str] = ("repeat", "repeat")
    mag_filter: str = "linear"
    min_filter: str = "linear_mipmap_linear"
    uv_set: int = 0
    transform: tuple[float, ...] = (1, 0, 0, 0, 1, 0)

    def __post_init__(self) -> None:
        if len(self.wrap) != 2 or any(wrap not in WRAPS for wrap in self.wrap):
            raise SceneError(f"wrap must be two of {', '.join(WRAPS)}, not {self.wrap!r}")
        choices = {"mag_filter": FILTERS[:2], "min_filter": FILTERS, "uv_set": range(UV_SETS)}
        for name, allowed in choices.items():
            if (value := getattr(self, name)) not in allowed:
                raise SceneError(f"{name} must be one of {', '.join(map(str, allowed))}, not {value!r}")
        object.__setattr__(self, "wrap", tuple(self.wrap))
        object.__setattr__(self, "uv_set", int(self.uv_set))
        object.__setattr__(self, "transform", tuple(finite(self.transform, (6,), "transform").tolist()))

    @property
    def sampler(self) -> tuple[tuple[str, str], str, str]:
        return self.wrap, self.mag_filter, self.min_filter

    def mapped(self, uvs: Array) -> Array:
        """Applies `transform` to n x 2 UVs. Values that are not finite count as 0."""
        transform = np.clip(self.transform, -1e9, 1e9).reshape(2, 3)
        moved: Array = np.nan_to_num(uvs.astype(np.float64), posinf=0, neginf=0) @ transform[:, :2].T + transform[:, 2]
        return moved


@dataclass(frozen=True)
class MToon:
    """What VRM's MToon material says about order, in the terms of VRM 1.0."""

    queue_offset: int = 0  # renderQueueOffsetNumber: a higher one is drawn later, whatever its distance.
    z_write: bool = False  # transparentWithZWrite. Such materials are drawn before all other blended ones.
    outline: bool = False  # A VRM loader adds a draw for it, which okeditor does not make.


@dataclass(frozen=True)
class MtlConflict:
    """The `d` and `Tr` of an MTL material in which `Tr` is not 1 - `d`. Loaders differ on which counts."""

    d: float
    tr: float
    tr_is_last: bool

    @property
    def alpha_in_threejs(self) -> float:
        """MTLLoader skips a statement that means opaque, and of the others takes the last."""
        tr_counts = self.tr > 0 and (self.tr_is_last or self.d == 1)
        return 1 - self.tr if tr_counts else self.d


@dataclass(frozen=True)
class Material:
    """A PBR material. Colours are linear.

    By default, `alpha_mode` is "blend" if the colour's alpha is below 1, and otherwise "opaque". With a `specular`
    colour the material is specular-glossiness, and its glossiness is 1 - `roughness`. Transmitted light is multiplied
    by exp(-`absorption` x the item's scale). The `animation` is part of the material's value, so that a copy plays as
    the original does.
    """

    color: tuple[float, ...] = (0.8, 0.8, 0.8, 1.0)
    name: str = field(default="", kw_only=True)
    source_format: str = field(default="", kw_only=True, compare=False)
    mtl_conflict: MtlConflict | None = field(default=None, kw_only=True, repr=False, compare=False)
    origin: Origin | None = field(default=None, kw_only=True, repr=False)
    animation: MaterialAnimation | None = field(default=None, kw_only=True, repr=False)
    engine_settings: EngineSettings = field(default=NO_SETTINGS, kw_only=True, repr=False)
    mtoon: MToon | None = field(default=None, kw_only=True, repr=False)
    # The factors of extensions that are not drawn, as far as edits have set them. See core/data/undrawn.py.
    undrawn_edits: tuple[tuple[str, float | tuple[float, ...]], ...] = field(default=(), kw_only=True, repr=False)
    alpha_mode: str = ""
    alpha_cutoff: float = 0.5
    double_sided: bool = False
    unlit: bool = False
    depth_write: bool = False
    overlay: bool = False
    metallic: float = 0.0
    roughness: float = 0.6
    emissive: tuple[float, ...] = _BLACK
    transmission: float = 0.0
    normal_scale: float = 1.0
    occlusion_strength: float = 1.0
    texture: Texture | None = None
    metallic_roughness_texture: Texture | None = None
    normal_texture: Texture | None = None
    occlusion_texture: Texture | None = None
    emissive_texture: Texture | None = None
    transmission_texture: Texture | None = None
    specular: tuple[float, ...] | None = None
    specular_glossiness_texture: Texture | None = None
    absorption: tuple[float, ...] = _BLACK
    thickness_texture: Texture | None = None

    def __post_init__(self) -> None:
        color = finite((*self.color, 1) if len(self.color) == 3 else self.color, (4,), "color")
        mode = self.alpha_mode.lower() or ("blend" if color[3] < 1 else "opaque")
        if mode not in ALPHA_MODES:
            raise SceneError(f"alpha_mode must be one of {', '.join(ALPHA_MODES)}, not {self.alpha_mode!r}")
        for name in ("alpha_cutoff", "metallic", "roughness", "transmission", "normal_scale", "occlusion_strength"):
            if not (type(value := getattr(self, name)) is float and abs(value) < LARGEST_NUMBER):
                object.__setattr__(self, name, float(finite(value, (), name)))
        for name in ("emissive", "absorption") if self.specular is None else ("emissive", "absorption", "specular"):
            if (value := getattr(self, name)) is not _BLACK:
                object.__setattr__(self, name, tuple(finite(value, (3,), name).tolist()))
        for name, texture in zip(MAPS, self.maps, strict=True):
            if texture is not None and not isinstance(texture, Texture):
                raise TypeError(f"{name} must be a Texture, not {type(texture).__name__}")
        if not isinstance(self.engine_settings, EngineSettings):
            raise TypeError("a material's engine settings are set with an item's set_material_settings()")
        if self.specular is None and self.specular_glossiness_texture:
            raise SceneError("specular_glossiness_texture needs a specular colour")
        if self.specular is not None and (self.metallic or self.metallic_roughness_texture):
            raise SceneError("a material with a specular colour cannot be metallic too")
        object.__setattr__(self, "color", tuple(color.tolist()))
        object.__setattr__(self, "alpha_mode", mode)

    @property
    def blends(self) -> bool:
        return self.alpha_mode in ("blend", "additive") or self.transmission > 0

    @property
    def render_pass(self) -> RenderPass:
        if self.overlay:
            return RenderPass.OVERLAY
        return RenderPass.BLENDED if self.blends else RenderPass.OPAQUE

    @property
    def maps(self) -> tuple[Texture | None, ...]:
        return _maps_of(self)

    def with_latest_images(self) -> "Material":
        """Returns the material with each repainted image in its latest version, or itself if it has none."""
        return self._with_images(lambda image: image.latest)

    def with_first_images(self) -> "Material":
        """Takes back all repainting, which is no edit, so that what is left can be compared with the file."""
        return self._with_images(lambda image: image.first)

    def _with_images(self, version: Callable[[Image], Image]) -> "Material":
        changes: dict[str, Any] = {
            name: replace(texture, image=version(texture.image))
            for name in MAPS
            if (texture := getattr(self, name)) and version(texture.image) is not texture.image
        }
        return replace(self, **changes) if changes else self

    @property
    def alpha_is_animated(self) -> bool:
        return bool(self.animation and self.animation.fields & {"color", "texture", "alpha_cutoff", "transmission"})

    @property
    def alpha_images(self) -> list[Image]:
        """The images that affect its transparency. For a transmissive material, that is all of its maps."""
        if self.transmission > 0 or (self.animation and "transmission" in self.animation.fields):
            return [texture.image for texture in self.maps if texture]
        return [self.texture.image] if self.texture and self.alpha_mode != "opaque" else []


DEFAULT_MATERIAL = Material(name="default")


def uv_transform(offset: Sequence[float], rotation: float, scale: Sequence[float]) -> tuple[float, ...]:
    """Converts the values of KHR_texture_transform to the `transform` of a texture."""
    cos, sin = math.cos(rotation), math.sin(rotation)
    return cos * scale[0], sin * scale[1], offset[0], -sin * scale[0], cos * scale[1], offset[1]


def uv_transform_parts(transform: Sequence[float]) -> tuple[tuple[float, float], float, tuple[float, float]]:
    """Returns the offset, the rotation and the scale that `uv_transform` makes this of. Any shear is lost."""
    a, b, x, c, d, y = transform
    rotation = math.atan2(-c, a) if a or c else math.atan2(b, d)
    # Half a turn is the same as two negative scales. Prefer the smaller turn, so that a flip reads as a flip.
    rotation = math.remainder(rotation, math.pi) + 0.0
    cos, sin = math.cos(rotation), math.sin(rotation)
    return (x, y), rotation, (a * cos - c * sin, b * sin + d * cos)


def split_emission(emissive: Sequence[float]) -> tuple[tuple[float, ...], float]:
    """Splits an emission as glTF does: into a colour from 0 to 1, and a strength."""
    strength = max(*emissive, 1)
    return tuple(value / strength for value in emissive), strength


def emission(factor: Sequence[float], strength: float) -> tuple[float, ...]:
    return tuple(value * strength for value in factor)


def absorption(thickness: float, distance: float, color: Sequence[float]) -> tuple[float, ...]:
    """Converts KHR_materials_volume by Beer's law: after each `distance`, the fraction `color` of the light is left."""
    crossings = min(max(thickness, 0) / distance, 1e12) if distance > 0 else 0
    return tuple(math.log(1 / min(max(left, 1e-6), 1)) * crossings for left in color)
