"""Edits that need more from the window than the selection: the clipboard, a place, or a typed answer."""

from collections.abc import Callable
from itertools import product
from pathlib import PurePath

import numpy as np
from PySide6.QtCore import QByteArray, QLocale, QMimeData
from PySide6.QtWidgets import QApplication, QInputDialog

from okeditor.core.data.material import BLENDED
from okeditor.core.document.clipboard import Clip, paste_glb
from okeditor.core.document.document import Document
from okeditor.core.edit import adding, hierarchy, transform_edits
from okeditor.core.errors import EditError
from okeditor.core.render.guides import grid_spacing
from okeditor.core.scene.object import handle
from okeditor.ui.widgets.numbers import parse_number
from okeditor.ui.workspace import Workspace

GLB, CLIP_ID = "model/gltf-binary", "application/x-okeditor-clip"
COPIED_AT_ONCE = 1000


class Editing:
    def __init__(self, workspace: Workspace) -> None:
        self._window, self._context, self._background = workspace.window, workspace.context, workspace.background
        self._clip: Clip | None = None
        self._just_made: int | None = None
        self._context.selection.changed.connect(self._follow_selection)

    def copy(self) -> None:
        context = self._context
        clip = self._clip = Clip(context.store, context.selection.nodes)
        text = "\n".join(context.queue.paths.of(node) for node in context.selection.nodes[:1000].tolist())

        def offer(glb: bytes | None) -> None:
            data = QMimeData()
            if glb is not None:
                data.setData(GLB, QByteArray(glb))
            data.setData(CLIP_ID, QByteArray(clip.id.encode()))
            data.setText(text)
            QApplication.clipboard().setMimeData(data)

        offer(clip.glb if clip.size <= COPIED_AT_ONCE else None)
        if clip.size > COPIED_AT_ONCE:  # This window can paste at once, and others when the worker has made the GLB.
            later = clip.detached()
            self._background.compute(
                "clipboard", lambda check: later.glb, lambda glb: offer(glb) if self._own_clip() is clip else None
            )

    def _own_clip(self) -> Clip | None:
        """Returns what this window copied last, if the clipboard still holds it."""
        data, clip = QApplication.clipboard().mimeData(), self._clip
        return clip if clip and data is not None and data.data(CLIP_ID).data() == clip.id.encode() else None

    def cut(self) -> None:
        self.copy()
        with self._context.store.edit("Cut"):
            hierarchy.delete(self._context.store, self._context.selection.nodes)

    def paste(self, inside: bool) -> None:
        """Pastes beside the selected object, or inside it."""
        context, data, node = self._context, QApplication.clipboard().mimeData(), self._context.selection.current
        parent = context.scene.key if node is None else node if inside else context.store.parent_key(node)
        if clip := self._own_clip():
            clip.paste(context.store, parent)
        elif data is not None and data.hasFormat(GLB):
            paste_glb(context.store, bytes(data.data(GLB).data()), parent)
        elif data is not None and data.hasFormat(CLIP_ID):
            raise EditError("The other window is still writing its copy. Paste again in a moment.")
        else:
            raise EditError("There are no objects on the clipboard.")

    def _parent_for_new(self) -> int | None:
        """Returns the selected object, except that objects made one after another become siblings."""
        context, node = self._context, self._context.selection.current
        if node is not None and node == self._just_made:
            node = context.store.parent_key(node)
        return None if node is None or node < 0 else node

    def end_series(self) -> None:
        """Makes the next new object a child of the selected one. It is called when the user points at an object."""
        self._just_made = None

    def _follow_selection(self) -> None:
        if self._context.selection.current != self._just_made:
            self.end_series()

    def add(self, what: str) -> None:
        """Adds an object under the selected one, or else as a root where the camera looks."""
        context, view, parent = self._context, self._context.camera.view, self._parent_for_new()
        store, size = context.store, grid_spacing(view)
        if parent is not None:
            scale = np.abs(transform_edits.world_matrices(store, np.array([parent]))[0, :3, :3]).max()
            node = adding.add(store, what, parent, None, size / scale if scale else 1)
        elif what.endswith("light"):  # A light is placed a few sizes away from its target, and must land in view.
            reach = float(view.half_extent.min()) * (1 if view.ortho_height else view.distance)
            node = adding.add(store, what, context.scene.key, np.array(view.target), float(f"{reach / 7:.2g}"))
        else:
            node = adding.add(store, what, context.scene.key, np.round(np.divide(view.target, size)) * size, size)
        self._just_made = None if what in ("group", "area") else node
        if what != "sky":
            context.camera.reveal(transform_edits.world_matrices(store, np.array([node]))[:, :3, 3])

    def importer(self) -> Callable[[Document], bool]:
        """Returns a function that puts a loaded model under the object that is selected now."""
        context, parent = self._context, self._parent_for_new()

        def take(model: Document) -> None:
            store, there = context.store, parent is not None and context.queue.traversal.position[parent] >= 0
            queue, name = model.scene.queue(), model.path.name if model.path else "model"
            with store.edit(f"Import {name}") as step:
                roots = context.document.import_model(model, handle(store, parent or 0) if there else None)
                if len(roots) > 1 and not there and len(np.unique(queue.root[queue.render_pass == BLENDED])) > 1:
                    step.notes.append(f"The parts of {name} stay separate roots, so that its glass is still sorted.")
                elif len(roots) > 1:
                    hierarchy.group(store, context.document.history.selection, PurePath(name).stem)
            if roots:
                self._just_made, snapshot = context.selection.current, store.snapshot()
                low, high = snapshot.bounds(snapshot.tree.subtrees(context.selection.nodes))
                context.camera.reveal(np.array([*product(*zip(low, high, strict=True))]))

        return lambda model: context.edit(lambda: take(model))

    def center_origins(self) -> None:
        with self._context.store.edit("Set origin"):
            for node in self._context.selection.nodes.tolist():
                transform_edits.set_origin(self._context.store, node)

    def type_origin(self) -> None:
        store, nodes = self._context.store, self._context.selection.nodes
        old = " ".join(f"{each:.6g}" for each in transform_edits.world_matrices(store, nodes[-1:])[0, :3, 3]).replace(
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
                    transform_edits.set_origin(store, node, np.array(point))

    def parent_to_last(self) -> None:
        selection = self._context.selection.nodes
        hierarchy.reparent(self._context.store, selection[:-1], int(selection[-1]))

    def rename_scene(self) -> None:
        name, accepted = QInputDialog.getText(self._window, "Rename scene", "Name:", text=self._context.scene.name)
        if accepted:
            self._context.scene.name = name
