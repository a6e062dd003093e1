import numpy as np
import pytest

from okeditor.core.data.tree_index import TreeIndex
from okeditor.core.store.store import Store


@pytest.mark.parametrize("seed", range(10))
def test_splicing_the_preorder_equals_building_it_again(seed):
    rng, store = np.random.default_rng(seed), Store()
    for node in store.add_nodes([""] * 800).tolist()[1:]:
        store.set_parent([node], int(rng.integers(-1, node // 3 + 1)))
    for _ in range(30):
        store.snapshot()
        store.add_nodes([""] * int(rng.integers(3)))
        for node, parent in rng.integers(store.data.nodes.count, size=(3, 2)).tolist():
            store.set_parent([node], -1 if node in store.data.lineage(parent) else parent, int(rng.integers(3)))
        spliced, rebuilt = (
            store.snapshot().tree,
            TreeIndex.of(store.data.nodes.parent[: store.data.nodes.count], store.data.children),
        )
        assert np.array_equal(spliced.order, rebuilt.order)
        assert np.array_equal(spliced.size, rebuilt.size)
        assert all(spliced.depth[node] == len(store.data.lineage(node)) - 1 for node in range(0, 800, 50))
