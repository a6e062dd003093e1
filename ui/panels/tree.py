"""The scene tree with its search."""

import numpy as np
from PySide6.QtWidgets import QLineEdit, QMenu, QToolButton, QWidget

from okeditor.core.data.arrays import Array
from okeditor.core.data.kinds import LISTS
from okeditor.core.data.material import PASSES
from okeditor.core.data.text import counted, printable
from okeditor.core.edit import hierarchy
from okeditor.core.traversal.search import Search
from okeditor.ui.panels.tree_model import TreeModel
from okeditor.ui.panels.tree_view import Drop, TreeView
from okeditor.ui.state.diagnosis import Diagnosis
from okeditor.ui.state.session import Session
from okeditor.ui.widgets.basic import IconButton, column, label, menu_text, row, tip

LISTED_MATERIALS = 40


def search_box(placeholder: str) -> QLineEdit:
    box = QLineEdit()
    box.setPlaceholderText(placeholder)
    box.setAccessibleName(placeholder)
    box.setClearButtonEnabled(True)
    box.setToolTip(tip("Every word must be in the name.", "Also: kind:camera  pass:blended  material:glass"))
    return box


class TreePanel(QWidget):
    def __init__(self, session: Session, diagnosis: Diagnosis) -> None:
        super().__init__()
        self._session, self._diagnosis, self._choosing = session, diagnosis, False
        self.model = TreeModel(session.queue)
        self.view = TreeView(self.model)
        self.search = search_box("Search")
        self.filters, self._submenus = QMenu(self), list[QMenu]()
        self.filters.aboutToShow.connect(self._list_filters)
        funnel = IconButton("filter-outline", "Filter by kind, pass or material", lambda: None)
        funnel.setMenu(self.filters)
        funnel.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.count = label(role="hint")
        self.setLayout(column(row(self.search, funnel), self.view, self.count, margin=4))
        self.setFocusProxy(self.view)

        self.search.textChanged.connect(self._searched)
        self.search.returnPressed.connect(self.select_matches)
        self.view.chosen.connect(self._choose)
        self.view.entered_entry.connect(lambda entry: session.frame_selection())
        self.view.dropped.connect(self._drop)
        self.view.renamed.connect(
            lambda name: session.edit(lambda: hierarchy.rename(session.store, session.selection, name))
        )
        session.scene_changed.connect(self._show_new_scene)
        session.reopened.connect(self._keep_place)
        session.hook_errors_changed.connect(self._show_errors)
        session.typing_ends.connect(lambda: self.view.end_rename(True))
        session.queue_changed.connect(self._show)
        session.selection_changed.connect(lambda: self._show_selection(not self._choosing))
        session.history_changed.connect(self._reveal_moved)
        diagnosis.changed.connect(self._blame)
        self._revealed, self._scrolled = session.queue.traversal, 0
        self._show(new_scene=True)

    def rename(self) -> None:
        if (node := self._session.current) is not None:
            self._show_selection(True)
            self.view.start_rename(int(self.model.queue.traversal.position[node]), self._session.store.data.names[node])

    def select_matches(self) -> None:
        """Or everything, if there is no search."""
        matches, nodes = self.model.matches, self.model.queue.traversal.nodes
        self._session.select((nodes if matches is None else nodes[matches])[::-1])
        self.view.setFocus()

    def _show(self, new_scene: bool = False) -> None:
        self.model.show(self._session.queue, Search(self.search.text()), new_scene)
        total, matches = len(self.model.size), self.model.matches
        self.count.setText(counted(total, "object") if matches is None else f"{matches.sum():,} of {total:,} match")
        self.view.empty_text = "Nothing matches." if total else "The scene is empty.\nOpen a file, or use the Add menu."
        self._show_selection(False)

    def _show_new_scene(self) -> None:
        self._scrolled = self.view.verticalScrollBar().value()
        self._show(new_scene=True)
        self.view.scrollToTop()

    def _keep_place(self, twins: Array) -> None:
        self.model.fold_as_before(twins)
        self.view.verticalScrollBar().setValue(self._scrolled)

    def _show_errors(self) -> None:
        self.model.show_errors(self._session.hook_errors)
        self.view.viewport().update()

    def _searched(self) -> None:
        self._show()
        self.view.scrollToTop()
        self._show_selection(self.model.matches is None)

    def _show_selection(self, reveal: bool) -> None:
        self.view.show_selected(self.model.queue.traversal.position[self._session.selection], reveal)

    def _reveal_moved(self) -> None:
        if self._revealed is not self.model.queue.traversal:
            self._revealed = self.model.queue.traversal
            self._show_selection(True)

    def _blame(self) -> None:
        self.model.blame(self._diagnosis.blamed)
        self.view.viewport().update()

    def _choose(self, entries: Array) -> None:
        self._choosing = True
        self._session.select(self.model.queue.traversal.nodes[entries])
        self._choosing = False

    def _drop(self, drop: Drop, keep_world: bool) -> None:
        session, store = self._session, self._session.store
        parent, index = session.scene.key, None
        if drop.entry >= 0:
            node = self.model.node(drop.entry)
            first_child = drop.side > 0 and self.model.expanded[drop.entry] and self.model.size[drop.entry] > 1
            if drop.side == 0 or first_child:
                parent, index = node, 0 if first_child else None
            else:
                parent = store.parent_key(node)
                index = store.data.children[parent].index(node) + (drop.side > 0)
        session.edit(lambda: hierarchy.reparent(store, session.selection, parent, index, keep_world))

    def _list_filters(self) -> None:
        queue, words = self._session.queue, self.search.text().split()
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
                action = menu.addAction(menu_text(value))
                action.setCheckable(True)
                action.setChecked(on)
                text = " ".join(others if on else others + terms)
                action.triggered.connect(lambda checked=False, text=text: self.search.setText(text))
