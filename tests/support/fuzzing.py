"""Damaged copies of small models, each of which must open and work, or be refused in one line.

A long run, which also takes the small public models:

    PYTHONPATH=tests .venv/bin/python -m support.fuzzing SECONDS [SEED]
"""

import base64
import copy
import faulthandler
import io
import itertools
import json
import re
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import suppress
from pathlib import Path

import DracoPy
import meshopt
import numpy as np
from PIL import Image

from okeditor import EditError, LoadError, Renderer, SaveError, SceneError, inventory, load
from okeditor.core.scene.camera import view_through
from okeditor.core.scene.object import row_of
from support.files import MODELS
from support.samples import STL_TEXT, Gltf, ply
from support.scenes import everything

VALUES = [
    None, True, -1, 0, 1, 2, 3, 4, 5, 6, 7, 255, 5120, 5121, 5123, 5125, 5126, 65536, 2**31, 2**53, 10**30,
    0.5, -0.0, -3.5, 1e-320, 1e-30, 1e19, 9e29, 1e308,
    "", "x", "SCALAR", "VEC2", "VEC3", "VEC4", "MAT4", "MAT3", "\0", "../a", "data:,",
    "STEP", "CUBICSPLINE", "weights", "rotation", [], {}, [0], [0, 0, 0], [0, 0, 0, 0], [[]], [None], {"index": 0},
]  # fmt: skip
WORDS = (
    b"nan inf -1 0 1e39 9e29 1e-45 99999999999 / // \\ # \0 \xff \xff\xfe , . - \n \r f v o g list end_header".split(
        b" "
    )
)
FLOATS = np.array([np.nan, np.inf, -np.inf, 3e38, 9e29, -1e20, 1e-44, 0, -1], "<f4")
OUR_KEYS = [
    {"speed": [1, 0, 0], "spin": [0, 1, 0], "drawWithin": 99, "stepWithin": 99, "billboard": {"upright": True}},
    {"area": {"name": "a", "center": [0, 0, 0], "size": [9, 9, 9], "sees": ["b"], "pauses": True}, "sky": {}},
    {"emitter": {"rate": 3, "life": 1, "speed": 1, "spread": 20, "size": 0.5, "gravity": 1, "seed": 1}},
    {"fog": {"slices": 2}, "terrain": 1},
    {"terrain": {"cells": 2, "height": 1, "hills": 1}},
    {"trigger": {}, "sound": {"range": 5, "file": "a.ogg"}},
]
OBJ = """mtllib a.mtl
o one
v 0 0 0 1 0 0\nv 3 0 0 0 1 0\nv 3 1 0 0 0 1\nv 1 1 0\nv 1 3 0\nv 0 3 1.5
vt 0 0\nvt 1 0.5\nvn 0 0 1
g wall\nusemtl a\ns 1
f 1 2 3 4 5 6\nf 1/1 2/2 \\\n 4/1 5/2
g roof\nusemtl b # glass\ns off
f -1//1 -2//1 -3//1\nf 1/1/1 2/2/1 3/1/1
o two\nl 1 2 3\np 4 5
"""
MTL = """newmtl a\nKd 1 0.5 0\nNs 30\nKe 0.1 0 0\nmap_Kd -s 2 2 1 -o 0.5 0 -clamp on a.png\nmap_Bump -bm 0.5 a.png
newmtl b\nTr 0.5\nd 0.25\nPr 0.5\nPm 1\nmap_d -imfchan g a.png
"""


def _png():
    file = io.BytesIO()
    Image.new("RGBA", (2, 2), (128, 128, 255, 200)).save(file, "PNG")
    return file.getvalue()


