"""Every kind of edit, on objects chosen by a random generator."""

import numpy as np

from okeditor import Material, OkItem
from support.scenes import alpha_texture, everything

KEEP_THE_PICTURE = ("reparent", "promote", "group", "ungroup", "set_origin", "rename", "extras", "unique", "reorder")
EDITS = (
    *KEEP_THE_PICTURE,
    "move",
    "turn",
    "stretch",
    "delete",
    "duplicate",
    "paste",
    "cut",
    "add",
    "material",
    "assign",
)


def random_edit(document, rng, kind):
    """Makes one edit of this kind, as one undo step. It raises an EditError if the edit is refused."""
    objects = list(everything(document.scene.roots))
    if not objects:
        document.add("box")
        return
    a, b, c = (objects[at] for at in rng.integers(len(objects), size=3))
    items = [each for each in objects if isinstance(each, OkItem) and each.ranges]
    item = items[rng.integers(len(items))] if items else document.add("box")
    mode = str(rng.choice(["opaque", "mask", "blend", "additive"]))
    with document.edit(kind):
        match kind:
            case "reparent":
                document.reparent([a, c], b, int(rng.integers(3)))
            case "reorder":
                a.reparent(a.parent, 0)
            case "promote":
                document.promote([a, b])
            case "group":
                document.group([a, b])
            case "ungroup":
                document.ungroup([a])
            case "set_origin":
                a.set_origin()
            case "rename":
                a.name = str(rng.choice(["", "twin", "a/b", "größe [1]"]))
            case "extras":
                a.extras = {"n": int(rng.integers(9))}
            case "unique":
                item.make_material_unique(0)
            case "move":
                a.move(*rng.normal(size=3) * 0.2)
            case "turn":
                a.rotate(*rng.normal(size=3) * 0.5)
            case "stretch":
                a.scaling = np.multiply(a.scaling, rng.uniform(0.6, 1.5, 3) * (1, 1, rng.choice([1, 1, -1])))
            case "delete":
                a.delete()
            case "duplicate":
                document.duplicate([a, b])
            case "paste":
                document.paste(document.copy([a]), b)
            case "cut":
                document.paste(document.cut([a]))
            case "add":
                document.add(str(rng.choice(["group", "box", "cone", "camera", "spot light"])), a)
            case "material":
                flags = dict(zip(("double_sided", "depth_write", "unlit"), map(bool, rng.random(3) < 0.4), strict=True))
                item.edit_material(0, color=tuple(rng.random(4)), alpha_mode=mode, alpha_cutoff=0.3, **flags)
            case "assign":
                item.set_material(Material(alpha_mode=mode, texture=alpha_texture(rng.integers(256, size=(4, 4)))), 0)
