"""Small glTF files with animations, skins and morph targets."""

import base64
import io

import numpy as np
import PIL.Image

from okeditor import load
from support.files import write_json

_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


def png(pixels):
    file = io.BytesIO()
    PIL.Image.fromarray(np.array(pixels, np.uint8)).save(file, "PNG")
    return file.getvalue()


class Builder:
    def __init__(self):
        self.gltf = {"asset": {"version": "2.0"}, "scene": 0, "accessors": [], "bufferViews": [], "nodes": []}
        self._data = b""

    def accessor(self, values, dtype="<f4"):
        values = np.asarray(values, dtype).reshape(len(values), -1)
        self.gltf["bufferViews"].append({"buffer": 0, "byteOffset": len(self._data), "byteLength": values.nbytes})
        self._data += values.tobytes() + bytes(-values.nbytes % 4)
        self.gltf["accessors"].append({
            "bufferView": len(self.gltf["bufferViews"]) - 1, "count": len(values), "type": _TYPES[values.shape[1]],
            "componentType": {"<f4": 5126, "<u2": 5123, "u1": 5121}[dtype],
            "min": np.nan_to_num(values.min(0)).tolist(), "max": np.nan_to_num(values.max(0)).tolist(),
        })  # fmt: skip
        return len(self.gltf["accessors"]) - 1

    def add(self, name, /, **entry):
        self.gltf.setdefault(name, []).append(entry)
        return len(self.gltf[name]) - 1

    def pane(self, color, half=2.0, **primitive):
        """A mesh: a square that faces +Z."""
        corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * half
        material = self.add(
            "materials", pbrMetallicRoughness={"baseColorFactor": color, "metallicFactor": 0}, doubleSided=True,
            alphaMode="BLEND" if color[3] < 1 else "OPAQUE",
        )  # fmt: skip
        attributes = {"POSITION": self.accessor(corners), "NORMAL": self.accessor([[0, 0, 1]] * 4)}
        primitive["attributes"] = attributes | primitive.get("attributes", {})
        indices = self.accessor([0, 1, 2, 0, 2, 3], "<u2")
        return self.add("meshes", primitives=[primitive | {"indices": indices, "material": material}])

    def clip(self, name, *channels):
        """Each channel is a node, a path, times, values and an interpolation. With no node, the path is a pointer."""
        samplers = [
            {
                "input": self.accessor(times),
                "output": self.accessor(values, "u1" if path.endswith("/visible") else "<f4"),
                "interpolation": interpolation,
            }
            for _, path, times, values, interpolation in channels
        ]
        listed = [{"sampler": at, "target": self._target(*each[:2])} for at, each in enumerate(channels)]
        self.add("animations", name=name, samplers=samplers, channels=listed)

    def _target(self, node, path):
        if node is not None:
            return {"node": node, "path": path}
        self.uses("KHR_animation_pointer")
        return {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": path}}}

    def uses(self, extension):
        if extension not in self.gltf.setdefault("extensionsUsed", []):
            self.gltf["extensionsUsed"].append(extension)

    def texture(self, pixels, uri=None):
        """Takes RGBA bytes, or the URI of a file."""
        uri = uri or "data:image/png;base64," + base64.b64encode(png(pixels)).decode()
        sampler = self.add("samplers", magFilter=9728, minFilter=9728)
        return {"index": self.add("textures", source=self.add("images", uri=uri), sampler=sampler)}

    def textured_pane(self, texture, color=(1, 1, 1, 1), attributes=None, **primitive):
        uvs = {"TEXCOORD_0": self.accessor([[0, 1], [1, 1], [1, 0], [0, 0]])}
        mesh = self.pane(list(color), attributes=uvs | (attributes or {}), **primitive)
        self.gltf["materials"][-1]["pbrMetallicRoughness"]["baseColorTexture"] = texture
        return mesh

    def variant(self, name, materials):
        """Takes the material of each mesh that the variant changes."""
        self.uses("KHR_materials_variants")
        root = self.gltf.setdefault("extensions", {}).setdefault("KHR_materials_variants", {"variants": []})
        root["variants"].append({"name": name})
        for mesh, material in materials.items():
            extensions = self.gltf["meshes"][mesh]["primitives"][0].setdefault("extensions", {})
            mappings = extensions.setdefault("KHR_materials_variants", {"mappings": []})["mappings"]
            mappings.append({"material": material, "variants": [len(root["variants"]) - 1]})

    def load(self, folder, **members):
        return load(write_json(folder / "built.gltf", self.done() | members))

    def done(self):
        children = {child for node in self.gltf["nodes"] for child in node.get("children", ())}
        uri = "data:application/octet-stream;base64," + base64.b64encode(self._data).decode()
        roots = [node for node in range(len(self.gltf["nodes"])) if node not in children]
        return self.gltf | {"scenes": [{"nodes": roots}], "buffers": [{"byteLength": len(self._data), "uri": uri}]}


def passing_panes(same_root=False):
    """'red' starts behind 'blue' and passes through it after one second."""
    builder = Builder()
    builder.gltf["nodes"] = [
        {"name": "red", "mesh": builder.pane([1, 0, 0, 0.5]), "translation": [0, 0, -1]},
        {"name": "blue", "mesh": builder.pane([0, 0, 1, 0.5])},
        *[{"name": "root", "children": [0, 1]}] * same_root,
    ]
    builder.clip("pass", (0, "translation", [0, 2], [[0, 0, -1.01], [0, 0, 0.99]], "LINEAR"))
    return builder.done()


def two_panes(near_z=1.0):
    """'near' is drawn before 'far', under one root, so with a positive `near_z` the front view is wrong.

    Both are one-sided. They are nodes 0 and 1, with meshes and materials 0 and 1; the root is node 2.
    """
    builder = Builder()
    builder.gltf["nodes"] = [
        {"name": "near", "mesh": builder.pane([1, 0, 0, 0.5]), "translation": [0, 0, near_z]},
        {"name": "far", "mesh": builder.pane([0, 0, 1, 0.5])},
        {"name": "root", "children": [0, 1]},
    ]
    for material in builder.gltf["materials"]:
        del material["doubleSided"]
    return builder


def wrong_in_a_variant_and_a_clip(interpolation):
    """'near' blends only in the variant 'glass', and passes 'far' only in the clip 'pass'."""
    builder = two_panes(near_z=-1)
    glass = builder.add("materials", **builder.gltf["materials"][0])
    builder.gltf["materials"][0] = {}
    builder.variant("glass", {0: glass})
    builder.clip("pass", (0, "translation", [0, 1], [[0, 0, -1], [0, 0, 1]], interpolation))
    return builder


def bending_pane():
    """A pane whose top follows a joint, with two morph targets."""
    builder = Builder()
    skinning = {
        "JOINTS_0": builder.accessor([[0, 1, 0, 0]] * 4, "<u2"),
        "WEIGHTS_0": builder.accessor([[1, 0, 0, 0], [0.75, 0.25, 0, 0], [0, 1, 0, 0], [0.5, 0.5, 0, 0]]),
    }
    targets = [
        {"POSITION": builder.accessor([[-1, 0, 0], [0, 0, 0], [0, 0, 1], [0, 1, 0]])},
        {"POSITION": builder.accessor([[0, 0.5, 0]] * 4), "NORMAL": builder.accessor([[0, 1, 0]] * 4)},
    ]
    builder.gltf["nodes"] = [
        {"name": "pane", "mesh": builder.pane([0.8, 0.5, 0.2, 1], 1, attributes=skinning, targets=targets), "skin": 0},
        {"name": "hip", "children": [2]},
        {"name": "arm"},
    ]
    builder.add("skins", joints=[1, 2])
    builder.clip(
        "bend",
        (2, "translation", [0, 1], [[0, 0, 0], [2, 1, 0]], "LINEAR"),
        (2, "rotation", [0, 1], [[0, 0, 0, 1], [0, 0.6, 0, 0.8]], "LINEAR"),
        (0, "weights", [0, 1], [0, 0, 1, -0.5], "LINEAR"),
    )
    return builder.done()
