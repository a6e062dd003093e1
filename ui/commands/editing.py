"""Edits that need more from the window than the selection: the clipboard, a place, or a typed answer."""

import numpy as np
from PySide6.QtCore import QByteArray, QLocale, QMimeData
from PySide6.QtWidgets import QApplication, QInputDialog, QWidget

from okeditor.core.edit import adding, hierarchy, placing
from okeditor.core.errors import EditError
from okeditor.core.formats.clipboard import Clip, paste_glb
from okeditor.core.render.guides import grid_spacing
from okeditor.ui.inspector.fields import parse_number
from okeditor.ui.state.session import Session

GLB, CLIP_ID = "model/gltf-binary", "application/x-okeditor-clip"


class Editing:
    def __init__(self, window: QWidget, session: Session) -> None:
        self._window, self._session = window, session
        self._clip: Clip | None = None

    def copy(self) -> None:
        self._clip = clip = Clip(self._session.store, self._session.selection)
        data = QMimeData()
        data.setData(GLB, QByteArray(clip.glb))
        data.setData(CLIP_ID, QByteArray(clip.id.encode()))
        data.setText("\n".join(self._session.queue.paths.of(node) for node in self._session.selection[:1000].tolist()))
        QApplication.clipboard().setMimeData(data)

    def cut(self) -> None:
        self.copy()
        with self._session.store.edit("Cut"):
            hierarchy.delete(self._session.store, self._session.selection)

    def paste(self, inside: bool) -> None:
        """Beside the selected object, or inside it."""
        session, data, node = self._session, QApplication.clipboard().mimeData(), self._session.current
        parent = session.scene.key if node is None else node if inside else session.store.parent_key(node)
        if data is None or not data.hasFormat(GLB):
            raise EditError("There are no objects on the clipboard.")
        if self._clip and data.data(CLIP_ID).data() == self._clip.id.encode():
            self._clip.paste(session.store, parent)
        else:
            paste_glb(session.store, bytes(data.data(GLB).data()), parent)

    def add(self, what: str) -> None:
        """Under the selected object, or else as a root where the camera looks."""
        session, size = self._session, grid_spacing(self._session.view)
        if session.current is None:
            adding.add(
                session.store, what, session.scene.key, np.round(np.divide(session.view.target, size)) * size, size
            )
        else:
            scale = np.abs(placing.worlds(session.store, session.selection[-1:])[0, :3, :3]).max()
            adding.add(session.store, what, session.current, None, size / scale if scale else 1)

    def center_origins(self) -> None:
        with self._session.store.edit("Set origin"):
            for node in self._session.selection.tolist():
                placing.set_origin(self._session.store, node)

    def type_origin(self) -> None:
        store, nodes = self._session.store, self._session.selection
        old = " ".join(f"{each:.6g}" for each in placing.worlds(store, nodes[-1:])[0, :3, 3]).replace(
            ".", QLocale().decimalPoint()
        )
        text, accepted = QInputDialog.getText(
            self._window, "Set origin", "X, Y and Z in the world, with spaces between:", text=old
        )
        if accepted:
            point = [parse_number(word.rstrip(",;"), QLocale()) for word in text.split()]
            if len(point) != 3:
                raise EditError(f"'{text}' should be three numbers with spaces between")
            with store.edit("Set origin"):
                for node in nodes.tolist():
                    placing.set_origin(store, node, np.array(point))

    def shift(self, by: int) -> None:
        """Earlier or later among the siblings of the object selected last."""
        store, node = self._session.store, self._session.current or 0
        parent = store.parent_key(node)
        places = np.flatnonzero(np.isin(store.children[parent], self._session.selection))
        index = max(int(places[0]) - 1, 0) if by < 0 else int(places[-1]) + 2
        hierarchy.reparent(store, [store.children[parent][at] for at in places.tolist()], parent, index)

    def parent_to_last(self) -> None:
        selection = self._session.selection
        hierarchy.reparent(self._session.store, selection[:-1], int(selection[-1]))

    def rename_scene(self) -> None:
        name, accepted = QInputDialog.getText(self._window, "Rename scene", "Name:", text=self._session.scene.name)
        if accepted:
            self._session.scene.name = name
