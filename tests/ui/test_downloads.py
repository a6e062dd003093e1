from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from support.downloads import named_gltf, write_zip
from support.driver import LEFT, NONE

from okeditor import load


def drop(app, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    app.window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, LEFT, NONE))


def test_a_model_of_a_dropped_zip_is_chosen_reloaded_and_saved_beside_it(app, tmp_path):
    path = write_zip(
        tmp_path / "pack.zip", {name: named_gltf(name[-8:-5]) for name in ("ash.gltf", "elm.gltf", "trees/oak.gltf")}
    )

    def choose_oak(dialog):
        QTest.keyClicks(dialog.search, "A")
        QTest.keyClick(dialog.search, Qt.Key.Key_Down)
        QTest.keyClick(dialog.search, Qt.Key.Key_Return)

    app.answer(choose_oak)
    drop(app, path)
    app.qtbot.waitUntil(lambda: app.context.store.data.names == ["oak"], timeout=30_000)
    app.rest()
    assert "oak.gltf" in app.window.windowTitle()

    write_zip(path, {"ash.gltf": named_gltf("ash"), "trees/oak.gltf": named_gltf("old oak")})
    app.qtbot.waitUntil(lambda: app.context.store.data.names == ["old oak"], timeout=30_000)
    app.rest()

    before = path.read_bytes()
    app.activate()
    app.answer(lambda dialog: dialog.accept())
    app.keys("Ctrl+S")
    app.saved()
    assert load(tmp_path / "oak.glb").store.data.names == ["old oak"]
    assert path.read_bytes() == before
