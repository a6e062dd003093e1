"""Explains in plain sentences where an object comes in a frame, or why it is not drawn."""

import math
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.image import Image
from okeditor.core.data.material import RenderPass
from okeditor.core.data.text import counted, printable
from okeditor.core.diagnose.wording import draw_numbers, told_apart
from okeditor.core.engines.registry import engine_named
from okeditor.core.frame.pipeline_state import (
    ADDITIVE_BLEND,
    ALPHA_BLEND,
    NO_BLEND,
    Blend,
    Cull,
    DepthTest,
    Glass,
    PipelineState,
)
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.rules import area_of
from okeditor.core.traversal.scene_queue import Reason

_BLEND_NAMES = {NO_BLEND: "no blend", ALPHA_BLEND: "alpha", ADDITIVE_BLEND: "additive"}


class Explanation(NamedTuple):
    """`cause` is the node responsible for a missing object, if there is one."""

    drawn: bool
    headline: str
    details: list[str]
    cause: int | None = None


def describe_blend(blend: Blend) -> str:
    return f"{blend} (additive)" if blend == ADDITIVE_BLEND else str(blend)


def describe_depth(state: PipelineState) -> str:
    test = "off" if state.depth_test == DepthTest.ALWAYS else state.depth_test.name
    return f"test {test}, write {'on' if state.depth_write else 'off'}"


def describe_culling(cull: Cull, mirrored: bool) -> str:
    if cull == Cull.NONE:
        return "none (double-sided)"
    return f"{cull.name.lower()} faces" + (" (mirrored)" if mirrored else "")


def short_state(state: PipelineState) -> str:
    depth = "depth write" if state.depth_write else "no depth" if state.depth_test == DepthTest.ALWAYS else "depth test"
    sides = {Cull.NONE: "two-sided", Cull.BACK: "one-sided", Cull.FRONT: "back faces only"}[state.cull]
    color = _BLEND_NAMES.get(state.blend, state.blend) if any(state.color_mask) else "no colour"
    backdrop = " over the backdrop" if state.glass == Glass.BACKDROP else ""
    return f"{color}{backdrop}, {depth}, {sides}"


def describe_image(image: Image) -> str:
    name, (width, height) = printable(image.name) or "unnamed", image.size
    if image.problem:
        return f"{name} is a placeholder: {printable(image.problem)}."
    shares = image.alpha_histogram / (width * height)
    alpha = f"alpha is {shares[255]:.0%} solid, {shares[1:255].sum():.0%} partial, {shares[0]:.0%} clear"
    return f"{name}, {width}x{height}, {'no alpha' if shares[255] == 1 else alpha}."


def verdict(wrong_in_preview: int, wrong_alone_in_view: int, wrong_in_scene: bool, judged: bool) -> str:
    """Says whether a subtree is wrong on its own, or only against other objects."""
    if wrong_in_preview:
        return f"Wrong on its own: {counted(wrong_in_preview, 'pixel')} from this side."
    if wrong_alone_in_view:
        return f"Wrong on its own: {counted(wrong_alone_in_view, 'pixel')} in this view."
    if not judged:
        return "Not judged: see Findings."
    if wrong_in_scene:
        return "Right on its own: wrong only in the scene."
    return "No wrong pixels, on its own or in this view."


def explain(draws: DrawList, node: int) -> Explanation:
    queue, tree = draws.queue, draws.queue.snapshot.tree
    reason = draws.reason(node)
    own = np.flatnonzero(draws.node == node)
    if reason == Reason.DRAWN:
        return Explanation(True, draw_numbers(own.tolist(), len(draws)), _why_here(draws, node, own))
    below = np.flatnonzero(tree.subtree_mask(np.array([node]))[draws.node])
    if len(below) and reason in (Reason.NO_GEOMETRY, Reason.NO_PASS):
        headline = f"{counted(len(below), 'draw')} below it, of {len(draws):,}"
        return Explanation(True, headline, ["It draws nothing itself.", *_why_here(draws, node, below)])
    if reason == Reason.NO_GEOMETRY:
        inside = tree.subtrees(np.array([node]))
        items = inside[queue.snapshot.primitive_count[inside] > 0]
        if len(items):
            first = int(items[0])
            text, cause = _why_not(draws, first, draws.reason(first))
            return Explanation(False, "Nothing below it is drawn", [f"'{queue.paths.label(first)}': {text}"], cause)
    text, cause = _why_not(draws, node, reason)
    return Explanation(False, "Not drawn", [text], cause)


