"""The parts of glTF 2.0 that we interpret, under glTF's own names. Everything else stays in the source bytes."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, field

from okeditor.core.errors import LoadError

# What a channel of KHR_animation_pointer animates: a top-level list, an entry of it, and a path within that.
POINTER = re.compile(r"/(\w+)/(\d{1,10})/(.*)")
MESHOPT_EXTENSIONS = ("EXT_meshopt_compression", "KHR_meshopt_compression")
# These describe a model. They change no pixel, and hold no index into any of glTF's own lists.
METADATA_EXTENSIONS = ("KHR_xmp", "KHR_xmp_json_ld")

T = TypeVar("T")
Index = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Size = Annotated[int, Meta(ge=0, le=2**53)]
Two = tuple[float, float]
Three = tuple[float, float, float]
Four = tuple[float, float, float, float]


def pick(items: Sequence[T], index: int, kind: str, place: str) -> T:
    if index >= len(items):
        raise LoadError(f"{place}: there is no {kind} {index}")
    return items[index]


class Part(msgspec.Struct, rename="camel", gc=False, kw_only=True):
    pass


class Buffer(Part):
    byte_length: Size
    uri: str | None = None


class Meshopt(Part):
    buffer: Index
    byte_length: Size
    byte_stride: Index
    count: Size
    mode: str
    byte_offset: Size = 0
    filter: str = "NONE"


class ViewExtensions(Part):
    ext_meshopt: Meshopt | None = field(default=None, name="EXT_meshopt_compression")
    khr_meshopt: Meshopt | None = field(default=None, name="KHR_meshopt_compression")


class BufferView(Part):
    buffer: Index
    byte_length: Size
    byte_offset: Size = 0
    byte_stride: Index = 0
    extensions: ViewExtensions | None = None


class SparsePart(Part):
    buffer_view: Index
    byte_offset: Size = 0
    component_type: int = 0


class Sparse(Part):
    count: Size
    indices: SparsePart
    values: SparsePart


class Accessor(Part):
    component_type: int
    count: Size
    type: str
    buffer_view: Index | None = None
    byte_offset: Size = 0
    normalized: bool = False
    sparse: Sparse | None = None


class Draco(Part):
    buffer_view: Index
    attributes: dict[str, Index]


class Mapping(Part):
    material: Index
    variants: tuple[Index, ...] = ()


class Mappings(Part):
    mappings: tuple[Mapping, ...] = ()


class PrimitiveExtensions(Part):
    variants: Mappings = field(default_factory=Mappings, name="KHR_materials_variants")
    draco: Draco | None = field(default=None, name="KHR_draco_mesh_compression")


class Primitive(Part):
    attributes: dict[str, Index]
    indices: Index | None = None
    material: Index | None = None
    mode: Annotated[int, Meta(ge=0, le=6)] = 4
    targets: tuple[dict[str, Index], ...] = ()
    extensions: PrimitiveExtensions | None = None


class Mesh(Part):
    primitives: tuple[Primitive, ...] = ()
    weights: tuple[float, ...] = ()


class Instancing(Part):
    attributes: dict[str, Index] = {}


class LightUse(Part):
    light: Index


class Visibility(Part):
    visible: bool = True


class NodeExtensions(Part):
    visibility: Visibility = field(default_factory=Visibility, name="KHR_node_visibility")
    light: LightUse | None = field(default=None, name="KHR_lights_punctual")
    instancing: Instancing | None = field(default=None, name="EXT_mesh_gpu_instancing")


class Node(Part):
    name: str | None = ""
    children: tuple[Index, ...] = ()
    mesh: Index | None = None
    camera: Index | None = None
    skin: Index | None = None
    translation: Three = (0.0, 0.0, 0.0)
    rotation: Four = (0.0, 0.0, 0.0, 1.0)
    scale: Three = (1.0, 1.0, 1.0)
    matrix: Annotated[tuple[float, ...], Meta(min_length=16, max_length=16)] | None = None
    weights: tuple[float, ...] = ()
    extensions: NodeExtensions | None = None
    extras: Any = None


class Skin(Part):
    joints: Annotated[tuple[Index, ...], Meta(min_length=1)]
    inverse_bind_matrices: Index | None = None
    skeleton: Index | None = None


class Pointer(Part):
    pointer: str = ""


class TargetExtensions(Part):
    animation_pointer: Pointer = field(default_factory=Pointer, name="KHR_animation_pointer")


class ChannelTarget(Part):
    extensions: TargetExtensions = field(default_factory=TargetExtensions)
    node: Index | None = None
    path: str = ""


class Channel(Part):
    target: ChannelTarget
    sampler: Index = 0


class Keys(Part):
    input: Index
    output: Index
    interpolation: str = "LINEAR"


class Animation(Part):
    name: str | None = ""
    channels: tuple[Channel, ...] = ()
    samplers: tuple[Keys, ...] = ()


class Spot(Part):
    inner_cone_angle: float = 0.0
    outer_cone_angle: float = 0.7853981633974483


class Light(Part):
    type: str
    color: Three = (1.0, 1.0, 1.0)
    intensity: float = 1.0
    range: float | None = None
    spot: Spot = field(default_factory=Spot)


class Lights(Part):
    lights: tuple[Light, ...] = ()


class Variant(Part):
    name: str = ""


class Variants(Part):
    variants: tuple[Variant, ...] = ()


class RootExtensions(Part):
    variants: Variants = field(default_factory=Variants, name="KHR_materials_variants")
    punctual: Lights = field(default_factory=Lights, name="KHR_lights_punctual")


class Projection(Part):
    yfov: float = 0.8
    ymag: float = 1.0
    znear: float | None = None
    zfar: float | None = None


class Camera(Part):
    type: str = "perspective"
    perspective: Projection = field(default_factory=Projection)
    orthographic: Projection = field(default_factory=Projection)


class TextureTransform(Part):
    offset: Two = (0.0, 0.0)
    rotation: float = 0.0
    scale: Two = (1.0, 1.0)
    tex_coord: Index | None = None


class TextureInfoExtensions(Part):
    transform: TextureTransform = field(default_factory=TextureTransform, name="KHR_texture_transform")


class TextureInfo(Part):
    index: Index
    tex_coord: Index = 0
    scale: float = 1.0
    strength: float = 1.0
    extensions: TextureInfoExtensions = field(default_factory=TextureInfoExtensions)


class MetallicRoughness(Part):
    base_color_factor: Four = (1.0, 1.0, 1.0, 1.0)
    base_color_texture: TextureInfo | None = None
    metallic_factor: float = 1.0
    roughness_factor: float = 1.0
    metallic_roughness_texture: TextureInfo | None = None


class SpecularGlossiness(Part):
    diffuse_factor: Four = (1.0, 1.0, 1.0, 1.0)
    diffuse_texture: TextureInfo | None = None
    specular_factor: Three = (1.0, 1.0, 1.0)
    glossiness_factor: float = 1.0
    specular_glossiness_texture: TextureInfo | None = None


class Transmission(Part):
    transmission_factor: float = 0.0
    transmission_texture: TextureInfo | None = None


class Volume(Part):
    thickness_factor: float = 0.0
    thickness_texture: TextureInfo | None = None
    attenuation_distance: float | None = None
    attenuation_color: Three = (1.0, 1.0, 1.0)


class EmissiveStrength(Part):
    emissive_strength: float = 1.0


class MaterialExtensions(Part):
    unlit: Part | None = field(default=None, name="KHR_materials_unlit")
    specular_glossiness: SpecularGlossiness | None = field(default=None, name="KHR_materials_pbrSpecularGlossiness")
    transmission: Transmission = field(default_factory=Transmission, name="KHR_materials_transmission")
    volume: Volume = field(default_factory=Volume, name="KHR_materials_volume")
    emissive: EmissiveStrength = field(default_factory=EmissiveStrength, name="KHR_materials_emissive_strength")


class Material(Part):
    name: str | None = ""
    pbr_metallic_roughness: MetallicRoughness = field(default_factory=MetallicRoughness)
    normal_texture: TextureInfo | None = None
    occlusion_texture: TextureInfo | None = None
    emissive_texture: TextureInfo | None = None
    emissive_factor: Three = (0.0, 0.0, 0.0)
    alpha_mode: str = "OPAQUE"
    alpha_cutoff: float = 0.5
    double_sided: bool = False
    extensions: MaterialExtensions = field(default_factory=MaterialExtensions)
    extras: Any = None


class TextureSource(Part):
    source: Index | None = None


class TextureExtensions(Part):
    webp: TextureSource = field(default_factory=TextureSource, name="EXT_texture_webp")
    avif: TextureSource = field(default_factory=TextureSource, name="EXT_texture_avif")
    dds: TextureSource = field(default_factory=TextureSource, name="MSFT_texture_dds")
    basisu: TextureSource = field(default_factory=TextureSource, name="KHR_texture_basisu")


class Texture(TextureSource):
    sampler: Index | None = None
    extensions: TextureExtensions = field(default_factory=TextureExtensions)


class Sampler(Part):
    mag_filter: int = 9729
    min_filter: int = 9987
    wrap_s: int = 10497
    wrap_t: int = 10497


class Image(Part):
    name: str | None = ""
    uri: str | None = None
    buffer_view: Index | None = None


class Scene(Part):
    name: str | None = ""
    nodes: tuple[Index, ...] = ()


class Asset(Part):
    version: str | float = "1.0"
    min_version: str | float | None = None


class Header(Part):
    asset: Asset | None = None


class Gltf(Header):
    scene: Index = 0
    scenes: tuple[Scene, ...] = ()
    nodes: tuple[Node, ...] = ()
    meshes: tuple[Mesh, ...] = ()
    skins: tuple[Skin, ...] = ()
    cameras: tuple[Camera, ...] = ()
    materials: tuple[Material, ...] = ()
    textures: tuple[Texture, ...] = ()
    samplers: tuple[Sampler, ...] = ()
    images: tuple[Image, ...] = ()
    accessors: tuple[Accessor, ...] = ()
    buffer_views: tuple[BufferView, ...] = ()
    buffers: tuple[Buffer, ...] = ()
    animations: tuple[Animation, ...] = ()
    extensions: RootExtensions = field(default_factory=RootExtensions)
    extensions_required: tuple[str, ...] = ()
