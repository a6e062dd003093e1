"""Advice on materials whose alpha mode does not suit the alpha that they have."""

from okeditor.core.checks.cores import is_core_or_fringe
from okeditor.core.data.material import Material
from okeditor.core.diagnose.advice import AlphaCheck
from okeditor.core.diagnose.alpha import SampledAlpha
from okeditor.core.diagnose.findings import Wording
from okeditor.core.fix.alpha_fixes import SplitByAlpha
from okeditor.core.fix.material_fixes import MakeMask, MakeOpaque, RoundUpToOpaque


def _describe_invisible(subject: str, material: Material) -> Wording:
    fix = "Raise its alpha, or remove it if it is only a helper."
    if material.source_format == "MTL":
        fix = "Check d and Tr in the MTL file: d 1 and Tr 0 both mean opaque, and some exporters swap them."
    return Wording(f"{subject} has an alpha of 0 everywhere, so nothing of it is seen.", fix)


INVISIBLE = AlphaCheck(
    "invisible",
    detect=lambda alpha, material: alpha.all_zero and (material.alpha_mode != "mask" or material.alpha_cutoff > 0),
    describe=_describe_invisible,
)


def _is_plain_blend(material: Material) -> bool:
    return material.alpha_mode == "blend" and material.transmission <= 0


NEEDLESS_BLEND = AlphaCheck(
    "needless-blend",
    detect=lambda alpha, material: _is_plain_blend(material) and alpha.all_one,
    describe=lambda subject, material: Wording(
        f"{subject} is blended, but its alpha is 1 everywhere that it is sampled.",
        "Make it OPAQUE there: it looks the same, and needs no sorting.",
    ),
    fixes=(MakeOpaque.offer,),
)


def _is_cutout(alpha: SampledAlpha, material: Material) -> bool:
    return _is_plain_blend(material) and alpha.is_cutout and material.texture is not None and material.color[3] >= 1


CUTOUT_AS_BLEND = AlphaCheck(
    "cutout-as-blend",
    detect=_is_cutout,
    describe=lambda subject, material: Wording(
        f"{subject} is blended, but its alpha is nearly all 0 or 1.",
        "Make it MASK: it needs no sorting, and its edges become hard.",
    ),
    fixes=(MakeMask.offer,),
    unless=lambda queue, rows: is_core_or_fringe(queue, rows) or MakeMask.would_dissolve(queue, rows),
)


SOLID_AND_GLASS = AlphaCheck(
    "solid-and-glass",
    detect=lambda alpha, material: _is_plain_blend(material) and alpha.has_panes and alpha.solid > 0.5,
    describe=lambda subject, material: Wording(
        f"{subject} is blended all over, but only a few of its faces are see-through.",
        "Give the solid faces an OPAQUE copy of the material. MASK would take out the see-through ones.",
    ),
    fixes=(SplitByAlpha.offer,),
)


NEARLY_ONE = 0.95
# Such an alpha may be meant. So this is no advice of its own, and is only named where it makes wrong pixels.
NEARLY_SOLID = AlphaCheck(
    "nearly-solid",
    detect=lambda alpha, material: _is_plain_blend(material) and alpha.solid == 1 and material.color[3] >= NEARLY_ONE,
    describe=lambda subject, material: Wording(
        f"{subject} is blended, but so nearly solid that little shows through it, except by a wrong order.",
        "Make it OPAQUE: it looks almost the same, and needs no sorting.",
    ),
    fixes=(RoundUpToOpaque.offer,),
)
