import json

from support.looks import QUARTERS, matte, square_file

from okeditor import load

COAT = {
    "clearcoatFactor": 1,
    "clearcoatTexture": {"index": 0, "extensions": {"KHR_texture_transform": {"rotation": 1}}},
}
EXTENSIONS = {
    "KHR_materials_clearcoat": COAT,
    "KHR_materials_sheen": {"sheenColorFactor": [1, 0, 0]},
    "KHR_materials_transmission": {"transmissionFactor": 1},
    "KHR_materials_volume": {"thicknessFactor": 2},
    "ACME_<b>fur": {"length": 3},
}
BODY = {"extensions": {"ACME_body": {"mass": 2}}}


def test_what_is_not_drawn_is_listed_and_survives_edits(app, tmp_path):
    path = square_file(tmp_path, matte(extensions=EXTENSIONS), [QUARTERS], node=BODY)
    app.open(path)
    inspector = app.panels["inspector"]
    assert inspector.unsupported_extensions.isVisible()
    assert "Sheen" in inspector.unsupported_extensions.names.text()
    app.click_row("square")
    assert inspector.unsupported_extensions.names.text().splitlines() == [
        "ACME_<b>fur",
        "ACME_body",
        "Clearcoat (KHR_materials_clearcoat)",
        "Sheen (KHR_materials_sheen)",
        "Refraction; the volume's tint is drawn (KHR_materials_volume)",
    ]
    assert "approximated by alpha blending" in inspector.ranges.maps.text()
    inspector.ranges.numbers["transmission"].setFocus()
    app.keys("Ctrl+A")
    app.type("0.5\r")
    app.keys("Ctrl+S")
    app.qtbot.waitUntil(lambda: not app.context.document.dirty)
    saved = json.loads(path.read_text())
    assert saved["materials"][0]["extensions"] == EXTENSIONS | {
        "KHR_materials_transmission": {"transmissionFactor": 0.5}
    }
    assert saved["nodes"][0]["extensions"] == BODY["extensions"]

    load(path).export(tmp_path / "compact.gltf")
    assert (
        json.loads((tmp_path / "compact.gltf").read_text())["materials"][0]["extensions"]["KHR_materials_clearcoat"]
        == COAT
    )
    app.open("one-root.gltf")
    assert not inspector.unsupported_extensions.isVisible()
