"""The inspector's line on why the selected object cannot be seen although it is drawn."""

import html

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QSizePolicy

from okeditor.core.analysis.not_visible import NotVisible, why_not_visible
from okeditor.ui.state.background import Urgency
from okeditor.ui.state.session import Session
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import link


class NotVisibleLabel(QLabel):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.setWordWrap(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.linkActivated.connect(lambda node: session.select([int(node)]))
        session.selection_changed.connect(self._forget)
        session.view_changed.connect(lambda: session.background.cancel("unseen"))
        self.hide()

    def _forget(self) -> None:
        self._session.background.cancel("unseen")
        self._show(None)

    def ask(self) -> None:
        session, node = self._session, self._session.current
        if node is None or session.running:
            return self._forget()
        draws = session.frame
        session.background.paint(
            "unseen",
            Urgency.IDLE,
            lambda backend, check: why_not_visible(backend, draws, node, check),
            lambda unseen: self._show(unseen) if session.current == node else None,
            finish_older=session.scene.has_draw_hooks,
        )

    def _show(self, unseen: NotVisible | None) -> None:
        self.setVisible(unseen is not None)
        if unseen is None:
            return self.clear()
        select = "" if unseen.cause is None else link(unseen.cause, "Select it")
        self.setText(f'<b style="color: {theme().wrong}">Drawn, but not seen:</b> {html.escape(unseen.text)} {select}')
