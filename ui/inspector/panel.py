"""The inspector: the selected subtree's pictures, its place in the frame, its findings and its properties."""

import html
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from okeditor.core.analysis.explain import explain, verdict
from okeditor.core.context.events import ensure_started
from okeditor.core.data.kinds import KINDS
from okeditor.core.data.text import counted
from okeditor.core.diagnose.advice import Advice
from okeditor.core.edit import hierarchy
from okeditor.core.scene.object import handle
from okeditor.core.traversal.outlines import outline
from okeditor.core.traversal.scene_queue import Reason
from okeditor.ui.inspector.fields import NumberField, Section
from okeditor.ui.inspector.folding import Fold, SteadyColumn
from okeditor.ui.inspector.hook_error import HookError
from okeditor.ui.inspector.node_sections import CameraSection, ExtrasSection, LightSection, TransformSection
from okeditor.ui.inspector.not_visible import NotVisibleLabel
from okeditor.ui.inspector.preview import Preview
from okeditor.ui.inspector.range_section import RangeSection
from okeditor.ui.inspector.settings_section import SettingsSection
from okeditor.ui.inspector.thumbnails import Thumbnails
from okeditor.ui.inspector.trait_sections import KindSection, MotionSection, RulesSection
from okeditor.ui.inspector.unsupported_extensions import UndrawnSection
from okeditor.ui.previews.thumbnail_cache import signature
from okeditor.ui.state.diagnosis import Entry
from okeditor.ui.widgets.basic import (
    IconButton,
    column,
    link,
    rich_label,
    row,
    timer,
    widget_with,
)
from okeditor.ui.widgets.elided import Elide, ElidedLabel
from okeditor.ui.workspace import Workspace

LISTED_FINDINGS = 4
FRAME_IT = -1
EXPLAINING = ("order", "findings")  # The sections to which the summary links.


