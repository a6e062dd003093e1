"""Another engine's sort, as a render listener: by the depth of each object's origin, in buckets of two units.

Open it with `okeditor examples/listener.py`. Two panes share a bucket, and the Findings panel shows what that costs.
"""

import okeditor
from okeditor import Material, Mesh, OkCamera, OkItem, OkScene, RenderListener, RenderQueues

PANE = Mesh([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], [0, 1, 2, 0, 2, 3])


class BucketSort(RenderListener):
    def fill_queues(self, queues: RenderQueues) -> None:
        def key(entry):
            bucket = queues.view.to_eye_space(entry.object.render_matrix[:3, 3])[2] // 2
            return -bucket if entry.render_pass == "blended" else bucket, entry.material.name

        for entry in sorted(queues.entries, key=key):
            queues.submit(entry)


scene = OkScene("Buckets")
for name, color, x, z in (
    ("amber", (1, 0.5, 0), -0.7, 1.6),
    ("blue", (0, 0.3, 1), 0, 0.6),
    ("green", (0, 1, 0), 0.7, -2),
):
    pane = OkItem(name, PANE, material=Material((*color, 0.6), name=name, double_sided=True, unlit=True))
    pane.position = (x, 1, z)
    scene.add_object(pane)

camera = OkCamera("camera")
camera.position, camera.listener = (0, 1, 8), BucketSort()
scene.add_object(camera)

okeditor.show(scene, camera.view())
