"""The small scenes of the transmission test. In each, the first item is the outer or the nearer one."""

from functools import partial

from engines.building import SceneBuilder, box, pane

BLUE, RED = (0.6, 0.8, 1), (1, 0.25, 0.2)
_GLASS = {"extensions": {"KHR_materials_transmission": {"transmissionFactor": 1}}}
# An alpha, and the rest of the material.
KINDS = {
    "glass": (1, _GLASS | {"mode": "OPAQUE"}),
    "glass2": (1, _GLASS | {"mode": "OPAQUE", "doubleSided": True}),
    "blendglass": (0.6, _GLASS),
    "blendglass2": (0.6, _GLASS | {"doubleSided": True}),
    "fullblendglass": (1, _GLASS),
    "blend": (0.5, {}),
    "blend2": (0.5, {"doubleSided": True}),
    "opaque": (1, {"mode": "OPAQUE"}),
}
# Closed boxes, one inside the other; and two panes that partly overlap, both seen from the front.
NESTED = (box(2), (0, 0, 0)), (box(1), (0.1, -0.2, 0.15))
PANES = (pane(2), (-0.4, 0, 0.4)), (pane(1.6), (0.4, 0.1, -0.4))


def _scene(layout, *kinds):
    scene = SceneBuilder()
    for name, kind, color, (quads, at) in zip(("first", "second"), kinds, (BLUE, RED), layout, strict=False):
        alpha, members = KINDS[kind]
        scene.item(name, quads, scene.material(name, (*color, alpha), **members), translation=at)
    return scene


_IN = "glass/glass glass2/glass2 glass2/glass glass/glass2 glass/blend glass2/blend2 glass2/opaque blendglass2/blend2"
_BEHIND = (
    "glass/opaque glass/blend blend/glass blend/glass2 glass/blendglass blendglass/glass blendglass/blend "
    "blend/blendglass fullblendglass/blend fullblendglass/fullblendglass"
)
# A name that ends in 2 is two-sided.
GLASS_SCENES = {
    **{f"lone-{kind}": partial(_scene, NESTED, kind) for kind in ("glass", "glass2")},
    **{f"{b}-in-{a}": partial(_scene, NESTED, a, b) for a, b in (each.split("/") for each in _IN.split())},
    **{f"{b}-behind-{a}": partial(_scene, PANES, a, b) for a, b in (each.split("/") for each in _BEHIND.split())},
}
