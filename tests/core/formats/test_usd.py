import numpy as np
import pytest
from support.downloads import png, usd_material, usd_square, usda, write_zip, zipped

from okeditor import LoadError, load

pytest.importorskip("pxr", reason="install the extra 'usd'")

HEADER = '(\nupAxis = "Z"\nmetersPerUnit = 0.5\n{}\n)\n'
BOUND = 'prepend apiSchemas = ["MaterialBindingAPI"]'
SHEAR = np.array([[1, 1, 0, 3], [0, 1, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1]])
TO_METRES = np.array([[0.5, 0, 0, 0], [0, 0, 0.5, 0], [0, -0.5, 0, 0], [0, 0, 0, 1]])

SCENE = f"""
def Scope "M" {{
    {usd_material("/M/glass", "float inputs:opacity = 0.25", diffuseColor=("color.png", "rgb", ""))}
    {
    usd_material(
        "/M/leaf",
        "float inputs:opacityThreshold = 0.4",
        diffuseColor=("color.png", "rgb", ""),
        opacity=("grey.png", "r", "float4 inputs:scale = (0.5, 1, 1, 1)"),
        roughness=("color.png", "b", ""),
    )
}
}}
class "tile" {{ {usd_square("face")} }}
def Xform "a" (instanceable = true; references = </tile>; {BOUND}) {{ rel material:binding = </M/glass> }}
def Xform "b" (instanceable = true; references = </tile>; {BOUND}) {{
    rel material:binding = </M/leaf>
    matrix4d xformOp:transform = {tuple(map(tuple, SHEAR.T.tolist()))}
    uniform token[] xformOpOrder = ["xformOp:transform"]
}}
def Mesh "parts" {{
    point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
    int[] faceVertexCounts = [3, 3]
    int[] faceVertexIndices = [0, 1, 2, 0, 2, 3]
    uniform token orientation = "leftHanded"
    float[] primvars:displayOpacity = [0.5]
    def GeomSubset "first" ({BOUND}) {{
        uniform token familyName = "materialBind"
        int[] indices = [0]
        rel material:binding = </M/leaf>
    }}
}}
def PointInstancer "row" {{
    rel prototypes = </row/kinds/box>
    int[] protoIndices = [0, 0, 0]
    int64[] invisibleIds = [1]
    point3f[] positions = [(0, 0, 0), (4, 0, 0), (8, 0, 2)]
    over "kinds" {{ def Xform "box" {{ def Cube "cube" {{}} }} }}
}}
def Plane "floor" {{
    double width = 4
    double length = 6
}}
def Sphere "hidden" {{ token visibility = "invisible" }}
def Cube "helper" {{ uniform token purpose = "guide" }}
def Camera "camera" {{}}
def SphereLight "lamp" {{}}
"""


def parts_of(document, path):
    """Returns the mesh and the material of each primitive."""
    data = document.store.data
    rows = data.primitives_of(document.scene.queue().paths.find(path))
    return [(data.meshes[data.primitives.mesh[row]], data.materials[data.primitives.material[row]]) for row in rows]


def test_a_usdz_opens_and_survives_saving(tmp_path, validator):
    files = {"s.usda": usda(HEADER.format("") + SCENE), "color.png": png((10, 20, 30, 40)), "grey.png": png((200,))}
    opened = load(write_zip(tmp_path / "s.usdz", files))
    assert opened.scene.queue().blockers() == []
    assert "lights" in opened.save(tmp_path / "s.glb")[-1]
    assert validator.errors(tmp_path / "s.glb") == []
    for document in (opened, load(tmp_path / "s.glb")):
        find = document.scene.find
        assert [each.name for each in document.scene.roots] == [
            "a", "b shear", "parts", "row", "floor", "hidden", "camera", "lamp",
        ]  # fmt: skip
        assert np.allclose(find("/b shear/b/face").world_matrix, TO_METRES @ SHEAR, atol=1e-6)
        assert np.allclose([each.world_matrix[:3, 3] for each in find("/row").children], [(0, 0, 0), (4, 1, 0)])
        assert [each.name for each in find("/row").children[1].children] == ["cube"]
        assert not find("/hidden").visible
        assert document.scene.objects_of("camera") == [find("/camera")]
        assert np.ptp(parts_of(document, "/floor")[0][0].positions, axis=0).tolist() == [4, 6, 0]

        [(mesh, glass)], [(_, leaf)] = parts_of(document, "/a/face"), parts_of(document, "/b shear/b/face")
        assert mesh.uvs.tolist() == [[0, 1], [1, 1], [1, 0], [0, 0]]
        assert (glass.alpha_mode, glass.color[3]) == ("blend", 0.25)
        assert glass.texture.image.pixels[0, 0].tolist() == [10, 20, 30, 255], "its alpha is not connected"
        assert (leaf.alpha_mode, leaf.alpha_cutoff) == ("mask", pytest.approx(0.4))
        assert leaf.texture.image.pixels[0, 0].tolist() == [10, 20, 30, 100]
        assert leaf.metallic_roughness_texture.image.pixels[0, 0, 1] == 30

        (first, first_material), (_, rest) = parts_of(document, "/parts")
        a, b, c = first.positions[first.indices]
        assert np.cross(b - a, c - a)[2] < 0
        assert (first_material.name, rest.color[3]) == ("leaf", 0.5)
    assert parts_of(opened, "/a/face")[0][0] is parts_of(opened, "/b shear/b/face")[0][0]


