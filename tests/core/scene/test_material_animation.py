"""KHR_animation_pointer on materials, and morph targets of colours and UVs."""

import copy

import numpy as np
import pytest
from support.animated import Builder
from support.files import CASE_VIEW, FAULTS
from support.scenes import differing

from okeditor import Document, load
from okeditor.core.formats.gltf.material_pointers import MATERIAL_PATHS

TEXELS = np.random.default_rng(1).integers(40, 256, (4, 4, 4))


def rich_material(builder, glossy):
    """One that has every property that can be animated."""

    def texture():
        return builder.texture(TEXELS) | {"extensions": {"KHR_texture_transform": {"rotation": 0.3, "scale": [2, -1]}}}

    builder.add("nodes", name="pane", mesh=builder.textured_pane(texture()))
    extensions = {
        "KHR_materials_emissive_strength": {"emissiveStrength": 2},
        "KHR_materials_transmission": {"transmissionFactor": 0.4, "transmissionTexture": texture()},
        "KHR_materials_volume": {"thicknessFactor": 1, "attenuationDistance": 2, "attenuationColor": [0.9, 0.2, 0.6]},
    }
    extensions["KHR_materials_volume"]["thicknessTexture"] = texture()
    if glossy:
        extensions["KHR_materials_pbrSpecularGlossiness"] = {
            "diffuseTexture": texture(),
            "specularGlossinessTexture": texture(),
        }
    material = builder.gltf["materials"][0]
    material["pbrMetallicRoughness"]["metallicRoughnessTexture"] = texture()
    material.update(normalTexture=texture(), occlusionTexture=texture(), emissiveTexture=texture())
    material.update(emissiveFactor=[0.1, 0, 0.1], alphaMode="MASK", extensions=extensions)


def fields(material):
    """Without what differs from one load to the next."""
    values = {name: value for name, value in vars(material).items() if name not in ("origin", "animation")}
    return {name: getattr(value, "transform", value) for name, value in values.items()}


@pytest.mark.parametrize("pointer", MATERIAL_PATHS)
def test_a_pointer_gives_the_material_that_a_file_with_that_value_has(tmp_path, pointer):
    builder, width = Builder(), MATERIAL_PATHS[pointer][1]
    rich_material(builder, "Glossiness" in pointer)
    static = copy.deepcopy(builder)
    *holders, key = pointer.split("/")
    holder = static.gltf["materials"][0]
    for name in holders:
        holder = holder[name]
    holder[key] = 0.625 if width == 1 else [0.625] * width
    builder.clip("a", (None, f"/materials/0/{pointer}", [0, 2], [[0.5] * width, [0.75] * width], "LINEAR"))
    scene, expected = builder.load(tmp_path).scene, fields(static.load(tmp_path).scene.draw()[0].material)
    assert fields(scene.draw()[0].material) != expected
    scene.seek(1)
    assert fields(scene.draw()[0].material) == expected


def alphas(document, times=(0, 0.5)):
    """Of each draw at each time."""
    found = []
    for time in times:
        document.scene.seek(time)
        found.append([round(each.material.color[3], 3) for each in document.scene.draw()])
    document.scene.reset()
    return found


def test_a_fade_is_drawn_and_changes_no_byte(renderer, tmp_path):
    document = load(FAULTS / "animated-alpha.gltf")
    at_rest = renderer.render(document.scene, CASE_VIEW).image
    document.scene.seek(0.5)
    assert differing(renderer.render(document.scene, CASE_VIEW).image, at_rest) > 0.02
    assert not document.notices
    document.save(tmp_path / "a.gltf")
    assert (tmp_path / "a.gltf").read_bytes() == (FAULTS / "animated-alpha.gltf").read_bytes()
    document.scene.reset()
    assert differing(renderer.render(document.scene, CASE_VIEW).image, at_rest) == 0


@pytest.mark.parametrize("way", ["unique", "export", "import", "paste"])
def test_a_copy_of_a_material_keeps_its_animation(validator, tmp_path, way):
    document, path = load(FAULTS / "animated-alpha.gltf"), tmp_path / "a.glb"
    expected = alphas(document)
    assert expected[0] != expected[1]
    if way == "export":
        document.export(path)
    else:
        if way == "unique":
            document.scene.roots[0].make_material_unique()
        else:
            source, document = document, Document()
            document.import_model(source) if way == "import" else document.paste(source.copy(source.scene.roots))
        assert alphas(document) == expected
        document.save(path)
    assert alphas(load(path)) == expected
    assert validator.new_errors(path, FAULTS / "animated-alpha.gltf") == []


def test_clips_that_animate_one_material_do_not_play_together(tmp_path):
    builder = Builder()
    builder.add("nodes", mesh=builder.pane([1, 0, 0, 0.5]))
    for name in ("in", "out"):
        builder.clip(name, (None, "/materials/0/alphaCutoff", [0, 1], [0, 1], "LINEAR"))
    assert [each.name for each in builder.load(tmp_path).scene.playing] == ["in"]


@pytest.mark.parametrize("animated", [False, True])
@pytest.mark.parametrize(
    ("name", "offset"), [("COLOR_0", [0, -0.5, 0, -1]), ("COLOR_0", [-1, 0, 3]), ("TEXCOORD_0", [0.5, 1])]
)
def test_a_morphed_attribute_draws_as_a_file_with_those_values_does(renderer, tmp_path, name, offset, animated):
    def picture(weight):
        """With None the offset is already in the attribute."""
        builder = Builder()
        values = {"COLOR_0": np.full((4, 4), 0.875), "TEXCOORD_0": np.array([[0.0, 1], [1, 1], [1, 0], [0, 0]])}
        if weight is None:
            values[name][:, : len(offset)] += 0.5 * np.array(offset)
            values["COLOR_0"] = values["COLOR_0"].clip(0, 1)
        attributes = {key: builder.accessor(each) for key, each in values.items()}
        targets = [{name: builder.accessor([offset] * 4)}]
        mesh = builder.textured_pane(builder.texture(TEXELS), (1, 1, 1, 0.9), attributes, targets=targets)
        builder.add("nodes", mesh=mesh, weights=[0 if animated else weight or 0])
        if animated and weight:
            builder.clip("morph", (0, "weights", [0, 1], [0, 1], "LINEAR"))
        scene = builder.load(tmp_path).scene
        renderer.render(scene, CASE_VIEW)
        scene.seek(weight or 0)
        return renderer.render(scene, CASE_VIEW).image

    assert differing(picture(0.5), picture(None)) == 0
    assert differing(picture(0.5), picture(0)) > 0.05
