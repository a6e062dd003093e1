"""Whatever the scene, a plan is within its budget, saves as a valid file, does what it says, and can be undone."""

import os

import numpy as np
import pytest
from support.scenes import alpha_texture, group, listing, scene_of, square

from okeditor import Document, Material, Mesh, OkItem, Renderer, load
from okeditor.core.data.shapes import box
from okeditor.core.diagnose.exact import visible_error

SEEDS = range(int(os.environ.get("OKEDITOR_PLAN_SEEDS", "4")))
ENGINES = ("okinawa", "threejs", "babylon", "godot")


def random_document(random):
    def material(at):
        texture = alpha_texture(random.choice([0, 120, 255], (4, 4))) if random.random() < 0.4 else None
        color = (*random.random(3), random.choice([0.3, 0.6, 0.95, 1]))
        sides, name = random.random() < 0.6, random.choice(["", "glass", f"paint {at}"])
        return Material(color, name=str(name), alpha_mode="blend", double_sided=bool(sides), texture=texture)

    materials, items = [material(at) for at in range(random.integers(1, 4))], []
    soup = Mesh(random.normal(size=(9, 3)), uvs=random.random((9, 2)))
    for _ in range(random.integers(1, 6)):
        item = OkItem(
            "part", [square(1), box(), soup][random.integers(3)], material=materials[random.integers(len(materials))]
        )
        item.position, item.rotation = random.normal(size=3) * random.choice([0, 0.5, 50]), random.uniform(0, 6, 3)
        item.scaling = random.choice([-1, 0, 0.001, 1, 1, 1, 2, 2], 3)
        items.append(item)
    return Document(scene_of(*items[:1], group("g", *items[1:])))


@pytest.fixture(scope="module")
def small():
    with Renderer(96, 72) as made:
        yield made


@pytest.mark.parametrize("seed", SEEDS)
def test_a_plan_keeps_its_word(small, validator, tmp_path, seed):
    random = np.random.default_rng(seed)
    random_document(random).save(tmp_path / "a.glb")
    original, document = load(tmp_path / "a.glb"), load(tmp_path / "a.glb")
    engines = ENGINES if seed % 5 == 4 else [ENGINES[seed % 4]]
    repair = small.try_fix(document, None, engines=engines, with_code=seed % 3 == 2 and len(engines) == 1)
    before = listing(document.scene.draw(repair.views[0].view))
    repair.apply(document)
    document.save(tmp_path / "b.glb", tidy=True)
    assert validator.new_errors(tmp_path / "b.glb", tmp_path / "a.glb") == []
    assert repair.plan.is_within_budget
    assert not repair.plan.harms

    saved, error = load(tmp_path / "b.glb"), 0
    for view in (each.view for each in repair.views):
        error += int(
            visible_error(small.render(saved.scene, view).image, small.check(original.scene, view).exact).sum()
        )
    said = repair.plan.errors[repair.engine]
    assert error == pytest.approx(said.after, abs=0.02 * said.before + 500)
    if repair.applied:
        document.undo()
    assert listing(document.scene.draw(repair.views[0].view)) == before
