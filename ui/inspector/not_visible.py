"""The inspector's line on why the selected object cannot be seen, or hardly, although it is drawn."""

import html

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QSizePolicy

from okeditor.core.analysis.not_visible import NotVisible, why_not_visible
from okeditor.core.context.document_context import DocumentContext
from okeditor.ui.state.background import Background, Priority
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import link


class NotVisibleLabel(QLabel):
    """`in_short` has its verdict in two words, or is empty."""

    changed = Signal()

    def __init__(self, context: DocumentContext, background: Background) -> None:
        super().__init__()
        self._context, self._background = context, background
        self.in_short = ""
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.setWordWrap(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.linkActivated.connect(lambda node: context.selection.set([int(node)]))
        context.selection.changed.connect(self._forget)
        context.camera.changed.connect(lambda: self._background.cancel("not visible"))
        self.hide()

    def _forget(self) -> None:
        self._background.cancel("not visible")
        self._show(None)

    def ask(self) -> None:
        context, node = self._context, self._context.selection.current
        if node is None or context.running:
            return self._forget()
        draws = context.frame
        self._background.render(
            "not visible",
            Priority.IDLE,
            lambda backend, check: why_not_visible(backend, draws, node, check),
            lambda reason: self._show(reason) if context.selection.current == node else None,
            finish_older=context.scene.has_draw_hooks,
        )

    def _show(self, reason: NotVisible | None) -> None:
        self.in_short = "" if reason is None else "Hardly seen" if reason.partly else "Not seen"
        self.changed.emit()
        self.setVisible(reason is not None)
        if reason is None:
            return self.clear()
        select = "" if reason.cause is None else link(reason.cause, "Select it")
        heading = "Drawn, but hardly seen:" if reason.partly else "Drawn, but not seen:"
        self.setText(f'<b style="color: {theme().wrong}">{heading}</b> {html.escape(reason.text)} {select}')
