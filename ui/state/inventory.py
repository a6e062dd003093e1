"""Keeps the open document's inventory up to date, for a panel that is on the screen."""

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from okeditor.core.analysis.assets.usage import Usage
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.document.document import Document
from okeditor.ui.state.background import Background
from okeditor.ui.widgets.basic import on_screen

if TYPE_CHECKING:
    from okeditor.core.analysis.assets.inventory import Inventory

# The objects that an inventory was made from. An edit that could change it replaces at least one of them.
Basis = tuple[object, ...]
# The panels share these, and each tab keeps its own.
_latest = WeakKeyDictionary[Document, tuple[Basis, "Inventory"]]()


class InventoryWatch(QObject):
    """`inventory` is None until the first has arrived. It may lag behind an edit, but never a change of tab."""

    changed = Signal()

    def __init__(self, panel: QWidget, context: DocumentContext, background: Background) -> None:
        super().__init__(panel)
        self._panel, self._context, self._background = panel, context, background
        self.inventory: Inventory | None = None
        self._asked: Basis = ()
        self._context.scene_changed.connect(self._enter)
        self._context.settled.connect(self.update)

    def _enter(self) -> None:
        self._background.cancel(self)
        self._asked, latest = (), _latest.get(self._context.document)
        self._show(latest[1] if latest else None)
        self.update()

    def _show(self, inventory: "Inventory | None") -> None:
        if inventory is not self.inventory:
            self.inventory = inventory
            self.changed.emit()

    def update(self) -> None:
        """The panel must call this when it comes into view."""
        document = self._context.document
        if not on_screen(self._panel) or document.history.open:
            return
        from okeditor.core.analysis.assets.inventory import inventory_of

        snapshot, latest = document.store.snapshot(), _latest.get(document)
        basis = (snapshot.tree, snapshot.names, snapshot.primitives.materials, snapshot.primitives.material)

        def done(inventory: "Inventory") -> None:
            _latest[document] = basis, inventory
            self._show(inventory)

        if latest and _same(latest[0], basis):
            self._background.cancel(self)
            self._show(latest[1])
        elif not _same(self._asked, basis):
            self._asked, usage = basis, Usage(document)
            self._background.compute(self, lambda checkpoint: inventory_of(usage, checkpoint), done)


def _same(a: Basis, b: Basis) -> bool:
    return len(a) == len(b) and all(one is other for one, other in zip(a, b, strict=True))
