"""The parts of glTF 2.0 that we interpret, under glTF's own names. Everything else stays in the source bytes."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, field

from okeditor.core.errors import LoadError

# What a channel of KHR_animation_pointer animates: a top-level list, an entry of it, and a path within that.
POINTER = re.compile(r"/(\w+)/(\d{1,10})/(.*)")
# okeditor draws these, and can follow their indices into a new file.
SUPPORTED_EXTENSIONS = frozenset((
    "EXT_mesh_gpu_instancing", "EXT_meshopt_compression", "EXT_texture_webp", "KHR_draco_mesh_compression",
    "KHR_lights_punctual", "KHR_materials_emissive_strength", "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_transmission", "KHR_materials_unlit", "KHR_mesh_quantization", "KHR_meshopt_compression",
    "KHR_texture_basisu", "KHR_texture_transform", "KHR_materials_variants", "KHR_node_visibility",
    "EXT_texture_avif", "MSFT_texture_dds", "KHR_animation_pointer",
))  # fmt: skip
MESHOPT_EXTENSIONS = ("EXT_meshopt_compression", "KHR_meshopt_compression")
# These describe a model. They change no pixel, and hold no index into any of glTF's own lists.
METADATA_EXTENSIONS = ("KHR_xmp", "KHR_xmp_json_ld")
# Of these, all that could change a verdict on the model at rest is read.
VRM_EXTENSIONS = (
    "VRM", "VRMC_vrm", "VRMC_springBone", "VRMC_node_constraint", "VRMC_materials_mtoon",
    "VRMC_materials_hdr_emissiveMultiplier",
)  # fmt: skip

T = TypeVar("T")
Index = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Size = Annotated[int, Meta(ge=0, le=2**53)]
Vec2 = tuple[float, float]
Vec3 = tuple[float, float, float]
Vec4 = tuple[float, float, float, float]


def entry_at(items: Sequence[T], index: int, kind: str, location: str) -> T:
    """Returns an entry by its index, or raises a LoadError that says where the bad index is."""
    if index >= len(items):
        raise LoadError(f"{location}: there is no {kind} {index}")
    return items[index]


class GltfObject(msgspec.Struct, rename="camel", gc=False, kw_only=True):
    pass


class Buffer(GltfObject):
    byte_length: Size
    uri: str | None = None


class Meshopt(GltfObject):
    buffer: Index
    byte_length: Size
    byte_stride: Index
    count: Size
    mode: str
    byte_offset: Size = 0
    filter: str = "NONE"


class ViewExtensions(GltfObject):
    ext_meshopt: Meshopt | None = field(default=None, name="EXT_meshopt_compression")
    khr_meshopt: Meshopt | None = field(default=None, name="KHR_meshopt_compression")


class BufferView(GltfObject):
    buffer: Index
    byte_length: Size
    byte_offset: Size = 0
    byte_stride: Index = 0
    extensions: ViewExtensions | None = None


class SparseData(GltfObject):
    buffer_view: Index
    byte_offset: Size = 0
    component_type: int = 0


class Sparse(GltfObject):
    count: Size
    indices: SparseData
    values: SparseData


class Accessor(GltfObject):
    component_type: int
    count: Size
    type: str
    buffer_view: Index | None = None
    byte_offset: Size = 0
    normalized: bool = False
    sparse: Sparse | None = None


class Draco(GltfObject):
    buffer_view: Index
    attributes: dict[str, Index]


class VariantMapping(GltfObject):
    material: Index
    variants: tuple[Index, ...] = ()


class VariantMappings(GltfObject):
    mappings: tuple[VariantMapping, ...] = ()


class PrimitiveExtensions(GltfObject):
    variants: VariantMappings = field(default_factory=VariantMappings, name="KHR_materials_variants")
    draco: Draco | None = field(default=None, name="KHR_draco_mesh_compression")


class Primitive(GltfObject):
    attributes: dict[str, Index]
    indices: Index | None = None
    material: Index | None = None
    mode: Annotated[int, Meta(ge=0, le=6)] = 4
    targets: tuple[dict[str, Index], ...] = ()
    extensions: PrimitiveExtensions | None = None


class Mesh(GltfObject):
    primitives: tuple[Primitive, ...] = ()
    weights: tuple[float, ...] = ()


class Instancing(GltfObject):
    attributes: dict[str, Index] = {}


class LightReference(GltfObject):
    light: Index


class Visibility(GltfObject):
    visible: bool = True


class NodeExtensions(GltfObject):
    visibility: Visibility = field(default_factory=Visibility, name="KHR_node_visibility")
    light: LightReference | None = field(default=None, name="KHR_lights_punctual")
    instancing: Instancing | None = field(default=None, name="EXT_mesh_gpu_instancing")


class Node(GltfObject):
    name: str | None = ""
    children: tuple[Index, ...] = ()
    mesh: Index | None = None
    camera: Index | None = None
    skin: Index | None = None
    translation: Vec3 = (0.0, 0.0, 0.0)
    rotation: Vec4 = (0.0, 0.0, 0.0, 1.0)
    scale: Vec3 = (1.0, 1.0, 1.0)
    matrix: Annotated[tuple[float, ...], Meta(min_length=16, max_length=16)] | None = None
    weights: tuple[float, ...] = ()
    extensions: NodeExtensions | None = None
    extras: Any = None


class Skin(GltfObject):
    joints: Annotated[tuple[Index, ...], Meta(min_length=1)]
    inverse_bind_matrices: Index | None = None
    skeleton: Index | None = None


class Pointer(GltfObject):
    pointer: str = ""


class TargetExtensions(GltfObject):
    animation_pointer: Pointer = field(default_factory=Pointer, name="KHR_animation_pointer")


class ChannelTarget(GltfObject):
    extensions: TargetExtensions = field(default_factory=TargetExtensions)
    node: Index | None = None
    path: str = ""


class Channel(GltfObject):
    target: ChannelTarget
    sampler: Index = 0


class AnimationSampler(GltfObject):
    input: Index
    output: Index
    interpolation: str = "LINEAR"


class Animation(GltfObject):
    name: str | None = ""
    channels: tuple[Channel, ...] = ()
    samplers: tuple[AnimationSampler, ...] = ()


class Spot(GltfObject):
    inner_cone_angle: float = 0.0
    outer_cone_angle: float = 0.7853981633974483


class Light(GltfObject):
    type: str
    color: Vec3 = (1.0, 1.0, 1.0)
    intensity: float = 1.0
    range: float | None = None
    spot: Spot = field(default_factory=Spot)


class Lights(GltfObject):
    lights: tuple[Light, ...] = ()


class Variant(GltfObject):
    name: str = ""


class Variants(GltfObject):
    variants: tuple[Variant, ...] = ()


class RootExtensions(GltfObject):
    variants: Variants = field(default_factory=Variants, name="KHR_materials_variants")
    punctual: Lights = field(default_factory=Lights, name="KHR_lights_punctual")
    vrm: Any = field(default=None, name="VRM")
    vrm1: Any = field(default=None, name="VRMC_vrm")


class Projection(GltfObject):
    yfov: float = 0.8
    ymag: float = 1.0
    znear: float | None = None
    zfar: float | None = None


class Camera(GltfObject):
    type: str = "perspective"
    perspective: Projection = field(default_factory=Projection)
    orthographic: Projection = field(default_factory=Projection)


class TextureTransform(GltfObject):
    offset: Vec2 = (0.0, 0.0)
    rotation: float = 0.0
    scale: Vec2 = (1.0, 1.0)
    tex_coord: Index | None = None


class TextureInfoExtensions(GltfObject):
    transform: TextureTransform = field(default_factory=TextureTransform, name="KHR_texture_transform")


class TextureInfo(GltfObject):
    index: Index
    tex_coord: Index = 0
    scale: float = 1.0
    strength: float = 1.0
    extensions: TextureInfoExtensions = field(default_factory=TextureInfoExtensions)


class MetallicRoughness(GltfObject):
    base_color_factor: Vec4 = (1.0, 1.0, 1.0, 1.0)
    base_color_texture: TextureInfo | None = None
    metallic_factor: float = 1.0
    roughness_factor: float = 1.0
    metallic_roughness_texture: TextureInfo | None = None


class SpecularGlossiness(GltfObject):
    diffuse_factor: Vec4 = (1.0, 1.0, 1.0, 1.0)
    diffuse_texture: TextureInfo | None = None
    specular_factor: Vec3 = (1.0, 1.0, 1.0)
    glossiness_factor: float = 1.0
    specular_glossiness_texture: TextureInfo | None = None


class Transmission(GltfObject):
    transmission_factor: float = 0.0
    transmission_texture: TextureInfo | None = None


class Volume(GltfObject):
    thickness_factor: float = 0.0
    thickness_texture: TextureInfo | None = None
    attenuation_distance: float | None = None
    attenuation_color: Vec3 = (1.0, 1.0, 1.0)


class EmissiveStrength(GltfObject):
    emissive_strength: float = 1.0


class MaterialExtensions(GltfObject):
    unlit: GltfObject | None = field(default=None, name="KHR_materials_unlit")
    specular_glossiness: SpecularGlossiness | None = field(default=None, name="KHR_materials_pbrSpecularGlossiness")
    transmission: Transmission = field(default_factory=Transmission, name="KHR_materials_transmission")
    volume: Volume = field(default_factory=Volume, name="KHR_materials_volume")
    emissive: EmissiveStrength = field(default_factory=EmissiveStrength, name="KHR_materials_emissive_strength")
    mtoon: Any = field(default=None, name="VRMC_materials_mtoon")


class Material(GltfObject):
    name: str | None = ""
    pbr_metallic_roughness: MetallicRoughness = field(default_factory=MetallicRoughness)
    normal_texture: TextureInfo | None = None
    occlusion_texture: TextureInfo | None = None
    emissive_texture: TextureInfo | None = None
    emissive_factor: Vec3 = (0.0, 0.0, 0.0)
    alpha_mode: str = "OPAQUE"
    alpha_cutoff: float = 0.5
    double_sided: bool = False
    extensions: MaterialExtensions = field(default_factory=MaterialExtensions)
    extras: Any = None


class TextureSource(GltfObject):
    source: Index | None = None


class TextureExtensions(GltfObject):
    webp: TextureSource = field(default_factory=TextureSource, name="EXT_texture_webp")
    avif: TextureSource = field(default_factory=TextureSource, name="EXT_texture_avif")
    dds: TextureSource = field(default_factory=TextureSource, name="MSFT_texture_dds")
    basisu: TextureSource = field(default_factory=TextureSource, name="KHR_texture_basisu")


class Texture(TextureSource):
    sampler: Index | None = None
    extensions: TextureExtensions = field(default_factory=TextureExtensions)


class Sampler(GltfObject):
    mag_filter: int = 9729
    min_filter: int = 9987
    wrap_s: int = 10497
    wrap_t: int = 10497


class Image(GltfObject):
    name: str | None = ""
    uri: str | None = None
    buffer_view: Index | None = None


class Scene(GltfObject):
    name: str | None = ""
    nodes: tuple[Index, ...] = ()


class Asset(GltfObject):
    version: str | float = "1.0"
    min_version: str | float | None = None


class Header(GltfObject):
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
