"""What a contact sheet lists, and its figures."""

import numpy as np
import pytest
from support.files import CASE_VIEW
from support.scenes import BLUE, group, pane, scene_of

from okeditor.core.analysis.contact_sheet import Order, Query, contact_sheet, level_above, pair_sums, past_wrappers
from okeditor.core.data.tree_index import TreeIndex
from okeditor.core.traversal.search import Search


@pytest.mark.parametrize("reach", [1, 3, 60])  # How far back a parent can be: 1 gives chains, and 60 bushes.
def test_a_pair_counts_once_in_each_subtree_that_it_touches(reach):
    random, children = np.random.default_rng(reach), {}
    parent = np.array([-1 if node % 40 == 0 else random.integers(max(node - reach, 0), node) for node in range(100)])
    for node in np.flatnonzero(parent >= 0).tolist():
        children.setdefault(int(parent[node]), []).append(node)
    tree, pairs, values = (
        TreeIndex.of(parent, children),
        random.integers(100, size=(300, 2)),
        random.integers(9, size=300),
    )
    expected = np.zeros(100, int)
    for (first, second), value in zip(pairs.tolist(), values, strict=True):
        expected[list({*tree.lineage(first), *tree.lineage(second)})] += value
    assert pair_sums(tree, pairs, values).tolist() == expected.tolist()


def test_tiles_are_chosen_and_sorted(renderer):
    house = group("house", pane("near", 1), pane("far", -1, BLUE))
    yard = group("yard", *(pane(name, x=40, alpha=1) for name in ("rock 10", "Rock 2", "bush")))
    scene = scene_of(group("file", group("model", pane("lamp", x=-40, alpha=1), yard, house)))
    queue, findings = scene.queue(), renderer.check(scene, CASE_VIEW).findings
    ids = {name: node for node, name in enumerate(queue.names)}

    def names(**query):
        return [queue.names[node] for node in contact_sheet(queue, "okinawa", Query(**query), findings).nodes]

    assert past_wrappers(queue, None) == ids["model"]
    assert past_wrappers(queue, ids["yard"]) == ids["yard"]
    assert level_above(queue, ids["yard"]) == ids["model"]
    assert level_above(queue, ids["model"]) is None
    assert names(parent=ids["model"]) == ["lamp", "yard", "house"]
    assert names(parent=ids["model"], order=Order.ERROR) == ["house", "lamp", "yard"]
    assert names(parent=ids["model"], order=Order.TRIANGLES) == ["yard", "house", "lamp"]
    assert names(parent=ids["yard"], order=Order.NAME) == ["bush", "Rock 2", "rock 10"]
    assert names(parent=ids["yard"], search=Search("pass:blended")) == ["near", "far"]
    assert names(parent=ids["yard"], search=Search("pass:blended"), deep=True) == []
    assert names(deep=True) == ["lamp", "rock 10", "Rock 2", "bush", "near", "far"]
    sheet = contact_sheet(queue, "okinawa", Query(), findings)
    assert sheet.error_share[[ids[name] for name in ("file", "house", "near", "yard")]].tolist() == [1, 1, 1, 0]
    assert sheet.passes_of(ids["model"]) == [("opaque", False), ("blended", False)]
    assert sheet.passes_of(ids["near"]) == [("blended", True)]
    assert (sheet.triangles[ids["yard"]], sheet.draws[ids["yard"]]) == (6, 3)
