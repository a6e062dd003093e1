"""The checks of a captured frame. They have the ids of those for files, and speak of the app's own code."""

import math
from collections.abc import Callable

import numpy as np

from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.record import Record
from okeditor.core.capture.remedies import Remedies
from okeditor.core.capture.replay import Outcome
from okeditor.core.capture.setting_remedies import SettingRemedies
from okeditor.core.capture.tree_remedies import TreeRemedies
from okeditor.core.checks.glass import TRANSMISSION_HIDES
from okeditor.core.checks.order import DRAW_ORDER, TIE
from okeditor.core.checks.overlap import CYCLE, DEPTH_WRITE, INTERSECTING, self_overlap
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.findings import Finding, PairCheck, Wording
from okeditor.core.diagnose.pairs import InvertedPairs
from okeditor.core.diagnose.wording import told_apart
from okeditor.core.engines.app_terms import ScriptTerms
from okeditor.core.frame.frame import Frame

POINTS = 0
# More lines of code than this would bury a sentence. The rest is in the remedy.
LINES_IN_A_SENTENCE = 4
CENTRE_THE_ORIGINS = "Move the origin of each root to the centre of its bounds. Take the scene, and Fix does that."
BY_HAND = "Draw {1} before {0} from this side."

# It takes a cause's id, its test, its message, and the fix for when no remedy is known.
MakeCheck = Callable[[str, Callable[[InvertedPairs], Array], Callable[[Finding], str], str], PairCheck]


def remedies_for(
    record: Record, hierarchy: Hierarchy, frame: Frame, pairs: InvertedPairs | None, outcomes: list[Outcome]
) -> Remedies:
    kind = (
        SettingRemedies if isinstance(hierarchy.terms, ScriptTerms) else TreeRemedies if hierarchy.terms else Remedies
    )
    return kind(record, hierarchy, frame, pairs, outcomes)


def capture_checks(record: Record, hierarchy: Hierarchy, remedies: Remedies) -> list[PairCheck]:
    """Returns them in the order in which they are tried."""

    def check(
        id: str, detect: Callable[[InvertedPairs], Array], message: Callable[[Finding], str], fix: str
    ) -> PairCheck:
        """`fix` is for when no setting is known to help. It takes the two names."""

        def describe(finding: Finding) -> Wording:
            if not (offers := remedies.of([finding])):
                return Wording(message(finding), fix.format(*finding.names))
            lines = [line.strip() for line in offers[0].code.splitlines()]
            more = f" (and {len(lines) - LINES_IN_A_SENTENCE:,} more lines)" if len(lines) > LINES_IN_A_SENTENCE else ""
            return Wording(message(finding), f"{offers[0].title}: {' '.join(lines[:LINES_IN_A_SENTENCE])}{more}")

        return PairCheck(id, detect, describe)

    def like(shared: PairCheck, fix: str) -> PairCheck:
        return check(shared.id, shared.detect, lambda finding: shared.describe(finding).message, fix)

    def is_crowd(first: int, second: int) -> bool:
        """Whether a pair is one draw of points or of instances."""
        return first == second and (record.draws[first].mode == POINTS or record.draws[first].parts > 1)

    def within_one_call(pairs: InvertedPairs) -> Array:
        return np.array([*map(is_crowd, pairs.first.tolist(), pairs.second.tolist())], bool)

    def describe_instances(finding: Finding) -> str:
        what = "points" if record.draws[finding.draws[0]].mode == POINTS else "instances"
        return f"The {what} of {finding.names[0]} are one draw, in which near ones come before far ones."

    def describe_depth_write(finding: Finding) -> str:
        message = DEPTH_WRITE.describe(finding).message
        return f"{message} {describe_instances(finding)}" if is_crowd(*finding.draws) else message

    checks = [
        like(TRANSMISSION_HIDES, "No order helps. Blend {0} in place of transmission, or make {1} opaque."),
        check(
            DEPTH_WRITE.id,
            DEPTH_WRITE.detect,
            describe_depth_write,
            "Draw {0} with depth write off, and after all that is behind it.",
        ),
        check(
            "instances-unsorted",
            within_one_call,
            describe_instances,
            "Sort them far to near whenever the camera moves. Additive blending and an alpha test need no order.",
        ),
        like(self_overlap(), "Draw its back faces first, sort its triangles, or split it into parts."),
        like(INTERSECTING, "No order helps. Split them where they cross, or use an alpha test."),
        like(CYCLE, "No order helps. Split one of them in two."),
    ]
    opaque_last = check(
        DRAW_ORDER.id,
        _before_opaque,
        lambda finding: f"{finding.inversion} {finding.names[1]} is opaque, and paints over it.",
        "Draw all that is opaque before anything that is blended.",
    )
    by_hand = BY_HAND
    if isinstance(remedies, SettingRemedies):
        checks += _setting_checks(hierarchy, remedies, check)
        if not hierarchy.scene.sorts:
            by_hand += " The renderer's sortObjects is false, so it draws in the order of the scene: turn that on."
    elif isinstance(remedies, TreeRemedies):
        checks += _tree_checks(hierarchy, remedies, check)
    return [*checks, opaque_last, like(DRAW_ORDER, by_hand)]


