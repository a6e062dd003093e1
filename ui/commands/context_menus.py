"""What a right click, or the Menu key, offers in each panel."""

from functools import partial

from PySide6.QtCore import QEvent, QObject, QPoint
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QMenu, QWidget

from okeditor.ui.actions import SEPARATOR, Action, ActionRegistry
from okeditor.ui.assets.panel import AssetsPanel
from okeditor.ui.commands.editing import Editing
from okeditor.ui.commands.sharing import Outputs, Sharing
from okeditor.ui.comparing.panel import ChangesPanel
from okeditor.ui.inspector.panel import Inspector
from okeditor.ui.panels.draws import DrawsPanel
from okeditor.ui.panels.findings import FindingsPanel
from okeditor.ui.panels.motion import MotionPanel
from okeditor.ui.panels.pixel import PixelPanel
from okeditor.ui.panels.registry import Panels
from okeditor.ui.panels.stats import StatsPanel
from okeditor.ui.panels.tree import TreePanel
from okeditor.ui.previews.contact_sheet import ContactSheet
from okeditor.ui.widgets.tree_table import TreeTableView
from okeditor.ui.workspace import Workspace

VIEW = ("view.frame_selection", "view.hide", "view.isolate", "view.show_all")
EXTRACT = ("edit.copy_path", "file.export_selection")
EDIT = (
    "add", "material", "edit.rename", "edit.rename_many", "edit.cut",
    "edit.copy", "edit.paste", "edit.paste_inside", "edit.duplicate", "edit.delete",
    SEPARATOR, "edit.group", "edit.ungroup", "edit.promote", "edit.center_origin", "arrange", SEPARATOR, *EXTRACT,
)  # fmt: skip
SHARE = ("view.copy_render_command", "file.save_screenshot")


class MenusOfWidgets(QObject):
    """`of[widget]` is that widget's menu. `drags` is a widget in which a right press may start a drag."""

    def __init__(
        self, window: QWidget, actions: ActionRegistry, outputs: Outputs, drags: QWidget | None = None
    ) -> None:
        super().__init__(window)
        self._window, self._actions, self._outputs, self._drags = window, actions, outputs, drags
        self.of: dict[QWidget, QMenu] = {}

    def add(self, widget: QWidget, *entries: str | Action | None) -> None:
        menu = self.of[widget] = QMenu(self._window)
        menu.setToolTipsVisible(True)
        self._actions.add_to(menu, *entries)
        widget.installEventFilter(self)

    def copy(self, view: TreeTableView) -> Action:
        return Action("list.copy", "Copy as text", partial(self._outputs.copy_rows, view))

    def show(self, widget: QWidget, place: QPoint) -> None:
        self._actions.refresh()
        self.of[widget].popup(place)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ContextMenu or not isinstance(watched, QWidget):
            return False
        assert isinstance(event, QContextMenuEvent)
        if event.reason() != QContextMenuEvent.Reason.Mouse:
            self.show(watched, watched.mapToGlobal(watched.rect().center()))
        elif watched is not self._drags:  # There the menu waits for the release.
            self.show(watched, event.globalPos())
        return True


def folding(view: TreeTableView) -> list[Action]:
    unfold = Action("list.unfold", "Unfold all", partial(view.fold_all, True))
    return [unfold, Action("list.fold", "Fold all", partial(view.fold_all, False))]


def scrubbing(draws: TreeTableView) -> list[Action | str]:
    def scrub() -> None:
        if 0 <= draws.entry < len(draws.table.size):
            draws.entry_activated.emit(draws.entry)

    return [Action("draws.up_to_here", "Draw up to here", scrub), "draws.show_all"]


class ContextMenus(MenusOfWidgets):
    def __init__(
        self, workspace: Workspace, panels: Panels, actions: ActionRegistry, editing: Editing, sharing: Sharing
    ) -> None:
        super().__init__(workspace.window, actions, sharing, workspace.viewport)
        self._viewport, self._editing, add, copy = workspace.viewport, editing, self.add, self.copy
        tree, draws, findings = panels.of(TreePanel).view, panels.of(DrawsPanel).view, panels.of(FindingsPanel).view
        add(tree, *VIEW, *folding(tree), SEPARATOR, *EDIT)
        add(self._viewport, *VIEW, "edit.box_select", "view.from", SEPARATOR, *EDIT, SEPARATOR, *SHARE)
        add(panels.of(ContactSheet).grid, *VIEW, SEPARATOR, *EDIT)
        for pictures in (panels.of(Inspector).preview, panels.of(Inspector).thumbnails):
            add(pictures, "edit.select_parent", *VIEW, SEPARATOR, *EXTRACT)
        add(draws, *scrubbing(draws), SEPARATOR, *VIEW, SEPARATOR, *folding(draws), copy(draws))
        assets = panels.of(AssetsPanel)
        add(assets.view, *VIEW, SEPARATOR, copy(assets.view))
        assets.extend_menu(self.of[assets.view])
        fixing = "debug.try_fix", "debug.fix_all", "debug.sweep"
        add(findings, *fixing, SEPARATOR, *VIEW, SEPARATOR, copy(findings), *SHARE)
        changes = panels.of(ChangesPanel).view
        for view in (panels.of(PixelPanel).view, panels.of(MotionPanel).events, panels.of(StatsPanel).hooks, changes):
            add(view, *VIEW, SEPARATOR, "edit.copy_path", copy(view))
        add(panels.widgets["history"], "edit.undo", "edit.redo")
        self._viewport.menu_wanted.connect(partial(self.show, self._viewport))

    def show(self, widget: QWidget, place: QPoint) -> None:
        self._editing.end_series()
        super().show(widget, place)
