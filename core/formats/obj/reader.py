"""An OBJ file as a scene: objects and groups are nodes, and each material in one is a range."""

import re
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.mesh import LINES, POINTS, TRIANGLES, Mesh
from okeditor.core.data.text import counted
from okeditor.core.errors import LoadError
from okeditor.core.formats.assembly import Part, assemble
from okeditor.core.formats.limits import MAX_ENTRIES, check_count
from okeditor.core.formats.obj.mtl import Library
from okeditor.core.formats.obj.statements import Statements, name_in, without_remark
from okeditor.core.formats.obj.vertices import Vertices
from okeditor.core.formats.reading import Model, Reading
from okeditor.core.formats.text import shown

ELEMENTS = {"f": TRIANGLES, "l": LINES, "p": POINTS}
FREE_FORM = ("curv", "curv2", "surf")
IGNORED = frozenset((
    "vp", "cstype", "deg", "bmat", "step", "parm", "trim", "hole", "scrv", "sp", "end", "con", "mg", "bevel",
    "c_interp", "d_interp", "lod", "maplib", "usemap", "shadow_obj", "trace_obj", "ctech", "stech",
))  # fmt: skip


class Owner(NamedTuple):
    """Whose the elements are that follow. An object is known by its line, since two may have one name."""

    object: tuple[int, str] | None
    group: str | None
    material: str | None


class Outline(NamedTuple):
    """From each of `lines` on, elements have that one of `owners`, by number, and that smoothing group."""

    owners: list[Owner]
    lines: Array
    owner: Array
    smoothing: Array


def read_obj(data: bytes, reading: Reading) -> Model:
    statements = Statements(data)
    if not len(statements.lines["v"]):
        raise LoadError("it is not an OBJ model: it has no vertices")
    check_count(statements.count_of("o", "g"), "objects and groups")
    if statements.count_of("u") > MAX_ENTRIES:
        check_count(len(set(re.findall(rb"\nusemtl (.*)", statements.text))), "materials")
    library = Library(reading)
    outline, vertices = _outline(statements, library, reading), Vertices(statements, reading)
    elements = {
        corners: (statements.lines[keyword], *vertices.references(keyword))
        for keyword, corners in ELEMENTS.items()
        if len(statements.lines[keyword])
    }
    if not elements:  # A scanner's point cloud.
        lines = statements.lines["v"]
        elements[POINTS] = lines, np.arange(len(lines)) * np.array([[1], [0], [0]]) - [[0], [1], [1]], 0 * lines + 1
    pieces = []
    for corners, (lines, references, sizes) in elements.items():
        if len(short := lines[sizes < corners]):
            first = f"line {short[0] + 1}: {shown(statements.line(short[0]))}"
            if len(short) == len(lines) or statements.is_cut_off(short[-1]):
                raise LoadError(f"{first} needs at least {counted(corners, 'corner')}")
            reading.notice(f"Skipped {counted(len(short), 'line')} with too few corners, from {first}.")
        at = np.searchsorted(outline.lines, lines) - 1
        owner = outline.owner[at]
        for element, mesh in vertices.meshes(references, sizes, corners, owner, outline.smoothing[at], lines):
            pieces.append((int(lines[element]), outline.owners[owner[element]], mesh))
    pieces.sort(key=lambda piece: piece[0])
    library.load_textures({owner.material for _, owner, _ in pieces})
    return assemble(_parts([piece[1:] for piece in pieces], library, reading), reading)


def _outline(statements: Statements, library: Library, reading: Reading) -> Outline:
    owner, smoothing, number = Owner(None, None, None), 0, 0
    owners, smoothings = {owner: 0}, {"": 0, "0": 0, "off": 0, "null": 0}
    rows, unknown = [(-1, 0, 0)], []
    for done, (line, keyword, rest) in enumerate(statements.others()):
        if not done & 0xFFFF:
            reading.progress(0.05, "Reading statements")
        if keyword == "s":
            smoothing = smoothings.setdefault(without_remark(rest).lower(), len(smoothings))
        elif keyword in ("o", "g", "usemtl"):
            if keyword == "usemtl":
                owner = Owner(owner.object, owner.group, name_in(rest))
            elif keyword == "g":
                owner = Owner(owner.object, name_in(without_remark(rest)) or None, owner.material)
            else:
                owner = Owner((line, name_in(without_remark(rest))), None, owner.material)
            number = owners.setdefault(owner, len(owners))
        else:
            if keyword == "mtllib":
                library.add(rest)
            elif keyword in FREE_FORM:
                reading.notice("Free-form curves and surfaces are not drawn.")
            elif keyword not in IGNORED:
                unknown.append(line)
            continue
        rows.append((line, number, smoothing))
    if unknown:
        first = f"line {unknown[0] + 1}: {shown(statements.line(unknown[0]))}"
        reading.notice(f"Skipped {counted(len(unknown), 'line')} not understood, from {first}.")
    return Outline(list(owners), *np.array(rows).T)


def _parts(pieces: list[tuple[Owner, Mesh]], library: Library, reading: Reading) -> list[Part]:
    objects: dict[tuple[int, str] | None, dict[str | None, Part]] = {}
    for owner, mesh in pieces:
        groups = objects.setdefault(owner.object, {})
        if owner.group not in groups:
            groups[owner.group] = Part(owner.group or (owner.object[1] if owner.object else reading.path.stem), [])
        groups[owner.group].ranges.append((mesh, library.material(owner.material, mesh.colors is not None)))
    parts: list[Part] = []
    for key, groups in objects.items():
        if key is None:
            parts += groups.values()
        elif len(groups) == 1:
            parts += [Part(key[1] or part.name, part.ranges) for part in groups.values()]
        else:
            parts += [Part(key[1], []), *[part._replace(parent=len(parts)) for part in groups.values()]]
    return parts
