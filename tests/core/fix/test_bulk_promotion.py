import numpy as np
from support.scenes import group, pane, scene_of

from okeditor import Document
from okeditor.core.edit import hierarchy
from okeditor.core.fix.hierarchy_fixes import promote_and_centre


def test_promoting_many_at_once_gives_the_roots_and_places_of_one_at_a_time():
    def made():
        rng, objects = np.random.default_rng(3), [group(f"root {n}") for n in range(4)]
        for n in range(60):
            objects[rng.integers(len(objects))].attach(item := pane(f"pane {n}"))
            item.position, item.rotation = rng.normal(size=(2, 3))
            objects.append(item)
        document = Document(scene_of(*objects[:4]))
        return document, rng.choice(document.scene.traversal().nodes, 40, replace=False).tolist()

    (fast, nodes), (slow, _) = made(), made()
    with fast.edit("Promote"):
        list(promote_and_centre(fast.store, nodes))
    for node in sorted(nodes, key=lambda node: -len(slow.store.data.lineage(node))):
        hierarchy.promote(slow.store, [node])
    assert list(fast.scene.root_ids) == list(slow.scene.root_ids)
    assert set(nodes) <= set(fast.scene.root_ids)
    for ours, theirs in zip(
        *(each.store.snapshot().bounds(each.scene.traversal().nodes) for each in (fast, slow)), strict=True
    ):
        assert np.allclose(ours, theirs)
