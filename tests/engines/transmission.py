"""The transmission test, on a model's own materials.

Lighting differs between engines, so pictures are never compared across them. A primitive *shows* at a pixel if
recolouring it changes that pixel. A see-through one has *vanished* where it does not show, although it would if it were
opaque, and other glass shows there.
"""

import copy
from typing import NamedTuple

import numpy as np

from engines.scoring import LEAST_AGREEMENT, distance, spread
from engines.shots import SIZE, Shot, framed
from engines.unlit import still

TRANSMISSION = "KHR_materials_transmission"
# A change of more levels than this is plain to see. Between none and this, a pixel is undecided.
PLAIN = 8
# Engines blur and resample what lies behind glass, which moves its outline by up to this many pixels.
REACH = 4
FEW_PIXELS = 30
NO, MAYBE, YES = range(3)
GRADE_COLORS = np.array([(0, 0, 0), (40, 70, 200), (255, 255, 255)], np.uint8)
# These import glass as opaque. Nothing shows behind it there, and okeditor must say so as advice.
IGNORE_TRANSMISSION = ("godot",)


def _is_glass(material):
    return material.get("extensions", {}).get(TRANSMISSION, {}).get("transmissionFactor", 0) > 0


def _prepared(gltf):
    """Each primitive gets its own material. Glass becomes smooth and thin, so that it moves nothing behind it."""
    gltf = still(gltf)
    shared, gltf.json["materials"] = gltf.all("materials"), []
    for primitive in gltf.primitives:
        material = copy.deepcopy(shared[primitive["material"]] if "material" in primitive else {})
        primitive["material"] = gltf.add("materials", material)
        if _is_glass(material):
            material["extensions"].pop("KHR_materials_volume", None)
            material.setdefault("pbrMetallicRoughness", {})["roughnessFactor"] = 0
    return gltf


def _base_color(material):
    if glossy := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        return glossy.setdefault("diffuseFactor", [1, 1, 1, 1])
    return material.setdefault("pbrMetallicRoughness", {}).setdefault("baseColorFactor", [1, 1, 1, 1])


def _recolor(material):
    """It glows too, so that it shows in the dark. An unlit material has only its base colour."""
    color = _base_color(material)
    color[:3] = material["emissiveFactor"] = [1, 0, 1] if color[1] > max(color[0], color[2]) else [0, 1, 0]
    material.pop("emissiveTexture", None)


def _make_opaque(material):
    material.get("extensions", {}).pop(TRANSMISSION, None)
    if material.get("alphaMode") == "BLEND":
        material.update(alphaMode="MASK", alphaCutoff=0.1)


def _grade(change):
    return (change > 0).astype(np.uint8) + (change > PLAIN)


def _near(mask):
    return spread(mask, REACH)


class GlassScore(NamedTuple):
    vanished: int
    reported: int
    faults: list

    HEADING = "vanished reported"

    def __str__(self):
        return f"{self.vanished:8,} {self.reported:8,}" + "".join(f"\n    {each}" for each in self.faults)

    @property
    def meets_bar(self):
        return not self.faults


