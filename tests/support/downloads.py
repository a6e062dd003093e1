"""Small files in the forms that people download: zips, USD and FBX."""

import io
import json
import zipfile

import numpy as np
import PIL.Image

from support.files import triangle_gltf


def png(color, size=(2, 2)):
    file = io.BytesIO()
    PIL.Image.new({1: "L", 3: "RGB", 4: "RGBA"}[len(color)], size, color).save(file, "PNG")
    return file.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def write_zip(path, files):
    path.write_bytes(zipped(files))
    return path


def gltf_with_side_files(texture="textures/bark.png", name="a"):
    """Returns the text of a blended triangle that names scene.bin and a texture, and the bytes of scene.bin."""
    data = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], "<f4").tobytes() + np.array([0, 1, 2, 0], "<u2").tobytes()
    gltf = triangle_gltf(
        nodes=[{"name": name, "mesh": 0}],
        buffers=[{"byteLength": 44, "uri": "scene.bin"}],
        images=[{"uri": texture}],
        textures=[{"source": 0}],
        materials=[{"alphaMode": "BLEND", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
    )
    gltf["meshes"][0]["primitives"][0]["material"] = 0
    return json.dumps(gltf), data


def named_gltf(name):
    return json.dumps(triangle_gltf(nodes=[{"name": name, "mesh": 0}]))


def usda(text):
    """USD wants each statement of a prim to end with its line."""
    return "#usda 1.0\n" + text.replace("}", "\n}\n")


def usd_square(name, body="", metadata=""):
    return f"""def Mesh "{name}" ({metadata}) {{
        point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
        int[] faceVertexCounts = [4]
        int[] faceVertexIndices = [0, 1, 2, 3]
        texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "vertex")
        uniform token subdivisionScheme = "none"
        {body}
    }}\n"""


def usd_material(path, inputs="", **textures):
    """`textures` has a file, an output and more of the texture's own lines for each input that has one."""
    links = "".join(
        f"{'color3f' if output == 'rgb' else 'float'} inputs:{name}.connect = <{path}/{name}.outputs:{output}>\n"
        for name, (_, output, _) in textures.items()
    )
    nodes = "".join(
        f"""def Shader "{name}" {{
            uniform token info:id = "UsdUVTexture"
            asset inputs:file = @{file}@
            {"float3" if output == "rgb" else "float"} outputs:{output}
            {more}
        }}\n"""
        for name, (file, output, more) in textures.items()
    )
    return f"""def Material "{path.rpartition("/")[2]}" {{
        token outputs:surface.connect = <{path}/surface.outputs:surface>
        def Shader "surface" {{
            uniform token info:id = "UsdPreviewSurface"
            token outputs:surface
            {inputs}
            {links}
        }}
        {nodes}
    }}\n"""
