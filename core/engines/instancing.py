"""What becomes of EXT_mesh_gpu_instancing in an engine whose loader ignores it: the node draws its mesh once."""

from collections.abc import Iterator

import numpy as np

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.advice import FrameCheck
from okeditor.core.diagnose.findings import Wording
from okeditor.core.diagnose.wording import first_and_more
from okeditor.core.frame.frame import Frame
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.core.traversal.submissions import Submission, with_meshes


def instanced_rows(queue: SceneQueue) -> Array:
    if (key := "instanced rows") not in queue.engine_cache:
        is_instanced = np.array([bool(each.origin and each.origin.instanced) for each in queue.primitives.meshes], bool)
        queue.engine_cache[key] = np.flatnonzero(is_instanced[queue.primitives.mesh[queue.primitive]])
    rows: Array = queue.engine_cache[key]
    return rows


def without_instances(queue: SceneQueue) -> SceneQueue:
    if not len(rows := instanced_rows(queue)):
        return queue
    single = [
        Submission(int(queue.node[row]), int(queue.render_pass[row]), -1, origin.instanced, queue.material(row))
        for row in rows.tolist()
        if (origin := queue.mesh(row).origin)
    ]
    primitive = queue.primitive.copy()
    primitives, transforms, primitive[rows] = with_meshes(queue.primitives, queue.transforms, single)
    return queue.view_specific(primitives=primitives, transforms=transforms, primitive=primitive)


def _lost_instances(frame: Frame, checkpoint: Checkpoint) -> Iterator[Array]:
    if isinstance(frame.queue, SceneQueue) and len(rows := instanced_rows(frame.queue.source)):
        yield rows


INSTANCING_IGNORED = FrameCheck(
    "instancing-ignored",
    _lost_instances,
    lambda frame, rows: Wording(
        f"The engine's loader ignores the GPU instances of {first_and_more(frame.queue, rows)}, "
        "and draws one copy at the object's origin.",
        "Export each instance as an object of its own.",
    ),
    caveat="GPU instances are lost",
)
