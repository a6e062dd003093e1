"""Reads what VRM's materials say about order and transparency. VRM 0.x is converted to 1.0 as three-vrm does it."""

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field
from msgspec.structs import replace

from okeditor.core.data.material import MToon
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.load_context import LoadContext

MTOON_SHADER, UNLIT_SHADERS, Z_WRITE_SHADER = "VRM/MToon", "VRM/Unlit", "VRM/UnlitTransparentZWrite"
UNLIT_MODES = {Z_WRITE_SHADER: "BLEND", "VRM/UnlitTransparent": "BLEND", "VRM/UnlitCutout": "MASK"}
GAMMA = 2.2  # VRM 0.x stores colours with this curve.
MAX_OFFSET = 9

_Number = Annotated[float, Meta(ge=-1e6, le=1e6)]
_Vector = tuple[_Number, _Number, _Number, _Number]


class _MToon(schema.GltfObject):
    spec_version: Any = None
    transparent_with_z_write: bool = False
    render_queue_offset_number: Annotated[int, Meta(ge=-10_000, le=10_000)] = 0
    outline_width_mode: str = "none"
    outline_width_factor: float = 0.0


class _Keywords(msgspec.Struct):
    blend: bool | None = field(default=None, name="_ALPHABLEND_ON")
    test: bool | None = field(default=None, name="_ALPHATEST_ON")


class _Floats(msgspec.Struct):
    z_write: float = field(default=0.0, name="_ZWrite")
    cutoff: _Number = field(default=0.5, name="_Cutoff")
    cull_mode: float = field(default=2.0, name="_CullMode")
    outline_mode: float = field(default=0.0, name="_OutlineWidthMode")
    outline_width: float = field(default=0.0, name="_OutlineWidth")


class _Vectors(msgspec.Struct):
    color: _Vector = field(default=(1.0, 1.0, 1.0, 1.0), name="_Color")
    offset_and_scale: _Vector = field(default=(0.0, 0.0, 1.0, 1.0), name="_MainTex")


class _Textures(msgspec.Struct):
    main: schema.Index | None = field(default=None, name="_MainTex")


class Properties(schema.GltfObject):
    """An entry of VRM 0.x's `materialProperties`: a Unity material, which stands in for the glTF one of its index."""

    shader: str = ""
    render_queue: int | None = None
    keyword_map: _Keywords = field(default_factory=_Keywords)
    float_properties: _Floats = field(default_factory=_Floats)
    vector_properties: _Vectors = field(default_factory=_Vectors)
    texture_properties: _Textures = field(default_factory=_Textures)

    @property
    def is_converted(self) -> bool:
        return self.shader == MTOON_SHADER or self.shader.startswith(UNLIT_SHADERS)

    @property
    def alpha_mode(self) -> str:
        if self.shader != MTOON_SHADER:
            return UNLIT_MODES.get(self.shader, "OPAQUE")
        return "BLEND" if self.keyword_map.blend else "MASK" if self.keyword_map.test else "OPAQUE"

    @property
    def has_queue(self) -> bool:
        """Whether its queue is ranked. three-vrm asks only whether the keyword is there, and not whether it is on."""
        blends = self.keyword_map.blend is not None or UNLIT_MODES.get(self.shader) == "BLEND"
        return blends and self.render_queue is not None

    @property
    def writes_depth(self) -> bool:
        return self.float_properties.z_write == 1 or self.shader == Z_WRITE_SHADER


def _unreadable(context: LoadContext, location: str, cause: object) -> None:
    context.notice(f"{location} is ignored: {cause}.")
    context.blocker(f"{location} could not be read")


def read_mtoon(material: schema.Material, location: str, context: LoadContext) -> MToon | None:
    if material.extensions.mtoon is None:
        return None
    location = f"{location}.extensions.VRMC_materials_mtoon"
    try:
        own = msgspec.convert(material.extensions.mtoon, _MToon, strict=False)
    except msgspec.ValidationError as error:
        _unreadable(context, location, error)
        return None
    if own.spec_version not in ("1.0", "1.0-beta"):
        context.notice(f"{location} is ignored, as three-vrm ignores it: its specVersion is not 1.0.")
        return None
    has_outline = own.outline_width_mode != "none" and own.outline_width_factor > 0
    return MToon(own.render_queue_offset_number, own.transparent_with_z_write, has_outline)


def read_properties(gltf: schema.Gltf, context: LoadContext) -> list[Properties]:
    listed = gltf.extensions.vrm.get("materialProperties") if isinstance(gltf.extensions.vrm, dict) else None
    found = []
    for index, entry in enumerate(listed if isinstance(listed, list) else ()):
        try:
            own = msgspec.convert(entry, Properties, strict=False)
        except msgspec.ValidationError as error:
            _unreadable(context, f"VRM.materialProperties[{index}]", error)
            own = Properties()
        found.append(own)
    return found


def queue_offsets(listed: Sequence[Properties]) -> dict[tuple[bool, int | None], int]:
    """Ranks the render queues: from 0 up for materials that write depth, and up to 0 for the others."""
    offsets = {}
    for writes_depth in (False, True):
        # three-vrm sorts them as text.
        queues = sorted(
            {own.render_queue for own in listed if own.has_queue and own.writes_depth == writes_depth}, key=str
        )
        for rank, queue in enumerate(queues):
            offset = min(rank, MAX_OFFSET) if writes_depth else max(rank + 1 - len(queues), -MAX_OFFSET)
            offsets[writes_depth, queue] = offset
    return offsets


def converted(
    material: schema.Material, own: Properties, offsets: dict[tuple[bool, int | None], int]
) -> tuple[schema.Material, MToon]:
    """Returns the material as a VRM loader makes it. Of its look, only the colour and the texture are converted."""
    floats, is_mtoon, mode = own.float_properties, own.shader == MTOON_SHADER, own.alpha_mode
    red, green, blue, alpha = (max(each, 0) ** GAMMA for each in own.vector_properties.color)
    alpha = own.vector_properties.color[3] if is_mtoon else alpha
    texture = None
    if own.texture_properties.main is not None:
        x, y, width, height = own.vector_properties.offset_and_scale
        transform = schema.TextureTransform(offset=(x, 1 - height - y), scale=(width, height))  # Unity's V runs up.
        extensions = schema.TextureInfoExtensions(transform=transform)
        texture = schema.TextureInfo(index=own.texture_properties.main, extensions=extensions)
    pbr = replace(
        material.pbr_metallic_roughness, base_color_factor=(red, green, blue, alpha), base_color_texture=texture
    )
    made = replace(
        material,
        pbr_metallic_roughness=pbr,
        alpha_mode=mode,
        alpha_cutoff=floats.cutoff if mode == "MASK" else material.alpha_cutoff,
        double_sided=floats.cull_mode == 0 if is_mtoon else material.double_sided,
        extensions=schema.MaterialExtensions(unlit=material.extensions.unlit),
    )
    return made, MToon(
        offsets[own.writes_depth, own.render_queue] if own.has_queue else 0,
        mode == "BLEND" and floats.z_write == 1 if is_mtoon else own.shader == Z_WRITE_SHADER,
        is_mtoon and floats.outline_mode in (1, 2) and floats.outline_width > 0,
    )
