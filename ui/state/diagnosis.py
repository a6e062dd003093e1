"""Keeps the findings, the advice and the sweep up to date, in the background."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from okeditor.core.analysis.area_visibility import apply_visibility, sample_visibility
from okeditor.core.analysis.report import Report, advice_on, report_on
from okeditor.core.analysis.survey import survey
from okeditor.core.analysis.sweep import Sweep
from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.analysis.worst_view import worst
from okeditor.core.cancellation import Checkpoint
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.context.events import Signal
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.advice import Advice
from okeditor.core.diagnose.findings import Finding
from okeditor.core.diagnose.root_causes import RootCause
from okeditor.core.engines.building import list_unsorted
from okeditor.core.errors import RenderError
from okeditor.core.fix.context import FixContext
from okeditor.core.fix.fix import Fix
from okeditor.core.render.backend import GlBackend
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.ui.state.background import Background, Priority

Entry = RootCause | Finding | Advice


class Diagnosis:
    """`report` and `advice` are the latest results, which may lag behind the scene and the camera.

    `chosen` is the entry that the user has selected, and `blamed` has the ids of the nodes with findings.
    `samples` are the views that the sweep has measured, out of `planned`.
    """

    def __init__(self, context: DocumentContext, background: Background) -> None:
        self._context, self._background = context, background
        self.changed, self.chosen_changed, self.swept = Signal[()](), Signal[()](), Signal[()]()
        self.report: Report | None = None
        self.advice: list[Advice] = []
        self.notes: list[str] = []
        self.chosen: Entry | None = None
        self.blamed: Array = np.empty(0, np.int64)
        self.samples: list[Sample] = []
        self.planned = 0
        self.sweeping = False
        self.sweep_scope = ""
        self.sweep_blockers: list[str] = []
        self._advised: tuple[SceneQueue, str] | None = None
        self._swept: tuple[object, ...] = ()
        context.settled.connect(self._request)
        context.camera.changed.connect(self._cancel_report)
        context.scene_changed.connect(self._forget)
        context.selection.changed.connect(self._follow_selection)

    @property
    def current(self) -> Report | None:
        """Returns the report only if it is about the frame that is shown now."""
        context, draws = self._context, self.report.comparison.frame if self.report else None
        live = context.scene.has_draw_hooks  # Such a scene never rests, so the last report has to do.
        if not isinstance(draws, DrawList) or context.running or draws.view != context.camera.frame_view:
            return None
        same_moment = draws.queue.snapshot.time == context.queue.snapshot.time
        if draws.queue.source is not context.queue and not (live and same_moment):
            return None
        kept, kept_now = draws.sorting.kept_order, context.frame.sorting.kept_order
        return self.report if kept is None or kept_now is None or np.array_equal(kept, kept_now) else None

    @property
    def sweep_is_outdated(self) -> bool:
        return self._swept != self._subject()

    def _subject(self) -> tuple[object, ...]:
        """Identifies what a sweep measures. Going to another time in the scene does not change it."""
        queue = self._context.queue
        return queue.snapshot.version, queue.hook_results, id(queue.hidden), self._context.camera.view.engine

    def _forget(self) -> None:
        for key in ("report", "advice", "visibility"):
            self._background.cancel(key)
        self.report, self.advice, self.notes, self.samples, self.planned = None, [], [], [], 0
        self._outdate_other_advice()
        self.blamed = np.empty(0, np.int64)
        self.stop_sweep()
        self.choose(None)
        self.changed.emit()

    def _cancel_report(self) -> None:
        if not self._context.camera.frozen:
            self._background.cancel("report")

    def _request(self) -> None:
        context = self._context
        draws, queue, live = context.frame, context.queue, context.scene.has_draw_hooks
        if self.current is None or live:
            self._background.render(
                "report",
                Priority.FINDINGS,
                lambda backend, check: report_on(backend, draws, check),
                self._reported,
                live,
            )
        engine = context.camera.view.engine
        if self._advised != (queue, engine):
            self._advised = queue, engine
            self._background.compute(
                "advice", lambda check: advice_on(list_unsorted(queue, engine), check), self._take_advice
            )

    def _reported(self, report: Report) -> None:
        self.report = report
        self._outdate_other_advice()
        draws = np.array([each.draws for each in report.findings], np.int64)
        self.blamed = np.unique(report.comparison.frame.node[draws])
        if isinstance(old := self.chosen, Finding):
            self.chosen = next((each for each in report.findings if set(each.nodes) == set(old.nodes)), None)
            self.chosen_changed.emit()
        elif isinstance(old, RootCause):
            alike = (each for each in report.root_causes if each.cause == old.cause)
            self.chosen = next((each for each in alike if not set(each.nodes).isdisjoint(old.nodes)), None)
            self.chosen_changed.emit()
        self.changed.emit()

    def _take_advice(self, result: tuple[list[Advice], list[str]]) -> None:
        self.advice, self.notes = result
        self._outdate_other_advice()
        if isinstance(old := self.chosen, Advice):
            self.chosen = next((each for each in self.advice if (each.kind, each.nodes) == (old.kind, old.nodes)), None)
            self.chosen_changed.emit()
        self.changed.emit()

    def choose(self, entry: Entry | None) -> None:
        self.chosen = entry
        if entry:
            self._context.selection.set(entry.nodes[::-1])
        self.chosen_changed.emit()

    def _follow_selection(self) -> None:
        if self.chosen and not np.isin(self._context.selection.nodes, self.chosen.nodes).any():
            self.choose(None)

    def fixes(self) -> list[Fix]:
        """Returns the fixes for the chosen entry, or none if the scene has changed since that was found."""
        chosen, context = self.chosen, self._context

        source = chosen and chosen.queue.source
        if not (chosen and isinstance(source, SceneQueue) and source.snapshot is context.queue.snapshot):
            return []
        # A material that leaves the blended pass needs no sorting, so that fix comes before any that changes the order.
        causes = self.report.root_causes if self.report else []
        above = [each for each in causes if each.advice and any(finding is chosen for finding in each.findings)]
        offer = FixContext(context.store, chosen.queue).fixes_for
        return list(dict.fromkeys(fix for each in (*above, chosen) for fix in offer(each)))

    @cached_property
    def other_advice(self) -> list[Advice]:
        """The advice that no root cause gives already."""
        said = defaultdict[str, list[set[int]]](list)
        for cause in self.report.root_causes if self.report else ():
            if cause.advice:
                said[cause.cause].append(set(cause.nodes))

        def is_said(advice: Advice) -> bool:
            own = set(advice.queue.node[advice.rows].tolist())
            return any(nodes >= own for nodes in said[advice.kind])

        return [each for each in self.advice if not is_said(each)]

    def _outdate_other_advice(self) -> None:
        vars(self).pop("other_advice", None)

    def about(self, node: int) -> list[Entry]:
        """Returns what concerns the node or its descendants: each root cause, and then the advice.

        Where the node has only a part in a root cause, its own worst finding follows that.
        """
        inside, entries = self._context.queue.snapshot.tree.subtree_mask(np.array([node])), list[Entry]()
        for cause in self.report.root_causes if self.report and inside[self.blamed].any() else []:
            draws = np.array([each.draws for each in cause.findings])
            if (is_own := inside[cause.findings[0].frame.node[draws]].any(1)).any():
                entries += [cause] if is_own[0] or cause.advice else [cause, cause.findings[int(is_own.argmax())]]
        if advice := self.other_advice:  # There may be thousands, all about one queue, so they are tested together.
            rows = [each.rows for each in advice]
            owner = np.repeat(np.arange(len(advice)), list(map(len, rows)))
            entries += [advice[at] for at in np.unique(owner[inside[advice[0].queue.node[np.concatenate(rows)]]])]
        return entries

    def compute_visibility(self) -> None:
        context = self._context
        queue, token = context.scene.queue(), context.document.history.token

        def done(sees: dict[int, list[str]]) -> None:
            if token is not context.document.history.token:
                return context.refused.emit("The scene changed while visibility was computed: ask again.")
            context.edit(lambda: apply_visibility(context.store, sees))

        context.noted.emit(["Looking around from each area…"])
        self._background.render(
            "visibility", Priority.IDLE, lambda backend, check: sample_visibility(backend, queue, check), done
        )

    # The sweep

    def start_sweep(self, max_wrong: float) -> None:
        """Sweeps the current scene under every variant. Its step hooks are played first, on this thread."""
        context, view = self._context, self._context.camera.view
        sweep = Sweep(survey([context.scene], context.hidden.mask, every_variant=True), view, max_wrong=max_wrong)
        context.refresh()
        self._swept, self.sweep_scope = self._subject(), sweep.survey.scope
        self.samples, self.planned, self.sweep_blockers, self.sweeping = [], sweep.planned, [], True

        def step(backend: GlBackend, checkpoint: Checkpoint) -> tuple[bool, list[Sample], int, list[str]]:
            """Measures one view. It returns copies, since the next step changes the sweep's own lists."""
            try:
                goes_on = sweep.step(backend, checkpoint)
            except RenderError as error:
                goes_on, sweep.blockers[str(error)] = False, None
            return goes_on, list(sweep.samples), sweep.planned, list(sweep.blockers)

        def stepped(progress: tuple[bool, list[Sample], int, list[str]]) -> None:
            self.sweeping, self.samples, self.planned, self.sweep_blockers = progress
            if self.sweeping:
                self._background.render("sweep", Priority.IDLE, step, stepped)
            elif (
                any(each.share for each in self.samples) and context.camera.view is view and not self.sweep_is_outdated
            ):
                self.go_to(worst(self.samples, max_wrong))  # Unless the user has moved on meanwhile.
            self.swept.emit()

        self._background.render("sweep", Priority.IDLE, step, stepped)
        self.swept.emit()

    def go_to(self, sample: Sample) -> None:
        """Shows a swept view, with the variant, clips and time that it was measured in."""
        context, state, was_current = self._context, sample.state, not self.sweep_is_outdated
        if context.camera.frozen:
            context.camera.freeze(False)
        scene = context.scene
        if state.time != (scene.time if context.store.playback.pose else None) or state.playing not in (
            (),
            scene.playing,
        ):
            context.stop_playing.emit()
            scene.reset()
            if (time := state.time) is not None:
                if state.playing != scene.playing:
                    scene.playing = state.playing
                context.edit(lambda: scene.seek(time))
        if state.variant != context.document.variant:
            context.document.variant = state.variant
        context.refresh()
        context.camera.set_view(sample.view)
        if was_current:
            self._swept = self._subject()

    def stop_sweep(self) -> None:
        self._background.cancel("sweep")
        self.sweeping = False
        self.swept.emit()
