"""Makes a document of what a game's objects draw. See ContentWriter in resources/native/okinawa_draws.hpp."""

import math
from collections import defaultdict
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import DTypeLike

from okeditor.core.capture.moves import transform_of
from okeditor.core.capture.record import Count, Name, Node, Number, Rgba, Scene, Span, State, Triple
from okeditor.core.data.arrays import Array, normalized
from okeditor.core.data.color import to_linear
from okeditor.core.data.extras import with_okinawa
from okeditor.core.data.image import Image
from okeditor.core.data.kinds import KINDS, Kind
from okeditor.core.data.lens import Lens
from okeditor.core.data.material import ALPHA_MODES, FILTERS, Material, Texture
from okeditor.core.data.mesh import LINES, POINTS, TRIANGLES, Mesh
from okeditor.core.data.text import printable
from okeditor.core.data.transforms import cofactors, compose, decompose, transform_points
from okeditor.core.document.document import Document
from okeditor.core.errors import CaptureError, SceneError
from okeditor.core.formats.cpp.edits import IN_GAME
from okeditor.core.formats.cpp.objects import trs_from_engine
from okeditor.core.formats.cpp.tables import STEPS_A_SECOND
from okeditor.core.formats.scene_builder import flip_v
from okeditor.core.native.link import Answer
from okeditor.core.scene.scene import OkScene
from okeditor.core.store.store import Store

CAMERA = "game camera"
Matrix = Annotated[tuple[Number, ...], Meta(min_length=16, max_length=16)]  # Column by column.
Attribute = tuple[Span, Count, Annotated[int, Meta(gt=0, lt=4096)]]  # Its buffer, and its offset and stride in floats.

# By OpenGL's enumerants.
_INDEX_TYPES = {0x1401: np.uint8, 0x1403: np.uint16, 0x1405: np.uint32}
_WRAPS = {0x812F: "clamp", 0x812D: "clamp", 0x8370: "mirror"}
_FILTERS = dict(zip((0x2600, 0x2601, 0x2700, 0x2701, 0x2702, 0x2703), FILTERS, strict=True))
_ONE, _FRONT = 1, 0x404
_LINES, _LINE_LOOP, _LINE_STRIP, _TRIANGLES, _TRIANGLE_STRIP, _TRIANGLE_FAN = range(1, 7)


class Draw(Struct, frozen=True):
    """`fill` is the colour of a draw without a texture, and `tint` multiplies either."""

    node: Count
    mode: Count
    vertices: Count
    parts: Count
    index_type: Count
    first: Count
    base_vertex: int
    state: State
    model: Matrix
    is_lit: bool
    fill: Rgba
    tint: Rgba
    indices: Span | None = None
    positions: Attribute | None = None
    uvs: Attribute | None = None
    normals: Attribute | None = None
    texture: Count | None = None


class Picture(Struct, frozen=True):
    size: tuple[Count, Count]
    pixels: Span
    sampler: tuple[Count, Count, Count, Count]


class Content(Struct, frozen=True):
    """`traits` has each node's speed, spin and tags."""

    scene: Scene
    view: Matrix
    projection: Matrix
    draws: tuple[Draw, ...]
    traits: tuple[tuple[Triple, Triple, tuple[Name, ...]], ...]
    textures: tuple[Picture, ...]


def document_from(answer: Answer) -> Document:
    try:
        return _Builder(answer.decoded(Content), answer.data).document()
    except (ValueError, IndexError, KeyError, np.linalg.LinAlgError) as error:
        raise CaptureError(f"the scene that it sent cannot be used: {str(error)[:300]}") from None


def _matrix(columns: Matrix) -> Array:
    return np.reshape(columns, (4, 4)).T


