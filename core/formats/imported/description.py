"""What a child process sends back: a model as plain values, in metres and with Y up."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.lens import Lens
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import Mesh
from okeditor.core.formats.limits import check_count
from okeditor.core.formats.load_context import Reference

_FLIP_V = np.array([[1, 0, 0], [0, -1, 1], [0, 0, 1]])


class Map(NamedTuple):
    """One input of a material that a texture drives. The input's value is `texel * scale + bias`.

    `channel` is as for `ChannelSource`. It, `scale` and `bias` apply only to an input that is a single number.
    """

    file: Reference
    channel: str = "R"
    scale: float = 1.0
    bias: float = 0.0
    wrap: tuple[str, str] = ("repeat", "repeat")
    uv_set: int = 0
    transform: tuple[float, ...] = (1, 0, 0, 0, 1, 0)


class Surface(NamedTuple):
    """A material that has no textures yet.

    The keys of `maps` are "color", "opacity", "metallic", "roughness", "normal", "occlusion" and "emissive".
    `uv_names` are the mesh's UV sets that the maps use, in the order of their `uv_set`.
    """

    material: Material
    maps: dict[str, Map]
    uv_names: tuple[str, ...] = ()


class Node(NamedTuple):
    """`parent` is the index of an earlier node. `primitives` are pairs of indices into `meshes` and `surfaces`."""

    name: str
    parent: int | None
    matrix: Array
    primitives: tuple[tuple[int, int], ...] = ()
    visible: bool = True
    lens: Lens | None = None


@dataclass
class Description:
    """`embedded` has the images that are inside the model's file. `left_out` and `unread` are ordered sets.

    `left_out` names kinds of thing that make no difference to a verdict. `unread` has a clause for each thing that may.
    """

    nodes: list[Node] = field(default_factory=list)
    meshes: list[Mesh] = field(default_factory=list)
    surfaces: list[Surface] = field(default_factory=list)
    embedded: dict[Reference, bytes] = field(default_factory=dict)
    is_animated: bool = False
    left_out: dict[str, None] = field(default_factory=dict)
    unread: dict[str, None] = field(default_factory=dict)

    def add_node(self, node: Node) -> int:
        self.nodes.append(node)
        check_count(len(self.nodes), "nodes")
        return len(self.nodes) - 1

    def add_mesh(self, mesh: Mesh) -> int:
        self.meshes.append(mesh)
        return len(self.meshes) - 1

    def add_surface(self, surface: Surface) -> int:
        self.surfaces.append(surface)
        return len(self.surfaces) - 1

    def leave_out(self, kind: str) -> None:
        self.left_out[kind] = None

    def cannot_read(self, cause: str) -> None:
        self.unread[cause] = None


def flipped_uv_transform(matrix: Array) -> tuple[float, ...]:
    """Converts a 3 x 3 transform of UVs whose V runs up the image to the `transform` of a texture."""
    return tuple((_FLIP_V @ matrix @ _FLIP_V)[:2].ravel().tolist())
