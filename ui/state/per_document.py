"""Keeps a panel's state with the document that it belongs to, so that it returns with that document's tab."""

import weakref
from collections.abc import Callable
from typing import Generic, TypeVar

from PySide6.QtWidgets import QLineEdit

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.arrays import Array
from okeditor.core.document.document import Document

State = TypeVar("State")


class PerDocument(Generic[State]):
    """Calls `save` as a document is left, and `restore` with the state of the next, or None if it has none yet.

    A reload makes a new document, which then gets the state of the one that it replaces. `carry` converts that, given
    the new id of each old node. A state must not refer to its document, or neither would ever be freed.
    """

    def __init__(
        self,
        context: DocumentContext,
        save: Callable[[], State],
        restore: Callable[[State | None], object],
        carry: Callable[[State, Array], State] = lambda state, new_ids: state,
    ) -> None:
        self._context, self._save, self._restore, self._carry = context, save, restore, carry
        self._states = weakref.WeakKeyDictionary[Document, State]()
        self._shown = weakref.ref(context.document)
        self._left: State | None = None
        context.scene_changed.connect(self._enter)
        context.reloaded.connect(self._carry_over)

    def _enter(self) -> None:
        old, new = self._shown(), self._context.document
        if old is not new:
            self._left, self._shown = self._save(), weakref.ref(new)
            if old is not None:
                self._states[old] = self._left
            self._restore(self._states.get(new))

    def _carry_over(self, new_ids: Array) -> None:
        if self._left is not None:
            self._restore(self._carry(self._left, new_ids))


def keep_search_per_document(context: DocumentContext, box: QLineEdit) -> None:
    PerDocument[str](context, box.text, lambda text: box.setText(text or ""))
