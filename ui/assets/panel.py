"""The Assets panel: a model's meshes, materials and textures, heaviest first."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QMouseEvent
from PySide6.QtWidgets import QButtonGroup, QCheckBox, QMenu, QSizePolicy, QToolButton, QWidget

from okeditor.core.analysis.assets.records import Asset, MaterialAsset, TextureAsset
from okeditor.core.analysis.assets.tables import TABLES, Column, matching
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted
from okeditor.ui.actions import Action
from okeditor.ui.assets.model import AssetsModel, largest_weights
from okeditor.ui.assets.thumbnails import AssetThumbnails
from okeditor.ui.materials.commands import actions_on, open_texture
from okeditor.ui.panels.tree import search_box
from okeditor.ui.state.inventory import InventoryWatch
from okeditor.ui.state.per_document import PerDocument
from okeditor.ui.widgets.basic import column, label, menu_text, on_screen, row, tip, toggle_button
from okeditor.ui.widgets.tree_table import Sort, TreeTableView
from okeditor.ui.workspace import Workspace

ROW_HEIGHT = 28
TIPS = {
    "heaviest": "Meshes and textures together.",
    "meshes": "Every mesh, whether or not an object uses it.",
    "materials": "Every material, whether or not an object uses it.",
    "textures": "Every image, whether or not a material uses it.",
}


class _Filters(NamedTuple):
    search: str = ""
    see_through: bool = False
    scroll: int = 0


class _AssetsView(TreeTableView):
    def mousePressEvent(self, event: QMouseEvent) -> None:
        """A right click on a material leaves the scene's selection alone, so that the menu can assign it to that."""
        entry, model = self.entry_at(event.position().toPoint()), self.table
        assert isinstance(model, AssetsModel)
        is_material = entry >= 0 and isinstance(model.assets[entry], MaterialAsset)
        if event.button() == Qt.MouseButton.RightButton and is_material and not model.selected[entry]:
            self.show_selected(np.array([entry]), reveal=False)
        else:
            super().mousePressEvent(event)


