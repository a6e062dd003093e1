import base64
import sys
from pathlib import Path

import numpy as np
import pytest
from support.downloads import png

from okeditor import LoadError, load
from okeditor.core.formats import limits
from okeditor.core.formats.imported.messages import ModelFile
from okeditor.core.formats.imported.process import NativeReader, describe_in_child
from okeditor.core.formats.load_context import LoadContext

pytest.importorskip("ufbx", reason="install the extra 'fbx'")

# Z is up, and the unit is 50 cm. Three nodes share one square, each with a material of its own.
FBX = f"""; FBX 7.4.0 project file
FBXHeaderExtension: {{
    FBXVersion: 7400
}}
GlobalSettings: {{
    Properties70: {{
        P: "UpAxis", "int", "Integer", "",2
        P: "UpAxisSign", "int", "Integer", "",1
        P: "FrontAxis", "int", "Integer", "",1
        P: "FrontAxisSign", "int", "Integer", "",-1
        P: "CoordAxis", "int", "Integer", "",0
        P: "CoordAxisSign", "int", "Integer", "",1
        P: "UnitScaleFactor", "double", "Number", "",50
    }}
}}
Objects: {{
    Geometry: 1, "Geometry::square", "Mesh" {{
        Vertices: *12 {{
            a: 0,0,0,1,0,0,1,1,0,0,1,0
        }}
        PolygonVertexIndex: *4 {{
            a: 0,1,2,-4
        }}
        LayerElementUV: 0 {{
            MappingInformationType: "ByPolygonVertex"
            ReferenceInformationType: "Direct"
            UV: *8 {{
                a: 0,0,1,0,1,1,0,1
            }}
        }}
    }}
    Model: 2, "Model::window", "Mesh" {{
        Properties70: {{
            P: "Lcl Translation", "Lcl Translation", "", "A",2,0,6
        }}
    }}
    Model: 3, "Model::leaf", "Mesh" {{
    }}
    Model: 4, "Model::lost", "Mesh" {{
    }}
    Material: 5, "Material::glass", "" {{
        ShadingModel: "lambert"
        Properties70: {{
            P: "TransparentColor", "Color", "", "A",0.75,0.75,0.75
            P: "TransparencyFactor", "Number", "", "A",1
        }}
    }}
    Material: 6, "Material::leaf", "" {{
        ShadingModel: "phong"
    }}
    Material: 7, "Material::lost", "" {{
        ShadingModel: "phong"
    }}
    Texture: 8, "Texture::color", "" {{
        RelativeFilename: "inside.png"
    }}
    Video: 9, "Video::color", "Clip" {{
        RelativeFilename: "inside.png"
        Content: ,
        "{base64.b64encode(png((10, 20, 30))).decode()}"
    }}
    Texture: 10, "Texture::mask", "" {{
        RelativeFilename: "C:\\art\\Mask.png"
    }}
    Texture: 11, "Texture::secret", "" {{
        RelativeFilename: "../.private/secret.png"
    }}
}}
Connections: {{
    C: "OO",2,0
    C: "OO",3,2
    C: "OO",4,0
    C: "OO",1,2
    C: "OO",1,3
    C: "OO",1,4
    C: "OO",5,2
    C: "OO",6,3
    C: "OO",7,4
    C: "OO",9,8
    C: "OP",8,6, "DiffuseColor"
    C: "OP",10,6, "TransparentColor"
    C: "OP",11,7, "TransparencyFactor"
}}
"""


def test_an_fbx_opens_and_survives_saving(tmp_path):
    for name in ("model/textures/mask.png", ".private/secret.png"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(png((90,)))
    (path := tmp_path / "model" / "a.FBX").write_text(FBX)
    opened = load(path)
    assert len(set(opened.store.data.meshes)) <= 2, "instances share a mesh"
    opened.save(tmp_path / "model" / "a.glb")
    for document in (opened, load(tmp_path / "model" / "a.glb")):
        assert np.allclose(document.scene.find("/window/leaf").world_matrix @ (0, 2, 0, 1), (1, 3, -1, 1))
        glass, leaf = document.store.data.materials[:2]
        assert (glass.alpha_mode, glass.color[3]) == ("blend", 0.25)
        assert (leaf.alpha_mode, leaf.texture.image.pixels[0, 0].tolist()) == ("blend", [10, 20, 30, 90])
        assert "secret.png" in document.scene.queue().blockers()[0]


def test_a_damaged_file_and_a_missing_package_are_explained(tmp_path, monkeypatch):
    (path := tmp_path / "a.fbx").write_bytes(b"Kaydara FBX Binary  \0\x1a\0\xe8\x1c\0\0\xff\xff")
    with pytest.raises(LoadError, match="damaged, or not FBX"):
        load(path)
    monkeypatch.setitem(sys.modules, "ufbx", None)
    with pytest.raises(LoadError, match='pip install "ufbx=='):
        load(path)


@pytest.mark.parametrize(
    ("code", "seconds", "cause"), [("os.abort()", 60, "crashed"), ("time.sleep(600)", 0.1, "no progress")]
)
def test_a_reader_that_crashes_or_hangs_costs_only_the_load(tmp_path, monkeypatch, code, seconds, cause):
    (tmp_path / "faulty.py").write_text(f"import os, time\ndef describe(file, link):\n    {code}")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(limits, "READER_SECONDS", seconds)
    with pytest.raises(LoadError, match=cause):
        describe_in_child(NativeReader("FBX", "faulty", "os", ""), ModelFile(Path("a"), b""), LoadContext(Path("a")))
