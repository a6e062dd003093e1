"""A glTF file as its JSON and one buffer. It changes only what it is told to, and uses nothing of okeditor."""

import base64
import io
import json
import struct
from urllib.parse import unquote

import DracoPy
import numpy as np
from PIL import Image

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
DRACO = "KHR_draco_mesh_compression"


class GltfFile:
    def __init__(self, tree, binary=b"", folder=None):
        """Gathers all buffers and images in one buffer, and decodes Draco and WebP, which some engines refuse."""
        self.json, self.data = json.loads(json.dumps(tree)), bytearray()

        def content(entry):
            uri = entry.pop("uri")
            is_inline = uri.startswith("data:")
            return base64.b64decode(uri.partition(",")[2]) if is_inline else (folder / unquote(uri)).read_bytes()

        starts = [self._append(content(each) if "uri" in each else binary) for each in self.json.pop("buffers", [])]
        for view in self.all("bufferViews"):
            view.update(buffer=0, byteOffset=starts[view["buffer"]] + view.get("byteOffset", 0))
        for image in self.all("images"):
            if "uri" in image:
                image["bufferView"] = self._add_view(content(image))
            picture = self.picture(image)
            if picture.format in ("PNG", "JPEG"):
                image["mimeType"] = picture.get_format_mimetype()
            else:
                image.update(self.stored_picture(picture))
        for texture in self.all("textures"):
            texture.update(texture.pop("extensions", {}).get("EXT_texture_webp", {}))
        for primitive in self.primitives:
            if DRACO in primitive.get("extensions", {}):
                self._decode_draco(primitive)

    @classmethod
    def read(cls, path):
        data = path.read_bytes()
        return cls.from_glb(data) if path.suffix == ".glb" else cls(json.loads(data), folder=path.parent)

    @classmethod
    def from_glb(cls, data):
        end = 20 + int.from_bytes(data[12:16], "little")
        return cls(json.loads(data[20:end]), data[end + 8 :])

    def copy(self):
        return GltfFile(self.json | {"buffers": [{}]}, self.data)

    def all(self, kind):
        return self.json.setdefault(kind, [])

    def add(self, kind, entry):
        self.all(kind).append(entry)
        return len(self.all(kind)) - 1

    @property
    def primitives(self):
        return [primitive for mesh in self.all("meshes") for primitive in mesh["primitives"]]

    def values(self, index):
        """Returns an accessor's rows. Normalised integers become fractions."""
        accessor = self.json["accessors"][index]
        view, kind = self.json["bufferViews"][accessor["bufferView"]], np.dtype(COMPONENTS[accessor["componentType"]])
        shape = accessor["count"], WIDTHS[accessor["type"]]
        strides = view.get("byteStride", shape[1] * kind.itemsize), kind.itemsize
        values = np.ndarray(shape, kind, self.data, view["byteOffset"] + accessor.get("byteOffset", 0), strides).copy()
        return values / np.iinfo(kind).max if accessor.get("normalized") else values

    def add_values(self, values, component=5126):
        """Adds an accessor, and returns its index."""
        values = np.asarray(values, COMPONENTS[component]).reshape(len(values), -1)
        accessor = {
            "bufferView": self._add_view(values.tobytes()),
            "componentType": component,
            "count": len(values),
            "type": list(WIDTHS)[values.shape[1] - 1],
            "min": values.min(0).tolist(),
            "max": values.max(0).tolist(),
        }
        return self.add("accessors", accessor)

    def picture(self, image):
        return Image.open(io.BytesIO(self._view_bytes(image["bufferView"])))

    def stored_picture(self, picture):
        """Puts a PNG into the buffer, and returns an entry for `images`."""
        picture.save(png := io.BytesIO(), "PNG", compress_level=1)
        return {"bufferView": self._add_view(png.getvalue()), "mimeType": "image/png"}

    def glb(self):
        self._append(b"")
        tree = {key: value for key, value in self.json.items() if value != [] and key != "extensionsUsed"}
        used = sorted(set(_extensions_in(tree)))
        tree |= {"buffers": [{"byteLength": len(self.data)}]} | ({"extensionsUsed": used} if used else {})
        tree.pop("extensionsRequired", None)
        text = json.dumps(tree).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(self.data), b"BIN")
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks) + len(self.data)) + chunks + self.data

    def _append(self, data):
        self.data += bytes(-len(self.data) % 4) + data
        return len(self.data) - len(data)

    def _add_view(self, data):
        return self.add("bufferViews", {"buffer": 0, "byteOffset": self._append(data), "byteLength": len(data)})

    def _view_bytes(self, index):
        view = self.json["bufferViews"][index]
        return bytes(self.data[view["byteOffset"] : view["byteOffset"] + view["byteLength"]])

    def _decode_draco(self, primitive):
        draco, accessors = primitive["extensions"].pop(DRACO), self.json["accessors"]
        mesh = DracoPy.decode(self._view_bytes(draco["bufferView"]))
        by_id = {each["unique_id"]: each["data"] for each in mesh.attributes}
        decoded = {primitive["attributes"][name]: by_id[number] for name, number in draco["attributes"].items()}
        for index, values in (decoded | {primitive["indices"]: mesh.faces.ravel()}).items():
            self.add_values(values, accessors[index]["componentType"])
            accessors[index].update(accessors.pop())


def _extensions_in(value):
    if isinstance(value, dict):
        yield from value.get("extensions", ())
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _extensions_in(each)
