from dataclasses import replace

import pytest
from support.files import CASE_VIEW, FAULTS

from okeditor import load
from okeditor.core.analysis.report import advice_on
from okeditor.core.engines.building import list_unsorted


def model(folder, *materials):
    """An OBJ with one triangle for each of these bodies of a material."""
    (folder / "a.mtl").write_text("".join(f"newmtl m{at}\n{body}\n" for at, body in enumerate(materials)))
    part = "o o{0}\nv 0 0 {0}\nv 1 0 {0}\nv 0 1 {0}\nusemtl m{0}\nf -3 -2 -1\n"
    (folder / "a.obj").write_text("mtllib a.mtl\n" + "".join(map(part.format, range(len(materials)))))
    return load(folder / "a.obj").scene


def conflicts(scene):
    return [each for each in advice_on(list_unsorted(scene.queue()))[0] if each.kind == "d-tr-conflict"]


def test_the_fault_says_that_threejs_draws_nothing(renderer):
    report = renderer.check(load(FAULTS / "mtl-d-one-tr-one.obj").scene, replace(CASE_VIEW, engine="threejs"))
    [advice] = report.advice
    assert "d 1 and Tr 1 disagree" in advice.message
    assert advice.message.endswith("three.js takes 0 and draws nothing.")
    assert advice.paths == ["/slab"]


# The alphas are those that MTLLoader of three.js r188 gives.
@pytest.mark.parametrize(
    ("body", "alpha"),
    [
        ("Tr 1\nd 1", "0 and draws nothing"),
        ("d 0\nTr 0", "0 and draws nothing"),
        ("d 0.75\nTr 0.5", "0.5"),
        ("Tr 0.5\nd 0.75", "0.75"),
        ("Tr 0.25\nd 1", "0.75"),
        ("d 0.5\nTr 0", "0.5"),
    ],
)
def test_a_conflict_names_the_alpha_in_threejs(tmp_path, body, alpha):
    [advice] = conflicts(model(tmp_path, body))
    assert advice.message.endswith(f"three.js takes {alpha}.")


@pytest.mark.parametrize("body", ["d 1\nTr 0", "d 0.33\nTr 0.666", "Tr 0.3", "Tr 7", "d 0.3", "d x\nTr 1", "d 1\nTr x"])
def test_values_that_agree_or_stand_alone_get_no_advice(tmp_path, body):
    assert conflicts(model(tmp_path, body)) == []


def test_materials_with_one_mistake_share_advice_until_their_alpha_is_edited(tmp_path):
    scene = model(tmp_path, *["d 1\nTr 1"] * 3, "d 1")
    [advice] = conflicts(scene)
    assert "'m0' and 2 more" in advice.message
    item = scene.find("/o0")
    item.set_material(replace(item.ranges[0].material, color=(1, 1, 1, 0.5)))
    assert conflicts(scene)[0].paths == ["/o1", "/o2"]