class GlassTrial:
    """Its shots are the model as it is, then with each primitive recoloured, then two of each opaque twin."""

    exact_shot = None

    def __init__(self, name, gltf, directions):
        gltf = _prepared(gltf)
        self.name, self.shot, materials = name, framed(name, gltf, directions[:2]), gltf.all("materials")
        self.names = [each.get("name", "") for each in materials]
        self.is_glass = np.array([_is_glass(each) for each in materials])
        self.is_blend = np.array([each.get("alphaMode") == "BLEND" for each in materials])
        self.see_through = np.flatnonzero(self.is_glass | self.is_blend)

        def changed(index, *changes):
            variant = gltf.copy()
            for change in changes:
                change(variant.all("materials")[index])
            return Shot(name, variant.glb(), self.shot.views)

        self.shots = [self.shot, *(changed(index, _recolor) for index in range(len(materials)))]
        for index in self.see_through:
            self.shots += [changed(index, _make_opaque), changed(index, _make_opaque, _recolor)]

    def evidence(self, engine, pictures, peeled, stride=1):
        """Grades where each primitive shows, and where any has vanished. Grades pack so well that all are kept."""
        count = len(self.names)
        shows, twins = _shows(pictures[: count + 1]), pictures[count + 1 :]
        vanished = np.zeros(shows.shape[1:], np.uint8)
        for index, twin, recolored in zip(self.see_through, twins[::2], twins[1::2], strict=True):
            others = self.is_glass & (np.arange(count) != index)
            would_show = np.minimum(_grade(distance(twin, recolored)), shows[others].max(0, initial=NO))
            # Dark glass leaves nothing to miss, and the rim of curved glass picks up colours from far away.
            is_missed = (would_show == YES) & (distance(twin, pictures[0]) > PLAIN)
            surely = ~spread(~is_missed, 1) & ~_near(shows[index] > NO)
            maybe = (would_show > NO) & (shows[index] < YES)
            # Behind glass that is BLEND as well, only a share of it vanishes.
            maybe |= (would_show > NO) & shows[others & self.is_blend].any(0)
            vanished = np.maximum(vanished, surely.astype(np.uint8) + maybe)
        return {"shows": shows, "vanished": vanished}

    def judge(self, renderer, profile, shows, vanished):
        """The panels are our picture; what vanishes and what is reported; and where each primitive shows in both."""
        views, shots = self.shot.views_under(profile), self.shots[: len(self.names) + 1]
        pictures = [np.vstack([renderer.render(each.scene, view).image for view in views]) for each in shots]
        reports = [renderer.check(self.shot.scene, view) for view in views]
        ours, (hidden, blamed) = _shows(pictures), _marks(reports)
        faults = []

        def forbid(pixels, among, what):
            if pixels.sum() > max(FEW_PIXELS, (1 - LEAST_AGREEMENT) * among.sum()):
                faults.append(f"{what}: {pixels.sum():,} pixels")

        for name, there, here in zip(self.names, shows, ours, strict=True):
            either = (there == YES) | (here == YES)
            forbid((there == YES) & ~_near(here > NO), either, f"'{name}' shows only in the engine")
            forbid((here == YES) & ~_near(there > NO), either, f"'{name}' shows only in okeditor")
        forbid((vanished == YES) & ~_near(hidden), vanished == YES, "Something vanishes, and that is not reported")
        forbid(hidden & ~_near(vanished > NO), hidden, "Nothing vanishes where transmission-hides is reported")
        if not self.is_blend.any():  # Then every surface writes depth, and no order can be to blame.
            forbid(blamed, blamed, "Another cause is reported")
        is_advised = any(each.kind == "transmission-ignored" for each in reports[0].advice)
        if is_advised != (self.is_glass.any() and profile in IGNORE_TRANSMISSION):
            faults.append(f"transmission-ignored is {'' if is_advised else 'not '}advised")

        masks = [
            vanished,
            np.where(hidden, YES, blamed),
            *(each for pair in zip(shows, ours, strict=True) for each in pair),
        ]
        panels = [pictures[0][..., :3], *(GRADE_COLORS[each] for each in masks)]
        return GlassScore(int((vanished == YES).sum()), int(hidden.sum()), faults), panels


def _shows(pictures):
    return np.array([_grade(distance(pictures[0], each)) for each in pictures[1:]])


def _marks(reports):
    """Returns the pixels of `transmission-hides`, and those of all other findings."""
    marks = np.zeros((2, len(reports), SIZE[0] * SIZE[1]), bool)
    for at, report in enumerate(reports):
        for finding in report.findings:
            marks[int(finding.cause != "transmission-hides"), at, finding.where] = True
    return marks.reshape(2, -1, SIZE[0])