def _rich_gltf():
    gltf, points = Gltf(scene=0), np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0.5]], "f4")
    position, indices = gltf.accessor(points), gltf.accessor([0, 1, 2, 2, 1, 3], "u2")
    sparse = {
        "count": 1,
        "indices": {"bufferView": gltf.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": gltf.view(points[3].tobytes())},
    }
    offsets = gltf.add("accessors", {"componentType": 5126, "count": 4, "type": "VEC3", "sparse": sparse})
    full = {
        "POSITION": position,
        "NORMAL": gltf.accessor([[0, 0, 1]] * 4),
        "TEXCOORD_0": gltf.accessor(points[:, :2]),
        "COLOR_0": gltf.accessor([[255, 9, 9, 128]] * 4, "u1", normalized=True),
        "JOINTS_0": gltf.accessor([[0, 1, 0, 0]] * 4, "u1"),
        "WEIGHTS_0": gltf.accessor([[0.5, 0.5, 0, 0]] * 4),
    }
    variants = {"KHR_materials_variants": {"mappings": [{"material": 1, "variants": [0]}]}}
    gltf.item(full, {"skin": 0, "weights": [0.5]}, indices=indices, material=0, targets=[{"POSITION": offsets}])
    instancing = {"attributes": {"TRANSLATION": gltf.accessor(points[:2]), "SCALE": gltf.accessor([[1, 1, -1]] * 2)}}
    gltf.item({"POSITION": position}, {"extensions": {"EXT_mesh_gpu_instancing": instancing}}, mode=5, material=1)
    data = DracoPy.encode(points, np.array([[0, 1, 2], [2, 1, 3]]))
    draco = {"KHR_draco_mesh_compression": {"bufferView": gltf.view(data), "attributes": {"POSITION": 0}}}
    matrix = {"matrix": [2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 1, 1], "children": [3]}
    gltf.item({"POSITION": position}, matrix, indices=indices, material=0, extensions=draco | variants)
    data = meshopt.encode_gltf_buffer(points, "ATTRIBUTES")
    packed = {"buffer": gltf.buffer(data), "byteLength": len(data), "byteStride": 12, "count": 4, "mode": "ATTRIBUTES"}
    view = gltf.view(bytes(48), byteStride=12, extensions={"EXT_meshopt_compression": packed})
    gltf.item(
        {"POSITION": gltf.accessor(points, bufferView=view)},
        {"name": "loop", "extras": {"okinawa": {"tags": ["a"]}}},
        mode=2,
    )
    shown = {"KHR_node_visibility": {"visible": True}}
    gltf["nodes"] += [
        {"name": "hip", "children": [5], "translation": [0, 1, 0], "rotation": [0, 0, 0, 1], "scale": [1, 2, 1]},
        {"camera": 0, "translation": [0, 0, 5], "extensions": {"KHR_lights_punctual": {"light": 0}} | shown},
        {"camera": 1},
    ]
    plain = gltf.add(
        "meshes", {"primitives": [{"attributes": {"POSITION": position}, "indices": indices, "material": 0}]}
    )
    gltf["nodes"] += [{"mesh": plain, "scale": [1, 1, 1], "extras": {"okinawa": keys}} for keys in OUR_KEYS]
    times = gltf.accessor([0, 1])
    tracks = [
        (4, "rotation", "LINEAR", [[0, 0, 0, 1], [0, 1, 0, 0]]),
        (5, "translation", "CUBICSPLINE", np.eye(6, 3)),
        (0, "weights", "STEP", [0, 1]),
    ]
    animation = {
        "samplers": [{"input": times, "interpolation": how, "output": gltf.accessor(keys)} for *_, how, keys in tracks],
        "channels": [{"sampler": at, "target": {"node": each[0], "path": each[1]}} for at, each in enumerate(tracks)],
    }
    moved = {"KHR_texture_transform": {"offset": [0.5, 0], "rotation": 1, "scale": [2, 2]}}
    pbr = {
        "baseColorFactor": [1, 1, 1, 0.5],
        "baseColorTexture": {"index": 0, "extensions": moved},
        "roughnessFactor": 0.5,
    }
    glass = {
        "KHR_materials_transmission": {"transmissionFactor": 0.5},
        "KHR_materials_emissive_strength": {"emissiveStrength": 2},
    }
    light = {
        "type": "spot",
        "color": [1, 1, 1],
        "intensity": 9,
        "range": 20,
        "spot": {"innerConeAngle": 0.1, "outerConeAngle": 1},
    }
    gltf.update(
        scenes=[{"name": "a", "nodes": [0, 1, 2, 4, *range(6, len(gltf["nodes"]))]}, {"nodes": [2]}],
        skins=[{"joints": [4, 5], "skeleton": 4, "inverseBindMatrices": gltf.accessor([np.eye(4)] * 2)}],
        animations=[animation],
        cameras=[
            {"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1, "zfar": 99}},
            {"type": "orthographic", "orthographic": {"xmag": 2, "ymag": 2, "znear": 0, "zfar": 9}},
        ],
        materials=[
            {"pbrMetallicRoughness": pbr, "alphaMode": "BLEND", "normalTexture": {"index": 0, "scale": 1}},
            {
                "emissiveFactor": [1, 0, 0],
                "alphaMode": "MASK",
                "alphaCutoff": 0.5,
                "doubleSided": True,
                "extensions": glass,
            },
        ],
        textures=[{"source": 0, "sampler": 0}],
        samplers=[{"magFilter": 9728, "minFilter": 9987, "wrapS": 33071}],
        images=[{"bufferView": gltf.view(_png()), "mimeType": "image/png"}, {"uri": "a.png"}],
        extensions={
            "KHR_lights_punctual": {"lights": [light]},
            "KHR_materials_variants": {"variants": [{"name": "b"}]},
        },
        extensionsUsed=[*draco, *variants, *glass, *moved, *shown, "KHR_lights_punctual", "EXT_meshopt_compression"],
    )
    return gltf


def samples(folder):
    """For each kind of file, the one to open and the one to damage."""
    files = {
        "a.png": _png(), "a.gltf": json.dumps(_rich_gltf()).encode(), "a.obj": OBJ.encode(), "a.mtl": MTL.encode(),
        "text.ply": ply(""), "binary.ply": ply("<"), "text.stl": STL_TEXT.encode(),
        "binary.stl": bytes(80) + b"\1\0\0\0" + np.eye(4, 3, dtype="<f4").tobytes() + bytes(2),
    }  # fmt: skip
    for name, data in files.items():
        (folder / name).write_bytes(data)
    load(folder / "a.gltf").save(folder / "a.glb")
    return {
        name: (folder / ("a.obj" if name in ("a.mtl", "a.png") else name), folder / name) for name in [*files, "a.glb"]
    }


def _choice(rng, items):
    return items[rng.integers(len(items))]


def _damaged_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        at, size = int(rng.integers(len(data) + 1)), int(rng.integers(1, 30))
        match rng.integers(8):
            case 0:
                del data[at : at + _choice(rng, [size, size, len(data)])]
            case 1:
                data[at:at] = data[int(rng.integers(len(data) + 1)) :][:size]
            case 2:
                data[at : at + 1] = rng.bytes(1)
            case 3:
                data[at - at % 4 : at - at % 4 + 4] = _choice(rng, FLOATS).tobytes()
            case 4:
                data[at:at] = _choice(rng, WORDS)
            case 5 if numbers := list(re.finditer(rb"-?[\d.]+", bytes(data[:20_000]))):
                data[slice(*_choice(rng, numbers).span())] = _choice(rng, WORDS)
            case _:
                data[at : at + 1] = bytes([_choice(rng, b"0123456789 ")])
    return bytes(data)


def _damaged_json(gltf, rng):
    for _ in range(rng.integers(1, 3)):
        places, waiting = [], [gltf]
        while waiting:
            holder = waiting.pop()
            for key in holder if isinstance(holder, dict) else range(len(holder)):
                # Views and buffers are many, and a fault in one soon ends the load.
                places += [(holder, key)] * (1 if key in ("buffer", "byteLength", "bufferView") else 4)
                waiting += [holder[key]] if isinstance(holder[key], dict | list) else []
        holder, key = _choice(rng, places)
        old, how = holder[key], rng.random()
        if isinstance(old, str) and ";base64," in old:
            data = base64.b64decode(old.partition(",")[2])
            holder[key] = "data:;base64," + base64.b64encode(_damaged_bytes(data, rng).ljust(len(data))).decode()
        elif how < 0.2:
            del holder[key]
        else:
            alike = [
                each for each in VALUES if how < 0.4 or isinstance(each, int | float) == isinstance(old, int | float)
            ]
            holder[key] = copy.deepcopy(_choice(rng, alike))
    return json.dumps(gltf).encode()


def exercise(path, renderer):
    """Returns whether it opened."""
    try:
        document = load(path)
    except LoadError as error:
        assert str(error).isprintable()
        assert path.name in str(error)
        return False
    inventory(document).to_json()
    scene = document.scene
    view = renderer.render(scene).draws.view
    document.variant = next(iter(document.variants), None)
    scene.seek(0.1)
    renderer.check(scene, view)
    for camera in (each for each in everything(scene.roots) if each.kind == "camera"):
        with suppress(SceneError):  # One that is scaled to nothing has no view.
            renderer.render(scene, view_through(*row_of(camera), view))
    with suppress(EditError):
        document.duplicate(scene.roots[:3])
    for write, name in ((document.save, "out.glb"), (document.export, "compact.glb"), (document.export, "out.obj")):
        with suppress(SaveError):
            write(path.with_name(name))
            if name == "out.glb":
                load(path.with_name(name))
    with suppress(EditError, SaveError):  # This save has something to prune.
        document.undo()
        document.delete(scene.roots[::2])
        document.save(path.with_name("pruned.glb"))
        load(path.with_name("pruned.glb"))
    return True


def trial(opened, damaged, seed, renderer):
    """If it raises, the damaged file is left to be looked at."""
    rng, original = np.random.default_rng(seed), damaged.read_bytes()
    as_json = damaged.suffix == ".gltf" and rng.random() < 0.9
    damaged.write_bytes(_damaged_json(json.loads(original), rng) if as_json else _damaged_bytes(original, rng))
    result = exercise(opened, renderer)
    damaged.write_bytes(original)
    return result


def main(seconds, first_seed=0):
    warnings.simplefilter("error", RuntimeWarning)
    faulthandler.enable()
    folder = Path(tempfile.mkdtemp(prefix="fuzz-"))
    ours = samples(folder)
    public = []
    for path in sorted(MODELS.glob("*/*")):
        if path.suffix in (".glb", ".gltf", ".obj") and path.stat().st_size < 60_000:
            (folder / path.parent.name).mkdir()
            for each in filter(Path.is_file, path.parent.iterdir()):
                (folder / path.parent.name / each.name).write_bytes(each.read_bytes())
            public.append((folder / path.parent.name / path.name,) * 2)
    kinds, counts, end = [*ours.values(), *[ours["a.gltf"]] * 9], [0, 0, 0], time.monotonic() + seconds
    print(f"Failing files are kept in {folder}", flush=True)
    with Renderer(32, 32) as renderer:
        for seed in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(first_seed)):
            opened, damaged = (
                public[seed // 4 % len(public)] if public and not seed % 4 else kinds[seed // 4 % len(kinds)]
            )
            original = damaged.read_bytes()
            faulthandler.dump_traceback_later(30, exit=True)
            try:
                counts[trial(opened, damaged, seed, renderer)] += 1
            except Exception as error:
                counts[2] += 1
                kept = damaged.rename(damaged.with_stem(f"failed-{seed}"))
                damaged.write_bytes(original)
                place = [each for each in traceback.extract_tb(error.__traceback__) if "packages" not in each.filename][
                    -1
                ]
                print(
                    f"{kept.relative_to(folder)} {Path(place.filename).name}:{place.lineno} {error!r:.200}", flush=True
                )
    print("{:,} refused, {:,} opened, {:,} failed".format(*counts))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
