"""What a probe sends about one frame. It is plain data from a program that is not trusted, so all of it is checked.

Numbers that name a state are OpenGL's own enumerants. Pixels count from the top left, as y * width + x.
"""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from okeditor.core.errors import LoadError
from okeditor.core.frame.view import MAX_SIZE

VERSION = 1
MAX_DRAWS = MAX_NODES = 200_000
MAX_RECORD_BYTES, MAX_DATA_BYTES = 128 << 20, 1 << 30
MAX_RUNS, MAX_STEPS = 20_000, 200_000

COPY = "blitFramebuffer"  # A copy to the canvas is listed as a draw with this call.

Count = Annotated[int, Meta(ge=0, lt=2**32)]
Byte = Annotated[int, Meta(ge=0, le=255)]
Coordinate = Annotated[int, Meta(gt=-(2**32), lt=2**32)]
Number = Annotated[float, Meta(ge=-3e38, le=3e38)]
Name = Annotated[str, Meta(max_length=2000)]
Mask = tuple[bool, bool, bool]
Rgba = tuple[Number, Number, Number, Number]
Span = tuple[Count, Count]  # The offset and the length of an array in the data, in bytes.
Triple = tuple[Number, Number, Number]
Settings = Annotated[
    dict[Annotated[str, Meta(pattern=r"\A[A-Za-z]{1,40}\Z")], bool | float | Triple | None], Meta(max_length=64)
]


class StencilSide(Struct, frozen=True, array_like=True):
    func: Count
    reference: Coordinate
    mask: Byte
    on_fail: Count
    on_depth_fail: Count
    on_pass: Count
    write_mask: Byte


class State(Struct, frozen=True, omit_defaults=True):
    """None stands for a test or a stage that is off. `blend` has the two factors and the equation of the colour."""

    blend: tuple[Count, Count, Count] | None
    depth_func: Count | None
    depth_write: bool
    cull: Count | None
    clockwise: bool
    color_mask: Mask
    stencil: tuple[StencilSide, StencilSide] | None
    alpha_to_coverage: bool
    blend_color: Rgba = (0, 0, 0, 0)
    polygon_offset: tuple[Number, Number] = (0, 0)


class Call(Struct, frozen=True, omit_defaults=True):
    """One draw call. `parts` counts its instances, or the draws of a multi-draw call.

    `node` and `material` are ids in the scene. Glass shows a copy of the frame, and `transmittance` says how much.
    `groups` are the KHR_debug groups that it was made in, outermost first.
    """

    state: Count
    program: Count
    call: Name
    mode: Count
    vertices: Count = 0
    parts: Count = 1
    node: int = -1
    material: int = -1
    role: Literal["", "shadow", "backdrop", "effect", "post-processing", "gui"] = ""
    is_glass: bool = False
    transmittance: Annotated[float, Meta(ge=0, le=1)] = 0
    problem: Name = ""
    groups: Annotated[tuple[Name, ...], Meta(max_length=256)] = ()


class Framebuffer(Struct, frozen=True):
    """`color` and `depth` name its images, and are empty where it has none. Framebuffers may share an image."""

    width: Annotated[int, Meta(ge=0, le=65536)]
    height: Annotated[int, Meta(ge=0, le=65536)]
    color: Name
    depth: Name
    format: Literal["unorm", "srgb", "float", "integer"]
    color_bits: Byte
    has_alpha: bool
    channels: Byte
    depth_bits: Annotated[int, Meta(ge=0, le=32)]
    has_stencil: bool
    samples: Byte


class Clear(Struct, frozen=True, tag="clear", omit_defaults=True):
    """None leaves a buffer as it is. `rect` is the left, top, width and height, and may reach past the edges."""

    before_draw: Count
    rect: tuple[Coordinate, Coordinate, Coordinate, Coordinate]
    color_mask: Mask
    stencil_mask: Byte
    color: Rgba | None = None
    depth: Number | None = None
    stencil: Byte | None = None


class DepthCopy(Struct, frozen=True, tag="depth copy"):
    before_draw: Count
    source: Name


class Layer(Struct, frozen=True, tag="layer"):
    """At most one fragment for each pixel, in rising order of pixels. A pixel's fragments come in layer after layer.

    Pixels and draws are uint32, and depths float32 from 0 to 1. Colours are RGBA as the shader put them out, in the
    framebuffer's encoding: float32 if that is float, and otherwise bytes.
    """

    pixels: Span
    draws: Span
    depths: Span
    colors: Span


