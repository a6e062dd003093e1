"""A glTF square that fills the picture, for tests of how materials look."""

import base64
import io
import re

import numpy as np
from PIL import Image

from okeditor import View
from support.files import write_json

FRONT = View(eye=(0, 0, 2.2), size=(256, 256), background=(0, 0, 0))
BEHIND = View(eye=(0, 0, -2.2), size=(256, 256), background=(0, 0, 0))
CORNERS = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, -1, 0], [1, 1, 0], [-1, 1, 0]])
UVS = (CORNERS[:, :2] * (1, -1) + 1) / 2
UNLIT = {"KHR_materials_unlit": {}}
QUARTERS = [[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 0)]]


def uri(data, kind="application/octet-stream"):
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def encoded(pixels, kind="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(np.array(pixels, np.uint8)).save(file, kind, **options)
    return file.getvalue()


def matte(color=(1, 1, 1, 1), **members):
    return {"pbrMetallicRoughness": {"baseColorFactor": color, "metallicFactor": 0}, **members}


def painted(info=None, **members):
    """Unlit, in the colours of the first texture."""
    return {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0, **(info or {})}}, "extensions": UNLIT, **members}


def square_file(folder, material, images=(), attributes=None, sampler=None, mode=4, node=None, **members):
    """An image is rows of pixels, or a file's bytes. An attribute is one row or six, or None to leave it out."""
    given = {"POSITION": CORNERS, "NORMAL": (0, 0, 1), "TEXCOORD_0": UVS} | (attributes or {})
    columns = {
        name: np.broadcast_to(rows, (6, np.shape(rows)[-1])).astype("<f4")
        for name, rows in given.items()
        if rows is not None
    }
    accessors = [
        {"bufferView": at, "componentType": 5126, "count": 6, "type": f"VEC{rows.shape[1]}"}
        for at, rows in enumerate(columns.values())
    ]
    accessors[0] |= {"min": columns["POSITION"].min(0).tolist(), "max": columns["POSITION"].max(0).tolist()}
    primitive = {"attributes": {name: at for at, name in enumerate(columns)}, "material": 0, "mode": mode}
    gltf = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"name": "square", "mesh": 0, **(node or {})}],
        "meshes": [{"primitives": [primitive]}],
        "materials": [material],
        "textures": [{"source": at, "sampler": 0} for at in range(len(images))],
        "images": [{"uri": uri(each if isinstance(each, bytes) else encoded(each))} for each in images],
        "samplers": [{"magFilter": 9728, "minFilter": 9728} | (sampler or {})],
        "accessors": accessors,
        "bufferViews": [{"buffer": at, "byteLength": rows.nbytes} for at, rows in enumerate(columns.values())],
        "buffers": [{"byteLength": rows.nbytes, "uri": uri(rows.tobytes())} for rows in columns.values()],
    } | members
    gltf["extensionsUsed"] = sorted(set(re.findall(r"'((?:KHR|EXT|ACME)_\w+)'", repr(gltf))))
    return write_json(folder / "square.gltf", {name: value for name, value in gltf.items() if value})


def quarters(image):
    """The colours at the middles of the four quarters."""
    return [[tuple(image[y, x, :3].tolist()) for x in (64, 192)] for y in (64, 192)]


def middle(image):
    return image[128, 128, :3].astype(int)
