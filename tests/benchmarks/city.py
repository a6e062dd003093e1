"""Generates the benchmark's cities as GLB files, without using okeditor."""

import io
import struct

import msgspec
import numpy as np
from PIL import Image

MATERIALS = 20
SHARED_MESHES = 200
BLOCK_PITCH = 24.0


def unit_box(cells=1):
    """With each side cut into cells x cells squares."""
    steps = np.linspace(-1, 1, cells + 1)
    a, b = (each.reshape(-1, 1) for each in np.meshgrid(steps, steps))
    first = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).reshape(-1, 1)
    squares = (first + np.array([0, 1, cells + 2, 0, cells + 2, cells + 1])).ravel()
    frames = [np.roll(np.eye(3), -axis, axis=0) * [[sign], [sign], [1]] for axis in range(3) for sign in (1, -1)]
    positions = np.vstack([(normal + a * u + b * v) / 2 for normal, u, v in frames])
    normals = np.repeat([frame[0] for frame in frames], len(a), axis=0)
    indices = (squares + len(a) * np.arange(6)[:, None]).ravel()
    uvs = np.tile(np.hstack([a, b]) / 2 + 0.5, (6, 1))
    return positions, normals.astype("<f4"), uvs.astype("<f4"), indices.astype("<u2" if cells == 1 else "<u4")


