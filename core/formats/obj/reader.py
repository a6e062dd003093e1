"""An OBJ file as a scene: objects and groups are nodes, and each material in one is a range."""

import warnings
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array, concat_ranges, run_starts, starts_of
from okeditor.core.data.color import to_linear
from okeditor.core.data.mesh import LINES, POINTS, TRIANGLES, Mesh, with_alpha
from okeditor.core.data.store import KINDS, Kind, Store
from okeditor.core.data.text import counted
from okeditor.core.errors import LoadError
from okeditor.core.formats.obj.mtl import Library
from okeditor.core.formats.obj.polygons import smooth_normals, triangulate
from okeditor.core.formats.obj.statements import lines_of, name_in, numbers_in
from okeditor.core.formats.reading import Model, Reading
from okeditor.core.scene.scene import OkScene

ELEMENTS = {"f": TRIANGLES, "l": LINES, "p": POINTS}
VERTEX_DATA = ("v", "vt", "vn")
FREE_FORM = ("curv", "curv2", "surf")
IGNORED = (
    "", "vp", "cstype", "deg", "bmat", "step", "parm", "trim", "hole", "scrv", "sp", "end", "con", "mg", "bevel",
    "c_interp", "d_interp", "lod", "maplib", "usemap", "shadow_obj", "trace_obj", "ctech", "stech",
)  # fmt: skip


class Context(NamedTuple):
    """What the statements so far say about the elements that follow."""

    object: str | None = None
    group: str | None = None
    material: str | None = None
    smoothing: str = "0"


@dataclass
class Found:
    """The statements of one keyword."""

    texts: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)


def read_obj(data: bytes, reading: Reading) -> Model:
    library = Library(reading)
    found, contexts, context_lines = _scan(lines_of(data), library, reading)
    if not found["v"].lines:
        raise LoadError("it is not an OBJ model: it has no vertices")
    if not any(found[keyword].lines for keyword in ELEMENTS):  # A scanner's point cloud.
        found["p"] = Found([" ".join(map(str, range(1, len(found["v"].lines) + 1)))], [found["v"].lines[-1] + 1])
    reading.progress(0.4, "Reading vertices")
    vertices = _Vertices(found)
    ranges: dict[tuple[str | None, str | None, str | None], int] = {}
    range_of = np.array([ranges.setdefault(context[:3], len(ranges)) for context in contexts])
    smoothings = {"0": 0, "off": 0}
    smoothing_of = np.array([smoothings.setdefault(context.smoothing, len(smoothings)) for context in contexts])

    pieces = []
    for keyword, corners in ELEMENTS.items():
        if not found[keyword].lines:
            continue
        reading.progress(0.6, "Reading faces")
        references, line = vertices.elements(found[keyword], corners)
        context = np.searchsorted(context_lines, line, "right") - 1
        normals = vertices.normals_of(references, smoothing_of[context]) if corners == TRIANGLES else None
        order = np.argsort(range_of[context], kind="stable")
        for chosen in np.split(order, run_starts(range_of[context][order])[1:]):
            reading.progress(0.8, "Building meshes")
            mesh = vertices.mesh(references[chosen], None if normals is None else normals[chosen])
            pieces.append((int(line[chosen[0]]), contexts[context[chosen[0]]], mesh))
    pieces.sort(key=lambda piece: piece[0])
    return _build([piece[1:] for piece in pieces], library, reading)


