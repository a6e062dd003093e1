"""Confirms a fix in a real web engine: what that draws of the fixed model, against the original's exact frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from okeditor.core.analysis.survey import survey
from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.data.arrays import Array
from okeditor.core.document.document import Document
from okeditor.core.engines.building import build_frame
from okeditor.core.errors import CaptureError
from okeditor.core.real.packages import Installation, web_engine
from okeditor.core.real.references import Reference, References, take_references
from okeditor.core.real.served_model import ServedModel, refuse_hooks
from okeditor.core.real.stage import Stage, in_load_order, open_stage
from okeditor.core.repair.judge import noise_in
from okeditor.core.web.browser import Browser, find_browser, on_own_thread, require_playwright
from okeditor.core.web.viewer import TIMEOUT


@dataclass(frozen=True, eq=False)
class ConfirmedView:
    """`picture` is what the engine drew of the fixed model. `before` and `after` are visible errors."""

    reference: Reference
    picture: Array

    @property
    def name(self) -> str:
        return self.reference.name

    @cached_property
    def before(self) -> int:
        return int(self.reference.error_of(self.reference.drawn).sum())

    @cached_property
    def after(self) -> int:
        return int(self.reference.error_of(self.picture).sum())


@dataclass(frozen=True, eq=False)
class Confirmation:
    """`title` names the engine and its version. With any of `blockers`, the errors prove nothing."""

    title: str
    views: list[ConfirmedView]
    blockers: list[str]

    @property
    def before(self) -> int:
        return sum(each.before for each in self.views)

    @property
    def after(self) -> int:
        return sum(each.after for each in self.views)

    @property
    def is_worse(self) -> bool:
        """A new matrix rounds differently, so each view may lose a little."""
        return self.after > self.before + sum(noise_in(each.reference.view) for each in self.views)

    @property
    def is_confirmed(self) -> bool:
        """Every view was judged, and the fixed model has less visible error than the original, or none."""
        return bool(self.views) and not self.blockers and self.after < max(self.before, 1)


def require_engine(document: Document, engine: str, project: Path | None = None) -> Installation:
    """Raises CaptureError or NotJudged for what would keep `confirm` from starting. It starts nothing itself."""
    web = web_engine(engine)
    refuse_hooks(document)
    installation = ServedModel(document, web).installation(project)
    require_playwright()
    find_browser()
    return installation


def confirm(
    original: Document,
    fixed: Document,
    engine: str,
    samples: Sequence[Sample],
    progress: Callable[[int, int], None] | None = None,
    *,
    project: Path | None = None,
    timeout: float = TIMEOUT,
) -> Confirmation:
    """Draws both models from each sample, with their engine settings. Raises CaptureError if the engine cannot.

    The samples' states may be from another load of the original's file. `progress` is called on another thread, with
    the number of frames that are done and of all. The engine is looked for as `check_real` does.
    """
    installation, done = require_engine(original, engine, project), count(1)
    refuse_hooks(fixed)
    models = [ServedModel(each, installation.engine) for each in (original, fixed)]

    def after_view() -> None:
        if progress:
            progress(next(done), 2 * len(samples))

    def look() -> Confirmation:
        with Browser() as browser:
            with open_stage(browser, installation, models[0], timeout) as stage:
                references = take_references(stage, original, samples, after_view)
            # A page of its own keeps the engine's caches and its complaints about the two models apart.
            with open_stage(browser, installation, models[1], timeout) as stage:
                return compare_fixed(stage, fixed, references, after_view)

    return on_own_thread(look)


def compare_fixed(
    stage: Stage, fixed: Document, references: References, after_view: Callable[[], None] = lambda: None
) -> Confirmation:
    """Draws the fixed model with the camera and the planes of each reference. The stage must have that model."""
    states, copy = [each.moment.state_in(fixed) for each in references.views], survey(fixed.scenes).copy
    views, blockers = dict[int, ConfirmedView](), list[str]()
    for at in in_load_order(states):
        reference, state = references.views[at], states[at]
        expected = build_frame(copy.queue(state), reference.view)
        try:
            if reference.target is None:
                picture: Array | None = stage.picture(state, expected, reference.planes)
            else:
                picture = stage.offscreen_picture(state, expected, reference.planes, reference.target)
        except CaptureError as error:
            raise CaptureError(f"in the fixed model, {error}") from None
        if picture is None:
            blockers.append(f"the target '{reference.target}' could not be captured ({reference.name})")
        else:
            views[at] = ConfirmedView(reference, picture)
        after_view()
    blockers = [*references.blockers, *(f"in the fixed model, {each}" for each in (*stage.blockers, *blockers))]
    return Confirmation(references.title, [views[at] for at in sorted(views)], list(dict.fromkeys(blockers)))
