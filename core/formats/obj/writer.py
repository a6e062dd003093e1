"""Scenes as OBJ with MTL, in world space: the format has no hierarchy."""

import io
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from okeditor.core.data.arrays import Array, normalized
from okeditor.core.data.color import to_srgb
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import LINES, POINTS, TRIANGLES, UV_NAMES
from okeditor.core.data.text import printable
from okeditor.core.data.transforms import cofactors, transform_points
from okeditor.core.errors import LoadError, SaveError
from okeditor.core.formats.gltf.mesh_writer import with_whole_normals
from okeditor.core.formats.images import media_type, portable_bytes
from okeditor.core.formats.reading import read_file
from okeditor.core.traversal.scene_queue import SceneQueue

NOTE = "OBJ keeps geometry, colours, alpha and colour textures. Hierarchy, animation and the rest are left out."

_KEYWORDS = {POINTS: "p", LINES: "l", TRIANGLES: "f"}


def _word(name: str, fallback: str) -> str:
    return re.sub(r"[^\w.-]+", "_", name).strip("_") or fallback


def _rows(form: str, values: Array) -> str:
    return (form * len(values)) % tuple(values.ravel().tolist())


def write_obj(queue: SceneQueue, stem: str, place: Callable[[str, bytes], str]) -> bytes:
    text, names = io.StringIO(), dict[Material, str]()
    counts, last_node = np.ones(3, np.int64), -1
    for row in np.lexsort((queue.range, queue.traversal.position[queue.node])).tolist():
        node, mesh, material = int(queue.node[row]), queue.mesh(row), queue.material(row)
        if node != last_node:
            text.write(f"o {_word(queue.paths.of(node).replace('/', '.').strip('.'), 'object')}\n")
        last_node = node
        name = names.setdefault(material, f"{_word(material.name, 'material')}_{len(names)}")
        matrix, mirrored = (
            queue.transforms.matrix[queue.transform[row]],
            queue.transforms.mirrored[queue.transform[row]],
        )
        values, indices = with_whole_normals(mesh)
        points = transform_points(matrix, values["positions"])
        # Nine digits hold a 32-bit float. A mesh far from the origin needs its offset's digits as well.
        digits = 15 if np.abs(points).max() > 100 * np.ptp(points, axis=0).max() else 9
        form = "v" + f" %.{digits}g" * 3
        if "colors" in values:
            form += " %.9g" * 3
            points = np.hstack([points, to_srgb(values["colors"][:, :3])])
        text.write(_rows(form + "\n", points))
        uvs = values.get(UV_NAMES[material.texture.uv_set if material.texture else 0])
        has = np.array([True, uvs is not None, "normals" in values and mesh.topology == TRIANGLES])
        if uvs is not None:
            uvs = material.texture.mapped(uvs) if material.texture else uvs
            text.write(_rows("vt %.7g %.7g\n", uvs * (1, -1) + (0, 1)))
        if has[2]:
            normals = values["normals"] @ cofactors(matrix).T * (-1 if mirrored else 1)
            text.write(_rows("vn %.6g %.6g %.6g\n", normalized(normals)))
        corner = "/".join("%d" * int(each) for each in has).rstrip("/")
        faces = indices.reshape(-1, mesh.topology)[:, :: -1 if mirrored else 1]
        text.write(f"usemtl {name}\n")
        text.write(
            _rows(_KEYWORDS[mesh.topology] + f" {corner}" * mesh.topology + "\n", faces[..., None] + counts[has])
        )
        counts += has * len(points)
    library = "".join(_material(material, name, place) for material, name in names.items())
    name = place(_word(stem, "model") + ".mtl", _signed(library.encode()))
    return _signed(f"mtllib {name}\n{text.getvalue()}".encode())


def _signed(body: bytes) -> bytes:
    return b"# Exported by okeditor, checksum %08x\n%s" % (zlib.crc32(body), body)


def _unedited_export(path: Path) -> bytes | None:
    """What follows the checksum, if the file is one of our exports and nobody has changed it since."""
    with suppress(LoadError):
        data = read_file(path)
        if not data or data == _signed(data.partition(b"\n")[2]):
            return data.partition(b"\n")[2]
    return None


def earlier_library(path: Path) -> str | None:
    """The MTL that a new export to this path may replace. Raises SaveError if the OBJ itself must stay."""
    if not path.is_file():
        return None
    if (body := _unedited_export(path)) is None:
        cause = "an OBJ is replaced only if okeditor exported it and it is unchanged: choose another name"
        raise SaveError(printable(f"{path}: not saved: {cause}"))
    named = re.match(r"mtllib ([\w.-]+\.mtl)\n", body[:1024].decode(errors="replace"))
    return named[1] if named and _unedited_export(path.resolve().parent / named[1]) else None


def _material(material: Material, name: str, place: Callable[[str, bytes], str]) -> str:
    alpha = material.color[3] if material.alpha_mode in ("blend", "additive") else 1
    lines = [
        f"newmtl {name}",
        "Kd {:.6g} {:.6g} {:.6g}".format(*to_srgb(material.color[:3])),
        "Ke {:.6g} {:.6g} {:.6g}".format(*to_srgb(material.emissive)),
        f"Ns {min(2 / max(material.roughness, 0.01) ** 4 - 2, 1000):.6g}",
        f"d {alpha * (1 - 0.7 * material.transmission):.6g}",
    ]
    for keyword, texture in (("map_Kd", material.texture), ("map_Ke", material.emissive_texture)):
        if texture and not texture.image.problem:
            data = portable_bytes(texture.image, keep_alpha=material.alpha_mode != "opaque")
            stem = _word(re.sub(r".*[/\\]|\.\w+$", "", texture.image.name), "texture")
            suffix = ".png" if media_type(data) == "image/png" else ".jpg"
            lines.append(f"{keyword} {'-clamp on ' * (texture.wrap[0] == 'clamp')}{place(stem + suffix, data)}")
    return "\n".join(lines) + "\n\n"
