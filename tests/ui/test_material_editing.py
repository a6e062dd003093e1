"""Materials and textures in the window."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog
from support.animated import Builder, png
from support.driver import CTRL, LEFT, pixels
from support.files import write_json

from okeditor.ui.materials.commands import actions_on
from okeditor.ui.materials.texture_window import TextureWindow

HALF_CLEAR = [[[255, 0, 0, 255], [0, 0, 255, 0]]] * 2
GREEN = [[[0, 255, 0, 255]]]
LEAF = (-3, 0, 0)


@pytest.fixture
def model(app, tmp_path):
    """The left half of 'leaf' is red, and its right half is clear. 'stone' has no texture."""
    builder = Builder()
    (tmp_path / "leaf.png").write_bytes(png(HALF_CLEAR))
    builder.add(
        "nodes", name="leaf", mesh=builder.textured_pane(builder.texture(None, "leaf.png")), translation=[-2, 0, 0]
    )
    builder.add("nodes", name="stone", mesh=builder.textured_pane(None, (0, 0, 1, 1)), translation=[2.5, 0, 0])
    leaf, stone = builder.gltf["materials"]
    leaf.update(name="leaf", alphaMode="MASK")
    stone.update(name="<b>stone", doubleSided=False)
    del stone["pbrMetallicRoughness"]["baseColorTexture"]
    app.open(path := write_json(tmp_path / "model.gltf", builder.done()))
    return path


def in_dialog(app, *keys, text=""):
    app.qtbot.waitUntil(lambda: QApplication.activeModalWidget() is not None)
    dialog = QApplication.activeModalWidget()
    dialog.activateWindow()
    app.qtbot.waitUntil(dialog.isActiveWindow)
    QTest.keyClicks(dialog.focusWidget(), text)
    for key in (*keys, Qt.Key.Key_Return):
        QTest.keyClick(dialog.focusWidget(), key)
    app.activate()


def materials_of(app):
    return [each.ranges[0].material for each in app.context.scene.roots]


def type_into(app, field, text):
    field.setFocus()
    app.keys("Ctrl+A")
    app.type(f"{text}\r")


def test_several_materials_are_edited_assigned_and_merged(app, model):
    section, history, actions = (
        app.panels["inspector"].ranges,
        app.context.document.history,
        app.window.registry.qactions,
    )
    app.click_row("leaf")
    app.click_row("stone", CTRL)
    app.rest()
    two_sided, colour_map = section.flags["double_sided"], section.map_rows["texture"]
    assert section.name.name == "2 materials"
    assert (section.mode.currentIndex(), section.color.text(), colour_map.image.name) == (-1, "mixed", "mixed")
    assert two_sided.checkState() == Qt.CheckState.PartiallyChecked
    two_sided.setFocus()
    app.keys("Select")
    type_into(app, section.numbers["roughness"], "1/4")
    type_into(app, section.numbers["alpha_cutoff"], "0.3")
    QTest.mouseClick(colour_map.tune, LEFT)
    type_into(app, colour_map.settings.numbers["rotation"], "90")
    leaf, stone = materials_of(app)
    assert [(each.double_sided, each.roughness) for each in (leaf, stone)] == [(True, 0.25)] * 2
    assert (leaf.alpha_cutoff, stone.alpha_cutoff, stone.texture) == (0.3, 0.5, None)
    assert leaf.texture.transform == pytest.approx((0, 1, 0, -1, 0, 0))
    assert len(history.steps) == 4
    colour_map.settings.uv_set.setFocus()
    app.keys("Down")
    assert "has no UV set 1" in app.banner("edit")
    assert colour_map.settings.uv_set.currentIndex() == 0

    actions["material.merge"].trigger()
    in_dialog(app, Qt.Key.Key_Up)
    assert [each.name for each in materials_of(app)] == ["<b>stone"] * 2
    app.click_row("stone")
    app.viewport.setFocus()
    app.keys("M")
    in_dialog(app, text="LEA")
    assert [each.name for each in materials_of(app)] == ["<b>stone", "leaf"]
    {each.id: each for each in actions_on(app.workspace, materials_of(app)[:1])}["material.duplicate"].run()
    assert section.name.name == "<b>stone copy"
    actions["material.rename"].trigger()
    in_dialog(app, text="rock")
    assert [each.name for each in materials_of(app)] == ["<b>stone", "rock"]
    assert len(history.steps) == 8
    section.undrawn_header.click()
    type_into(app, section.undrawn.inputs["clearcoat"], "0.5")
    assert "Clearcoat" in app.panels["inspector"].unsupported_extensions.names.text()


def test_a_texture_is_chosen_opened_and_follows_its_file(app, model, tmp_path, monkeypatch):
    context, section = app.context, app.panels["inspector"].ranges
    app.click_row("leaf")
    app.rest()
    QTest.mouseClick(section.map_rows["texture"].image, LEFT)
    viewer = app.window.findChild(TextureWindow)
    app.qtbot.waitUntil(viewer.isActiveWindow)

    def seen(u, v=0.3):
        app.rest()
        place = viewer.view.place
        return pixels(viewer.view.grab().toImage())[
            int(place.y() + v * place.height()), int(place.x() + u * place.width())
        ].tolist()

    assert seen(0.25) == [255, 0, 0]
    assert viewer.uv_text.text() == "The UVs of 1 selected object."
    assert [255, 200, 50] in [seen(0.7 + step / viewer.view.place.width()) for step in (-1, 0, 1)]  # The diagonal.
    app.keys("C")
    assert seen(0.9) == [0, 0, 255]
    app.keys("A", "]")
    assert seen(0.9) == [128, 128, 128]
    assert viewer.cutoff_text.text() == "0.5 keeps 100.0%"
    viewer.cutoff.setFocus()
    app.keys("Right")
    app.rest()
    assert viewer.cutoff_text.text() == "0.51 keeps 0.0%"
    QTest.mouseClick(viewer.apply, LEFT)
    assert materials_of(app)[0].alpha_cutoff == 0.51
    app.keys("Ctrl+Z")
    assert materials_of(app)[0].alpha_cutoff == 0.5
    app.keys("Ctrl+Shift+Z")
    app.keys("T", "[", "M")
    before = viewer.view.place
    app.drag(viewer.view, QPoint(300, 300), QPoint(340, 300))
    assert viewer.view.place.x() == pytest.approx(before.x() + 40)
    app.keys("F")

    (tmp_path / "new.tmp").write_bytes(png(GREEN))
    (tmp_path / "new.tmp").replace(tmp_path / "leaf.png")
    app.qtbot.waitUntil(lambda: seen(0.25) == [0, 255, 0])
    app.activate()
    app.keys("Alt+9", "Alt+9", "Alt+9", "Alt+9", "Ctrl+Z")
    app.rest()
    assert app.window.modes.currentText() == "Base colour"
    app.qtbot.waitUntil(lambda: app.color(LEAF) == (0, 255, 0))
    assert materials_of(app)[0].alpha_cutoff == 0.5
    assert not context.document.dirty

    app.click_row("stone")
    assert viewer.uv_text.text() == "Nothing that is selected uses it."
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *arguments: (str(tmp_path / "leaf.png"), ""))
    QTest.mouseClick(section.map_rows["emissive_texture"].image, LEFT)
    app.rest()
    leaf, stone = materials_of(app)
    assert stone.emissive_texture.image is leaf.texture.image
    assert stone.emissive == (1, 1, 1)

    # It is repainted again while another document is shown.
    document = context.document
    app.keys("Ctrl+N")
    app.rest()
    assert not viewer.isVisible()
    (tmp_path / "leaf.png").write_bytes(png(HALF_CLEAR))
    app.keys("Ctrl+Tab")
    assert context.document is document
    app.qtbot.waitUntil(lambda: materials_of(app)[1].emissive_texture.image.size == (2, 2))


def test_a_comparison_follows_a_repainted_texture_and_save_as_and_has_the_only_wipe(app, model, tmp_path):
    comparison, context, files = app.panels["changes"].comparison, app.context, app.workspace.files

    def listed():
        app.rest()
        app.qtbot.waitUntil(lambda: comparison.differences is not None)
        return [each.name for each in comparison.differences]

    app.keys("C", "Ctrl+Shift+D")
    assert context.display.wipe is None
    assert listed() == []
    (tmp_path / "leaf.png").write_bytes(png(GREEN))
    app.qtbot.waitUntil(lambda: materials_of(app)[0].texture.image.size == (1, 1))
    context.edit(lambda: context.scene.find("/stone").move(1, 0, 0))
    assert listed() == ["/stone"]
    files.saving.save_to(tmp_path / "copy.gltf")
    assert listed() == []

    app.open(model)
    comparison.with_tab(files.tabs.all[0])
    assert listed() == ["/stone"]
    app.keys("C")
    assert comparison.wipe is None


def test_the_outline_follows_what_is_cut_out(app, model):
    app.context.set_display(bounds=False)
    app.click_row("leaf")
    for mode in ("mask", "blend"):
        app.context.scene.find("leaf").edit_material(alpha_mode=mode)
        app.rest()
        [columns] = np.nonzero((app.picture() == (255, 199, 51)).all(2).any(0))
        assert abs(columns.max() - app.point((-2, 0, 0)).x()) <= 3