class AssetsPanel(QWidget):
    """`kind` is the key of the table that is shown. Filtering and sorting run on a worker."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._context = workspace, workspace.context
        self.kind, self._scroll_to = "heaviest", -1
        self._sorts = {kind: Sort([each.title for each in TABLES[kind]].index("GPU"), True) for kind in TABLES}
        PerDocument(self._context, self._filters, self._restore)  # First, to read the scroll before the rows go.
        self.watch = InventoryWatch(self, self._context, workspace.background)
        self.thumbnails = AssetThumbnails(self, workspace)
        self.model = AssetsModel(self.thumbnails)
        self.view = _AssetsView(self.model, "Assets")
        self.view.chooses_several = True
        self.view.allow_sorting(can_unsort=False)
        self.view.verticalHeader().setDefaultSectionSize(max(ROW_HEIGHT, self.fontMetrics().height() + 7))

        self.buttons: dict[str, QToolButton] = {}
        group = QButtonGroup(self)
        for kind in TABLES:
            self.buttons[kind] = toggle_button(kind.capitalize(), TIPS[kind])
            self.buttons[kind].clicked.connect(partial(self.show_kind, kind))
            group.addButton(self.buttons[kind])
        self.see_through = QCheckBox("See-through only")
        self.see_through.setToolTip(tip("List only what is blended, additive, glass or cut out."))
        self.search = search_box("Search assets")
        self.search.setMaximumWidth(220)
        self.search.setToolTip(tip("Every word must be in a column of words.", "Try: unused  duplicate  cut-out  png"))
        self.summary = label(role="hint")
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        bar = row(*self.buttons.values(), None, self.see_through, self.search)
        self.setLayout(column(bar, self.view, self.summary, margin=4))
        self.setFocusProxy(self.view)

        for signal in (self.search.textChanged, self.see_through.toggled):
            signal.connect(self._list_from_top)
        self.view.sort_changed.connect(self._list)
        self.view.chosen.connect(self._choose)
        self.view.entry_activated.connect(self._activate)
        self.view.verticalScrollBar().valueChanged.connect(self._repaint_previews)
        self.watch.changed.connect(self._list)
        self.thumbnails.arrived.connect(self.view.viewport().update)
        self._context.selection.changed.connect(self._drop_choice)
        workspace.panels_rearranged.connect(self.watch.update)
        workspace.panels_rearranged.connect(self._repaint_previews)
        self._show_columns(TABLES[self.kind])
        self.show_kind(self.kind)

    @property
    def chosen(self) -> list[Asset]:
        return [self.model.assets[entry] for entry in np.flatnonzero(self.model.selected).tolist()]

    def extend_menu(self, menu: QMenu) -> None:
        """Has the list's context menu start with what can be done to the assets that are chosen when it opens."""
        added = list[QAction]()

        def fill() -> None:
            while added:
                menu.removeAction(stale := added.pop())
                stale.deleteLater()
            for action in self._actions_on_chosen():
                added.append(made := QAction(menu_text(action.text), menu))
                made.setToolTip(action.tooltip)
                made.setEnabled(not action.reason and (action.enabled is None or bool(action.enabled())))
                made.triggered.connect(lambda _=False, run=action.run: run())
            added.append(separator := QAction(menu))
            separator.setSeparator(True)
            menu.insertActions(menu.actions()[0], added)

        menu.aboutToShow.connect(fill)

    def _actions_on_chosen(self) -> list[Action]:
        chosen = self.chosen
        if len(chosen) == 1 and isinstance(texture := chosen[0], TextureAsset):
            return [Action("assets.open", "Open texture", partial(open_texture, self._workspace, texture.image))]
        materials = [each.material for each in chosen if isinstance(each, MaterialAsset)]
        return actions_on(self._workspace, materials) if materials else []

    def show_kind(self, kind: str) -> None:
        self.kind = kind
        self.buttons[kind].setChecked(True)
        self._list_from_top()

    def _filters(self) -> _Filters:
        return _Filters(self.search.text(), self.see_through.isChecked(), self.view.verticalScrollBar().value())

    def _restore(self, filters: _Filters | None) -> None:
        filters = filters or _Filters()
        self.model.show(self.model.columns, [], {})
        self.search.setText(filters.search)
        self.see_through.setChecked(filters.see_through)
        self._scroll_to = filters.scroll
        self._list()

    # Listing

    def _list_from_top(self) -> None:
        self._scroll_to = 0
        self._list()

    def _list(self) -> None:
        inventory, columns, filters = self.watch.inventory, TABLES[self.kind], self._filters()
        if self.model.columns is columns and self.model.sorted_by:
            self._sorts[self.kind] = self.model.sorted_by
        self._show_summary()
        if inventory is None:
            self._workspace.background.cancel(self)
            self.view.empty_text = "Measuring…"
            return self.model.show(self.model.columns, [], {})
        everything, sort = getattr(inventory, self.kind), self._sorts[self.kind]

        def work(checkpoint: object) -> tuple[list[Asset], dict[Column, int]]:
            listed = [each for each in everything if each.see_through or not filters.see_through]
            listed = matching(listed, columns, filters.search)
            listed.sort(key=columns[sort.column].value, reverse=sort.descending)
            return listed, largest_weights(everything, columns)

        def done(result: tuple[list[Asset], dict[Column, int]]) -> None:
            if not everything:
                self.view.empty_text = f"The model has no {'meshes' if self.kind == 'heaviest' else self.kind}."
            else:
                self.view.empty_text = "Nothing matches." if filters.search.strip() else "None of these is see-through."
            self._show_rows(columns, *result)

        self._workspace.background.compute(self, work, done)

    def _show_rows(self, columns: Sequence[Column], assets: list[Asset], largest: dict[Column, int]) -> None:
        """The chosen assets stay chosen, even if an edit has made a new inventory."""

        def identity(asset: Asset) -> object:
            return asset.kind, (asset.name, asset.primitive_ids[:1].tobytes()) if asset.index is None else asset.index

        chosen, is_other_table = set(map(identity, self.chosen)), columns is not self.model.columns
        self.model.show(columns, assets, largest)
        if is_other_table:
            self._show_columns(columns)
        self.view.entry = -1
        kept = [at for at, each in enumerate(assets) if identity(each) in chosen] if chosen else []
        self.view.show_selected(np.array(kept, np.int64), reveal=False)
        if self._scroll_to >= 0:
            self.view.verticalScrollBar().setValue(self._scroll_to)
        self._scroll_to = -1
        self._repaint_previews()

    def _show_columns(self, columns: Sequence[Column]) -> None:
        self.model.sorted_by = self._sorts[self.kind]
        self.view.set_widths(*(each.width for each in columns))

    def _show_summary(self) -> None:
        inventory = self.watch.inventory
        for kind in ("meshes", "materials", "textures"):
            count = f" {len(getattr(inventory, kind)):,}" if inventory else ""
            self.buttons[kind].setText(kind.capitalize() + count)
        self.summary.setText(inventory.headline if inventory else "")
        self.summary.setToolTip(tip(*(f"{title}: {text}" for title, text in inventory.summary)) if inventory else "")

    def _repaint_previews(self) -> None:
        self.thumbnails.rest()
        if on_screen(self):
            self.view.viewport().update()

    # Choosing

    def _users(self, assets: Sequence[Asset]) -> Array:
        return np.unique(np.concatenate([np.empty(0, np.int64), *(each.nodes for each in assets)]))

    def _choose(self, entries: Array) -> None:
        users = self._users([self.model.assets[entry] for entry in entries.tolist()])
        self._context.selection.set(users[::-1])
        self.view.show_selected(entries, reveal=False)
        self._show_summary()
        if elsewhere := len(users) - len(self._context.selection.nodes):
            self.summary.setText(f"Not selected, since they are in another scene: {counted(elsewhere, 'user')}.")

    def _drop_choice(self) -> None:
        """A selection that was made elsewhere is no longer that of the chosen assets' users."""
        if self.model.selected.any():
            self.view.show_selected(np.empty(0, np.int64), reveal=False)
            self._show_summary()

    def _activate(self, entry: int) -> None:
        if entry >= len(self.model.assets):
            return
        if isinstance(asset := self.model.assets[entry], TextureAsset):
            open_texture(self._workspace, asset.image)
        elif asset.users:
            self._context.frame_selection()