class Inspector(SteadyColumn):
    """Everything above the properties has a fixed height, and prose, which arrives late, comes below them.

    `folds` has the sections by the keys under which their folding is saved.
    """

    sheet_wanted = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        context, background, diagnosis = workspace.context, workspace.background, workspace.diagnosis
        self._context, self._diagnosis = context, diagnosis
        self._previewed: tuple[object, ...] = ()
        self._about: list[Entry] = []
        self.up = IconButton("arrow-up-left", "Select the parent", self.select_parent)
        self.name, self.path = QLineEdit(), ElidedLabel("hint", Elide.ElideMiddle)
        self.name.setAccessibleName("Name")
        self.name.setPlaceholderText("unnamed")
        self.preview, self.thumbnails = Preview(context, background), Thumbnails(context, background)
        self.headline, self.verdict = ElidedLabel("strong"), ElidedLabel()
        self.why, self.details, self.found = rich_label(), rich_label(), rich_label()
        self.why.setWordWrap(False)
        self.why.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.not_visible = NotVisibleLabel(context, background)
        self.open_sheet = IconButton("view-grid-outline", "Show them in the contact sheet", self.sheet_wanted.emit)
        self.ranges, self.transform, self.extras = (
            RangeSection(workspace),
            TransformSection(context, background),
            ExtrasSection(context),
        )
        self.kind, self.motion, self.rules = KindSection(context), MotionSection(context), RulesSection(context)
        self.settings = SettingsSection(context, self.ranges)
        self.hook_error, self.unsupported_extensions = HookError(context), UndrawnSection(context)
        first = {
            "transform": self.transform, "camera": CameraSection(context), "light": LightSection(context),
            "material": self.ranges,
        }  # fmt: skip
        last = {
            "kind": self.kind, "settings": self.settings, "motion": self.motion, "rules": self.rules,
            "extras": self.extras,
        }  # fmt: skip
        self._properties: dict[str, Any] = first | last
        self.folds: dict[str, Fold] = {}

        def fold(key: str, body: QWidget, title: str = "", *tools: QWidget) -> Fold:
            self.folds[key] = Fold(workspace.settings, key, title or key.capitalize(), body, *tools)
            if isinstance(body, Section):  # The header takes the place of its heading.
                body.form.setRowVisible(body.heading, False)
            return self.folds[key]

        self.set_parts(
            row(self.up, self.name),
            self.path,
            self.hook_error,
            fold("preview", self.preview, "Preview", self.preview.pass_box, self.preview.compare_button),
            row(self.headline, self.why, grow=self.headline),
            self.verdict,
            *(fold(key, section) for key, section in first.items()),
            fold("children", self.thumbnails, "Children", self.open_sheet),
            fold("order", widget_with(column(self.not_visible, self.details)), "In this frame"),
            fold("findings", self.found, "Findings and advice"),
            fold("undrawn", self.unsupported_extensions),
            *(fold(key, section) for key, section in last.items()),
        )
        self.setMinimumWidth(280)
        self.setFocusProxy(self.name)

        self.name.editingFinished.connect(self._rename)
        self.thumbnails.descend.connect(lambda node: context.selection.set([node]))
        self.details.linkActivated.connect(
            lambda node: context.frame_selection() if int(node) == FRAME_IT else context.selection.set([int(node)])
        )
        self.found.linkActivated.connect(lambda at: diagnosis.choose(self._about[int(at)]))
        self.why.linkActivated.connect(lambda at: self.reveal(self.folds[EXPLAINING[int(at)]]))
        self.not_visible.changed.connect(self._show_why)
        self.preview.judged.connect(self._show_findings)
        context.commit_typing.connect(self._commit_typing)
        context.selection.changed.connect(self._drop_typing)
        context.selection.changed.connect(self.refresh)
        context.selection.changed.connect(self.relax)
        context.queue_changed.connect(self._show_properties)
        context.camera.engine_changed.connect(self.refresh)
        context.settled.connect(self._show_order)
        context.progressed.connect(self._show_order)
        self.rules.compute.clicked.connect(diagnosis.compute_visibility)
        context.settled.connect(self.preview.judge)
        diagnosis.changed.connect(self._show_findings)
        # A hook under a refused ancestor changes no frame, but does change its own thumbnail.
        self._live = timer(self, 250, self._show_pictures, repeat=True)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def select_parent(self) -> None:
        if (node := self._context.selection.current) is not None:
            self._context.selection.set(self._context.store.data.lineage(node)[-2:-1])

    def _commit_typing(self) -> None:
        """Applies what has been typed, while the objects that it was typed for are still selected."""
        self._rename()
        if isinstance(field := self.focusWidget(), NumberField):
            field.commit()
        self.extras.commit()

    def _drop_typing(self) -> None:
        """An undo can change the selection while text is half typed. That text was meant for other objects."""
        self.name.setModified(False)
        if isinstance(field := self.focusWidget(), NumberField):
            field.setModified(False)

    def _rename(self) -> None:
        context, name = self._context, self.name.text()
        if self.name.isModified():
            self.name.setModified(False)
            if context.selection.current is None:
                context.edit(lambda: setattr(context.scene, "name", name))
            else:
                context.edit(lambda: hierarchy.rename(context.store, context.selection.nodes, name))

    def refresh(self) -> None:
        self._show_properties()
        self._show_order()

    def _show_properties(self) -> None:
        """Updates all but the place in the draw order, which needs a new frame and so waits until things settle."""
        if not self.isVisible():
            return self._live.stop()
        context, node, queue = self._context, self._context.selection.current, self._context.queue
        if context.scene.has_draw_hooks:
            ensure_started(self._live)
        if not self.name.isModified():
            self.name.setText(context.scene.name if node is None else context.store.data.names[node])
            self.name.setCursorPosition(0)
        self.up.setEnabled(node is not None)
        if node is None:
            self.path.setText(
                f"Scene with {counted(len(queue.traversal.roots), 'root')} "
                f"and {counted(len(queue.traversal.nodes), 'object')}"
            )
        else:
            path, others = queue.paths.of(node), len(context.selection.nodes) - 1
            more = f"  and {others:,} more" if others else ""
            self.path.setText(f"{KINDS[queue.snapshot.kind[node]].capitalize()} {path}{more}")
        self._show_section("undrawn", self.unsupported_extensions, self.unsupported_extensions.show_node(node))
        for key, section in self._properties.items():
            self._show_section(key, section, node is not None and section.show_node(node))
        self._show_pictures()
        self._show_findings()

    def _show_section(self, key: str, section: Section, applies: bool) -> None:
        fold = self.folds[key]
        fold.header.setText(section.heading.text() or fold.header.text())
        fold.header.setToolTip(section.heading.toolTip())
        fold.setVisible(applies)

    def _show_pictures(self) -> None:
        context, node = self._context, self._context.selection.current
        if not context.scene.has_draw_hooks:
            self._live.stop()
        if context.store.version != context.queue.snapshot.version:
            return
        draws = None if node is None else handle(context.store, node).draw()
        if node is not None:
            self.preview.outline = outline(context.queue.snapshot, node, context.store.data.lenses.get(node), 1.0)
        self.folds["preview"].setVisible(node is not None)
        shown = (context.store, node, None if draws is None else signature(draws, context))
        if shown != self._previewed:
            self.preview.show_draws(draws, shown[:2] == self._previewed[:2])
            self._previewed = shown
        children = context.store.data.children.get(context.scene.key if node is None else node, [])
        self.folds["children"].setVisible(bool(children))
        self.folds["children"].header.setText(
            counted(len(children), "root") if node is None else counted(len(children), "child", "children")
        )
        self.thumbnails.show_nodes(children)

    def _show_order(self) -> None:
        context, node = self._context, self._context.selection.current
        if not self.isVisible():
            return
        self.not_visible.ask()
        if node is None:
            self.folds["order"].show()
            self.headline.setText(counted(len(context.frame), "draw"))
            self.details.setText("Select an object to see its pass, its place in the order, or why it is not drawn.")
            return
        explanation = explain(context.frame, node)
        lines = [html.escape(line) for line in explanation.details]
        if explanation.cause is not None:
            lines[-1] += " " + link(explanation.cause, "Select it")
        elif context.frame.reason(node) == Reason.CULLED and not context.camera.frozen:
            lines[-1] += " " + link(FRAME_IT, "Frame it")
        self.folds["order"].setVisible(explanation.drawn or not self._is_marker(node))
        self.headline.setText(explanation.headline)
        self.details.setText("<br>".join([lines[0], " ".join(lines[1:])]).removesuffix("<br>"))
        self._show_why()

    def _show_why(self) -> None:
        """Ends the summary with links to the prose, which may be out of sight."""
        links = []
        if self._context.selection.current is not None and not self.folds["order"].isHidden():
            links.append(link(EXPLAINING.index("order"), self.not_visible.in_short or "Why?"))
        if self._about:
            links.append(link(EXPLAINING.index("findings"), counted(len(self._about), "finding")))
        self.why.setText(" · ".join(links))

    def _is_marker(self, node: int) -> bool:
        return KINDS[int(self._context.queue.snapshot.kind[node])] in ("camera", "light", "trigger", "sound")

    def _show_findings(self) -> None:
        node = self._context.selection.current
        self._about = [] if node is None or not self.isVisible() else self._diagnosis.about(node)
        lines = [
            f"{link(at, each.kind if isinstance(each, Advice) else each.cause)}: {html.escape(each.message)}"
            for at, each in enumerate(self._about[:LISTED_FINDINGS])
        ]
        if rest := len(self._about) - len(lines):
            lines.append(f"And {rest:,} more in the Findings panel.")
        self.found.setText("<br>".join(lines))
        self.folds["findings"].setVisible(bool(lines))
        self._show_why()
        counts, in_scene = self.preview.wrong_alone, any(not isinstance(each, Advice) for each in self._about)
        report = self._diagnosis.report
        self.verdict.setVisible(node is not None)
        self.verdict.setText(
            verdict(*counts, in_scene, judged=not (report and report.not_judged))
            if counts
            else ("" if self._context.running or not self.preview.draws else "Checking it on its own…")
        )