def half_width(items):
    """Half the side of the square that a city of this many items covers."""
    return float(np.ceil(np.sqrt(max(items // 100, 1)))) * BLOCK_PITCH / 2


class _File:
    def __init__(self):
        self.views, self.accessors, self._parts, self._length = [], [], [], 0

    def view(self, data, **more):
        self.views.append({"buffer": 0, "byteOffset": self._length, "byteLength": len(data), **more})
        self._parts += [data, bytes(-len(data) % 4)]
        self._length += len(data) + -len(data) % 4
        return len(self.views) - 1

    def add(self, arrays, bounds=False, vertices=True):
        """An accessor for each of some arrays of one shape, all in one view."""
        count, width = arrays.shape[1], int(np.prod(arrays.shape[2:]))
        view = self.view(arrays.tobytes(), **({"byteStride": width * 4} if vertices else {}))
        kind = {"componentType": {"<f4": 5126, "<u2": 5123, "<u4": 5125}[arrays.dtype.str], "count": count}
        kind |= {"bufferView": view, "type": f"VEC{width}" if width > 1 else "SCALAR"}
        made = [kind | {"byteOffset": offset} for offset in range(0, arrays.nbytes, arrays[0].nbytes)]
        if bounds:
            rows = arrays.reshape(len(arrays), count, width)
            for accessor, low, high in zip(made, rows.min(1).tolist(), rows.max(1).tolist(), strict=True):
                accessor.update(min=low, max=high)
        self.accessors += made
        return range(len(self.accessors) - len(made), len(self.accessors))

    def write(self, path, gltf):
        gltf |= {"accessors": self.accessors, "bufferViews": self.views, "buffers": [{"byteLength": self._length}]}
        text = msgspec.json.encode({"asset": {"version": "2.0"}, "scene": 0, **gltf})
        text += b" " * (-len(text) % 4)
        with open(path, "wb") as file:
            file.write(struct.pack("<4sII", b"glTF", 2, 28 + len(text) + self._length))
            file.writelines([struct.pack("<I4s", len(text), b"JSON"), text])
            file.writelines([struct.pack("<I4s", self._length, b"BIN\0"), *self._parts])
        return path


def _materials(rng, file, blended, textures):
    members = {"materials": []}
    for index in range(textures or MATERIALS):
        glass = index % MATERIALS < blended * MATERIALS
        color = [*rng.uniform(0.15, 0.9, 3).round(3).tolist(), 0.5 if glass else 1.0]
        surface = {"baseColorFactor": color, "metallicFactor": 0.0, "roughnessFactor": 0.7}
        if textures:
            surface["baseColorTexture"], png = {"index": index}, io.BytesIO()
            Image.fromarray(rng.integers(128, 256, (8, 8, 3), np.uint8)).resize((64, 64)).save(png, "PNG")
            members.setdefault("images", []).append({"bufferView": file.view(png.getvalue()), "mimeType": "image/png"})
            members.setdefault("textures", []).append({"source": index})
        members["materials"].append({
            "name": f"{'glass' if glass else 'paint'}{index}",
            "alphaMode": "BLEND" if glass else "OPAQUE",
            "pbrMetallicRoughness": surface,
        })  # fmt: skip
    return members


def _nodes(rng, items, mesh_of_item, flat):
    side = round(2 * half_width(items) / BLOCK_PITCH)
    nodes, roots, meshes = [], [], iter(mesh_of_item.tolist())
    turns = rng.uniform(-0.15, 0.15, items)
    rotations = iter(np.stack([0 * turns, np.sin(turns), 0 * turns, np.cos(turns)], 1).tolist())
    for block in range(items // 100):
        x, z = ((np.array(divmod(block, side)) - (side - 1) / 2) * BLOCK_PITCH).tolist()
        if not flat:
            roots.append(len(nodes))
            nodes.append({"name": f"block{block}", "translation": [x, 0, z], "children": []})
        for row in range(10):
            if flat:
                roots += range(len(nodes), len(nodes) + 10)
            else:
                nodes[roots[-1]]["children"].append(len(nodes))
                children = list(range(len(nodes) + 1, len(nodes) + 11))
                nodes.append({"name": f"row{row}", "translation": [0, 0, 2.0 * row - 9], "children": children})
            for column in range(10):
                nodes.append({
                    "name": f"box{block * 100 + row * 10 + column}",
                    "mesh": next(meshes),
                    "translation": [2.0 * column - 9 + x * flat, 0, (2.0 * row - 9 + z) * flat],
                    "rotation": next(rotations),
                })  # fmt: skip
    return nodes, roots


def _meshes(file, sizes, materials, textured, cells=1):
    corners, normals, uvs, indices = unit_box(cells)

    def repeated(values):
        return np.broadcast_to(values, (len(sizes), *values.shape))

    positions = (corners + np.array([0, 0.5, 0])).astype("<f4") * sizes[:, None].astype("<f4")
    attributes = {"POSITION": file.add(positions, bounds=True), "NORMAL": file.add(repeated(normals))}
    attributes |= {"TEXCOORD_0": file.add(repeated(uvs))} if textured else {}
    return [
        {"primitives": [{
            "attributes": {name: made[mesh] for name, made in attributes.items()},
            "indices": own,
            "material": mesh % materials,
        }]}
        for mesh, own in enumerate(file.add(repeated(indices), vertices=False))
    ]  # fmt: skip


def _animation(rng, file, nodes):
    """Every box turns and hops, on keys of its own."""
    boxes, keys = [at for at, node in enumerate(nodes) if "mesh" in node], 9
    [times] = file.add(np.linspace(0, 2, keys, dtype="<f4")[None], bounds=True, vertices=False)
    turns, places = rng.uniform(-1, 1, (len(boxes), keys)), np.array([nodes[at]["translation"] for at in boxes])
    outputs = {
        "rotation": np.stack([0 * turns, np.sin(turns), 0 * turns, np.cos(turns)], 2),
        "translation": places[:, None] + rng.uniform(0, 1, (len(boxes), keys, 1)) * (0, 1, 0),
    }
    samplers, channels = [], []
    for path, values in outputs.items():
        for node, output in zip(boxes, file.add(values.astype("<f4"), vertices=False), strict=True):
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            samplers.append({"input": times, "output": output})
    return {"animations": [{"name": "dance", "samplers": samplers, "channels": channels}]}


def write_city(path, items, unique=False, seed=1, flat=False, blended=0.1, textures=0, animated=False):
    """Roots of 10 groups of 10 boxes, or with `flat` every box as a root. It has 20 materials, or one a texture."""
    rng, file = np.random.default_rng(seed), _File()
    count = items if unique else max(SHARED_MESHES, textures)
    members = _materials(rng, file, blended, textures)
    meshes = _meshes(
        file, rng.uniform([0.7, 1.0, 0.7], [1.4, 6.0, 1.4], (count, 3)), len(members["materials"]), textures
    )
    nodes, roots = _nodes(rng, items, rng.permutation(items) % count, flat)
    members |= _animation(rng, file, nodes) if animated else {}
    return file.write(path, {"scenes": [{"name": "city", "nodes": roots}], "nodes": nodes, "meshes": meshes, **members})


def write_monoliths(path, seed=1):
    """Four boxes of half a million triangles each, on the ground of a city of 100."""
    rng, file = np.random.default_rng(seed), _File()
    meshes = _meshes(file, rng.uniform(7, 10, (4, 3)), MATERIALS, False, cells=204)
    nodes = [{"mesh": at, "translation": [at // 2 * 12 - 6, 0, at % 2 * 12 - 6]} for at in range(4)]
    members = _materials(rng, file, 0, 0)
    return file.write(path, {"scenes": [{"nodes": [0, 1, 2, 3]}], "nodes": nodes, "meshes": meshes, **members})