def _scan(lines: list[str], library: Library, reading: Reading) -> tuple[dict[str, Found], list[Context], list[int]]:
    found = {keyword: Found() for keyword in (*VERTEX_DATA, *ELEMENTS)}
    contexts, context_lines = [Context()], [-1]
    unknown = []
    for number, line in enumerate(lines):
        keyword, _, rest = line.lstrip().partition(" ")
        if not number & 0xFFFF:
            reading.progress(0.4 * number / len(lines), "Reading statements")
        if bulk := found.get(keyword) or found.get(keyword := keyword.lower()):
            bulk.texts.append(rest)
            bulk.lines.append(number)
        elif keyword == "mtllib":
            library.add(rest)
        elif keyword in FREE_FORM:
            reading.notice("Free-form curves and surfaces are not drawn.")
        elif keyword in ("o", "g", "usemtl", "s"):
            old, name = contexts[-1], name_in(rest)
            contexts.append(
                Context(
                    name if keyword == "o" else old.object,
                    name or None if keyword == "g" else None if keyword == "o" else old.group,
                    name if keyword == "usemtl" else old.material,
                    name.lower() if keyword == "s" else old.smoothing,
                )
            )
            context_lines.append(number)
        elif keyword not in IGNORED:
            unknown.append(number)
    if unknown:
        first = unknown[0]
        reading.notice(
            f"Skipped {counted(len(unknown), 'line')} not understood, from line {first + 1}: '{lines[first][:40]}'."
        )
    return found, contexts, context_lines


def _table(found: Found, least: int, most: int) -> Array:
    """A row of `most` numbers for each statement, with NaN where it has fewer."""
    table = np.full((len(found.texts), most), np.nan)
    try:
        with warnings.catch_warnings(action="error"):
            rows = np.loadtxt(found.texts, ndmin=2, comments=None)[:, :most]
        table[:, : rows.shape[1]] = rows.reshape(len(table), rows.shape[1])
    except (ValueError, UserWarning):
        for row, text, line in zip(table, found.texts, found.lines, strict=True):
            numbers = numbers_in(text, line)[:most]
            row[: len(numbers)] = numbers
    for at in np.flatnonzero(~(np.abs(table[:, :least]) < 1e30).all(1))[:1].tolist():
        raise LoadError(
            f"line {found.lines[at] + 1}: '{found.texts[at].strip()[:60]}' should be {least} finite numbers"
        )
    return table


class _Vertices:
    def __init__(self, found: dict[str, Found]) -> None:
        self._lines = [np.array(found[keyword].lines) for keyword in VERTEX_DATA]
        table = _table(found["v"], 3, 6)
        self._positions = table[:, :3].astype(np.float32)
        colored = np.all(np.isfinite(table[:, 3:]), axis=1)
        self._colors = None
        if colored.any():
            encoded = np.clip(table[:, 3:] / (255 if table[colored, 3:].max() > 1.5 else 1), 0, 1)
            self._colors = with_alpha(np.where(colored[:, None], to_linear(encoded), 1).astype(np.float32))
        # A last row of zeros answers the index -1 of a corner that has none.
        uvs = np.nan_to_num(_table(found["vt"], 1, 2)) * (1, -1) + (0, 1)
        self._uvs = np.vstack([uvs.clip(-1e30, 1e30), (0, 0)]).astype(np.float32)
        self._normals = np.vstack([np.nan_to_num(_table(found["vn"], 0, 3)).clip(-1e9, 1e9), (0, 0, 0)]).astype(
            np.float32
        )

    def elements(self, found: Found, corners: int) -> tuple[Array, Array]:
        """n x corners x (position, uv, normal), and the line of each."""
        sizes = np.array([len(text.split()) for text in found.texts])
        lines = np.array(found.lines)
        for at in np.flatnonzero(sizes < corners)[:1].tolist():
            raise LoadError(f"line {lines[at] + 1}: it needs at least {corners} corners, and has {sizes[at]}")
        references = self._resolve(_corner_table(found, sizes), np.repeat(lines, sizes))
        if corners == TRIANGLES:
            picked, element = triangulate(self._positions[references[:, 0]], sizes)
        else:
            counts = sizes - corners + 1
            picked = concat_ranges(starts_of(sizes), counts)[:, None] + np.arange(corners)
            element = np.repeat(np.arange(len(sizes)), counts)
        return references[picked], lines[element]

    def _resolve(self, written: Array, lines: Array) -> Array:
        references = written - 1
        for column, (what, known) in enumerate(zip(("vertex", "UV", "normal"), self._lines, strict=True)):
            if column and not len(known):  # Exporters leave the references in when told to leave the data out.
                references[:, column] = -1
                continue
            relative = np.flatnonzero(written[:, column] < 0)
            references[relative, column] = np.searchsorted(known, lines[relative]) + written[relative, column]
            wrong = (references[:, column] >= len(known)) | (references[:, column] < 0)
            for at in np.flatnonzero(wrong & ((written[:, column] != 0) | (column == 0)))[:1].tolist():
                raise LoadError(f"line {lines[at] + 1}: there is no {what} {written[at, column]}")
        return references

    def normals_of(self, references: Array, smoothing: Array) -> Array:
        normals: Array = self._normals[references[..., 2]]
        smoothed = (references[..., 2] < 0).any(1) & (smoothing > 0)
        if smoothed.any():
            made = smooth_normals(self._positions, references[smoothed, :, 0], smoothing[smoothed])
            normals[smoothed] = made.reshape(-1, 3, 3)
            references[smoothed, :, 2] = len(self._normals) + smoothing[smoothed, None]
        return normals

    def mesh(self, references: Array, normals: Array | None) -> Mesh:
        flat = references.reshape(-1, 3)
        order = np.lexsort(flat.T[::-1])
        starts = run_starts(*flat[order].T)
        indices = np.empty(len(flat), np.uint32)
        indices[order] = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(flat)))
        position, uv, _ = flat[order[starts]].T
        return Mesh.unchecked(
            self._positions[position],
            indices,
            references.shape[1],
            normals=normals.reshape(-1, 3)[order[starts]] if normals is not None and normals.any() else None,
            uvs=self._uvs[uv] if uv.max() >= 0 else None,
            colors=None if self._colors is None else self._colors[position],
        )


