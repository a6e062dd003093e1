"""Whole sweeps: of deep public models, and of a crowd of skinned, blended characters."""

import json
import math
import struct
from copy import deepcopy

import numpy as np
from measuring import median, ms, seconds, table
from workloads import public_models

from okeditor import Renderer, load


def crowd(path, count, folder, seed):
    """Copies a skinned GLB's character with its skeleton and its channels, and makes it see-through."""
    data, rng = path.read_bytes(), np.random.default_rng(seed)
    end = 20 + int.from_bytes(data[12:16], "little")
    one, side = json.loads(data[20:end]), math.ceil(count**0.5)
    gltf = deepcopy(one) | {"nodes": [], "skins": [], "scenes": [{"nodes": []}]}
    gltf["animations"][0]["channels"] = []
    for material in gltf["materials"]:
        material["alphaMode"], material["pbrMetallicRoughness"]["baseColorFactor"] = "BLEND", [1, 1, 1, 0.6]
    for at in range(count):
        own, first = deepcopy(one), len(gltf["nodes"])
        for node in own["nodes"]:
            node |= {"children": [first + each for each in node["children"]]} if "children" in node else {}
            node |= {"skin": at} if "skin" in node else {}
        for channel in own["animations"][0]["channels"]:
            channel["target"]["node"] += first
        [skin], (x, z) = own["skins"], np.divmod(at, side) + rng.uniform(-0.3, 0.3, 2)
        roots = [first + each for each in own["scenes"][0]["nodes"]]
        gltf["nodes"] += [*own["nodes"], {"name": f"walker {at}", "translation": [x, 0, z], "children": roots}]
        gltf["scenes"][0]["nodes"].append(len(gltf["nodes"]) - 1)
        gltf["skins"].append(
            {"joints": [first + each for each in skin["joints"]], "inverseBindMatrices": skin["inverseBindMatrices"]}
        )
        gltf["animations"][0]["channels"] += own["animations"][0]["channels"]
    text = json.dumps(gltf).encode()
    text += b" " * (-len(text) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(data) - end, len(text), b"JSON")
    (result := folder / f"crowd-{count}.glb").write_bytes(header + text + data[end:])
    return result


def sweeps(workloads):
    def row(name, path, size):
        with Renderer(*size) as renderer:
            document = load(path)
            frame, cost = median(lambda: renderer.render(document.scene), 3), seconds(renderer.check, document)
        costs.append(cost)
        return [name, "x".join(map(str, size)), ms(frame), ms(cost), f"{cost / frame:.0f}"]

    def rows():
        for name, path in public_models("EnergyCore", "WhiteDwarf"):
            yield from (row(name, path, size) for size in ((480, 270), (1280, 720)))
        for _, path in public_models("CesiumMan"):
            few, many = (
                row(
                    f"{count} skinned, blended characters",
                    crowd(path, count, workloads.folder, workloads.seed),
                    (1280, 720),
                )
                for count in (10, 100)
            )
            many[3] += f" ({costs[-1] / costs[-2]:.1f}x)"
            yield from (few, many)

    costs = []
    table(["A first sweep", "Size", "A frame is", "Time", "In frames"], rows())
