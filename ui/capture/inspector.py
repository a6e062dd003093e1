"""The inspector of a capture: a subtree's picture, its draws and findings, and its settings in the app."""

import html

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea

from okeditor.core.capture.explaining import about_capture, about_node
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.data.text import counted, printable
from okeditor.core.diagnose.root_causes import RootCause
from okeditor.core.engines.app_terms import TreeTerms
from okeditor.ui.capture.settings import SettingsForm
from okeditor.ui.capture.thumbnails import ChildThumbnails, SubtreePictures, SubtreePreview
from okeditor.ui.capture.workspace import CaptureWorkspace
from okeditor.ui.inspector.fields import Choice
from okeditor.ui.inspector.panel import LISTED_FINDINGS
from okeditor.ui.widgets.basic import (
    IconButton,
    abridged,
    column,
    label,
    link,
    rich_label,
    row,
    set_items,
    widget_with,
)
from okeditor.ui.widgets.elided import Elide, ElidedLabel

SAVED_HINT = "As captured. To try other values, use File > Attach."
LIVE_HINT = "A change acts on the running {}, and is measured by a new capture."


class CaptureInspector(QScrollArea):
    def __init__(self, workspace: CaptureWorkspace) -> None:
        super().__init__()
        context = self._context = workspace.context
        self._about: list[RootCause] = []
        self.up = IconButton("arrow-up-left", "Select the parent", context.select_parent)
        self.name, self.path = ElidedLabel("strong", Elide.ElideMiddle), ElidedLabel("hint", Elide.ElideMiddle)
        self.pictures = SubtreePictures(context)
        self.preview, self.thumbnails = SubtreePreview(self.pictures), ChildThumbnails(self.pictures)
        self.headline, self.details, self.found = label(role="strong", wrap=True), label(wrap=True), rich_label()
        self.order = widget_with(column(label("In this frame", "heading"), self.headline, self.details))
        self.findings = widget_with(column(label("Findings", "heading"), self.found))
        attachment = context.attachment
        self.settings, self.material = (SettingsForm(attachment.set_value, attachment.refused.emit) for _ in range(2))
        self.hint, self.about_material = label(role="hint", wrap=True), label(wrap=True)
        self.materials = Choice("Material", lambda at: self.refresh())
        self.settings.form.addRow(self.hint)
        self.material.heading.setText("Material")
        for each in (self.materials, self.about_material):
            self.material.form.addRow(each)
        top = row(self.up, self.name, grow=self.name), self.path, self.preview, self.thumbnails
        self.setWidget(
            widget_with(column(*top, self.order, self.findings, self.settings, self.material, None, margin=6))
        )
        self.setAccessibleName("Inspector")
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(280)

        self.thumbnails.descend.connect(self._descend)
        self.found.linkActivated.connect(lambda at: context.choose(self._about[int(at)]))
        for signal in (context.selection_changed, context.tree_changed, context.report_changed, attachment.changed):
            signal.connect(self.refresh)
        self.refresh()

    def _descend(self, node: int) -> None:
        if self.thumbnails.tree:
            self._context.select([self.thumbnails.tree.keys[node]])

    def refresh(self) -> None:
        context, capture = self._context, self._context.capture
        tree, node = (context.selection and context.find(context.selection[-1])) or (context.tree, -1)
        captured = capture.hierarchy.node_with(tree.keys[node]) if capture and tree and node >= 0 else -1
        self.up.setEnabled(node >= 0)
        children = tree.children.get(node, []) if tree else []
        self.thumbnails.tree = tree
        self.thumbnails.show_nodes(children)
        self.thumbnails.setVisible(bool(children))
        has_draws = capture is not None and captured >= 0 and bool(capture.draws_under(captured).any())
        self.preview.setVisible(
            has_draws or (tree is not None and node >= 0 and self.pictures.is_in_game(tree.keys[node]))
        )
        self.order.setVisible(capture is not None)
        if tree and node >= 0:
            self._show_node(tree, node, captured)
        else:
            self.name.setText(context.current.name if context.current else context.attachment.name or "No capture")
            self.path.setText(capture.title if capture else "")
            self.headline.setText(counted(len(capture.draws), "draw") if capture else "")
            self.details.setText("\n".join(about_capture(capture)) if capture else "")
        self._show_findings(captured)
        self._show_settings(tree, node)

    def _show_node(self, tree: Hierarchy, node: int, captured: int) -> None:
        capture, others = self._context.capture, len(self._context.selection) - 1
        self.name.setText(tree.paths.label(node)[:200])
        more = f"  and {others:,} more" if others else ""
        self.path.setText(f"{printable(tree.kind(node))} {tree.paths.of(node)}{more}")
        self.preview.key = tree.keys[node]
        self.preview.update()
        headline, lines = "Not in this capture", ["It has been added since."]
        if capture and captured >= 0:
            headline, lines = about_node(capture, captured)
        self.headline.setText(headline)
        self.details.setText("\n".join(lines))

    def _show_findings(self, node: int) -> None:
        capture, report, self._about = self._context.capture, self._context.report, []
        if capture and report and node >= 0:
            mine = capture.hierarchy.subtree(node)[capture.draws.queue.node]
            self._about = [each for each in report.root_causes if mine[each.rows].any()]
        lines = [f"{link(at, each.cause)}: {html.escape(each.message)}" for at, each in enumerate(self._about)]
        self.found.setText("<br>".join(abridged(lines, LISTED_FINDINGS)))
        self.findings.setVisible(bool(lines))

    def _show_settings(self, tree: Hierarchy | None, node: int) -> None:
        context, own = self._context, tree.object_at(node) if tree and tree.engine else None
        materials = tree.materials_of(node) if tree and own else []
        facts = dict[str, str]()
        if tree and own and isinstance(tree.terms, TreeTerms):  # An item holds its blend modes itself.
            facts = {f"{name}()": str(answer).lower() for name, answer in own.answers.items()}
            facts |= {"ranges": ", ".join(abridged([each.name for each in materials], 12))} if materials[1:] else {}
            facts |= {"group": "draws it, and does not move it"} if own.is_member else {}
            materials = []
        self.settings.setVisible(bool(own and own.settings))
        self.material.setVisible(bool(materials))
        if not (tree and tree.engine and own):
            return
        is_live = tree is context.live_tree
        stale = "It is no longer there." if context.follows_page else "Turn on Live in the Scene panel to change it."
        self.hint.setText(
            LIVE_HINT.format(context.attachment.noun)
            if is_live
            else f"As captured. {context.why_not_live or stale}"
            if context.attachment.is_open
            else SAVED_HINT
        )
        self.settings.heading.setText(f"{tree.engine.title} settings")
        self.settings.show_thing(tree, own.id, own, is_live, facts)
        if materials:
            names = [printable(f"'{each.name[:80]}', a {each.type}" if each.name else each.type) for each in materials]
            at = min(max(self.materials.currentIndex(), 0), len(names) - 1)
            set_items(self.materials, names, at)
            self.material.form.setRowVisible(self.materials, len(names) > 1)
            users = tree.material_users[materials[at].id]
            sharing = f"shared by {users:,} objects" if users > 1 else "used only here"
            self.about_material.setText(f"{names[at]}, {sharing}.")
            self.material.show_thing(tree, own.id, materials[at], is_live, {})
