"""The files that tests read, and small ones that they write."""

import base64
import json
import os
from pathlib import Path

import numpy as np
import pytest

from okeditor import View

CASES = Path(__file__).parents[1] / "cases"
FAULTS = Path(__file__).parents[1] / "faults"
EXPECTED = json.loads((CASES / "expected.json").read_text())
CASE_VIEW = View(eye=(0, 0, 10), target=(0, 0, 0), fov=50, size=(256, 256), background=(0, 0, 0))
CASE_OPTIONS = ["--eye", "0,0,10", "--target", "0,0,0", "--fov", "50", "--size", "256x256", "--background", "0,0,0"]

MODELS = Path(os.environ.get("OKEDITOR_MODELS", Path(__file__).parents[3] / "shared" / "models"))
_NO_MODELS = "no public models: set OKEDITOR_MODELS to a folder of them"


def models(*suffixes):
    found = [pytest.param(path, id=path.parent.name) for path in sorted(MODELS.glob("*/*")) if path.suffix in suffixes]
    return found or [pytest.param(None, marks=pytest.mark.skip(reason=_NO_MODELS))]


def model(name):
    found = [path for path in MODELS.glob(f"{name}/*") if path.suffix in (".glb", ".gltf", ".obj")]
    return found[0] if found else pytest.skip(_NO_MODELS)


def triangle_gltf(**members):
    """One triangle in one node, with any member replaced."""
    data = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], "<f4").tobytes() + np.array([0, 1, 2, 0], "<u2").tobytes()
    return {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"name": "a", "mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 0]},
            {"bufferView": 1, "componentType": 5123, "count": 3, "type": "SCALAR"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 36}, {"buffer": 0, "byteOffset": 36, "byteLength": 6}],
        "buffers": [
            {"byteLength": 44, "uri": "data:application/octet-stream;base64," + base64.b64encode(data).decode()}
        ],
    } | members


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1))
    return path
