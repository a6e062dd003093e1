"""Keeps the findings, the advice and the sweep up to date, in the background."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from okeditor.core.analysis.area_visibility import apply_visibility, sample_visibility
from okeditor.core.analysis.report import Report, report_on
from okeditor.core.analysis.survey import survey
from okeditor.core.analysis.sweep import Sweep, worst
from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.advice import Advice, AdviceKind, advise
from okeditor.core.diagnose.findings import Finding
from okeditor.core.errors import RenderError
from okeditor.core.fix.offers import Fix, Offers
from okeditor.core.frame.engines import ENGINES
from okeditor.core.render.backend import GlBackend
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.ui.state.background import Urgency
from okeditor.ui.state.session import Session


class Diagnosis(QObject):
    """`report` and `advice` may lag behind the session; `current` is the report only while it does not."""

    changed = Signal()
    chosen_changed = Signal()
    swept = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.report: Report | None = None
        self.advice: list[Advice] = []
        self.notes: list[str] = []
        self.chosen: Finding | Advice | None = None
        self.blamed: Array = np.empty(0, np.int64)
        self.samples: list[Sample] = []
        self.planned = 0
        self.sweeping = False
        self.sweep_scope = ""
        self.sweep_gaps: list[str] = []
        self._advised: tuple[SceneQueue, str] | None = None
        self._swept: tuple[object, ...] = ()
        session.settled.connect(self._request)
        session.view_changed.connect(self._outdated)
        session.scene_changed.connect(self._forget)
        session.selection_changed.connect(self._follow_selection)

    @property
    def current(self) -> Report | None:
        session, draws = self._session, self.report.comparison.draws if self.report else None
        live = session.scene.has_draw_hooks  # Such a scene never rests, so the last answer has to do.
        if draws is None or session.running or draws.view != (session.frozen or session.view):
            return None
        same_moment = draws.queue.snapshot.time == session.queue.snapshot.time
        if draws.queue.source is not session.queue and not (live and same_moment):
            return None
        kept, kept_now = draws.sorting.kept_order, session.frame.sorting.kept_order
        return self.report if kept is None or kept_now is None or np.array_equal(kept, kept_now) else None

    @property
    def sweep_is_outdated(self) -> bool:
        return self._swept != self._subject()

    def _subject(self) -> tuple[object, ...]:
        """What a sweep is of. Going to one of its moments does not change that."""
        queue = self._session.queue
        return queue.snapshot.version, queue.hook_results, id(queue.hidden), self._session.view.engine

    def _forget(self) -> None:
        for key in ("report", "advice", "visibility"):
            self._session.background.cancel(key)
        self.report, self.advice, self.notes, self.samples, self.planned = None, [], [], [], 0
        self.blamed = np.empty(0, np.int64)
        self.stop_sweep()
        self.choose(None)
        self.changed.emit()

    def _outdated(self) -> None:
        if not self._session.frozen:
            self._session.background.cancel("report")

    def _request(self) -> None:
        session = self._session
        draws, queue, live = session.frame, session.queue, session.scene.has_draw_hooks
        if self.current is None or live:
            session.background.paint(
                "report",
                Urgency.FINDINGS,
                lambda backend, check: report_on(backend, draws, check),
                self._reported,
                live,
            )
        engine = session.view.engine
        if self._advised != (queue, engine):
            self._advised = queue, engine
            session.background.compute("advice", lambda check: advise(queue, engine, check), self._take_advice)

    def _reported(self, report: Report) -> None:
        self.report = report
        self.blamed = np.unique(report.comparison.draws.node[[draw for each in report.findings for draw in each.draws]])
        if isinstance(old := self.chosen, Finding):
            same = (each for each in report.findings if set(each.nodes) == set(old.nodes))
            self.chosen = next(same, None)
            self.chosen_changed.emit()
        self.changed.emit()

    def _take_advice(self, result: tuple[list[Advice], list[str]]) -> None:
        self.advice, self.notes = result
        if isinstance(old := self.chosen, Advice):
            self.chosen = next((each for each in self.advice if (each.kind, each.nodes) == (old.kind, old.nodes)), None)
            self.chosen_changed.emit()
        self.changed.emit()

    def choose(self, entry: Finding | Advice | None) -> None:
        self.chosen = entry
        if entry:
            self._session.select(entry.nodes[::-1])
        self.chosen_changed.emit()

    def _follow_selection(self) -> None:
        if self.chosen and not np.isin(self._session.selection, self.chosen.nodes).any():
            self.choose(None)

    def fixes(self) -> list[Fix]:
        """For what is chosen, while that is about the scene as it is."""
        chosen, session = self.chosen, self._session
        queue = chosen and (chosen.frame.queue if isinstance(chosen, Finding) else chosen.queue)
        if chosen is None or not queue or queue.source.snapshot is not session.queue.snapshot:
            return []
        # What need not blend needs no order, so that comes before any fix of the order.
        needless = [
            each
            for each in self.advice
            if isinstance(chosen, Finding)
            and each.kind == AdviceKind.NEEDLESS_BLEND
            and each.queue.snapshot is session.queue.snapshot
            and not set(chosen.nodes).isdisjoint(each.nodes)
        ]
        engine = ENGINES[session.view.engine]
        first = [fix for each in needless for fix in Offers(session.store, each.queue, engine).of(each)]
        return first + Offers(session.store, queue, engine).of(chosen)

    def about(self, node: int) -> list[Finding | Advice]:
        """What concerns the node or anything under it."""
        inside = self._session.queue.snapshot.tree.under(np.array([node]))
        findings = self.report.findings if self.report and inside[self.blamed].any() else []
        return [
            *(each for each in findings if any(inside[blamed] for blamed in each.nodes)),
            *(each for each in self.advice if inside[each.queue.node[each.rows]].any()),
        ]

    def compute_visibility(self) -> None:
        session = self._session
        queue, token = session.scene.queue(), session.document.history.token

        def done(sees: dict[int, list[str]]) -> None:
            if token is not session.document.history.token:
                return session.refused.emit("The scene changed while visibility was computed: ask again.")
            session.edit(lambda: apply_visibility(session.store, sees))

        session.noted.emit(["Looking around from each area…"])
        session.background.paint(
            "visibility", Urgency.IDLE, lambda backend, check: sample_visibility(backend, queue, check), done
        )

    # The sweep

    def start_sweep(self) -> None:
        """Of the current scene, under every variant. Its step hooks are played first, on this thread."""
        session, view = self._session, self._session.view
        sweep = Sweep(survey([session.scene], session.hidden, every_variant=True), view)
        session.refresh()
        self._swept, self.sweep_scope = self._subject(), sweep.survey.scope
        self.samples, self.planned, self.sweep_gaps, self.sweeping = [], sweep.planned, [], True

        def step(backend: GlBackend, checkpoint: Checkpoint) -> tuple[bool, list[Sample], int, list[str]]:
            """With copies, since the next step changes the sweep's own."""
            try:
                goes_on = sweep.step(backend, checkpoint)
            except RenderError as error:
                goes_on, sweep.blockers[str(error)] = False, None
            return goes_on, list(sweep.samples), sweep.planned, list(sweep.blockers)

        def stepped(progress: tuple[bool, list[Sample], int, list[str]]) -> None:
            self.sweeping, self.samples, self.planned, self.sweep_gaps = progress
            if self.sweeping:
                session.background.paint("sweep", Urgency.IDLE, step, stepped)
            elif any(each.share for each in self.samples) and session.view is view and not self.sweep_is_outdated:
                self.go_to(worst(self.samples))  # Unless the user has moved on meanwhile.
            self.swept.emit()

        session.background.paint("sweep", Urgency.IDLE, step, stepped)
        self.swept.emit()

    def go_to(self, sample: Sample) -> None:
        session, state, was_current = self._session, sample.state, not self.sweep_is_outdated
        if session.frozen:
            session.freeze(False)
        scene = session.scene
        if state.time != (scene.time if session.store.playback.pose else None) or state.playing not in (
            (),
            scene.playing,
        ):
            session.taking_over.emit()
            scene.reset()
            if (time := state.time) is not None:
                if state.playing != scene.playing:
                    scene.playing = state.playing
                session.edit(lambda: scene.seek(time))
        if state.variant != session.document.variant:
            session.document.variant = state.variant
        session.refresh()
        session.set_view(sample.view)
        if was_current:
            self._swept = self._subject()

    def stop_sweep(self) -> None:
        self._session.background.cancel("sweep")
        self.sweeping = False
        self.swept.emit()
