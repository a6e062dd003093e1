"""A plan: some fixes in their order, with the error that they leave and what they cost."""

from dataclasses import dataclass, field
from typing import NamedTuple

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.text import counted
from okeditor.core.document.document import Document
from okeditor.core.engines.registry import engine_named
from okeditor.core.errors import EditError
from okeditor.core.fix.fix import Fix
from okeditor.core.repair.cost import Cost
from okeditor.core.repair.recipe import Recipe
from okeditor.core.scene.scene import OkScene

KEEPS_LOOK, OF_RECIPE, OF_FIX = "Keeps the look", "The recipe", "This fix"


class ErrorChange(NamedTuple):
    """A visible error before and after. Both are against the exact frames from before any fix."""

    before: int
    after: int

    @property
    def in_words(self) -> str:
        if self.after > self.before:
            return f"{self.after - self.before:,} more"
        if not self.before:
            return "no error"
        # It is rounded down, so that only no error at all reads as 100%.
        return f"{(self.before - self.after) * 100 // self.before}% gone"


@dataclass(frozen=True, eq=False)
class Plan:
    """`errors` are by engine, over the views that chose the steps, and `unseen` over some that did not.

    `harms` names the view sets that it makes worse, and `worse_views` any single views that lose much. `misfits`
    says which steps of a recipe were not made, and why.
    """

    title: str
    steps: tuple[Fix, ...]
    errors: dict[str, ErrorChange]
    unseen: dict[str, ErrorChange]
    cost: tuple[Cost, Cost]
    is_within_budget: bool
    harms: list[str]
    worse_views: list[str]
    misfits: list[str]
    adds_ties: bool
    _version: int = field(repr=False)

    @property
    def visible_error(self) -> ErrorChange:
        """Summed over the engines."""
        return ErrorChange(*map(sum, zip(*self.errors.values(), strict=True)))

    @property
    def needs_code(self) -> bool:
        return not all(each.saved_in_file for each in self.steps)

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.steps, tuple(self.errors))

    @property
    def cost_in_words(self) -> str:
        names = "draws", "triangles", "nodes", "bytes"
        values = ([getattr(each, name) for each in self.cost] for name in names)
        return ", ".join(
            ("" if before == after else f"{before:,} to ") + counted(after, name.removesuffix("s"))
            for name, (before, after) in zip(names, values, strict=True)
        )

    @property
    def warnings(self) -> list[str]:
        more = f", and {counted(len(self.harms) - 1, 'other set')} of views" if len(self.harms) > 1 else ""
        lines = [f"It makes a view worse: {each}{more}." for each in self.harms[:1]]
        if self.worse_views and not self.harms:
            lines.append(f"It makes {counted(len(self.worse_views), 'view')} worse; most of all {self.worse_views[0]}.")
        if self.title == OF_RECIPE and self.visible_error.after > self.visible_error.before / 2:
            lines.append("The recipe leaves most of the error. A new search may do better.")
        frail = [each.title for each in map(engine_named, self.errors) if not each.ties_are_stable]
        if self.adds_ties and frail:
            lines.append(
                f"It relies on layers that tie, which {' and '.join(frail)} may shuffle among more than 16 blended "
                "draws. For a larger scene, use engine settings (--code)."
            )
        return lines + [f"A step no longer fits. {each}." for each in self.misfits]

    @property
    def engine_lines(self) -> list[str]:
        return [
            f"{engine_named(name).title}: {error.before:,} to {error.after:,}, {error.in_words}; "
            f"in views that the search did not use, {self.unseen[name].in_words}."
            for name, error in self.errors.items()
        ]

    def apply(self, scene: OkScene | Document, checkpoint: Checkpoint = never_cancelled) -> None:
        """Makes the steps as one undo step. `checkpoint` is called between its parts, and may raise to undo it."""
        store = scene.store
        if store.version != self._version:
            raise EditError("the scene has changed since the fix was tried: try it again")
        if self.steps:
            with store.edit(self.steps[0].title if len(self.steps) == 1 else f"{len(self.steps)} fixes"):
                selection = store.history.selection if store.history else None
                for fix in self.steps:
                    fix.make(store, checkpoint)
                if store.history and selection is not None:
                    store.history.selection = selection