def _why_here(draws: DrawList, node: int, indices: Array) -> list[str]:
    own = draws.only(indices)
    ranges = [len(np.unique(own.rows[own.pass_index == at])) for at in range(len(own.passes))]
    used = (f"{each.name} ({counted(n, 'range')})" for each, n in zip(own.passes, ranges, strict=True) if n)
    passes = f"Pass: {', '.join(used)}."
    if draws.offered is None and draws.queue.sky[own.rows].all():
        return [passes, "A sky draws first, around the eye, with no depth test or write."]
    if draws.offered is None and own.pass_mask(lambda each: each.name == RenderPass.OVERLAY).all():
        return [passes, "Overlays draw last, in tree order, whatever their distance."]
    return [passes, *engine_named(draws.engine).explain_order(draws, node, indices)]


def _why_not(draws: DrawList, node: int, reason: Reason) -> tuple[str, int | None]:
    queue = draws.queue
    lineage = queue.snapshot.tree.lineage(node)
    match reason:
        case Reason.REFUSED:
            return "Its should_draw() said no.", None
        case Reason.ANCESTOR_REFUSED:
            cause = next(each for each in lineage if each in queue.hook_results.refused)
            return f"Its ancestor '{queue.paths.label(cause)}' said no in should_draw().", cause
        case Reason.INVISIBLE:
            cause = next(each for each in lineage if each in queue.snapshot.invisible)
            who = "It is" if cause == node else f"Its ancestor '{queue.paths.label(cause)}' is"
            return f"{who} marked invisible in the file: Visible is off, under Rules.", None if cause == node else cause
        case Reason.TOO_FAR:
            cause = next(each for each in lineage if each in draws.visibility.too_far)
            away = math.dist(draws.view.eye, queue.snapshot.transforms.matrix[cause, :3, 3])
            away_text, limit = told_apart(away, queue.snapshot.traits[cause].draw_within or 0)
            text = f"'{queue.paths.label(cause)}' is {away_text} from the viewer, and is drawn only within {limit}."
            return text, None if cause == node else cause
        case Reason.UNSEEN_AREA:
            cause = next(each for each in lineage if each in draws.visibility.culled_by_area)
            culled, *homes = (
                f"'{printable(area_of(queue.snapshot, each).name)}'"
                for each in (cause, *draws.visibility.around.tolist())
            )
            return (
                f"{culled} cannot be seen from {' or '.join(dict.fromkeys(homes))}.",
                None if cause == node else cause,
            )
        case Reason.NOT_SUBMITTED:
            return "The render listener did not submit it.", None
        case Reason.HIDDEN:
            return "It is hidden in the editor. The file is unchanged.", None
        case Reason.ZERO_SCALE:
            cause = next((each for each in lineage if queue.transforms.rank[each] < 2), node)
            whose = "Its scale" if cause == node else f"The scale of its ancestor '{queue.paths.label(cause)}'"
            return f"{whose} is zero.", None if cause == node else cause
        case Reason.NO_PASS:
            return "Its draws_in_pass() or draw_self() put nothing in any pass.", None
        case Reason.CULLED:
            return f"It is outside the frustum: {_side(draws, node)}.", None
        case Reason.INACTIVE:
            return "Its scene is not active.", None
    return "It has no geometry.", None


def _side(draws: DrawList, node: int) -> str:
    view, queue = draws.view, draws.queue
    row = int(np.argmax(queue.node == node))
    (x, y, depth), radius = view.to_eye_space(queue.spheres[0][row]), queue.spheres[1][row]
    if depth + radius < (view.near or 0):
        return "behind the camera" if depth < 0 else "closer than the near plane"
    if view.far is not None and depth - radius > view.far:
        return "beyond the far plane"
    if abs(x) / view.half_extent[0] > abs(y) / view.half_extent[1]:
        return "off to the right" if x > 0 else "off to the left"
    return "above the view" if y > 0 else "below the view"
