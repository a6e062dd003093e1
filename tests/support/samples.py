"""Small models of every format, made here."""

import base64
import struct

import numpy as np

PLY_POINTS = [(0, 0, 0, 255, 128, 0), (1.5, 0, 0, 0, 0, 0), (1, 1, 0, 0, 0, 0), (0, 1, 0, 0, 0, 0), (2, 1, 0, 0, 0, 0)]
PLY_FACES = [(0, 1, 2, 3), (1, 4, 2)]
_FACET = "facet normal 0 0 1\n outer loop\n  vertex 0 0 0\n  vertex 1.5 0 0\n  vertex 0 1 0\n endloop\nendfacet\n"
STL_TEXT = f"solid vertex pièce\n{_FACET}endsolid vertex pièce\nsolid\n{_FACET}endsolid\n"
COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "i4": 5124, "u4": 5125, "f4": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


def ply(order):
    """`order` is < or > for binary, and empty for text."""
    form = {"": "ascii", "<": "binary_little_endian", ">": "binary_big_endian"}[order]
    header = [
        "ply", f"format {form} 1.0", "comment numérisé", "element vertex 5",
        *(f"property float {name}" for name in "xyz"),
        *(f"property uchar {name}" for name in ("red", "green", "blue")),
        "element face 2", "property list uchar int vertex_indices", "end_header\n",
    ]  # fmt: skip
    rows = [("3f3B", point) for point in PLY_POINTS] + [(f"B{len(face)}i", (len(face), *face)) for face in PLY_FACES]
    body = (
        struct.pack(order + kinds, *row) if order else f"{' '.join(map(str, row))}\n".encode() for kinds, row in rows
    )
    return "\n".join(header).encode() + b"".join(body)


class Gltf(dict):
    """A glTF under construction, with a buffer for each view."""

    def __init__(self, **members):
        super().__init__(asset={"version": "2.0"}, **members)

    def add(self, name, entry):
        self.setdefault(name, []).append(entry)
        return len(self[name]) - 1

    def buffer(self, data):
        return self.add("buffers", {"byteLength": len(data), "uri": "data:;base64," + base64.b64encode(data).decode()})

    def view(self, data, **members):
        return self.add("bufferViews", {"buffer": self.buffer(data), "byteLength": len(data), **members})

    def accessor(self, values, kind="f4", **members):
        values = np.array(values, kind).reshape(len(values), -1)
        entry = {"componentType": COMPONENTS[kind], "count": len(values), "type": TYPES[values.shape[1]]}
        return self.add("accessors", entry | {"bufferView": self.view(values.tobytes())} | members)

    def item(self, attributes, node=None, **primitive):
        mesh = self.add("meshes", {"primitives": [{"attributes": attributes, **primitive}]})
        self.add("nodes", {"mesh": mesh, **(node or {})})
        return self
