"""An engine, as another package would add it: a depth pre-pass for cut-outs, and blending in linear light."""

import numpy as np

from okeditor import NO_BLEND, DepthTest, Engine, MaterialDraw, Pass, Sorting


class PrepassEngine(Engine):
    title = "Prepass 3D"
    order_setting = "layer"
    passes = (
        Pass("depth", order="in tree order"),
        Pass("opaque", order="in tree order"),
        Pass("blended", depth_sorted=True, blend_space="linear", order="by the height of the origin"),
        Pass("overlay", order="in tree order"),
    )

    def import_material(self, material, queued_in):
        [draw] = super().import_material(material, queued_in)
        if queued_in != "opaque":
            return [draw]
        depth_only = draw.state._replace(blend=NO_BLEND, color_mask=(False, False, False))
        shaded = draw.state._replace(depth_test=DepthTest.EQUAL, depth_write=False)
        return [MaterialDraw("depth", depth_only), MaterialDraw("opaque", shaded)]

    def sort(self, queue, view):
        """As in a top-down game, what stands higher is drawn later."""
        rows = np.arange(len(queue))
        origins = queue.transforms.matrix[queue.transform, :3, 3]
        return Sorting(np.argsort(origins[:, 1], kind="stable"), rows, queue.node, origins, -origins[:, 1])


ENGINE = PrepassEngine()