class TooDeep(Struct, frozen=True, tag="too deep"):
    """Pixels that had more fragments than the probe can take."""

    pixels: Span


class Run(Struct, frozen=True, omit_defaults=True):
    """Draws to one framebuffer. `start` and `end` are its real pixels; a run that clears them all needs no start."""

    target: Framebuffer
    first_draw: Count
    draw_count: Count
    is_captured: bool = False
    steps: tuple[Clear | DepthCopy | Layer | TooDeep, ...] = ()
    start: Span | None = None
    end: Span | None = None


class Thing(Struct, frozen=True):
    """An object or a material of the app, with those of its settings that bear on the order."""

    id: Count
    name: Name
    type: Name
    settings: Settings


class Node(Thing, frozen=True, omit_defaults=True):
    """`parent` is an index into the nodes, or -1. `obstacle` is a word for what keeps it from being drawn."""

    parent: int
    obstacle: Name
    materials: tuple[Count, ...]
    # Where each material is in the object's own list. It is None where that has none, and empty for a single one.
    slots: tuple[Count | None, ...] = ()
    has_mesh: bool = False  # It is meant to be drawn, even if it lists no material.
    is_member: bool = False  # Its parent is a group that draws it, and does not move it.
    answers: Settings = msgspec.field(default_factory=dict)  # What the engine's hooks say of it, such as shouldDraw.


class Scene(Struct, frozen=True):
    """The nodes are in preorder. Without an engine that the probe knows, there are none."""

    engine: Name
    version: Name = ""
    sorts: bool = True  # An app can turn its engine's sort off.
    name: Name = ""
    eye: Triple = (0, 0, 0)  # Where the camera is, for an engine that sorts by the distance from there.
    nodes: Annotated[tuple[Node, ...], Meta(max_length=MAX_NODES)] = ()
    materials: tuple[Thing, ...] = ()

    def __post_init__(self) -> None:
        open_nodes = [-1]
        for index, node in enumerate(self.nodes):
            while open_nodes and open_nodes[-1] != node.parent:
                open_nodes.pop()
            if not open_nodes:
                raise ValueError("its nodes are not in preorder")
            open_nodes.append(index)


class Record(Struct, frozen=True, kw_only=True):
    """okeditor itself fills in the first four fields. A probe may add doubts."""

    version: int = VERSION
    source: Name = ""  # The page without its query, or the program without its arguments.
    notes: tuple[Name, ...] = ()
    doubts: tuple[Name, ...] = ()  # Reasons why the program may have faults that this frame does not show.
    api: Name
    gpu: Name
    subpixel_bits: Annotated[int, Meta(ge=1, le=64)] = 8  # How finely the GPU places a corner within a pixel.
    frame: Count
    last_blended_frame: Count = 0  # The latest with a blended draw that tests depth, or 0.
    scene: Scene
    runs: Annotated[tuple[Run, ...], Meta(max_length=MAX_RUNS)]
    draws: Annotated[tuple[Call, ...], Meta(min_length=1, max_length=MAX_DRAWS)]
    states: tuple[State, ...]
    programs: tuple[Name, ...]

    @property
    def is_of_page(self) -> bool:
        return self.api.startswith("WebGL")

    def __post_init__(self) -> None:
        next_draw = 0
        for run in self.runs:
            if run.first_draw != next_draw:
                raise ValueError("its runs do not follow one another")
            if run.is_captured and not (0 < run.target.width <= MAX_SIZE and 0 < run.target.height <= MAX_SIZE):
                raise ValueError(f"a target is empty, or larger than the limit of {MAX_SIZE} pixels a side")
            next_draw += run.draw_count
        if next_draw != len(self.draws):
            raise ValueError("its runs do not add up to its draws")
        if sum(len(run.steps) for run in self.runs) > MAX_STEPS:
            raise ValueError(f"it has over {MAX_STEPS:,} layers and clears")
        if any(each.state >= len(self.states) or each.program >= len(self.programs) for each in self.draws):
            raise ValueError("a draw has a state or a program that is not listed")


class _Versioned(Struct):
    version: int = VERSION


def decode_record(text: bytes | memoryview) -> Record:
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).version) != VERSION:
            raise LoadError(f"it is a capture of version {version}, and this okeditor reads version {VERSION}")
        return msgspec.json.decode(text, type=Record)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise LoadError(f"its record is not valid: {str(error)[:300]}") from None
