import pytest
from support.scenes import group, scene_of

from okeditor import Document, EditError, load
from okeditor.core.edit import renaming
from okeditor.core.edit.renaming import RenameRule

NAMES = ["Cube.001", "cube.002", "lamp {0}"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (RenameRule(".", r"\1"), [r"Cube\1001", r"cube\1002", "lamp {0}"]),
        (RenameRule("cube", "box"), ["Cube.001", "box.002", "lamp {0}"]),
        (RenameRule("cube", "box", match_case=False), ["box.001", "box.002", "lamp {0}"]),
        (RenameRule(r"(\w+)\.0+(\d)", r"\2\1", regex=True), ["1Cube", "2cube", "lamp {0}"]),
        (RenameRule(pattern="#{###}{x}{", start=98, step=2), ["#098{x}{", "#100{x}{", "#102{x}{"]),
        (RenameRule(".00", "", "{#}_{name}"), ["1_Cube1", "2_cube2", "3_lamp {0}"]),
    ],
)
def test_a_rule_gives_these_names(rule, expected):
    assert rule.new_names(NAMES) == expected


def test_renaming_is_one_step_that_is_saved_and_a_bad_rule_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(renaming, "MATCH_SECONDS", 0.02)
    Document(scene_of(group("a"), group("a" * 60 + "!"))).save(tmp_path / "names.glb")
    document = load(tmp_path / "names.glb")
    roots = document.scene.roots
    for find, replace, why in (("(", "", "not valid"), ("a", r"\3", "not valid"), ("(a|aa)+$", "", "too long")):
        with pytest.raises(EditError, match=why):
            document.rename(roots, find=find, replace=replace, regex=True)
    document.rename(roots, find="missing")
    assert not document.history.steps
    document.rename(roots[::-1], "part {##}")
    document.undo()
    assert roots[0].path == "/a"
    document.redo()
    document.save()
    assert [each.name for each in load(tmp_path / "names.glb").scene.roots] == ["part 02", "part 01"]
