"""What a right click, or the Menu key, offers in each panel. A name is a command or, with a slash, a whole menu."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QPoint
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QMenu, QWidget

from okeditor.ui.widgets.outline import OutlineView

if TYPE_CHECKING:
    from okeditor.ui.window import MainWindow

LOOK = ("Frame the selection", "Hide or show the selection", "Isolate the selection", "Show all")
EDIT = (
    "/Add", "Rename", "Cut", "Copy", "Paste", "Paste inside", "Duplicate", "Delete", "", "Group", "Ungroup",
    "Promote to root", "Origin to the centre of the bounds", "", "Copy the path", "Export the selection…",
)  # fmt: skip
SHARE = ("Copy this view as a command", "Save a screenshot…")

Entry = str | tuple[str, Callable[[], object]]


class ContextMenus(QObject):
    """`of[widget]` is its menu."""

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self.of: dict[QWidget, QMenu] = {}
        tree, draws, inspector = window.tree.view, window.draws.view, window.inspector

        def copy(view: OutlineView) -> Entry:
            return "Copy as text", partial(window.sharing.copy_rows, view)

        def folding(view: OutlineView) -> tuple[Entry, ...]:
            return ("Unfold all", partial(view.fold_all, True)), ("Fold all", partial(view.fold_all, False))

        def scrub() -> None:
            if 0 <= draws.entry < len(draws.outline.size):
                draws.entered_entry.emit(draws.entry)

        self.add(tree, *LOOK, *folding(tree), "", *EDIT)
        self.add(window.viewport, *LOOK, "/View/From", "", *EDIT, "", *SHARE)
        for pictures in (inspector.preview, inspector.thumbnails):
            self.add(pictures, "Select the parent", *LOOK, "", "Copy the path", "Export the selection…")
        self.add(draws, ("Draw up to here", scrub), "Show the whole frame", "", *LOOK, "", *folding(draws), copy(draws))
        findings = ("Try the finding's first fix…", "Fix all…", "Find the worst view")
        self.add(window.findings.view, *findings, "", *LOOK, "", copy(window.findings.view), *SHARE)
        self.add(window.pixel.view, *LOOK, "", "Copy the path", copy(window.pixel.view))
        for view in (window.motion.events, window.stats.hooks):
            self.add(view, *LOOK, "", "Copy the path", copy(view))
        self.add(window.history, "Undo", "Redo")
        window.viewport.menu_wanted.connect(partial(self._show, window.viewport))

    def add(self, widget: QWidget, *entries: Entry) -> None:
        menus, menu = self._window.menus, self.of.setdefault(widget, QMenu(self._window))
        menu.setToolTipsVisible(True)
        for entry in entries:
            if isinstance(entry, tuple):
                menu.addAction(entry[0]).triggered.connect(lambda checked=False, run=entry[1]: run())
            elif entry.startswith("/"):
                menu.addMenu(menus.menus[entry[1:]])
            else:
                menu.addActions(menus.listed(entry))
        widget.installEventFilter(self)

    def _show(self, widget: QWidget, place: QPoint) -> None:
        self._window.menus.refresh()
        self._window.editing.end_row()
        self.of[widget].popup(place)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ContextMenu or not isinstance(watched, QWidget):
            return False
        assert isinstance(event, QContextMenuEvent)
        if event.reason() != QContextMenuEvent.Reason.Mouse:
            self._show(watched, watched.mapToGlobal(watched.rect().center()))
        elif watched is not self._window.viewport:  # There a right press may be the start of a drag.
            self._show(watched, event.globalPos())
        return True
