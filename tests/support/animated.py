"""Small glTF files with animations, skins and morph targets."""

import base64

import numpy as np

_TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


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
            "componentType": {"<f4": 5126, "<u2": 5123}[dtype],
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
        """Each channel is a node, a path, times, values and an interpolation."""
        samplers = [
            {"input": self.accessor(times), "output": self.accessor(values), "interpolation": interpolation}
            for _, _, times, values, interpolation in channels
        ]
        listed = [{"sampler": at, "target": {"node": each[0], "path": each[1]}} for at, each in enumerate(channels)]
        self.add("animations", name=name, samplers=samplers, channels=listed)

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
