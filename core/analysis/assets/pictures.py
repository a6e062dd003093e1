"""Small pictures of meshes, materials and textures.

Meshes and materials are drawn from the scene's own tables, so that the GPU keeps the geometry and textures that it has.
"""

from dataclasses import replace

import numpy as np
import PIL.Image

from okeditor.core.analysis.previews import filling_preview, smooth_image
from okeditor.core.data.arrays import Array
from okeditor.core.data.image import Image
from okeditor.core.data.material import PASSES, Material
from okeditor.core.data.shapes import sphere
from okeditor.core.data.traits import TraitTable
from okeditor.core.data.world_transforms import WorldTransforms
from okeditor.core.frame.view import View
from okeditor.core.render.backend import GlBackend
from okeditor.core.store.snapshot import Snapshot
from okeditor.core.traversal.collecting import build_queue
from okeditor.core.traversal.hooks import HookResults, Traversal
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.core.traversal.submissions import Submission, with_meshes

CHECKER_GREYS, CHECKER_SQUARES = (150, 205), 8


def _own_ranges(snapshot: Snapshot, node: int) -> SceneQueue:
    """Returns a queue of just this node's ranges, as a plain item with no hooks."""
    plain = replace(snapshot, traits=TraitTable(), invisible=frozenset())
    return build_queue(plain, Traversal(plain.tree, np.array([node])), HookResults(), ()).as_if_drawn(node)


def mesh_picture(backend: GlBackend, snapshot: Snapshot, user: int, picture: View) -> Array:
    return smooth_image(backend, filling_preview(backend, _own_ranges(snapshot, user), picture))


def material_picture(backend: GlBackend, snapshot: Snapshot, material: Material, picture: View) -> Array:
    """Shows it on a sphere. That needs a node to belong to, so the snapshot must have one."""
    ball = Submission(0, PASSES.index(material.render_pass), mesh=sphere(), material=material)
    primitives, transforms, added = with_meshes(snapshot.primitives, snapshot.transforms, [ball])
    at_origin = WorldTransforms.of(np.eye(4)[None], primitives.low[added], primitives.high[added])
    transforms = transforms.patched(primitives.transform[added], at_origin, len(transforms.radius))
    zero = np.zeros(1, np.int64)
    rows = {"primitive": added, "render_pass": primitives.render_pass[added], "range": zero, "root": zero}
    queue = replace(_own_ranges(snapshot, 0), primitives=primitives, transforms=transforms, **rows)  # type: ignore[arg-type]
    return smooth_image(backend, filling_preview(backend, queue, picture))


def texture_picture(image: Image, side: int) -> Array:
    """Shows it over a checkerboard, with its longer side this long."""
    pixels = image.preview
    step = max(max(pixels.shape[:2]) // (4 * side), 1)
    picture = PIL.Image.fromarray(np.ascontiguousarray(pixels[::step, ::step]))
    scale = side / max(picture.size)
    width, height = (max(round(each * scale), 1) for each in picture.size)
    picture = picture.resize((width, height), PIL.Image.Resampling.BOX)
    squares = (np.indices((height, width)) * CHECKER_SQUARES // side).sum(0) % 2
    checker = PIL.Image.fromarray(np.array(CHECKER_GREYS, np.uint8)[squares]).convert("RGBA")
    return np.asarray(PIL.Image.alpha_composite(checker, picture))
