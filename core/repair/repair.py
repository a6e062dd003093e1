"""The result of a trial: the plan that was chosen, what it does in each view, and the other plans."""

from dataclasses import dataclass
from typing import NamedTuple

from okeditor.core.analysis.report import Report
from okeditor.core.analysis.techniques import Technique
from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.text import counted
from okeditor.core.diagnose.blockers import in_short
from okeditor.core.diagnose.wording import share
from okeditor.core.document.document import Document
from okeditor.core.fix.fix import Fix
from okeditor.core.frame.view import View
from okeditor.core.repair.plan import ErrorChange, Plan
from okeditor.core.scene.scene import OkScene


class ViewChange(NamedTuple):
    """The wrong pixels of a view, as `check` counts them before and after."""

    sample: Sample
    before: int
    after: int

    @property
    def name(self) -> str:
        return self.sample.name

    @property
    def view(self) -> View:
        return self.sample.view


class StateChange(NamedTuple):
    """One scene, variant or moment: the largest share of a view that differs from the first exact frame."""

    name: str
    before: float
    after: float


@dataclass(frozen=True, eq=False, repr=False)
class Repair:
    """`views` were used to choose the plan, and `held_out` were not. Both are those of the first engine.

    `states` has each scene, variant and moment that the plan touches, if the document has more than one.
    `remaining` is the worst view after. If much remains, `techniques` are the engine's own, in the worst view before,
    where the plan's error is `error_beside_techniques`. `changed_share` is the most of an exact frame that changes.
    """

    plan: Plan
    alternatives: list[Plan]
    views: list[ViewChange]
    held_out: list[ViewChange]
    states: list[StateChange]
    remaining: Report
    techniques: list[Technique]
    error_beside_techniques: ErrorChange
    changed_share: float
    was_stopped: bool
    _hooks_edit: bool

    def __repr__(self) -> str:
        return f"<Repair of {len(self.applied)} fixes: {self.before:,} to {self.after:,} wrong pixels>"

    @property
    def applied(self) -> tuple[Fix, ...]:
        return self.plan.steps

    @property
    def before(self) -> int:
        return sum(each.before for each in self.views)

    @property
    def after(self) -> int:
        return sum(each.after for each in self.views)

    @property
    def visible_error(self) -> ErrorChange:
        return self.plan.visible_error

    @property
    def held_out_before(self) -> int:
        return sum(each.before for each in self.held_out)

    @property
    def held_out_after(self) -> int:
        return sum(each.after for each in self.held_out)

    @property
    def engine(self) -> str:
        return next(iter(self.plan.errors))

    @property
    def changes_look(self) -> bool:
        return self.changed_share > 0

    @property
    def summary(self) -> str:
        engines, error = list(self.plan.errors), self.visible_error
        which = f"engine {engines[0]}" if len(engines) == 1 else counted(len(engines), "engine")
        if self.applied:
            return f"The visible error goes from {error.before:,} to {error.after:,}: {error.in_words} ({which})."
        if self.plan.misfits:
            return f"No step of the recipe fits, and the visible error stays {error.before:,} ({which})."
        if not error.before:
            return f"No pixel is wrong ({which})."
        return f"No fix within the budget lowers the visible error of {error.before:,} ({which})."

    @property
    def caveats(self) -> list[str]:
        lines = ["The search was stopped, and this is the best plan so far."] if self.was_stopped else []
        lines += self.plan.warnings
        if self._hooks_edit:
            lines.append(
                "These counts follow what the step hooks move, but not what they spawn or recolour. A check does."
            )
        if self.remaining.not_judged:
            lines.append(f"These counts cannot be trusted: {in_short(self.remaining.not_judged)}.")
        if self.changes_look:
            lines.append(f"The look changes, in up to {share(self.changed_share)} of a view. That counts as error.")
        return lines

    def apply(self, scene: OkScene | Document, checkpoint: Checkpoint = never_cancelled) -> None:
        """Applies the plan as one undo step. `checkpoint` is called between its parts, and may raise to undo it."""
        self.plan.apply(scene, checkpoint)