def _before_opaque(pairs: InvertedPairs) -> Array:
    mask: Array = pairs.frame.state_mask(lambda state: not state.see_through)[pairs.second]
    return mask


def _setting_checks(hierarchy: Hierarchy, remedies: SettingRemedies, check: MakeCheck) -> list[PairCheck]:
    engine, terms = hierarchy.engine, hierarchy.terms
    assert engine and isinstance(terms, ScriptTerms)

    def orders_of(pairs: InvertedPairs, draws: Array) -> Array:
        return np.array([remedies.order_of(node, terms) for node in pairs.frame.node[draws].tolist()])

    def groups_of(pairs: InvertedPairs, draws: Array) -> Array:
        return np.array([remedies.group_of(node, terms)[1] for node in pairs.frame.node[draws].tolist()])

    def are_objects(pairs: InvertedPairs) -> Array:
        nodes = zip(pairs.frame.node[pairs.first].tolist(), pairs.frame.node[pairs.second].tolist(), strict=True)
        mask: Array = np.array([remedies.can_order(*each, terms) for each in nodes], bool) & ~_before_opaque(pairs)
        return mask

    owner = f"The {terms.group_order} of a {terms.group_type}" if terms.group_type else f"Their {terms.group_order}"
    return [
        check(
            "priority",
            lambda pairs: are_objects(pairs) & (groups_of(pairs, pairs.first) < groups_of(pairs, pairs.second)),
            lambda finding: f"{finding.inversion} {owner} overrides the sort by distance.",
            BY_HAND,
        ),
        check(
            "priority",
            lambda pairs: are_objects(pairs) & (orders_of(pairs, pairs.first) < orders_of(pairs, pairs.second)),
            lambda finding: f"{finding.inversion} Their {terms.order} overrides the sort by distance.",
            BY_HAND,
        ),
        check(
            "same-root",
            lambda pairs: are_objects(pairs) & (pairs.frame.node[pairs.first] == pairs.frame.node[pairs.second]),
            lambda finding: f"{finding.inversion} They are parts of one object.",
            "Make each part a separate object.",
        ),
        check(
            "sort-origin",
            are_objects,
            lambda finding: f"{finding.inversion} {engine.title} sorts whole objects, each by one point.",
            BY_HAND,
        ),
    ]


def _tree_checks(hierarchy: Hierarchy, remedies: TreeRemedies, check: MakeCheck) -> list[PairCheck]:
    def where(test: Callable[[int, int], bool]) -> Callable[[InvertedPairs], Array]:
        """`test` takes the nodes of the nearer and the further object. Both are blended objects of the scene."""

        def detect(pairs: InvertedPairs) -> Array:
            nodes = zip(pairs.frame.node[pairs.first].tolist(), pairs.frame.node[pairs.second].tolist(), strict=True)
            mask: Array = np.array([max(each) < len(hierarchy.objects) and test(*each) for each in nodes], bool)
            return mask & ~_before_opaque(pairs)

        return detect

    def distance(node: int) -> float:
        return remedies.distance_of(remedies.root_of(node))

    def roots_of(finding: Finding) -> list[str]:
        nodes = finding.frame.node[list(finding.draws)].tolist()
        return [f"'{hierarchy.paths.label(remedies.root_of(node))}'" for node in nodes]

    def describe_origins(finding: Finding) -> str:
        further, nearer = told_apart(*map(distance, finding.frame.node[list(finding.draws)].tolist()))
        near, far = roots_of(finding)
        origins = f"that of {near} is {further} away, and that of {far} only {nearer}"
        return f"{finding.inversion} Roots sort by their origins: {origins}."

    return [
        check(
            "same-root",
            where(lambda near, far: near == far),
            lambda finding: f"{finding.inversion} They are ranges of one item.",
            "Make each range a separate root.",
        ),
        check(
            DRAW_ORDER.id,
            where(lambda near, far: not remedies.sorts_roots),
            lambda finding: f"{finding.inversion} This game's engine draws blended objects as the tree lists them.",
            BY_HAND,
        ),
        check(
            "same-root",
            where(lambda near, far: remedies.root_of(near) == remedies.root_of(far)),
            lambda finding: (
                f"{finding.inversion} Both are under the root {roots_of(finding)[0]}, and the engine sorts only roots."
            ),
            "Promote them to roots.",
        ),
        check(
            "sort-tie",
            where(lambda near, far: math.isclose(distance(near), distance(far), rel_tol=TIE)),
            lambda finding: "{} The origins of the roots {} and {} are equally far away.".format(
                finding.inversion, *roots_of(finding)
            ),
            CENTRE_THE_ORIGINS,
        ),
        check(
            "stale-order",
            where(lambda near, far: distance(near) < distance(far)),
            lambda finding: "{} The roots {} and {} have passed each other since the last sort.".format(
                finding.inversion, *roots_of(finding)
            ),
            "A fresh sort is right. Call scene->invalidateDrawOrder() in each frame in which they move.",
        ),
        check(
            "sort-origin",
            where(lambda near, far: True),
            describe_origins,
            CENTRE_THE_ORIGINS,
        ),
    ]
