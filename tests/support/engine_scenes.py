"""The scenes whose orders are recorded from real engines. They are written without okeditor."""

import base64
import json
import math
import random
import struct

from support.files import CASES, EXPECTED

RANDOM_SCENES = 120


def _random_gltf(rng, shared, ties):
    data, meshes = bytearray(struct.pack("<3I", 0, 1, 2)), []
    accessors = [{"bufferView": 1, "componentType": 5125, "count": 3, "type": "SCALAR"}]

    def primitive():
        x, y, z = (0 if ties and rng.random() < 0.7 else round(rng.uniform(-1, 1), 2) for _ in range(3))
        corners = [(x - 0.5, y - 0.5, z - 0.25), (x + 0.5, y - 0.25, z), (x, y + 0.5, z + 0.25)]
        packed = struct.pack("<9f", *(value for corner in corners for value in corner))
        columns = list(zip(*struct.iter_unpack("<3f", packed), strict=True))
        bounds = {"min": list(map(min, columns)), "max": list(map(max, columns))}
        accessors.append(
            {"bufferView": 0, "byteOffset": len(data), "componentType": 5126, "count": 3, "type": "VEC3"} | bounds
        )
        data.extend(packed)
        return {"attributes": {"POSITION": len(accessors) - 1}, "material": rng.randrange(5)} | (
            {"indices": 0} if rng.random() < 0.85 else {}
        )

    count = rng.randint(4, 14)
    nodes, roots, placed = [{"name": f"n{at}"} for at in range(count)], [], []
    for at in rng.sample(range(count), count):
        node = nodes[at]
        if not ties or rng.random() < 0.3:
            turn = [rng.gauss(0, 1) for _ in range(4)]
            node["rotation"] = [value / math.hypot(*turn) for value in turn]
            node["translation"] = [rng.uniform(-1.5, 1.5) for _ in range(3)]
            node["scale"] = [rng.choice([1, 1, 1, -1]) * rng.uniform(0.7, 1.2), rng.uniform(0.7, 1.2), 1]
        if rng.random() < 0.85:
            if not (shared and meshes and rng.random() < 0.5):
                meshes.append({"primitives": [primitive() for _ in range(rng.choice([1, 1, 2, 3]))]})
                node["mesh"] = len(meshes) - 1
            else:
                node["mesh"] = rng.randrange(len(meshes))
        (nodes[rng.choice(placed)].setdefault("children", []) if placed and rng.random() < 0.6 else roots).append(at)
        placed.append(at)
    materials = [
        {"alphaMode": mode, "doubleSided": at == 1, "pbrMetallicRoughness": {"baseColorFactor": [at / 5, 0.5, 1, 0.6]}}
        for at, mode in enumerate(("BLEND", "BLEND", "BLEND", "OPAQUE", "MASK"))
    ]
    return {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": roots}],
        "nodes": nodes,
        "meshes": meshes,
        "materials": materials,
        "accessors": accessors,
        "bufferViews": [{"buffer": 0, "byteLength": len(data), "byteStride": 12}, {"buffer": 0, "byteLength": 12}],
        "buffers": [
            {"byteLength": len(data), "uri": "data:application/octet-stream;base64," + base64.b64encode(data).decode()}
        ],
    }


def engine_scenes():
    """By name: the glTF, and an eye that sees all of it while looking at the origin."""
    scenes = {name: (json.loads((CASES / name).read_text()), [0, 0, 10]) for name in EXPECTED}
    for seed in range(RANDOM_SCENES):
        rng = random.Random(seed)
        angle = rng.uniform(0, math.tau)
        eye = [22 * math.sin(angle), rng.uniform(-8, 8), 22 * math.cos(angle)]
        scenes[f"random-{seed}"] = _random_gltf(rng, shared=seed % 3 == 1, ties=seed % 6 in (2, 4)), eye
    return scenes
