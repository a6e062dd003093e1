"""The result of a trial: what some fixes were measured to do."""

from dataclasses import dataclass

import numpy as np

from okeditor.core.analysis.modes import marked
from okeditor.core.analysis.report import Report, square_around
from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted
from okeditor.core.diagnose.blockers import in_short
from okeditor.core.diagnose.exact import Comparison, differing
from okeditor.core.diagnose.wording import share
from okeditor.core.document.document import Document
from okeditor.core.errors import EditError
from okeditor.core.fix.fix import Fix
from okeditor.core.frame.view import View
from okeditor.core.scene.scene import OkScene

# A new matrix rounds differently, which moves a few pixels on edges. More than this share is another picture.
EDGE_SHARE = 0.0003
# In a small picture that share is only a pixel or two, so this many may always change.
EDGE_PIXELS = 8


def changed_share(before: Array, after: Array) -> float:
    """Returns the share of a picture that has changed, or 0 if that is only a few pixels."""
    changed = differing(before, after)
    return float(changed.mean()) if changed.sum() > EDGE_PIXELS else 0.0


@dataclass(frozen=True)
class ViewChange:
    """The wrong pixels of a view, and its visible error against the exact frame from before any fix."""

    name: str
    view: View
    before: int
    after: int
    error_before: int
    error_after: int


@dataclass(frozen=True)
class StateChange:
    """One scene, variant or moment: the wrong share of each view, and the most of an exact frame that changes."""

    name: str
    before: list[float]
    after: list[float]
    changed_share: float

    @property
    def is_worse(self) -> bool:
        """Whether it is worse in all, or in its worst view, which is what `check` goes by."""
        return any(measure(self.after) > measure(self.before) + EDGE_SHARE for measure in (sum, max))

    @property
    def is_harmed(self) -> bool:
        return self.is_worse or self.changed_share > EDGE_SHARE


@dataclass(frozen=True, eq=False, repr=False)
class Repair:
    """What some fixes do. `views` were used to choose them, and `held_out` were not.

    `shown` is the view that changes most, before and after. `remaining` is the worst view after.
    `states` has each scene, variant and moment that the fixes touch, if the document has more than one.
    """

    applied: tuple[Fix, ...]
    views: list[ViewChange]
    held_out: list[ViewChange]
    states: list[StateChange]
    shown_name: str
    shown: tuple[Comparison, Comparison]
    remaining: Report
    changed_share: float
    _hooks_edit: bool
    _version: int

    def __repr__(self) -> str:
        return f"<Repair of {len(self.applied)} fixes: {self.before:,} to {self.after:,} wrong pixels>"

    @property
    def before(self) -> int:
        return sum(each.before for each in self.views)

    @property
    def after(self) -> int:
        return sum(each.after for each in self.views)

    @property
    def visible_error(self) -> tuple[int, int]:
        """Before and after, summed over `views`."""
        return sum(each.error_before for each in self.views), sum(each.error_after for each in self.views)

    @property
    def held_out_before(self) -> int:
        return sum(each.before for each in self.held_out)

    @property
    def held_out_after(self) -> int:
        return sum(each.after for each in self.held_out)

    @property
    def summary(self) -> str:
        return f"{self._outcome} (engine {self.engine})."

    @property
    def engine(self) -> str:
        return self.remaining.engine

    @property
    def _outcome(self) -> str:
        views = counted(len(self.views), "view")
        if not self.applied:
            return (
                f"No safe fix lowers the {self.before:,} wrong pixels of {views}"
                if self.before
                else f"No pixel is wrong in {views}"
            )
        return (
            f"Wrong pixels go from {self.before:,} to {self.after:,} in {views}, and from {self.held_out_before:,} "
            f"to {self.held_out_after:,} in {len(self.held_out)} that the search did not use"
        )

    @property
    def caveats(self) -> list[str]:
        lines = []
        if self.worse:
            most = max(self.worse, key=lambda each: each.after - each.before)
            views = counted(len(self.worse), "view")
            lines.append(f"It makes {views} worse; most of all {most.name}, from {most.before:,} to {most.after:,}.")
        if worse := [each for each in self.states if each.is_worse]:
            worst = max(worse, key=lambda each: max(each.after) - max(each.before))
            change = f"from {share(max(worst.before))} to {share(max(worst.after))} of a view"
            lines.append(f"It makes {len(worse):,} of the scenes, variants and moments worse: {worst.name}, {change}.")
        if self._hooks_edit:
            lines.append(
                "These counts follow what the step hooks move, but not what they spawn or recolour. A check does."
            )
        if self.remaining.not_judged:
            lines.append(f"These counts cannot be trusted: {in_short(self.remaining.not_judged)}.")
        if self.changes_look:
            lines.append(f"The look changes: up to {share(self.changed_share)} of the exact frame is different.")
        return lines

    @property
    def crops(self) -> tuple[Array, Array, Array, Array]:
        """Crops of `shown` around what changes: the frame before and after, the exact frame before, and the change."""
        before, after = self.shown
        changed = np.flatnonzero(
            (before.drawn != after.drawn).any(2) & (before.wrong | after.wrong | self.changes_look)
        )
        square = square_around(changed, before.wrong.shape) if len(changed) else ...
        return before.drawn[square], after.drawn[square], before.exact[square], marked(after.drawn, changed)[square]

    @property
    def worse(self) -> list[ViewChange]:
        return [each for each in (*self.views, *self.held_out) if each.after > each.before]

    @property
    def changes_look(self) -> bool:
        return self.changed_share > EDGE_SHARE

    def apply(self, scene: OkScene | Document, checkpoint: Checkpoint = never_cancelled) -> None:
        """Applies the fixes as one undo step. `checkpoint` is called between its parts, and may raise to undo it."""
        store = scene.store
        if store.version != self._version:
            raise EditError("the scene has changed since the fix was tried: try it again")
        if self.applied:
            with store.edit(self.applied[0].title if len(self.applied) == 1 else f"{len(self.applied)} fixes"):
                selection = store.history.selection if store.history else None
                for fix in self.applied:
                    fix.make(store, checkpoint)
                if store.history and selection is not None:
                    store.history.selection = selection
