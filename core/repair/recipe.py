"""A recipe: the steps of a plan as a file, to be made again in each new export of a model."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from okeditor.core.analysis.states import SceneState
from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.text import printable
from okeditor.core.document.document import Document
from okeditor.core.errors import LoadError, OkError
from okeditor.core.fix.by_material import ByMaterial
from okeditor.core.fix.fix import Fix, Target, scene_index, versioned_json
from okeditor.core.fix.presort_fixes import Layering
from okeditor.core.formats.atomic_write import write_atomically
from okeditor.core.formats.load_context import read_file
from okeditor.core.plugins import is_engine
from okeditor.core.repair import proposals  # noqa: F401 (With it come all the kinds of step.)
from okeditor.core.repair.cost import Budget
from okeditor.core.repair.scratch_scene import ScratchScene

FORMAT_VERSION = 1
MAX_BYTES, MAX_STEPS, NAMED = 50_000_000, 1000, 5


class _Saved(msgspec.Struct):
    steps: list[Any]
    engines: list[str] = []


@dataclass(frozen=True)
class Recipe:
    """`engines` are those that the steps were chosen for."""

    steps: tuple[Fix, ...]
    engines: tuple[str, ...] = ()

    @classmethod
    def of(cls, document: Document) -> "Recipe":
        """Returns the fixes that have been applied to a document since it was opened, and not undone."""
        history = document.history
        return cls(tuple(fix for step in history.steps[: history.done] for fix in step.fixes))

    def to_json(self) -> str:
        steps = [each.as_data() for each in self.steps]
        return json.dumps({"version": FORMAT_VERSION, "engines": self.engines, "steps": steps}, indent=2) + "\n"

    def save(self, path: str | Path) -> None:
        write_atomically(Path(path), self.to_json().encode())

    @classmethod
    def load(cls, path: str | Path) -> "Recipe":
        """Raises LoadError."""
        try:
            if len(text := read_file(Path(path))) > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES // 10**6} MB")
            saved = msgspec.convert(versioned_json(text, FORMAT_VERSION), _Saved)
            if len(saved.steps) > MAX_STEPS:
                raise ValueError(f"it has more than {MAX_STEPS:,} steps")
            if unknown := [each for each in saved.engines if not is_engine(each)]:
                raise ValueError(f"there is no engine {unknown[0]!r}")
            steps = map(Fix.from_data, saved.steps)
            return cls(tuple(replace(each, title=printable(each.title)) for each in steps), tuple(saved.engines))
        except (ValueError, RecursionError, OkError) as error:
            raise LoadError(printable(f"{path}: the recipe cannot be read: {error}")) from None


def replayed(
    start: ScratchScene,
    steps: Sequence[Fix],
    budget: Budget,
    checkpoint: Checkpoint,
    same_model: bool = False,
    keep_look: bool = False,
) -> tuple[ScratchScene, list[str]]:
    """Makes the steps that fit, one after another. Also returns a sentence for each that does not, or not wholly.

    With `same_model` the steps were found for this very start, so the ids of its objects hold.
    """
    scratch, misfits = start, list[str]()
    keys = {scene_index(start.store.scenes[key]): key for key in start.copy.hook_results}
    for step in steps:

        def find(target: Target, scratch: ScratchScene = scratch) -> Target:
            is_known = same_model and 0 <= target.node < start.store.data.nodes.count
            return target if is_known else target.found_in(scratch.store, keys)

        try:
            if keep_look and not step.keeps_look:
                raise OkError("it changes the look")
            if isinstance(step, ByMaterial) and not same_model:
                step, lost = _with_present_users(step, scratch)
                misfits += [f"{step.title}: {each}" for each in lost]
            if isinstance(step, Layering) and not same_model:  # The new export may be larger.
                step = replace(step, **budget.left_over(scratch.cost))  # type: ignore[arg-type]
            scratch = scratch.after(step.located(scratch.store, find), checkpoint)
        except OkError as error:
            misfits.append(f"{step.title}: left out, since {error}")
    return scratch, misfits


def _with_present_users(step: ByMaterial, scratch: ScratchScene) -> tuple[ByMaterial, list[str]]:
    """Returns the step for the objects that have its materials now, and says which materials are gone."""
    keys = scratch.copy.hook_results
    present = {each.name for key in keys for each in scratch.queue(SceneState(key)).used_materials()}
    gone = [name for name in step.materials if name not in present]
    lost = printable(f"no object has the material {' or '.join(map(repr, gone[:NAMED]))}")
    if len(gone) == len(step.materials):
        raise OkError(lost)
    step = replace(step, targets=scratch.users_of(step.materials, keys)) if step.every_user else step
    return step, [lost] if gone else []
