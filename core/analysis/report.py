"""A report: everything that is wrong with one frame."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from okeditor.core.analysis.measuring import compare, findings_in
from okeditor.core.analysis.modes import marked
from okeditor.core.analysis.sweep import Sweep
from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.analysis.worst_view import is_over
from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.checks.materials import CUTOUT_AS_BLEND, NEARLY_SOLID, NEEDLESS_BLEND
from okeditor.core.data.arrays import Array
from okeditor.core.data.image import unreadable_texture
from okeditor.core.data.text import counted, printable
from okeditor.core.diagnose.advice import Advice, advise, alpha_advice, caveats_of
from okeditor.core.diagnose.alpha import AlphaReader
from okeditor.core.diagnose.blockers import in_short
from okeditor.core.diagnose.exact import Comparison
from okeditor.core.diagnose.findings import Finding
from okeditor.core.diagnose.root_causes import RootCause, root_causes
from okeditor.core.diagnose.wording import share
from okeditor.core.document.defaults import MAX_WRONG
from okeditor.core.engines.building import build_frame, list_unsorted
from okeditor.core.engines.registry import checks_for, engine_named
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.view import View
from okeditor.core.plugins import engine_names
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.texture_budget import with_reduced_alpha
from okeditor.core.scene.engine_settings import in_use, materials_of
from okeditor.core.scene.scene import OkScene
from okeditor.core.store.snapshot import Snapshot
from okeditor.core.traversal.draw_list import DrawList

UNSORTED_ALPHA = (NEEDLESS_BLEND, CUTOUT_AS_BLEND, NEARLY_SOLID)
# Reading a large texture takes longer than a frame, and the window reports after every move of the camera.
_alpha_readers = WeakKeyDictionary[Queue, AlphaReader]()


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """`samples` lists the views of the sweep that chose this one, if there was one, and `scope` says what they cover.

    `not_judged` names what was missing for a verdict. Unless it is empty, a count of 0 does not mean that all is well.
    """

    comparison: Comparison
    findings: list[Finding]
    root_causes: list[RootCause]
    sampled: bool  # The frame is so deep that only a sample of its wrong pixels was explained.
    not_judged: list[str]
    samples: Sequence[Sample] = ()
    scope: str = ""
    where: str = ""  # The view, scene, variant and moment that the sweep found worst.
    assumed_settings: int = 0  # How many engine settings the verdict follows.

    def __repr__(self) -> str:
        return f"<Report: {self.summary_with(())} (engine {self.engine})>"

    @property
    def view(self) -> View:
        return self.comparison.frame.view

    @property
    def engine(self) -> str:
        """The name of the engine whose order was judged. It is empty for a frame that was built by hand."""
        return self.view.engine if self.comparison.frame.engine else ""

    def passed(self, max_wrong: float = MAX_WRONG) -> bool:
        """Whether it was judged, and at most this percentage of its pixels is wrong, here and in any swept view."""
        largest = max(self.comparison.counted_wrong / self.wrong.size, *(each.share for each in self.samples), 0)
        return not self.not_judged and not is_over(largest, max_wrong)

    @property
    def draws(self) -> Frame:
        return self.comparison.frame

    @property
    def frame(self) -> Array:
        """The image of the frame as it was drawn. `draws` has its passes and draws."""
        return self.comparison.drawn

    @property
    def exact(self) -> Array:
        return self.comparison.exact

    @property
    def wrong(self) -> Array:
        return self.comparison.wrong

    @property
    def wrong_pixels(self) -> int:
        return self.comparison.wrong_pixels

    @property
    def visible_error(self) -> int:
        """The sum, over the pixels, of the largest difference of a channel from the exact frame, less 2."""
        return self.comparison.visible_error

    @property
    def wrong_share(self) -> float:
        return self.wrong_pixels / self.wrong.size

    @property
    def summary(self) -> str:
        return self.summary_with(() if self.not_judged or self.wrong_pixels else self.advice)

    def summary_with(self, advice: Sequence[Advice]) -> str:
        """For a caller that has the advice already, or cannot wait for it."""
        if self.not_judged:
            return f"Not judged: {in_short(self.not_judged)}"
        if not self.wrong_pixels and not self.comparison.too_deep:
            caveats = self._caveats_with(advice)
            return "No wrong pixels" + (f", but {' and '.join(caveats)}" if caveats else "")
        bound = "At least " if self.comparison.too_deep else ""
        return f"{bound}{share(self.wrong_share)} of pixels wrong: {counted(len(self.root_causes), 'root cause')}"

    @property
    def caveats(self) -> list[str]:
        """What else is amiss in this frame, although it makes no wrong pixel. The advice says more."""
        return self._caveats_with(self.advice)

    def _caveats_with(self, advice: Sequence[Advice]) -> list[str]:
        measured = (each.late_caveat for each in advice)
        return list(dict.fromkeys(filter(None, [*self.quick_caveats, *measured])))

    @cached_property
    def quick_caveats(self) -> list[str]:
        """Those that need no advice to be worked out."""
        return caveats_of(self.draws, checks_for(self.draws))

    def crops(self, finding: Finding | RootCause) -> tuple[Array, Array, Array]:
        """Returns the frame, the exact frame and the marked pixels of a finding, each cropped to those pixels."""
        square = square_around(finding.where, self.wrong.shape)
        strength = self.comparison.error.ravel()[finding.where]
        return self.frame[square], self.exact[square], marked(self.frame, finding.where, strength)[square]

    @property
    def limits(self) -> list[str]:
        """Notes on what the counts of this view assume, and on the limits that they have met."""
        notes = []
        if count := self.assumed_settings:
            assumed = counted(count, f"{engine_named(self.engine).title} setting")
            notes.append(f"This verdict assumes {assumed}, which no loader reads and your game's code must apply.")
        if too_deep := self.comparison.too_deep:
            notes.append(
                f"{counted(too_deep, 'pixel')} had too many layers to be judged, so the count is a lower bound."
            )
        if self.comparison.frame.depth_sorted.any():
            notes += [f"The target '{name}' was not judged." for name in self.comparison.frame.unjudged_targets]
        if self.sampled:
            notes.append("There are so many layers that each finding's pixels are a sample, and its count an estimate.")
        return notes

    @property
    def advice(self) -> list[Advice]:
        """The advice, which holds from any view. It is worked out when it is first read."""
        return self._advised[0]

    @property
    def notes(self) -> list[str]:
        return self.limits + self._advised[1]

    @cached_property
    def _advised(self) -> tuple[list[Advice], list[str]]:
        return advice_on(_with_nothing_culled(self.draws))


def _with_nothing_culled(frame: Frame) -> Frame:
    return list_unsorted(frame.queue.source, frame.view.engine) if isinstance(frame, DrawList) else frame


def advice_on(frame: Frame, checkpoint: Checkpoint = never_cancelled) -> tuple[list[Advice], list[str]]:
    """Takes a frame with nothing culled. Returns the advice, and notes on whatever was not judged in full."""
    advice, notes = advise(frame, checks_for(frame), checkpoint)
    unsupported = engine_named(frame.engine).cannot_draw(frame.queue) if frame.engine else []
    return advice, _texture_notes(frame.queue) + notes + unsupported


def _texture_notes(queue: Queue) -> list[str]:
    """Names the textures that were not drawn as they are, but that do not keep the frame from being judged."""
    blockers, names = set(queue.blockers()), defaultdict[str, dict[str, None]](dict)
    for image in (texture.image for each in queue.used_materials() for texture in each.maps if texture):
        if image.problem and unreadable_texture(image) not in blockers:
            names[f"was drawn as a placeholder, which changes no alpha: {image.problem}"][image.name] = None
    for image in with_reduced_alpha(queue.primitives.materials):
        names["was drawn at a lower resolution, to fit the GPU. Advice read every texel"][image.name] = None
    return [
        printable(f"The texture '{next(iter(own))}'{f' (and {len(own) - 1:,} more)' if len(own) > 1 else ''} {what}.")
        for what, own in names.items()
    ]


def report_on(backend: GlBackend, frame: Frame, checkpoint: Checkpoint = never_cancelled) -> Report:
    return _explained(compare(backend, frame, checkpoint), checkpoint)


def _explained(comparison: Comparison, checkpoint: Checkpoint) -> Report:
    frame, findings = comparison.frame, findings_in(comparison, checkpoint)
    causes = root_causes(comparison, findings, _need_no_sorting(frame, findings, checkpoint), checkpoint)
    blockers, sampled = frame.queue.blockers() + comparison.blockers, comparison.misordered.stride > 1
    report = Report(comparison.without_fragments(), findings, causes, sampled, blockers)
    if not (isinstance(frame, DrawList) and report.engine):
        return report
    queue = frame.queue.source
    nodes, snapshot = queue.traversal.nodes, queue.snapshot
    materials = snapshot.primitives.material[snapshot.primitives_of(nodes)]
    return _assuming(report, snapshot, nodes, materials)


def _need_no_sorting(frame: Frame, findings: Sequence[Finding], checkpoint: Checkpoint) -> list[Advice]:
    """Returns the advice that would take a material of these findings out of the blended pass."""
    if not findings:
        return []
    blamed = frame.queue.primitives.material[frame.primitive[np.array([each.draws for each in findings])]]
    whole = _with_nothing_culled(frame)
    whole = whole.only(np.isin(whole.queue.primitives.material[whole.primitive], blamed))
    reader = _alpha_readers.setdefault(frame.queue.source, AlphaReader())
    advice = alpha_advice(whole, UNSORTED_ALPHA, reader, checkpoint)
    return sorted(advice, key=lambda each: UNSORTED_ALPHA.index(each.check))


def _assuming(report: Report, snapshot: Snapshot, nodes: Array, materials: Array) -> Report:
    return replace(report, assumed_settings=sum(map(len, in_use(snapshot, report.engine, nodes, materials).values())))


def report_on_worst(backend: GlBackend, sweep: Sweep) -> Report:
    """Reports on the worst view of a sweep that has ended."""
    report = _explained(sweep.comparison_of_worst(backend), never_cancelled)
    blockers = list(dict.fromkeys([*sweep.blockers, *report.not_judged]))
    store, scenes = sweep.survey.copy.store, {state.scene for state in sweep.survey.wanted}
    roots = {root for key in scenes for root in store.data.children[key]}
    nodes = store.snapshot().tree.subtrees(np.array(sorted(roots), np.int64))
    report = _assuming(report, store.snapshot(), nodes, materials_of(store, nodes)) if report.engine else report
    return replace(report, not_judged=blockers, samples=sweep.samples, scope=sweep.survey.scope, where=sweep.worst.name)


def under_each_engine(scene: OkScene, view: View, hidden: Array | None = None) -> dict[str, DrawList]:
    """Builds one view with every engine. Hooks and listeners may run, so this belongs on the thread of the scene."""
    frames, before = {}, scene.engine
    for name in engine_names():
        scene.engine = name
        frames[name] = build_frame(scene.with_step_errors(scene.queue(hidden, view.eye)), replace(view, engine=name))
    scene.engine = before
    return frames


def square_around(where: Array, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """Returns the rows and columns of a crop that shows these pixels, given as y * width + x."""
    axes = np.divmod(where, shape[1])
    side = min(max(int(max(map(np.ptp, axes)) * 1.35), 40), *shape)
    # Pixels that lie further apart than the square is wide could leave its middle empty.
    middles = [(at.min() + at.max()) // 2 if np.ptp(at) < side else np.sort(at)[len(at) // 2] for at in axes]
    top, left = (int(np.clip(at - side // 2, 0, size - side)) for at, size in zip(middles, shape, strict=True))
    return slice(top, top + side), slice(left, left + side)
