"""Exports a scene as OBJ with MTL. It is written in world space, because the format has no hierarchy."""

import io
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from okeditor.core.data.arrays import Array, normalized
from okeditor.core.data.color import to_srgb
from okeditor.core.data.material import GLASS_CLEARNESS, Material
from okeditor.core.data.mesh import LINES, POINTS, TRIANGLES, UV_NAMES
from okeditor.core.data.transforms import cofactors, transform_points
from okeditor.core.errors import SaveError
from okeditor.core.formats.atomic_write import not_saved
from okeditor.core.formats.checksums import unedited_export, with_checksum
from okeditor.core.formats.images import media_type, portable_bytes
from okeditor.core.formats.polygons import with_unit_normals
from okeditor.core.traversal.scene_queue import SceneQueue

NOTE = "OBJ keeps geometry, colours, alpha and colour textures. Hierarchy, animation and the rest are left out."

_KEYWORDS = {POINTS: "p", LINES: "l", TRIANGLES: "f"}


def _safe_name(name: str, fallback: str) -> str:
    """Makes a name safe to write as one word of a statement, or as a file name."""
    return re.sub(r"[^\w.-]+", "_", name).strip("_") or fallback


def _format_rows(template: str, values: Array) -> str:
    """Formats every row of `values` with one printf-style template, in a single operation."""
    return (template * len(values)) % tuple(values.ravel().tolist())


def write_obj(queue: SceneQueue, stem: str, add_file: Callable[[str, bytes], str]) -> bytes:
    """Returns the OBJ's bytes. `add_file` takes the name and bytes of the MTL or a texture, and returns the name to
    use.
    """
    text, names = io.StringIO(), dict[Material, str]()
    # `next_index` has the numbers that the next `v`, `vt` and `vn` will get.
    next_index, last_node = np.ones(3, np.int64), -1
    for row in np.lexsort((queue.range, queue.traversal.position[queue.node])).tolist():
        node, mesh, material = int(queue.node[row]), queue.mesh(row), queue.material(row)
        if node != last_node:
            text.write(f"o {_safe_name(queue.paths.of(node).replace('/', '.').strip('.'), 'object')}\n")
        last_node = node
        name = names.setdefault(material, f"{_safe_name(material.name, 'material')}_{len(names)}")
        transform = queue.transform[row]
        matrix, mirrored = queue.transforms.matrix[transform], queue.transforms.mirrored[transform]
        values, indices = with_unit_normals(mesh)
        points = transform_points(matrix, values["positions"])
        # Nine digits hold a 32-bit float. A mesh far from the origin needs its offset's digits as well.
        digits = 15 if np.abs(points).max() > 100 * np.ptp(points, axis=0).max() else 9
        template = "v" + f" %.{digits}g" * 3
        if "colors" in values:
            template += " %.9g" * 3
            points = np.hstack([points, to_srgb(values["colors"][:, :3])])
        text.write(_format_rows(template + "\n", points))
        uvs = values.get(UV_NAMES[material.texture.uv_set if material.texture else 0])
        has_data = np.array([True, True, "normals" in values and mesh.topology == TRIANGLES])
        uvs = np.zeros((len(points), 2)) if uvs is None else uvs  # Okinawa's importer misreads a file without `vt`.
        uvs = material.texture.mapped(uvs) if material.texture else uvs
        text.write(_format_rows("vt %.7g %.7g\n", uvs * (1, -1) + (0, 1)))
        if has_data[2]:
            normals = values["normals"] @ cofactors(matrix).T * (-1 if mirrored else 1)
            text.write(_format_rows("vn %.6g %.6g %.6g\n", normalized(normals)))
        corner = "/".join("%d" if each else "" for each in has_data).rstrip("/")
        faces = indices.reshape(-1, mesh.topology)[:, :: -1 if mirrored else 1]
        text.write(f"usemtl {name}\n")
        element = _KEYWORDS[mesh.topology] + f" {corner}" * mesh.topology + "\n"
        text.write(
            _format_rows(element, faces[..., None] + next_index[has_data])
        )  # (faces, corners, indices of a corner)
        next_index[has_data] += len(points)
    library = "".join(_material(material, name, add_file) for material, name in names.items())
    name = add_file(_safe_name(stem, "model") + ".mtl", with_checksum(library.encode()))
    return with_checksum(f"mtllib {name}\n{text.getvalue()}".encode())


def replaceable_mtl(path: Path) -> str | None:
    """Returns the name of the MTL that a new export to this path may replace. Raises SaveError if the OBJ must stay."""
    if not path.is_file():
        return None
    if (body := unedited_export(path)) is None:
        cause = "an OBJ is replaced only if okeditor exported it and it is unchanged: choose another name"
        raise SaveError(not_saved(path, cause))
    named = re.match(r"mtllib ([\w.-]+\.mtl)\n", body[:1024].decode(errors="replace"))
    return named[1] if named and unedited_export(path.resolve().parent / named[1]) else None


def _material(material: Material, name: str, add_file: Callable[[str, bytes], str]) -> str:
    alpha = material.color[3] if material.alpha_mode in ("blend", "additive") else 1
    lines = [
        f"newmtl {name}",
        "Kd {:.6g} {:.6g} {:.6g}".format(*to_srgb(material.color[:3])),
        "Ke {:.6g} {:.6g} {:.6g}".format(*to_srgb(material.emissive)),
        f"Ns {min(2 / max(material.roughness, 0.01) ** 4 - 2, 1000):.6g}",
        f"d {alpha * (1 - GLASS_CLEARNESS * material.transmission):.6g}",
    ]
    for keyword, texture in (("map_Kd", material.texture), ("map_Ke", material.emissive_texture)):
        if texture and not texture.image.problem:
            data = portable_bytes(texture.image, keep_alpha=material.alpha_mode != "opaque")
            stem = _safe_name(re.sub(r".*[/\\]|\.\w+$", "", texture.image.name), "texture")
            suffix = ".png" if media_type(data) == "image/png" else ".jpg"
            options = "-clamp on " if texture.wrap[0] == "clamp" else ""
            lines.append(f"{keyword} {options}{add_file(stem + suffix, data)}")
    return "\n".join(lines) + "\n\n"