def test_layers_and_textures_obey_the_rules_of_reach(tmp_path):
    folder, private = tmp_path / "project" / "model", tmp_path / "project" / ".private"
    (folder / "parts").mkdir(parents=True)
    private.mkdir()
    secret = usda('(defaultPrim = "p")\ndef "p" { def Cube "secret" {} }')
    (private / "secret.usda").write_text(secret)
    (private / "secret.png").write_bytes(png((1, 2, 3, 4)))
    (folder / "link.usda").symlink_to(private / "secret.usda")
    (folder / "parts" / "sub.usda").write_text(
        usda('def "sub" (payload = @./leaf.usdz@</leaf>) {} def "by_variable" (payload = @VARIABLE@) {}').replace(
            "VARIABLE", "`${SECRET}`"
        ),
        "utf-16",
    )
    inner = f'def "leaf" {{ {usd_square("face", "rel material:binding = </leaf/m>", BOUND)} '
    inner += usd_material("/leaf/m", opacity=("0/a.png", "a", "")) + "}"
    (folder / "parts" / "leaf.usdz").write_bytes(zipped({"l.usda": usda(inner), "0/a.png": png((0, 0, 0, 77))}))
    names = ["../.private/secret.usda", str(private / "secret.usda"), "link.usda", "http://localhost:9/a.usda"]
    names += ['`"../.private/" `', "../.private/secret.usda:SDF_FORMAT_ARGS:a=b", "cache.abc"]
    text = HEADER.format(
        "subLayers = [@Parts\\sub.usda@, @../.private/./secret.usda@]\n"
        f'expressionVariables = {{ string SECRET = "{private.as_posix()}/secret.usda" }}'
    )
    text += "".join(f'def "r{at}" (references = @{name}@) {{}}\n' for at, name in enumerate(names))
    text += usd_square("face", "rel material:binding = </m>", BOUND)
    text += usd_material("/m", opacity=("../.private/secret.png", "a", ""))
    text += """def "choice" (variants = { string v = "one" } prepend variantSets = "v") { variantSet "v" = {
        "one" (payload = @../.private//secret.usda@) {}
        "other" (payload = @unused.usda@) {} } }
    def "clip" (clips = { dictionary default = { string templateAssetPath = "../.private/secret.#.usda" } }) {}
    def BasisCurves "hair" {}
    def Cube "odd" { rel material:binding = </mdl> }
    def Material "mdl" {}
    """
    (folder / "a.usda").write_text(usda(text))
    document = load(folder / "a.usda")
    assert "secret" not in document.store.data.names
    assert parts_of(document, "/sub/face")[0][1].texture.image.pixels[0, 0, 3] == 77
    blockers = "\n".join(document.scene.queue().blockers())
    expected = [*names[:4], "cache.abc", "/./secret", "//secret", "secret.png", "value clips", "BasisCurves", "'mdl'"]
    assert [each for each in expected if each not in blockers] == []
    assert "unused.usda" not in blockers
    assert folder / "parts" / "leaf.usdz" in document.inputs


def test_a_skin_is_posed_and_an_animation_keeps_see_through_parts_from_passing(tmp_path):
    skin = """int[] primvars:skel:jointIndices = [0] (elementSize = 1)
        float[] primvars:skel:jointWeights = [1] (elementSize = 1)
        float[] primvars:displayOpacity = [0.5]
        rel skel:skeleton = </root/bones>"""
    identity = "[((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))]"
    text = f"""#usda 1.0\n(metersPerUnit = 1)
    def SkelRoot "root" {{
        def Skeleton "bones" (prepend apiSchemas = ["SkelBindingAPI"]) {{
            uniform token[] joints = ["hip"]
            uniform matrix4d[] bindTransforms = {identity}
            uniform matrix4d[] restTransforms = {identity}
            rel skel:animationSource = </root/walk>
        }}
        def SkelAnimation "walk" {{
            uniform token[] joints = ["hip"]
            float3[] translations.timeSamples = {{ 0: [(5, 0, 0)], 9: [(7, 0, 0)] }}
            quatf[] rotations = [(1, 0, 0, 0)]
            half3[] scales = [(1, 1, 1)]
        }}
        {usd_square("skin", skin, 'prepend apiSchemas = ["SkelBindingAPI"]')}
    }}"""
    files = {"body.usd": "#usda 1.0\n(metersPerUnit = 1; subLayers = [@parts/body.usda@])", "parts/body.usda": text}
    document = load(write_zip(tmp_path / "a.zip", files))
    corner = document.scene.find("/root/skin").world_matrix @ (*parts_of(document, "/root/skin")[0][0].positions[0], 1)
    assert corner.tolist() == [5, 0, 0, 1]
    assert "animation is not read" in document.scene.queue().blockers()[0]


def ten_instances(level):
    instances = "".join(f'def "i{at}" (instanceable = true; references = </l{level - 1}>) {{}}' for at in range(10))
    return f'class "l{level}" {{ {instances} }}'


NESTED = 'class "l0" { def Cube "c" {} }' + "".join(map(ten_instances, range(1, 10)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("def Xform {", "damaged: line 2"), (NESTED.replace("true", "false"), "more nodes than the limit")],
    ids=["syntax", "a billion references"],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "a.usda").write_text(usda(text))
    with pytest.raises(LoadError, match=cause):
        load(tmp_path / "a.usda")
