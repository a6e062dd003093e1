"""Reads an OBJ file. Its objects and groups become nodes, with one primitive for each material that they use."""

import re
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.mesh import LINES, POINTS, TRIANGLES, Mesh
from okeditor.core.data.text import counted
from okeditor.core.errors import LoadError
from okeditor.core.formats.limits import MAX_ENTRIES, check_count
from okeditor.core.formats.load_context import LoadContext, Model
from okeditor.core.formats.obj.geometry import Geometry
from okeditor.core.formats.obj.mtl import MaterialLibrary
from okeditor.core.formats.obj.statements import Statements, parse_name, without_comment
from okeditor.core.formats.scene_builder import NodeSpec, build_scene
from okeditor.core.formats.text import quoted

TOPOLOGY_OF_KEYWORD = {"f": TRIANGLES, "l": LINES, "p": POINTS}
FREE_FORM = ("curv", "curv2", "surf")
IGNORED = frozenset((
    "vp", "cstype", "deg", "bmat", "step", "parm", "trim", "hole", "scrv", "sp", "end", "con", "mg", "bevel",
    "c_interp", "d_interp", "lod", "maplib", "usemap", "shadow_obj", "trace_obj", "ctech", "stech",
))  # fmt: skip


class Owner(NamedTuple):
    """The `o`, `g` and `usemtl` that an element comes under. An object has its line too, since two may share a name."""

    object: tuple[int, str] | None
    group: str | None
    material: str | None


class StateChanges(NamedTuple):
    """The lines at which the current owner or smoothing group changes. The arrays are all (changes,)."""

    owners: list[Owner]
    lines: Array  # The first is -1, for the state at the start of the file.
    owner: Array  # An index into `owners`.
    smoothing: Array  # A number for the smoothing group, or 0 for none.


def read_obj(data: bytes, context: LoadContext) -> Model:
    statements = Statements(data)
    if not len(statements.lines["v"]):
        raise LoadError("it is not an OBJ model: it has no vertices")
    check_count(statements.count_of("o", "g"), "objects and groups")
    if statements.count_of("u") > MAX_ENTRIES:
        check_count(len(set(re.findall(rb"\nusemtl (.*)", statements.text))), "materials")
    library = MaterialLibrary(context)
    changes, geometry = _read_state_changes(statements, library, context), Geometry(statements, context)
    by_topology = {
        topology: geometry.elements(keyword)
        for keyword, topology in TOPOLOGY_OF_KEYWORD.items()
        if len(statements.lines[keyword])
    } or {POINTS: geometry.point_cloud()}
    pieces = []
    for topology, elements in by_topology.items():
        lines = elements.lines
        if len(short := lines[elements.sizes < topology]):
            first = f"line {short[0] + 1}: {quoted(statements.line(short[0]))}"
            if len(short) == len(lines) or statements.is_cut_off(short[-1]):
                raise LoadError(f"{first} needs at least {counted(topology, 'corner')}")
            context.notice(f"Skipped {counted(len(short), 'line')} with too few corners, from {first}.")
        last_change = np.searchsorted(changes.lines, lines) - 1  # (elements,)
        owner = changes.owner[last_change]
        for element, mesh in geometry.meshes(elements, topology, owner, changes.smoothing[last_change]):
            pieces.append((int(lines[element]), changes.owners[owner[element]], mesh))
    pieces.sort(key=lambda piece: piece[0])  # Nodes and primitives come in the order of their first lines.
    library.load_textures({owner.material for _, owner, _ in pieces})
    return build_scene(_nodes([piece[1:] for piece in pieces], library, context), context)


def _read_state_changes(statements: Statements, library: MaterialLibrary, context: LoadContext) -> StateChanges:
    """Goes through the statements that hold no geometry, and loads the MTL files that they name."""
    owner, smoothing, owner_index = Owner(None, None, None), 0, 0
    owners, smoothings = {owner: 0}, {"": 0, "0": 0, "off": 0, "null": 0}
    rows, unknown = [(-1, 0, 0)], []
    for done, (line, keyword, arguments) in enumerate(statements.others()):
        if not done & 0xFFFF:
            context.progress(0.05, "Reading statements")
        if keyword == "s":
            smoothing = smoothings.setdefault(without_comment(arguments).lower(), len(smoothings))
        elif keyword in ("o", "g", "usemtl"):
            if keyword == "usemtl":
                owner = Owner(owner.object, owner.group, parse_name(arguments))
            elif keyword == "g":
                owner = Owner(owner.object, parse_name(without_comment(arguments)) or None, owner.material)
            else:
                owner = Owner((line, parse_name(without_comment(arguments))), None, owner.material)
            owner_index = owners.setdefault(owner, len(owners))
        else:
            if keyword == "mtllib":
                library.add(arguments)
            elif keyword in FREE_FORM:
                context.notice("Free-form curves and surfaces are not drawn.")
                if keyword == "surf":
                    context.blocker("it has free-form surfaces, which okeditor does not draw")
            elif keyword not in IGNORED:
                unknown.append(line)
            continue
        rows.append((line, owner_index, smoothing))
    if unknown:
        first = f"line {unknown[0] + 1}: {quoted(statements.line(unknown[0]))}"
        context.notice(f"Skipped {counted(len(unknown), 'line')} not understood, from {first}.")
    return StateChanges(list(owners), *np.array(rows).T)


def _nodes(pieces: list[tuple[Owner, Mesh]], library: MaterialLibrary, context: LoadContext) -> list[NodeSpec]:
    """Makes a node for each object, with a child for each group if it has several. Groups in no object are roots."""
    objects: dict[tuple[int, str] | None, dict[str | None, NodeSpec]] = {}
    for owner, mesh in pieces:
        groups = objects.setdefault(owner.object, {})
        if owner.group not in groups:
            groups[owner.group] = NodeSpec(owner.group or (owner.object[1] if owner.object else context.path.stem), [])
        groups[owner.group].primitives.append((mesh, library.material(owner.material, mesh.colors is not None)))
    nodes: list[NodeSpec] = []
    for key, groups in objects.items():
        if key is None:
            nodes += groups.values()
        elif len(groups) == 1:
            nodes += [NodeSpec(key[1] or node.name, node.primitives) for node in groups.values()]
        else:
            nodes += [NodeSpec(key[1], []), *[node._replace(parent=len(nodes)) for node in groups.values()]]
    return nodes
