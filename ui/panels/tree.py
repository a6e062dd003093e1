"""The Scene panel: the scene tree with its search."""

from functools import partial
from typing import NamedTuple
from weakref import ref

import numpy as np
from PySide6.QtWidgets import QLineEdit, QMenu, QWidget

from okeditor.core.data.arrays import Array
from okeditor.core.data.kinds import LISTS
from okeditor.core.data.material import PASSES
from okeditor.core.data.text import counted, printable
from okeditor.core.edit import hierarchy
from okeditor.core.engines.registry import engine_named
from okeditor.core.traversal.search import Search
from okeditor.ui.panels.tree_columns import TreeColumns
from okeditor.ui.panels.tree_model import TreeModel
from okeditor.ui.panels.tree_view import TreeView
from okeditor.ui.state.per_document import PerDocument
from okeditor.ui.widgets.basic import add_checkable, column, label, menu_button, row, tip
from okeditor.ui.widgets.draggable_tree import Drop
from okeditor.ui.workspace import Workspace

LISTED_MATERIALS = 40


def search_box(placeholder: str) -> QLineEdit:
    box = QLineEdit()
    box.setPlaceholderText(placeholder)
    box.setAccessibleName(placeholder)
    box.setClearButtonEnabled(True)
    box.setToolTip(tip("Every word must be in the name.", "Also: kind:camera  pass:blended  material:glass"))
    return box


class _Place(NamedTuple):
    """Where the user was in a document's tree. `unfolded` has a flag for each of `nodes`."""

    search: str
    scroll: int
    nodes: Array
    unfolded: Array
    selected: Array

    def after_reload(self, new_ids: Array) -> "_Place":
        """The selection has been carried over and revealed already."""
        nodes = new_ids[self.nodes]
        kept = nodes >= 0
        return self._replace(nodes=nodes[kept], unfolded=self.unfolded[kept], selected=self.selected[:0])


class TreePanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        context, diagnosis = workspace.context, workspace.diagnosis
        self._context, self._diagnosis, self._choosing = context, diagnosis, False
        self.model = TreeModel(context.queue)
        self.view = TreeView(self.model)
        self.search = search_box("Search")
        self.filters, self._submenus = QMenu(self), list[QMenu]()
        self.filters.aboutToShow.connect(self._list_filters)
        funnel = menu_button("filter-outline", "Filter by kind, pass or material", self.filters)
        self.columns = TreeColumns(self.view, self.model, workspace)
        self.count = label(role="hint")
        self.setLayout(column(row(self.search, funnel, self.columns.button), self.view, self.count, margin=4))
        self.setFocusProxy(self.view)

        self.search.textChanged.connect(self._searched)
        self.search.returnPressed.connect(self.select_matches)
        self.view.chosen.connect(self._choose)
        self.view.entry_activated.connect(lambda entry: context.frame_selection())
        self.view.dropped.connect(self._drop)
        self.view.renamed.connect(
            lambda name: context.edit(lambda: hierarchy.rename(context.store, context.selection.nodes, name))
        )
        PerDocument(context, self._place, self._return_to, _Place.after_reload)
        context.scene_changed.connect(self._show_scene)
        for signal in (context.scene_changed, context.history_changed):
            signal.connect(self.view.end_drag)  # The selection is no longer what the user has picked up.
        context.hook_errors_changed.connect(self._show_errors)
        context.commit_typing.connect(lambda: self.view.end_rename(True))
        context.queue_changed.connect(self._show)
        context.camera.engine_changed.connect(self._show)
        context.selection.changed.connect(self._follow_selection)
        context.history_changed.connect(self._reveal_moved)
        diagnosis.changed.connect(self._blame)
        self._revealed, self._scene = context.queue.traversal, ref(context.scene)
        self._selected = self._returning = np.empty(0, np.int64)
        self._show(new_scene=True)

    def start_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def rename(self) -> None:
        if (node := self._context.selection.current) is not None:
            self._show_selection(True)
            self.view.start_rename(int(self.model.queue.traversal.position[node]), self._context.store.data.names[node])

    def select_matches(self) -> None:
        """Selects what matches the search, or everything if there is no search."""
        matches, nodes = self.model.matches, self.model.queue.traversal.nodes
        self._context.selection.set((nodes if matches is None else nodes[matches])[::-1])
        self.view.setFocus()

    def _show(self, new_scene: bool = False) -> None:
        if not new_scene and self._scene() is not self._context.scene:
            return  # The rows are still those of the last scene, whose node ids mean something else.
        engine = engine_named(self._context.camera.view.engine)
        self.model.show(self._context.queue, engine, Search(self.search.text()), new_scene)
        total, matches = len(self.model.size), self.model.matches
        self.count.setText(counted(total, "object") if matches is None else f"{matches.sum():,} of {total:,} match")
        self.view.empty_text = "Nothing matches." if total else "The scene is empty.\nOpen a file, or use the Add menu."
        self.columns.update()
        self._show_selection(False)

    def _show_scene(self) -> None:
        if self._scene() is not self._context.scene:
            self._scene = ref(self._context.scene)
            self._show(new_scene=True)
            self.view.scrollToTop()

    def _place(self) -> _Place:
        unfolded, scroll = self.model.unfolded, self.view.verticalScrollBar().value()
        return _Place(self.search.text(), scroll, np.arange(len(unfolded)), unfolded, self._selected)

    def _return_to(self, place: _Place | None) -> None:
        self.search.setText(place.search if place else "")
        self._show_scene()
        self._returning = place.selected if place else self._returning[:0]
        if place:
            self.model.set_folding(place.nodes, place.unfolded)
            self.view.verticalScrollBar().setValue(place.scroll)

    def _show_errors(self) -> None:
        self.model.show_errors(self._context.hook_errors)
        self.view.viewport().update()

    def _searched(self) -> None:
        self._show()
        self.view.scrollToTop()
        self._show_selection(self.model.matches is None)

    def _follow_selection(self) -> None:
        """A selection that comes back with its document is not revealed, since the folding and scroll came back too."""
        nodes, returning = self._context.selection.nodes, self._returning
        if len(nodes):
            self._returning = nodes[:0]
        self._show_selection(not self._choosing and not np.array_equal(nodes, returning))

    def _show_selection(self, reveal: bool) -> None:
        if self._scene() is self._context.scene:
            self._selected = self._context.selection.nodes
            self.view.show_selected(self.model.queue.traversal.position[self._selected], reveal)

    def _reveal_moved(self) -> None:
        if self._revealed is not self.model.queue.traversal:
            self._revealed = self.model.queue.traversal
            self._show_selection(True)

    def _blame(self) -> None:
        self.model.blame(self._diagnosis.blamed)
        self.view.viewport().update()

    def _choose(self, entries: Array) -> None:
        self._choosing = True
        self._context.selection.set(self.model.queue.traversal.nodes[entries])
        self._choosing = False

    def _drop(self, drop: Drop, keep_world: bool) -> None:
        """Reparents the selection. A drop just below an unfolded parent makes it that parent's first child."""
        context, store = self._context, self._context.store
        parent, index = context.scene.key, None
        if drop.entry >= 0:
            node = self.model.node(drop.entry)
            first_child = drop.side > 0 and self.model.expanded[drop.entry] and self.model.size[drop.entry] > 1
            if drop.side == 0 or first_child:
                parent, index = node, 0 if first_child else None
            else:
                parent = store.parent_key(node)
                index = store.data.children[parent].index(node) + (drop.side > 0)
        context.edit(lambda: hierarchy.reparent(store, context.selection.nodes, parent, index, keep_world))

    def _list_filters(self) -> None:
        queue, words = self._context.queue, self.search.text().split()
        used = np.bincount(queue.primitives.material[queue.primitive]).argsort()[::-1][:LISTED_MATERIALS]
        materials = sorted(
            {name for at in used.tolist() if (name := printable(queue.primitives.materials[at].name).strip())}
        )
        while self._submenus:
            self._submenus.pop().deleteLater()
        self.filters.clear()
        for field, values in (("kind", LISTS), ("pass", PASSES), ("material", materials)):
            self.filters.addMenu(menu := QMenu(field.capitalize(), self.filters))
            self._submenus.append(menu)
            menu.setEnabled(bool(values))
            others = [word for word in words if not word.startswith(f"{field}:")]
            for value in values:
                terms = [f"{field}:{word}" for word in value.split()]
                on = set(terms) <= set(words)
                toggled = " ".join(others if on else others + terms)
                add_checkable(menu, value, on, partial(self.search.setText, toggled))
