"""What the fix command prints, as lines and as JSON."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from okeditor.cli.results import listed
from okeditor.core.data.text import counted
from okeditor.core.reports.verdicts import advice_json, diagnosis_json

if TYPE_CHECKING:
    from okeditor.core.real.confirming import Confirmation
    from okeditor.core.repair.plan import Plan
    from okeditor.core.repair.repair import Repair


def _as_saved(plan: "Plan", size: int | None) -> "Plan":
    return plan if size is None else replace(plan, cost=(plan.cost[0], plan.cost[1]._replace(bytes=size)))


def _plan_json(plan: "Plan") -> dict[str, Any]:
    return {
        "applied": [
            {"kind": each.kind, "title": each.title, "paths": each.paths, "in_blender": each.in_blender or None}
            for each in plan.steps
        ],
        "visible_error": plan.visible_error._asdict(),
        "cost": {
            name: [getattr(each, name) for each in plan.cost] for name in ("draws", "triangles", "nodes", "bytes")
        },
        "engines": [
            {"engine": name, "visible_error": error._asdict(), "unseen": plan.unseen[name]._asdict()}
            for name, error in plan.errors.items()
        ],
        "within_budget": plan.is_within_budget,
        "needs_code": plan.needs_code,
    }


def repair_json(repair: "Repair", confirmations: dict[str, "Confirmation"], size: int | None) -> dict[str, Any]:
    remaining = diagnosis_json(repair.remaining)
    return {
        "engine": repair.engine,
        "before": repair.before,
        "after": repair.after,
        **_plan_json(_as_saved(repair.plan, size)),
        "alternatives": [{"title": each.title, **_plan_json(each)} for each in repair.alternatives],
        "techniques": [
            {"name": each.name, "title": each.title, "how": each.how, "visible_error": each.visible_error}
            for each in repair.techniques
        ],
        "misfits": repair.plan.misfits,
        "harms": repair.plan.harms,
        "real": [
            {
                "engine": name, "title": each.title, "visible_error": {"before": each.before, "after": each.after},
                "confirmed": each.is_confirmed, "not_judged": each.blockers,
            }
            for name, each in confirmations.items()
        ],
        "views": [{"name": each.name, "before": each.before, "after": each.after} for each in repair.views],
        "unseen": {"before": repair.held_out_before, "after": repair.held_out_after},
        "states": [
            {"name": each.name, "before_percent": each.before * 100, "after_percent": each.after * 100}
            for each in repair.states
        ],
        "remaining": remaining["findings"],
        "root_causes": remaining["root_causes"],
        "advice": [*map(advice_json, repair.remaining.advice)],
    }  # fmt: skip


def repair_lines(repair: "Repair", confirmations: dict[str, "Confirmation"], size: int | None) -> list[str]:
    from okeditor.core.repair.plan import ErrorChange

    plan, lines = _as_saved(repair.plan, size), [repair.summary]
    for step in plan.steps:
        lines += [f"  {step.title}", *([f"    Or once, in Blender: {step.in_blender}."] if step.in_blender else [])]
    if plan.steps:
        lines += [f"Cost: {plan.cost_in_words}.", *plan.engine_lines]
    lines += repair.caveats
    if repair.states and not plan.harms:
        lines.append(f"No scene, variant or moment gets worse, of {len(repair.states):,} that were changed.")
    for each in confirmations.values():
        if each.blockers:
            lines.append(f"Not confirmed in real {each.title}: {each.blockers[0]}.")
        else:
            change = f"{each.before:,} to {each.after:,}, {ErrorChange(each.before, each.after).in_words}"
            lines.append(f"In real {each.title}, over {counted(len(each.views), 'view')}: {change}.")
    if repair.alternatives:
        lines += ["Other plans:", *(f"  {_alternative(each, plan)}" for each in repair.alternatives)]
    if repair.techniques:
        before, after = repair.error_beside_techniques
        lines.append(
            f"In the worst view, the error is {before:,} as it was and {after:,} with this plan. "
            "The engine's own techniques give:"
        )
        lines += [f"  {each.title}: {each.visible_error:,}. {each.how}" for each in repair.techniques]
    remaining, advice = diagnosis_json(repair.remaining), [*map(advice_json, repair.remaining.advice)]
    if remaining["root_causes"] or advice:
        lines += ["What remains, in the worst view:", *listed(remaining["root_causes"], advice)]
    return lines


def _alternative(plan: "Plan", chosen: "Plan") -> str:
    from okeditor.core.repair.plan import KEEPS_LOOK

    draws, triangles = plan.cost[1][:2]
    option = f"--max-draws {draws} --max-triangles {triangles}"
    if plan.is_within_budget and draws >= chosen.cost[1].draws and triangles >= chosen.cost[1].triangles:
        option = "in the window"  # No budget tells it from the one that was chosen.
    option = "--keep-look" if plan.title == KEEPS_LOOK else option
    option = "--code OUT" if plan.needs_code else option
    return f"{plan.title}: {plan.visible_error.in_words}, with {plan.cost_in_words} ({option})."
