"""Tries a fix or a recipe, or searches for plans, and shows what each would do before anything is changed."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QProgressBar, QPushButton, QWidget

from okeditor.core.analysis.modes import marked
from okeditor.core.analysis.survey import survey
from okeditor.core.cancellation import Checkpoint
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.exact import visible_error
from okeditor.core.engines.registry import default_fix_engines, engine_named
from okeditor.core.errors import EditError, NotJudged, OkError, RenderError
from okeditor.core.fix.fix import Fix
from okeditor.core.formats.atomic_write import write_atomically
from okeditor.core.formats.input_protection import refuse_to_replace
from okeditor.core.render.backend import GlBackend
from okeditor.core.repair.plan import Plan
from okeditor.core.repair.recipe import Recipe
from okeditor.core.repair.repair import Repair
from okeditor.core.repair.scores import Goal
from okeditor.core.repair.trial import Progress, StopSearch, Trial
from okeditor.ui.dialogs.plan_list import PlanList
from okeditor.ui.dialogs.questions import choose_target
from okeditor.ui.foreground import Stopped, responsive
from okeditor.ui.state.background import Background, Priority
from okeditor.ui.widgets.basic import abridged, column, label, row, set_items, splitter, widget_with
from okeditor.ui.widgets.flip_book import FlipBook

T = TypeVar("T")
LISTED = 4
AFTER = 1  # The page that is shown first.
RECIPES = {".json": "okeditor recipe"}
CODE_SUFFIXES = {"javascript": ".js", "gdscript": ".gd", "csharp": ".cs", "cpp": ".cpp", "rust": ".rs"}


class FixDialog(QDialog):
    """`plan` is what Apply would do. It is None while the steps that are ticked have not been measured."""

    _progressed = Signal(str)

    def __init__(
        self, parent: QWidget, context: DocumentContext, background: Background, wanted: Fix | Recipe | None
    ) -> None:
        super().__init__(parent)
        self._window, self._context, self._background, self._wanted = parent.window(), context, background, wanted
        self.repair: Repair | None = None
        self.plan: Plan | None = None
        self._is_stopping = False
        self.summary, self.details = label(role="strong", wrap=True), label(wrap=True)
        self.busy, self.stop = QProgressBar(), QPushButton("Stop, and keep the best")
        self.engines, self.views, self.plans, self.pictures = QComboBox(), QComboBox(), PlanList(), FlipBook()
        self.busy.setRange(0, 0)
        self.busy.setFixedHeight(6)
        self.engines.setAccessibleName("Engines")
        self.views.setAccessibleName("View")
        self.views.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        own = wanted.engines if isinstance(wanted, Recipe) and wanted.engines else (context.camera.view.engine,)
        self._engine_sets = list(dict.fromkeys([own, tuple(dict.fromkeys([*own, *default_fix_engines()]))]))
        names = [
            f"For {engine_named(each[0]).title}" if len(each) == 1 else f"For {len(each)} engines"
            for each in self._engine_sets
        ]
        set_items(self.engines, names, 0)

        buttons, roles = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel), QDialogButtonBox.ButtonRole
        self.apply = buttons.addButton("Apply", roles.AcceptRole)
        self.save_recipe = buttons.addButton("Save the recipe…", roles.ResetRole)
        self.save_code = buttons.addButton("Save the code…", roles.ResetRole)
        self._results = widget_with(column(self.plans, self.details, grow=self.plans))
        body = splitter(self._results, widget_with(column(self.views, self.pictures, grow=self.pictures)), [470, 730])
        top = row(self.summary, self.stop, self.engines, grow=self.summary)
        self.setLayout(column(top, self.busy, body, buttons, margin=10, grow=body))
        self.setWindowTitle(
            "Fix all" if wanted is None else "Try a fix" if isinstance(wanted, Fix) else "Apply a recipe"
        )
        self.resize(min(1240, self._window.width()), min(760, self._window.height() - 40))

        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.finished.connect(self._finish)
        self.stop.clicked.connect(self._stop)
        self.save_recipe.clicked.connect(self._save_recipe)
        self.save_code.clicked.connect(self._save_code)
        self.engines.activated.connect(self._start)
        self.views.activated.connect(self._draw)
        self.plans.changed.connect(self._measure)
        self._progressed.connect(self._show_progress, Qt.ConnectionType.QueuedConnection)
        self._start()

    def _work(self, key: str, job: Callable[[GlBackend, Progress], T], done: Callable[[T], None]) -> None:
        said = [""]

        def work(backend: GlBackend, checkpoint: Checkpoint) -> T | OkError:
            def progress(doing: str) -> None:
                checkpoint()
                if doing != said[0]:
                    said[0] = doing
                    self._progressed.emit(doing)
                if self._is_stopping:
                    raise StopSearch

            try:
                return job(backend, progress)
            except (EditError, NotJudged, RenderError) as error:
                return error

        self._background.render(
            key, Priority.NOW, work, lambda result: self._fail(result) if isinstance(result, OkError) else done(result)
        )

    def _cancel_work(self) -> None:
        for key in ("fix", "fix pictures"):
            self._background.cancel(key)

    # The search

    def _start(self) -> None:
        context = self._context
        self._cancel_work()
        context.store.playback.undo_step_edits()
        surveyed, view = survey([context.scene], every_variant=True, with_guards=True), context.camera.frame_view
        self._trial = trial = Trial(surveyed, view, view, Goal(self._engine_sets[self.engines.currentIndex()]))
        self.repair, self._is_stopping = None, False
        self._set_plan(None)
        for part in (self._results, self.views):
            part.hide()
        self.stop.setVisible(self._wanted is None)
        self.stop.setEnabled(True)
        self.summary.setText("Measuring the scene")
        self.pictures.clear("Trying it on a copy of the scene, from many views. Nothing changes until you apply it.")
        self._work("fix", lambda backend, progress: trial.run(backend, self._wanted, progress), self._show)

    def _show_progress(self, doing: str) -> None:
        if self.repair is None and not self.busy.isHidden():
            self.summary.setText(doing)

    def _stop(self) -> None:
        self._is_stopping = True
        self.stop.setEnabled(False)

    def _fail(self, error: OkError) -> None:
        text = f"The fix cannot be applied: {error}" if isinstance(error, EditError) else str(error)
        self.summary.setText(f"{text[:1].upper()}{text[1:]}.")
        self.pictures.clear("Nothing was changed.")
        self.busy.hide()
        self.stop.hide()

    def _show(self, repair: Repair) -> None:
        self.repair = repair
        self.stop.hide()
        self.summary.setText(repair.summary)
        several = len(repair.plan.errors) > 1
        names = [
            each.name[:1].upper() + each.name[1:] + (f", in {engine_named(each.view.engine).title}" if several else "")
            for each in self._trial.shown_views
        ]
        set_items(self.views, names, 0)
        for part in (self._results, self.views):
            part.show()
        self.plans.show_plans([repair.plan, *repair.alternatives], repair.plan)
        self.pictures.picture.setFocus()

    # The chosen plan

    def _measure(self) -> None:
        self._cancel_work()
        chosen, steps, trial = self.plans.chosen, self.plans.ticked, self._trial
        self._set_plan(chosen if steps == chosen.steps else None)
        if self.plan is None:
            self._work(
                "fix",
                lambda backend, progress: trial.with_steps(backend, chosen.title, steps, progress),
                self._set_plan,
            )

    def _set_plan(self, plan: Plan | None) -> None:
        self.plan = plan
        self.busy.setVisible(plan is None)
        for button in (self.apply, self.save_recipe):
            button.setEnabled(bool(plan and plan.steps))
        self.save_code.setVisible(bool(plan and plan.needs_code))
        if plan and self.repair:
            self.plans.show_measured(plan)
            notes = self.repair.caveats if plan is self.repair.plan else plan.warnings
            self.details.setText("\n".join([*plan.engine_lines, *abridged(notes, LISTED)]))
            self.apply.setDefault(True)
            self._draw()

    def _draw(self) -> None:
        plan, trial, sample = self.plan, self._trial, self._trial.shown_views[self.views.currentIndex()]
        with_techniques = bool(self.repair and self.repair.techniques)

        def pages(backend: GlBackend, progress: Progress) -> list[tuple[str, Array, str]]:
            assert plan
            before, after, exact = trial.pictures(backend, plan, sample, progress)
            was, left = visible_error(before, exact), visible_error(after, exact)
            return [
                ("Before", before, f"As it is. The visible error is {was.sum():,}."),
                ("After", after, f"With these steps. The visible error is {left.sum():,}."),
                ("Exact", exact, "The exact frame of the model as it is, which every picture is held against."),
                (
                    "What remains",
                    marked(after, np.flatnonzero(left)),
                    f"The {np.count_nonzero(left):,} pixels that differ from the exact frame are marked.",
                ),
                *(
                    (
                        each.name.replace("-", " ").capitalize(),
                        each.image,
                        f"{each.title}, with no fix: the visible error is {each.visible_error:,}. {each.how}",
                    )
                    for each in (trial.techniques(backend, sample, progress) if with_techniques else ())
                ),
            ]

        if plan:
            self._work("fix pictures", pages, lambda made: self.pictures.show_pages(made, AFTER))

    # Leaving

    def _write(self, title: str, tag: str, kinds: dict[str, str], text: str) -> None:
        document = self._context.document
        model = document.path or Path("scene")
        if path := choose_target(self, title, model.with_name(f"{model.stem}.{tag}{next(iter(kinds))}"), kinds):
            try:
                refuse_to_replace(path, document.inputs)
                write_atomically(path, text.encode())
            except OkError as error:
                self.summary.setText(str(error))

    def _save_recipe(self) -> None:
        if self.plan:
            self._write("Save the recipe", "recipe", RECIPES, self.plan.recipe.to_json())

    def _save_code(self) -> None:
        if self.plan and self.repair:
            suffix = CODE_SUFFIXES.get(engine_named(self.repair.engine).language, ".txt")
            self._write("Save the code", "settings", {suffix: "Code"}, self._trial.code(self.plan))

    def _finish(self, accepted: int) -> None:
        context, plan = self._context, self.plan
        self._cancel_work()
        if accepted and plan:
            with (
                suppress(Stopped),
                responsive(self._window, context, self._background, "Applying the fix") as checkpoint,
            ):
                context.edit(lambda: plan.apply(context.scene, checkpoint))
        self.deleteLater()
