import itertools

import numpy as np
import pytest
from support.scenes import BLUE, alpha_texture, group, pane, scene_of, square

from okeditor import Material, Mesh, OkItem, load
from okeditor.core.analysis.report import advice_on
from okeditor.core.data.shapes import box
from okeditor.core.diagnose.alpha import AlphaReader
from okeditor.core.diagnose.coplanar import overlapping_boxes
from okeditor.core.engines.building import list_unsorted

HALF_CLEAR = np.repeat([[255] * 8 + [0] * 8], 16, axis=0)


def kinds(*roots):
    return [each.kind for each in advice_on(list_unsorted(scene_of(*roots).queue()))[0]]


def sampling(left, right, **options):
    uvs = [(left, 1), (right, 1), (right, 0), (left, 0)]
    return OkItem(
        "a", square(uvs=uvs), material=Material(alpha_mode="blend", texture=alpha_texture(HALF_CLEAR, **options))
    )


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: pane("a", alpha=1, alpha_mode="blend"), ["needless-blend"]),
        (lambda: pane("a", alpha=1, alpha_mode="blend", transmission=0.5), []),
        (lambda: pane("a", alpha=1, alpha_mode="additive"), []),
        (lambda: pane("a", alpha=0), ["invisible"]),
        (lambda: pane("a", alpha=0.5, texture=alpha_texture(HALF_CLEAR)), []),
        (lambda: pane("a", alpha=1, alpha_mode="blend", texture=alpha_texture(np.pad([[120]], 6))), []),
        (lambda: sampling(0, 0.5), ["needless-blend"]),
        (lambda: sampling(0.5, 1), ["invisible"]),
        (lambda: sampling(0, 1), ["cutout-as-blend"]),
        (lambda: sampling(1, 1.5), ["needless-blend"]),
        (lambda: sampling(1, 1.5, wrap=("mirror", "repeat")), ["invisible"]),
        (lambda: sampling(1, 9, wrap=("clamp", "clamp")), ["invisible"]),
        (lambda: group("only", pane("a"), pane("b", 1)), ["single-root"]),
    ],
)
def test_advice_follows_what_is_really_sampled(make, expected):
    assert kinds(make()) == expected


def test_an_invisible_mtl_material_points_at_d_and_tr(tmp_path):
    (tmp_path / "a.mtl").write_text("newmtl m\nTr 1\n")
    (tmp_path / "a.obj").write_text("mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    [advice], _ = advice_on(list_unsorted(load(tmp_path / "a.obj").scene.queue()))
    assert advice.kind == "invisible"
    assert "d and Tr" in advice.fix


@pytest.mark.parametrize("seed", range(30))
def test_a_hole_is_noticed_exactly_when_the_triangle_touches_it(seed):
    rng = np.random.default_rng(seed)
    uvs, weights = rng.uniform(-0.3, 1.3, (3, 2)), rng.dirichlet([0.4] * 3, 60_000)
    touched = {tuple(texel) for texel in np.floor(weights @ uvs * 6).astype(int) % 6}
    mesh, missed = Mesh(np.eye(3), uvs=uvs), 0
    for x, y in itertools.product(range(6), repeat=2):
        alpha = np.full((6, 6), 255)
        alpha[y, x] = 0
        noticed = not AlphaReader().of(mesh, Material(texture=alpha_texture(alpha))).all_one
        assert noticed or (x, y) not in touched
        missed += noticed and (x, y) not in touched
    assert missed <= 1  # Sampling can miss a sliver.


def turned(*children):
    parent = group("tilted", *children)
    parent.rotation, parent.position = (0.3, 0.7, 0.2), (40, 3, -9)
    return parent


def standing_box():
    item = OkItem("box", box(), material=Material(double_sided=True))
    item.position = (0, 0, 0.5)
    return item


@pytest.mark.parametrize(
    ("other", "fights"),
    [
        (lambda: pane("b", color=BLUE, alpha=1, half=1, x=1.5), True),
        (lambda: pane("b", color=BLUE, alpha=0.5, half=0.1, x=1), True),
        (lambda: pane("b", alpha=1, x=1), False),
        (lambda: pane("b", color=BLUE, alpha=1, x=4), False),
        (lambda: pane("b", 0.001, color=BLUE, alpha=1), False),
        (lambda: pane("b", color=BLUE, alpha=1, overlay=True), False),
        (standing_box, False),
    ],
)
def test_z_fighting_needs_one_plane_an_overlap_and_two_colours(other, fights):
    assert kinds(turned(pane("a", alpha=1), other())) == ["z-fighting"] * fights


def test_the_box_sweep_equals_testing_every_pair():
    rng = np.random.default_rng(1)
    low, groups = rng.uniform(0, 10, (400, 3)), rng.integers(3, size=400)
    high = low + rng.exponential(0.8, (400, 3))
    swept = sorted(
        tuple(sorted(pair)) for a, b in overlapping_boxes(low, high, groups) for pair in zip(a, b, strict=True)
    )
    pairs = itertools.combinations(range(400), 2)
    assert swept == [
        (a, b) for a, b in pairs if groups[a] == groups[b] and (low[a] <= high[b]).all() and (low[b] <= high[a]).all()
    ]
    assert len(swept) > 50
