"""A recipe makes a plan's steps again, in another export of the model."""

import json
from pathlib import Path

import pytest
from support.files import CASE_VIEW, FAULTS
from support.scenes import BLUE, RED, group, pane, scene_of

import okeditor
from okeditor import Document, LoadError, Recipe, View, load

SAVED = Path(__file__).parents[2] / "saved"


def named(name, z, color, material):
    made = pane(name, z, color)
    made.edit_material(name=material)
    return made


def crossing(*extra, blue="blue", holder="g"):
    first, second = named("first", 0, RED, "red"), named("second", 0, BLUE, blue)
    first.rotation, second.rotation = (0, 0.5, 0), (0, -0.5, 0)
    return Document(scene_of(group(holder, first, second, *extra)))


def through_a_file(recipe, folder):
    recipe.save(folder / "recipe.json")
    return Recipe.load(folder / "recipe.json")


def test_it_takes_in_new_objects_with_the_same_materials_wherever_they_are(renderer, tmp_path):
    recipe = through_a_file(renderer.try_fix(crossing(), None, CASE_VIEW).plan.recipe, tmp_path)
    again = crossing(named("third", -3, RED, "red"), holder="renamed")
    repair = renderer.try_fix(again, recipe, CASE_VIEW)
    repair.apply(again)
    assert repair.plan.misfits == []
    assert renderer.check(again.scene, CASE_VIEW).wrong_pixels < repair.before / 100
    assert [each.kind for each in Recipe.of(again).steps] == ["presort"]
    again.undo()
    assert not Recipe.of(again).steps


def test_what_no_longer_fits_is_named(renderer, tmp_path):
    recipe = through_a_file(renderer.try_fix(crossing(), None, CASE_VIEW).plan.recipe, tmp_path)
    misfit = renderer.try_fix(crossing(blue="navy"), recipe, CASE_VIEW).plan.misfits[0]
    assert "no object has the material 'blue'" in misfit
    repair = renderer.try_fix(scene_of(pane("other")), recipe, CASE_VIEW)
    assert not repair.applied
    assert "left out" in repair.plan.misfits[0]


def test_a_merge_that_can_join_nothing_now_is_named(renderer, tmp_path):
    recipe, again = renderer.try_fix(crossing(), None, CASE_VIEW).plan.recipe, crossing()
    again.scene.find("/g/first").set_engine_settings("godot", sorting_offset=1)
    repair = renderer.try_fix(again, through_a_file(recipe, tmp_path), CASE_VIEW)
    assert repair.summary.startswith("No step of the recipe fits")
    assert "no two of its parts can be merged" in repair.plan.misfits[0]


def test_an_empty_recipe_does_not_keep_a_model_from_being_fixed(renderer):
    assert renderer.try_fix(crossing(), Recipe(()), CASE_VIEW).applied


def test_keeping_the_look_leaves_out_a_step_that_changes_it(renderer):
    recipe, document = Recipe.load(SAVED / "recipe-1.json"), load(FAULTS / "foliage-as-blend.gltf")
    repair = renderer.try_fix(document, recipe, View(eye=(0, 1, 6)), keep_look=True)
    assert [each.kind for each in repair.applied] == ["presort"]
    assert repair.plan.misfits[0].endswith("since it changes the look")


def test_an_object_that_has_moved_in_the_tree_is_found_by_its_name(renderer, tmp_path):
    def house(holder):
        return scene_of(group(holder, pane("near", 1), pane("far", -1, BLUE)))

    recipe, again = (
        through_a_file(renderer.try_fix(house("house"), None, CASE_VIEW).plan.recipe, tmp_path),
        house("home"),
    )
    assert okeditor.fix(again, CASE_VIEW, recipe=recipe).after == 0
    assert {each.name for each in again.roots} == {"home", "near", "far"}


def test_the_saved_sample_of_version_1_still_applies(renderer):
    recipe, document = Recipe.load(SAVED / "recipe-1.json"), load(FAULTS / "foliage-as-blend.gltf")
    plan = renderer.try_fix(document, recipe, engines=recipe.engines).plan
    assert ([each.kind for each in plan.steps], plan.misfits, plan.harms) == (["split-by-alpha", "presort"], [], [])
    assert plan.visible_error.after < plan.visible_error.before / 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved: saved.update(version=2), "version 2"),
        (lambda saved: saved.update(engines=["doom"]), "no engine 'doom'"),
        (lambda saved: saved.update(steps={}), "Expected `array`"),
        (lambda saved: saved["steps"][0].update(kind="run-code"), "kind 'run-code'"),
        (lambda saved: saved["steps"][0].update(level=7), "between 0 and 1"),
        (lambda saved: saved["steps"][0].update(method="eval"), "eval"),
        (lambda saved: saved["steps"][1].update(targets=[]), "at least one target"),
    ],
)
def test_a_damaged_recipe_is_refused_with_its_cause(tmp_path, change, message):
    change(saved := json.loads((SAVED / "recipe-1.json").read_text()))
    (path := tmp_path / "recipe.json").write_text(json.dumps(saved))
    with pytest.raises(LoadError, match=message):
        Recipe.load(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_reads_as_an_editor_on_windows_saves_it(tmp_path, encoding):
    (path := tmp_path / "recipe.json").write_text((SAVED / "recipe-1.json").read_text(), encoding, newline="\r\n")
    assert Recipe.load(path) == Recipe.load(SAVED / "recipe-1.json")
