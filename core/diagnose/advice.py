"""Advice: what is wasteful or fragile from any view."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.data.image import unreadable_texture
from okeditor.core.data.material import BLENDED, Material
from okeditor.core.data.mesh import AttributeMask
from okeditor.core.data.text import printable
from okeditor.core.diagnose.alpha import Alpha, AlphaReader
from okeditor.core.diagnose.blockers import scene_blockers
from okeditor.core.diagnose.coplanar import TooLarge, fighting_rows
from okeditor.core.diagnose.wording import quoted_apart
from okeditor.core.frame.engine_names import OKINAWA
from okeditor.core.frame.state import Blend
from okeditor.core.render.texture_budget import with_reduced_alpha
from okeditor.core.traversal.scene_queue import SceneQueue

# A cut-out has at most this share of soft texels.
CUTOUT_SOFT_SHARE = 0.1


class AdviceKind(StrEnum):
    SINGLE_ROOT = "single-root"
    NEEDLESS_BLEND = "needless-blend"
    CUTOUT_AS_BLEND = "cutout-as-blend"
    INVISIBLE = "invisible"
    Z_FIGHTING = "z-fighting"


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    """`rows` are the rows of the queue that it is about."""

    kind: AdviceKind
    message: str
    fix: str
    queue: SceneQueue
    rows: Array

    def __repr__(self) -> str:
        return f"<Advice {self.kind}: {self.message}>"

    @property
    def nodes(self) -> list[int]:
        return list(dict.fromkeys(self.queue.node[self.rows].tolist()))

    @property
    def paths(self) -> list[str]:
        return [self.queue.paths.of(node) for node in self.nodes]


def advise(
    queue: SceneQueue, engine: str = OKINAWA, checkpoint: Checkpoint = never_cancelled
) -> tuple[list[Advice], list[str]]:
    """The advice, and a note for anything that could not be judged."""
    advice = (_single_root(queue) if engine == OKINAWA else []) + alpha_advice(queue, AlphaReader(), checkpoint)
    notes = _texture_notes(queue)
    try:
        advice += [_z_fighting(queue, np.array(pair)) for pair in fighting_rows(queue, checkpoint)]
    except TooLarge:
        notes.append("The scene has too many touching faces to be searched for z-fighting.")
    return advice, notes


def _texture_notes(queue: SceneQueue) -> list[str]:
    """On textures that were not drawn as they are, but that do not keep the scene from being judged."""
    materials = [
        queue.primitives.materials[each] for each in np.unique(queue.primitives.material[queue.primitive]).tolist()
    ]
    blockers, names = set(scene_blockers(queue)), defaultdict[str, dict[str, None]](dict)
    for image in (texture.image for each in materials for texture in each.maps if texture):
        if image.problem and unreadable_texture(image) not in blockers:
            names[f"was drawn as a placeholder, which changes no alpha: {image.problem}"][image.name] = None
    for image in with_reduced_alpha(queue.primitives.materials):
        names["was drawn at a lower resolution, to fit the GPU. Advice read every texel"][image.name] = None
    return [
        printable(f"The texture '{next(iter(own))}'{f' (and {len(own) - 1:,} more)' if len(own) > 1 else ''} {what}.")
        for what, own in names.items()
    ]


def _single_root(queue: SceneQueue) -> list[Advice]:
    rows = np.flatnonzero(queue.render_pass == BLENDED)
    items = len(np.unique(queue.node[rows]))
    if len(queue.traversal.roots) != 1 or items < 2 or (queue.states.blend[rows] == Blend.ADDITIVE).all():
        return []
    root = queue.paths.label(int(queue.traversal.roots[0]))
    message = f"The {items:,} blended items are all under the only root, '{root}', so the engine never sorts them."
    return [Advice(AdviceKind.SINGLE_ROOT, message, "Promote the blended items to roots.", queue, rows)]


def _z_fighting(queue: SceneQueue, rows: Array) -> Advice:
    a, b = quoted_apart(queue, rows)
    message = f"{a} and {b} overlap in one plane and differ in colour, so rounding decides which is seen."
    return Advice(
        AdviceKind.Z_FIGHTING, message, "Move one a little off the other, or cut the overlap away.", queue, rows
    )


def _kind_of(alpha: Alpha, material: Material) -> AdviceKind | None:
    if alpha.all_zero and (material.alpha_mode != "mask" or material.alpha_cutoff > 0):
        return AdviceKind.INVISIBLE
    if material.alpha_mode != "blend" or material.transmission > 0:
        return None
    if alpha.all_one:
        return AdviceKind.NEEDLESS_BLEND
    # A small soft glow in a clear texture is "nearly all 0" too, but MASK would ruin it.
    cutout = alpha.soft <= min(CUTOUT_SOFT_SHARE, alpha.solid) and alpha.solid > 0
    return AdviceKind.CUTOUT_AS_BLEND if cutout and material.texture and material.color[3] >= 1 else None


def alpha_can_change(queue: SceneQueue, row: int) -> bool:
    """Whether a clip, a morph target or a step hook can fade a row, so that its alpha now says nothing of later."""
    origin, stepped = (
        queue.mesh(row).origin,
        queue.primitives.material[queue.primitive[row]] in queue.primitives.stepped,
    )
    return stepped or queue.material(row).alpha_is_animated or bool(origin and origin.morphs_color)


def alpha_advice(queue: SceneQueue, reader: AlphaReader, checkpoint: Checkpoint) -> list[Advice]:
    primitives = queue.primitives
    uses_alpha, textured = (
        np.array([(m.alpha_mode != "opaque", m.texture is not None) for m in primitives.materials], bool)
        .reshape(-1, 2)
        .T
    )
    material = primitives.material[queue.primitive].astype(np.int64)
    rows = np.flatnonzero(
        uses_alpha[material] & ~queue.of_kind("emitter", "fog")
    )  # Their alpha is made for each frame.
    depends_on_mesh = textured[material[rows]] | (
        primitives.attribute_mask[queue.primitive[rows]] & AttributeMask.COLORS > 0
    )
    key = material[rows] << 32 | np.where(depends_on_mesh, primitives.mesh[queue.primitive[rows]] + 1, 0)
    order = np.argsort(key, kind="stable")
    groups: defaultdict[tuple[AdviceKind, int], list[Array]] = defaultdict(list)
    for alike in np.split(rows[order], np.flatnonzero(np.diff(key[order])) + 1) if len(rows) else []:
        checkpoint()
        own = queue.material(alike[0])
        if alpha_can_change(queue, alike[0]):
            continue
        kind = _kind_of(reader.of(queue.mesh(alike[0]), own), own)
        if kind and not (own.texture and own.texture.image.problem):
            groups[kind, int(material[alike[0]])].append(alike)
    return [_worded(queue, kind, np.sort(np.concatenate(parts))) for (kind, _), parts in groups.items()]


def _worded(queue: SceneQueue, kind: AdviceKind, rows: Array) -> Advice:
    material = queue.material(rows[0])
    who = quoted_apart(queue, rows[:1])[0] + (f" and {len(rows) - 1:,} more" if len(rows) > 1 else "")
    what = f"The material '{printable(material.name)}' of {who}" if material.name else f"The material of {who}"
    if kind == AdviceKind.NEEDLESS_BLEND:
        message = f"{what} is blended, but its alpha is 1 everywhere that it is sampled."
        fix = "Make it OPAQUE there: it looks the same, and needs no sorting."
    elif kind == AdviceKind.CUTOUT_AS_BLEND:
        message = f"{what} is blended, but its alpha is nearly all 0 or 1."
        fix = "Make it MASK: it needs no sorting, and its edges become hard."
    else:
        message = f"{what} has an alpha of 0 everywhere, so nothing of it is seen."
        fix = "Raise its alpha, or remove it if it is only a helper."
        if material.source_format == "MTL":
            fix = "Check d and Tr in the MTL file: d 1 and Tr 0 both mean opaque, and some exporters swap them."
    return Advice(kind, message, fix, queue, rows)
