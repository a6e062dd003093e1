"""An object's place in a frame, or why it has none, in plain sentences."""

import math
from typing import NamedTuple

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.image import Image
from okeditor.core.data.material import BLENDED, OPAQUE, PASSES
from okeditor.core.data.text import counted, printable
from okeditor.core.diagnose.wording import ordinal, told_apart
from okeditor.core.frame.state import Blend, Cull, State
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.rules import area_of
from okeditor.core.traversal.scene_queue import Reason

BLEND_FUNCTIONS = {
    Blend.OFF: "off",
    Blend.ALPHA: "SRC_ALPHA, ONE_MINUS_SRC_ALPHA",
    Blend.ADDITIVE: "SRC_ALPHA, ONE (additive)",
}
CULLING = {
    Cull.NONE: "none (double-sided)",
    Cull.CLOCKWISE: "back faces",
    Cull.COUNTERCLOCKWISE: "back faces (mirrored)",
}


class Explanation(NamedTuple):
    """`cause` is the node responsible for a missing object, if there is one."""

    drawn: bool
    headline: str
    details: list[str]
    cause: int | None = None


def short_state(state: State) -> str:
    depth = "depth write" if state.depth_write else "depth test" if state.depth_test else "no depth"
    blend = {Blend.OFF: "no blend", Blend.ALPHA: "alpha", Blend.ADDITIVE: "additive"}[state.blend]
    return f"{blend}, {depth}, {'two-sided' if state.cull == Cull.NONE else 'one-sided'}"


def describe_image(image: Image) -> str:
    name, (width, height) = printable(image.name) or "unnamed", image.size
    if image.problem:
        return f"{name} is a placeholder: {printable(image.problem)}."
    shares = image.alpha_histogram / (width * height)
    alpha = f"alpha is {shares[255]:.0%} solid, {shares[1:255].sum():.0%} partial, {shares[0]:.0%} clear"
    return f"{name}, {width}x{height}, {'no alpha' if shares[255] == 1 else alpha}."


def verdict(wrong_in_preview: int, wrong_alone_in_view: int, wrong_in_scene: bool, judged: bool) -> str:
    """Whether a subtree's fault is its own."""
    if wrong_in_preview:
        return f"Wrong on its own: {counted(wrong_in_preview, 'pixel')} from this side."
    if wrong_alone_in_view:
        return f"Wrong on its own: {counted(wrong_alone_in_view, 'pixel')} from the viewport's side."
    if not judged:
        return "Not judged: see Findings."
    if wrong_in_scene:
        return "Right on its own: wrong only in the scene, against other objects."
    return "No wrong pixels, on its own or in this view."


def explain(draws: DrawList, node: int) -> Explanation:
    queue, tree = draws.queue, draws.queue.snapshot.tree
    reason = draws.reason(node)
    own = np.flatnonzero(draws.node == node)
    if reason == Reason.DRAWN:
        numbers = [f"#{index:,}" for index in own[:4].tolist()]
        listed = f"{', '.join(numbers[:-1])} and {numbers[-1]}" if len(own) > 1 else numbers[0]
        if len(own) > 4:
            listed = f"#{own[0]:,} to #{own[-1]:,} ({len(own):,} draws)"
        return Explanation(True, f"Draw {listed} of {len(draws):,}", _why_here(draws, node, own))
    below = np.flatnonzero(tree.under(np.array([node]))[draws.node])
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
    queue = draws.queue
    counts = np.bincount(draws.render_pass[indices], minlength=3).tolist()
    lines = [
        "Pass: "
        + ", ".join(f"{name} ({counted(n, 'range')})" for name, n in zip(PASSES, counts, strict=True) if n)
        + "."
    ]
    if draws.offered is not None:
        return [*lines, "A render listener filled the queues, and put it here."]
    if queue.sky[draws.rows[indices]].all():
        return [*lines, "A sky draws first, around the eye, with no depth test or write."]
    if not counts[OPAQUE] and not counts[BLENDED]:
        return [*lines, "Overlays draw last, in tree order, whatever their distance."]
    sorting, engine = draws.sorting, draws.engine
    unit, units = int(draws.unit[indices[counts[OPAQUE] if counts[BLENDED] else 0]]), len(sorting.node)
    head, rank, distance = int(sorting.node[unit]), int(sorting.rank[unit]), sorting.distance[unit]
    place = f"the {ordinal(rank + 1) + ' ' if rank else ''}nearest of {counted(units, engine.unit)}"
    if engine.unit != "root":
        whose = "Its" if head == node else f"It goes with '{queue.paths.label(head)}', whose"
        return [
            *lines,
            f"{engine.title} sorts each blended {engine.unit} by the centre of its bounds, far to near.",
            f"{whose} sort distance is {distance:.4g}: {place}.",
        ]
    subject = "It is a root" if head == node else f"Its root is '{queue.paths.label(head)}'"
    if units == 1:
        return [*lines, f"{subject}, the scene's only one, so nothing is sorted: the tree's order is the draw order."]
    lines.append(f"{subject}, with its origin {distance:.4g} from the eye: {place}.")
    turns = [f"{ordinal(rank + 1)} in the opaque pass"] * bool(counts[OPAQUE])
    turns += [f"{ordinal(units - rank)} in the blended pass, which runs far to near"] * bool(counts[BLENDED])
    lines.append(f"So that root comes {' and '.join(turns)}.")
    if queue.snapshot.tree.size[head] > 1:
        lines.append("Under a root nothing is sorted: the tree's order decides.")
    return lines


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
        case Reason.TOO_FAR if draws.view:
            cause = next(each for each in lineage if each in draws.visibility.too_far)
            away = math.dist(draws.view.eye, queue.snapshot.transforms.matrix[cause, :3, 3])
            away_text, limit = told_apart(away, queue.snapshot.traits[cause].draw_within or 0)
            text = f"'{queue.paths.label(cause)}' is {away_text} from the viewer, and is drawn only within {limit}."
            return text, None if cause == node else cause
        case Reason.UNSEEN_AREA:
            cause = next(each for each in lineage if each in draws.visibility.culled_by_area)
            unseen, *homes = (
                f"'{printable(area_of(queue.snapshot, each).name)}'"
                for each in (cause, *draws.visibility.around.tolist())
            )
            return (
                f"{unseen} cannot be seen from {' or '.join(dict.fromkeys(homes))}.",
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
    if view is None:
        return "out of view"
    row = int(np.argmax(queue.node == node))
    (x, y, depth), radius = view.to_eye_space(queue.spheres[0][row]), queue.spheres[1][row]
    if depth + radius < (view.near or 0):
        return "behind the camera" if depth < 0 else "closer than the near plane"
    if view.far is not None and depth - radius > view.far:
        return "beyond the far plane"
    if abs(x) / view.half_extent[0] > abs(y) / view.half_extent[1]:
        return "off to the right" if x > 0 else "off to the left"
    return "above the view" if y > 0 else "below the view"
