"""The passes that the built-in engines share."""

from dataclasses import replace

from okeditor.core.data.material import RenderPass
from okeditor.core.frame.frame import BACKDROP, Pass

OPAQUE_PASS = Pass(RenderPass.OPAQUE, order="near to far")
OPAQUE_BY_MATERIAL = replace(OPAQUE_PASS, order="by material")
BLENDED_PASS = Pass(RenderPass.BLENDED, depth_sorted=True, order="far to near")
OVERLAY_PASS = Pass(RenderPass.OVERLAY, order="in tree order")
DEPTH_PASS = Pass("depth pre-pass", order="in any order")
BACKDROP_PASS = Pass("behind glass", target=BACKDROP, order="far to near")
TRANSMISSION_PASS = Pass("transmission", depth_sorted=True, order="far to near")


def in_linear_light(*passes: Pass) -> tuple[Pass, ...]:
    return tuple(replace(each, blend_space="linear") for each in passes)
