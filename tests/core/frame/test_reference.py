"""The vectorised frame against a plain recursive walk, on random trees with random overrides."""

import numpy as np
import pytest
from support.scenes import everything, listing, scene_of, square

from okeditor import Material, Mesh, OkItem, OkObject, View

MATERIALS = [Material(), Material((1, 0, 0, 0.5)), Material(alpha_mode="mask"), Material(alpha_mode="additive"),
             Material(overlay=True), Material(transmission=0.5)]  # fmt: skip
EXTRA = square(0.5)


def random_object(rng, name, asked):
    says = {"name": name}
    hooks = {}
    if rng.random() < 0.25:
        says["draw"] = rng.random() < 0.6
        hooks["should_draw"] = lambda self: asked.append(name) or says["draw"]
    if rng.random() < 0.15:
        says["blended"] = rng.random() < 0.5
        hooks["is_blended"] = lambda self: says["blended"]
    if rng.random() < 0.15:
        says["passes"] = list(rng.random(2) < 0.6)
        hooks["draws_in_pass"] = lambda self, blended: says["passes"][blended]
    base = OkItem if rng.random() < 0.7 else OkObject
    if rng.random() < 0.1:
        says["extra"] = True
        hooks["draw_self"] = lambda self, queue: (base.draw_self(self, queue), queue.submit(EXTRA))
    made = type("Random", (base,), hooks)(name)
    made.says = says
    for _ in range(rng.integers(1, 4) if base is OkItem else 0):
        shape = square(rng.integers(2, 9) / 8)  # Eighths are exact, so that centres can tie.
        moved = Mesh(shape.positions + rng.integers(-1, 2, 3) * (rng.random() < 0.7), shape.indices)
        made.add_range(moved, material=MATERIALS[rng.integers(len(MATERIALS))])
    made.position = rng.integers(-2, 3, 3) * 3 * (rng.random() < 0.8)  # Whole numbers, for ties.
    made.rotation, made.scaling = rng.normal(size=3), [rng.choice([1, 1, 1, 0.5, -1.5, 0])] * 3
    return made


def in_frustum(world, meshes, view):
    points = np.vstack([mesh.positions for mesh in meshes]).astype(float)
    low, high = points.min(0), points.max(0)
    x, y, z = (world @ [*(low + high) / 2, 1])[:3] - view.eye
    radius = np.linalg.norm(world[:3, :3] @ (high - low)) / 2
    half_y = np.radians(view.fov / 2)
    half_x = np.arctan(np.tan(half_y) * view.size[0] / view.size[1])
    return z <= radius and all(
        abs(a) * np.cos(half) + z * np.sin(half) <= radius for a, half in ((x, half_x), (y, half_y))
    )


def reference(roots, view):
    draws = []

    def walk(node, world, render_pass):
        if not node.says.get("draw", True):
            return
        world, blended = world @ node.local_matrix, render_pass == "blended"
        ranges = node.ranges if isinstance(node, OkItem) else ()
        own = ["overlay" if r.material.overlay else "blended" if r.material.blends else "opaque" for r in ranges]
        mixed = "opaque" in own and "blended" in own
        is_blended = node.says.get("blended", "blended" in own)
        passes = node.says.get("passes", [mixed or not is_blended, mixed or is_blended])
        wanted = render_pass != "overlay" and passes[blended]
        if world[:3, :3].any():
            listed = list(enumerate(own))
            if blended and view:
                listed.sort(key=lambda each: (world @ [*ranges[each[0]].mesh.positions.mean(0), 1])[2])
            for index, kind in listed:
                chosen = kind == render_pass == "overlay" or (
                    wanted and kind != "overlay" and (not mixed or kind == render_pass)
                )
                if chosen and (view is None or in_frustum(world, [r.mesh for r in ranges], view)):
                    draws.append((render_pass, node.path, index))
            if wanted and "extra" in node.says and (view is None or in_frustum(world, [EXTRA], view)):
                draws.append((render_pass, node.path, len(own) + bool(blended and passes[0])))
        for child in node.children:
            walk(child, world, render_pass)

    nearest = sorted(roots, key=lambda root: np.linalg.norm(np.subtract(root.position, view.eye))) if view else roots
    for render_pass, listed in (("opaque", nearest), ("blended", nearest[::-1]), ("overlay", roots)):
        for root in listed:
            walk(root, root.parent.world_matrix if root.parent else np.eye(4), render_pass)
    return draws


@pytest.mark.parametrize("seed", range(60))
def test_frame_equals_the_recursive_walk(seed):
    rng, asked, objects, roots = np.random.default_rng(seed), [], [], []
    for number in range(rng.integers(1, 40)):
        made = random_object(rng, f"n{number}", asked)
        if objects and rng.random() < 0.7:
            objects[rng.integers(len(objects))].attach(made, int(rng.integers(3)))
        else:
            roots.append(made)
        objects.append(made)
    scene = scene_of(*roots)
    for _ in range(3):
        eye = (*rng.integers(-3, 4, 2), 9)
        view = View(eye=eye, target=(*eye[:2], 0), fov=rng.uniform(20, 80), size=(400, 300))
        asked.clear()
        assert listing(scene.draw(view)) == reference(scene.roots, view)

        def reached(node):
            return node.parent is None or (node.parent.says.get("draw", True) and reached(node.parent))

        assert asked == [node.name for node in everything(scene.roots) if "draw" in node.says and reached(node)]
        chosen, other = (objects[at] for at in rng.integers(len(objects), size=2))
        assert listing(chosen.draw()) == reference([chosen], None)

        chosen.move(*rng.integers(-2, 3, 3))
        other.says.update({"draw": not other.says["draw"]} if "draw" in other.says else {})
        if other not in everything([chosen]):
            other.attach(chosen)