class _Builder:
    def __init__(self, content: Content, data: bytes) -> None:
        self._content, self._data, self._store = content, data, Store()
        self._textures = [self._texture(each, number) for number, each in enumerate(content.textures, 1)]
        self._meshes, self._materials = dict[object, Mesh](), dict[object, Material]()
        self._limits = defaultdict[str, list[str]](list)  # The objects that each notice is about.

    def document(self) -> Document:
        content, store, nodes = self._content, self._store, self._content.scene.nodes
        scene, data = OkScene(content.scene.name, store=store), store.data
        trs, worlds = self._transforms()
        kinds = [
            Kind.ITEM if each.has_mesh else Kind.GROUP if each.type == "OkItemGroup" else Kind.OBJECT for each in nodes
        ]
        parents = [scene.key if each.parent < 0 else each.parent for each in nodes]
        draws = defaultdict[int, list[Draw]](list)
        for draw in content.draws:
            draws[draw.node].append(draw)
        ranges = [self._ranges(each, draws[each.id], world) for each, world in zip(nodes, worlds, strict=True)]
        kinds = [
            Kind.ITEM if own else Kind.OBJECT if kind == Kind.ITEM else kind
            for kind, own in zip(kinds, ranges, strict=True)
        ]
        camera = decompose(np.linalg.inv(_matrix(content.view))[None])
        store.add_nodes(
            [*(each.name for each in nodes), CAMERA],
            parent=[*parents, scene.key],
            kind=[*map(KINDS.index, kinds), KINDS.index(Kind.CAMERA)],
            trs=np.vstack([trs, camera]),
        )
        for node, parent in enumerate([*parents, scene.key]):
            data.children.setdefault(parent, []).append(node)
        if flat := [each for own in ranges for each in own]:
            meshes = np.array([data.mesh_id(mesh) for mesh, _ in flat])
            ids = {id(each): data.material_id(each) for each in self._materials.values()}
            materials = np.array([ids[id(material)] for _, material in flat])
            store.set_ranges(np.arange(len(nodes)), np.array([*map(len, ranges)]), meshes, materials)
        self._add_traits()
        data.lenses[len(nodes)], data.extras[len(nodes)] = (
            _lens(_matrix(content.projection)),
            {IN_GAME: {"added": True}},
        )
        scene.activate()
        document = Document(scene)
        document.notices += [
            printable(f"'{names[0][:80]}'{f' and {len(names) - 1:,} more' if len(names) > 1 else ''}: {what}.")
            for what, names in self._limits.items()
        ]
        return document

    def _transforms(self) -> tuple[Array, Array]:
        """Returns each node's TRS in the document, and its world matrix."""
        nodes = self._content.scene.nodes
        trs = trs_from_engine(np.reshape([transform_of(each) for each in nodes], (-1, 9)))
        worlds = compose(trs)
        for node, each in enumerate(nodes):
            if each.is_member:  # In a document it is its group's child, and so has to undo the group's transform.
                trs[node] = decompose((np.linalg.pinv(worlds[each.parent]) @ worlds[node])[None])[0]
                worlds[node] = worlds[each.parent] @ compose(trs[node][None])[0]
            elif each.parent >= 0:
                worlds[node] = worlds[each.parent] @ worlds[node]
        return trs, worlds

    def _add_traits(self) -> None:
        data, nodes = self._store.data, self._content.scene.nodes
        for node, (each, (speed, spin, tags)) in enumerate(zip(nodes, self._content.traits, strict=True)):
            motion = {
                name: [value * STEPS_A_SECOND for value in own]
                for name, own in (("speed", speed), ("spin", spin))
                if any(own)
            }
            extras: Any = {IN_GAME: {"member": True}} if each.is_member else None
            if extras := with_okinawa(extras, tags=list(tags) or None, **motion):
                data.extras[node] = extras
            if each.settings.get("visible") is False:
                if node in data.children:
                    self._limits["hidden in the game, and shown here, since hiding it would hide its children"].append(
                        each.name
                    )
                else:
                    data.invisible[node] = True
            if each.answers.get("shouldDraw") is False:
                self._limits["shown here, although its shouldDraw() answered no"].append(each.name)

    def _array(self, span: Span, kind: DTypeLike) -> Array:
        return np.frombuffer(self._data, kind, span[1] // np.dtype(kind).itemsize, span[0])

    def _ranges(self, node: Node, draws: list[Draw], world: Array) -> list[tuple[Mesh, Material]]:
        # The ranges of the opaque pass are drawn in their listed order, which tells the cut-outs among them.
        solid_modes = iter(ALPHA_MODES[each] for each in node.materials if each < ALPHA_MODES.index("blend"))
        listed = [(draw, "" if draw.state.blend else next(solid_modes, "opaque")) for draw in draws]
        ranges = []
        for draw, mode in sorted(listed, key=lambda each: each[0].first):
            try:
                ranges.append((self._mesh(draw, world), self._material(draw, mode)))
            except (SceneError, IndexError, KeyError):
                self._limits["a draw is left out, since its vertices are not laid out as an OkItem's"].append(node.name)
            if draw.parts > 1:
                self._limits["only the mesh of its instances is taken, once"].append(node.name)
        return ranges

    def _mesh(self, draw: Draw, world: Array) -> Mesh:
        if draw.positions is None or (draw.index_type and draw.indices is None):
            raise SceneError
        model = _matrix(draw.model)
        is_in_place = np.abs(model - world).max() <= 1e-4 * np.abs(world).max() or not model.any()
        reverses = (draw.state.cull == _FRONT) != draw.state.clockwise
        attributes = draw.positions, draw.uvs, draw.normals
        # Each item has buffers of its own, so equal meshes are known by their bytes.
        spans = dict.fromkeys([draw.indices, *(each[0] for each in attributes if each)])
        key = (
            *(self._data[span[0] : sum(span)] for span in spans if span),
            *(each and each[1:] for each in attributes),
            *(draw.mode, draw.vertices, draw.index_type, draw.first, draw.base_vertex, reverses),
            None if is_in_place else (model.tobytes(), world.tobytes()),
        )
        if key not in self._meshes:
            if draw.indices:
                kind = np.dtype(_INDEX_TYPES[draw.index_type])
                listed = self._array(draw.indices, kind)[draw.first // kind.itemsize :][: draw.vertices]
                listed = listed.astype(np.int64) + draw.base_vertex
            else:
                listed = np.arange(min(draw.vertices, draw.positions[0][1])) + draw.first
            topology, corners = _primitives(draw.mode, listed)
            used, indices = np.unique(corners[:, ::-1] if reverses else corners, return_inverse=True)
            positions, uvs, normals = (
                each
                and np.nan_to_num(
                    self._array(each[0], np.float32)[used[:, None] * each[2] + each[1] + np.arange(width)]
                )
                for each, width in zip(attributes, (3, 2, 3), strict=True)
            )
            assert positions is not None
            if not is_in_place:  # The object draws with a matrix that is not its own.
                offset = np.linalg.pinv(world) @ model
                positions = transform_points(offset, positions)
                normals = None if normals is None else normalized(normals @ cofactors(offset).T)
            uvs = None if uvs is None else flip_v(uvs)
            self._meshes[key] = Mesh(positions, indices.ravel(), normals=normals, uvs=uvs, topology=topology)
        return self._meshes[key]

    def _texture(self, picture: Picture, number: int) -> Texture:
        (width, height), (across, down, magnifying, minifying) = picture.size, picture.sampler
        image = Image(self._array(picture.pixels, np.uint8).reshape(height, width, 4)[::-1], f"texture {number}")
        wrap = _WRAPS.get(across, "repeat"), _WRAPS.get(down, "repeat")
        return Texture(image, wrap, _FILTERS[magnifying], _FILTERS[minifying])

    def _material(self, draw: Draw, mode: str) -> Material:
        state = draw.state
        if (key := (draw.texture, draw.fill, draw.tint, state, mode, draw.is_lit)) not in self._materials:
            texture = None if draw.texture is None else self._textures[draw.texture]
            raw = np.clip(np.multiply(draw.tint, 1 if texture else draw.fill), 0, 1)
            if state.blend:
                # A game may leave blending on for all that it draws.
                is_solid = state.depth_write and raw[3] == 1 and not (texture and texture.image.has_alpha)
                mode = "additive" if state.blend[1] == _ONE else "opaque" if is_solid else "blend"
            self._materials[key] = Material(
                (*to_linear(raw[:3]), raw[3]),
                name=f"material {len(self._materials) + 1}",
                alpha_mode=mode,
                texture=texture,
                double_sided=state.cull is None,
                unlit=not draw.is_lit,
                depth_write=state.depth_write and mode in ("blend", "additive"),
                roughness=1.0,
            )
        return self._materials[key]


def _primitives(mode: int, listed: Array) -> tuple[int, Array]:
    """Returns a topology, and the indices of each point, line or triangle."""
    if mode in (_LINE_LOOP, _LINE_STRIP):
        ends = np.append(listed, listed[:1]) if mode == _LINE_LOOP else listed
        return LINES, np.stack([ends[:-1], ends[1:]], 1)
    if mode in (_TRIANGLE_STRIP, _TRIANGLE_FAN):
        corners = np.stack([listed[:-2], listed[1:-1], listed[2:]], 1)
        if mode == _TRIANGLE_FAN:
            corners[:, 0] = listed[:1]
        else:
            corners[1::2] = corners[1::2, [1, 0, 2]]
        return TRIANGLES, corners
    topology = {0: POINTS, _LINES: LINES, _TRIANGLES: TRIANGLES}[mode]
    return topology, listed[: len(listed) // topology * topology].reshape(-1, topology)


def _lens(projection: Array) -> Lens:
    """Reads a matrix as glm::perspective or glm::ortho makes it."""
    height, a, b = projection[1, 1], projection[2, 2], projection[2, 3]
    if projection[3, 3]:
        return Lens(ortho_height=2 / abs(height))
    return Lens(math.degrees(2 * math.atan(1 / abs(height))), b / (a - 1), b / (a + 1) if a < -1 else None)
