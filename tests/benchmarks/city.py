"""Generates the benchmark's cities as GLB files, without using okeditor."""

import json
import struct

import numpy as np

MATERIALS = 20
BLENDED_MATERIALS = 2
SHARED_MESHES = 200
BLOCK_PITCH = 24.0


def unit_box():
    positions, normals, indices = [], [], []
    for axis in range(3):
        for sign in (1.0, -1.0):
            normal, u, v = np.roll(np.eye(3), -axis, axis=0) * [[sign], [sign], [1.0]]
            indices += [len(positions) + i for i in (0, 1, 2, 0, 2, 3)]
            positions += [(normal + a * u + b * v) / 2 for a, b in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
            normals += [normal] * 4
    return np.array(positions, "<f4"), np.array(normals, "<f4"), np.array(indices, "<u2")


def half_width(items):
    """Half the side of the square that a city of this many items covers."""
    return float(np.ceil(np.sqrt(max(items // 100, 1)))) * BLOCK_PITCH / 2


def _materials(rng):
    materials = []
    for index in range(MATERIALS):
        blended = index < BLENDED_MATERIALS
        color = [*rng.uniform(0.15, 0.9, 3).round(3).tolist(), 0.5 if blended else 1.0]
        materials.append({
            "name": f"{'glass' if blended else 'paint'}{index}",
            "alphaMode": "BLEND" if blended else "OPAQUE",
            "pbrMetallicRoughness": {"baseColorFactor": color, "metallicFactor": 0.0, "roughnessFactor": 0.7},
        })  # fmt: skip
    return materials


def _nodes(rng, items, mesh_of_item):
    side = round(2 * half_width(items) / BLOCK_PITCH)
    nodes, roots, meshes = [], [], iter(mesh_of_item.tolist())
    for block in range(items // 100):
        x, z = (np.array(divmod(block, side)) - (side - 1) / 2) * BLOCK_PITCH
        roots.append(len(nodes))
        root = {"name": f"block{block}", "translation": [float(x), 0, float(z)], "children": []}
        nodes.append(root)
        for row in range(10):
            root["children"].append(len(nodes))
            children = list(range(len(nodes) + 1, len(nodes) + 11))
            nodes.append({"name": f"row{row}", "translation": [0, 0, 2.0 * row - 9], "children": children})
            for column, turn in enumerate(rng.uniform(-0.15, 0.15, 10).tolist()):
                nodes.append({
                    "name": f"box{block * 100 + row * 10 + column}",
                    "mesh": next(meshes),
                    "translation": [2.0 * column - 9, 0, 0],
                    "rotation": [0, float(np.sin(turn)), 0, float(np.cos(turn))],
                })  # fmt: skip
    return nodes, roots


def write_city(path, items, unique, seed=1):
    """Roots of 10 groups of 10 boxes, with 20 materials, a tenth of them blended."""
    rng = np.random.default_rng(seed)
    count = items if unique else SHARED_MESHES
    corners, normals, indices = unit_box()
    sizes = rng.uniform([0.7, 1.0, 0.7], [1.4, 6.0, 1.4], (count, 3))
    positions = ((corners + np.array([0, 0.5, 0])) * sizes[:, None]).astype("<f4")
    parts = [positions.tobytes(), np.tile(normals, (count, 1)).tobytes(), np.tile(indices, count).tobytes()]
    starts = np.cumsum([0, *map(len, parts)]).tolist()
    views = [{"buffer": 0, "byteOffset": starts[i], "byteLength": len(parts[i])} for i in range(3)]
    views[0]["byteStride"] = views[1]["byteStride"] = 12
    accessors, meshes = [], []
    for mesh, (low, high) in enumerate(zip(positions.min(1).tolist(), positions.max(1).tolist(), strict=True)):
        vectors = {"byteOffset": mesh * 288, "componentType": 5126, "count": 24, "type": "VEC3"}
        accessors += [
            {"bufferView": 0, **vectors, "min": low, "max": high},
            {"bufferView": 1, **vectors},
            {"bufferView": 2, "byteOffset": mesh * 72, "componentType": 5123, "count": 36, "type": "SCALAR"},
        ]
        attributes = {"POSITION": 3 * mesh, "NORMAL": 3 * mesh + 1}
        meshes.append(
            {"primitives": [{"attributes": attributes, "indices": 3 * mesh + 2, "material": mesh % MATERIALS}]}
        )
    nodes, roots = _nodes(rng, items, rng.permutation(items) % count)
    text = json.dumps({
        "asset": {"version": "2.0"}, "scene": 0, "scenes": [{"name": "city", "nodes": roots}],
        "nodes": nodes, "meshes": meshes, "materials": _materials(rng), "accessors": accessors,
        "bufferViews": views, "buffers": [{"byteLength": starts[-1]}],
    }, separators=(",", ":")).encode()  # fmt: skip
    text += b" " * (-len(text) % 4)
    with open(path, "wb") as file:
        file.write(struct.pack("<4sII", b"glTF", 2, 28 + len(text) + starts[-1]))
        file.write(struct.pack("<I4s", len(text), b"JSON") + text)
        file.write(struct.pack("<I4s", starts[-1], b"BIN\0") + b"".join(parts))
    return path