def _corner_table(found: Found, sizes: Array) -> Array:
    """Each corner's three indices as written, with 0 for one that is left out."""
    words = " ".join(found.texts).replace("//", "/0/").split()
    table = np.zeros((len(words), 3), np.int64)
    try:
        rows = np.loadtxt(words, np.int64, delimiter="/", ndmin=2, comments=None)
        table[:, : rows.shape[1]] = rows
    except ValueError:
        for row, word, line in zip(table, words, np.repeat(found.lines, sizes), strict=True):
            try:
                row[: word.count("/") + 1] = [int(part or 0) for part in word.split("/")]
            except (ValueError, OverflowError):
                raise LoadError(f"line {line + 1}: '{word[:60]}' is not a corner such as 7 or 7/2/5") from None
    return table


def _build(pieces: list[tuple[Context, Mesh]], library: Library, reading: Reading) -> Model:
    store = Store()
    scene = OkScene(reading.path.stem, store=store)
    groups: dict[str | None, dict[str | None, list[tuple[str | None, Mesh]]]] = {}
    for context, mesh in pieces:
        groups.setdefault(context.object, {}).setdefault(context.group, []).append((context.material, mesh))

    def add(name: str | None, parent: int, kind: Kind) -> int:
        node = int(store.add_nodes([reading.path.stem if name is None else name], kind=KINDS.index(kind))[0])
        store.set_parent([node], parent)
        return node

    items = {}
    for object_name, members in groups.items():
        if object_name is not None and len(members) == 1:
            items[add(object_name, scene.key, Kind.ITEM)] = next(iter(members.values()))
            continue
        parent = scene.key if object_name is None else add(object_name, scene.key, Kind.GROUP)
        for group_name, ranges in members.items():
            items[add(object_name if group_name is None else group_name, parent, Kind.ITEM)] = ranges
    flat = [each for ranges in items.values() for each in ranges]
    materials = {name: store.material_id(library.material(name)) for name in dict.fromkeys(name for name, _ in flat)}
    store.meshes += [mesh for _, mesh in flat]
    store.set_ranges(
        np.array(list(items)),
        np.array([len(ranges) for ranges in items.values()]),
        np.arange(len(flat)),
        np.array([materials[name] for name, _ in flat]),
    )
    return Model(store, [scene])
