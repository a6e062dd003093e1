"""What menus offer for materials: for those of the selection, and for those chosen in a list."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QInputDialog

from okeditor.core.data.arrays import Array
from okeditor.core.data.color import to_srgb
from okeditor.core.data.image import Image
from okeditor.core.data.material import Material
from okeditor.core.data.text import counted
from okeditor.core.edit import materials as edits
from okeditor.core.edit.textures import images_of
from okeditor.core.errors import EditError
from okeditor.ui.actions import SEPARATOR, Action, Menu
from okeditor.ui.workspace import Workspace

NO_GEOMETRY = "nothing that is selected has a material"


def open_texture(workspace: Workspace, image: Image) -> None:
    from okeditor.ui.materials.texture_window import TextureWindow

    (workspace.window.findChild(TextureWindow) or TextureWindow(workspace)).show_image(image)


def pick(
    workspace: Workspace, title: str, question: str, names: Sequence[str], chosen: Callable[[int], object],
    swatch: Callable[[int], QColor] | None = None, current: int = 0,
) -> None:  # fmt: skip
    """Asks for one of `names`, and runs `chosen` with its index as an edit, unless the file has been reloaded."""
    from okeditor.ui.dialogs.picker import Picker

    context, store = workspace.context, workspace.context.store

    def run(at: int) -> None:
        if context.store is store:
            context.edit(lambda: chosen(at))

    Picker(workspace.window, title, question, names, run, swatch, current).open()


def pick_image(workspace: Workspace, title: str, images: Sequence[Image], chosen: Callable[[Image], object]) -> None:
    names = [f"{image.name or 'unnamed'} ({image.size[0]}x{image.size[1]})" for image in images]
    pick(workspace, title, "Which image?", names, lambda at: chosen(images[at]))


def open_one_of(workspace: Workspace, images: Sequence[Image]) -> None:
    if len(images) == 1:
        open_texture(workspace, images[0])
    else:
        pick_image(workspace, "Open a texture", images, partial(open_texture, workspace))


def selected_primitives(workspace: Workspace) -> Array:
    """Returns the selected objects' primitive instances. An object that has none stands for its subtree."""
    snapshot, nodes = workspace.context.store.snapshot(), workspace.context.selection.nodes
    chosen = snapshot.tree.subtree_mask(nodes[snapshot.primitive_count[nodes] == 0])
    chosen[nodes] = True
    return snapshot.primitives_of(np.flatnonzero(chosen))


class MaterialCommands:
    """Commands on the primitive instances that `target` returns, and on their materials unless `chosen` names some."""

    def __init__(self, workspace: Workspace, target: Callable[[], Array], chosen: Sequence[Material] = ()) -> None:
        self._workspace, self._context, self._target, self._chosen = workspace, workspace.context, target, chosen

    def action(self, name: str, text: str, run: Callable[[], object], tip: str, keys: str = "") -> Action:
        """The action reports a refusal. Unless materials were chosen for it, it needs a selection."""
        context = self._context
        return Action(
            f"material.{name}",
            text,
            lambda: context.edit_after_typing(run),
            keys,
            tip=tip,
            enabled=lambda: self._chosen or len(context.selection.nodes),
        )

    def _primitives(self) -> Array:
        if not len(primitives := self._target()):
            raise EditError(NO_GEOMETRY)
        return primitives

    def _ids(self) -> list[int]:
        store = self._context.store
        return edits.ids_of(store, self._chosen) if self._chosen else edits.shown_by(store, self._primitives())

    def _pick(self, title: str, question: str, ids: list[int], chosen: Callable[[int], object], current: int) -> None:
        held = self._context.store.data.materials
        ids = sorted(ids, key=lambda index: held[index].name.casefold())
        names = [f"{held[index].name or 'unnamed'} ({held[index].alpha_mode})" for index in ids]

        def swatch(at: int) -> QColor:
            return QColor.fromRgbF(*to_srgb(held[ids[at]].color[:3]).tolist())

        first = ids.index(current) if current in ids else 0
        pick(self._workspace, title, question, names, lambda at: chosen(ids[at]), swatch, first)

    def assign(self) -> None:
        store, primitives = self._context.store, self._primitives()
        if self._chosen:
            return edits.assign(store, primitives, self._ids()[0])
        question = f"Which material shall {counted(len(primitives), 'range')} have?"
        self._pick(
            "Assign a material", question, edits.listed(store), partial(edits.assign, store, primitives), self._ids()[0]
        )

    def new(self) -> None:
        edits.assign_copy(self._context.store, self._primitives())

    def duplicate(self) -> None:
        if self._chosen:
            edits.assign_copy(self._context.store, self._primitives(), self._chosen[0])
        else:
            edits.make_unique(self._context.store, self._primitives())

    def rename(self) -> None:
        context, store, ids = self._context, self._context.store, self._ids()
        dialog = QInputDialog(self._workspace.window)
        dialog.setWindowTitle("Rename")
        dialog.setLabelText(
            "The material's name:" if len(ids) == 1 else f"A name for {len(ids):,} materials, to number:"
        )
        dialog.setTextValue(store.data.materials[ids[0]].name)
        dialog.textValueSelected.connect(
            lambda name: context.store is store and context.edit(lambda: edits.rename(store, ids, name))
        )
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def merge(self) -> None:
        store, ids = self._context.store, self._ids()
        if len(ids) < 2:
            raise EditError("merging takes two or more materials: select objects that have different ones")
        question = f"Which of these {len(ids):,} materials shall stay? All that use the others get it."
        self._pick("Merge materials", question, ids, partial(edits.merge, store, ids), ids[0])

    def select_users(self) -> None:
        self._context.selection.set(edits.users(self._context.store, self._ids()))

    def open_texture(self) -> None:
        images = images_of(self._context.store.data.materials[index] for index in self._ids())
        if not images:
            raise EditError("there is no texture to open")
        open_one_of(self._workspace, images)

    # These are laid out by hand, with an action to a line and its tooltip under it.
    # fmt: off
    def on_objects(self) -> list[Action]:
        return [
            self.action("assign", "Assign a material…", self.assign,
                        "Gives the selection another of this model's materials.", "M"),
            self.action("new", "New material", self.new, "Gives the selection a new, plain material."),
            self.action("duplicate", "Duplicate the material", self.duplicate,
                        "Gives the selection copies of its materials, which nothing else uses."),
        ]

    def on_materials(self) -> list[Action]:
        return [
            self.action("rename", "Rename the material…", self.rename, "Several materials are numbered."),
            self.action("merge", "Merge the materials…", self.merge,
                        "Keeps one of them, and gives it to all that use the others."),
            self.action("select_users", "Select all that use the material", self.select_users, ""),
            self.action("open_texture", "Open the texture", self.open_texture,
                        "Shows it large, with its channels, mip levels, cut-off and UVs.", "Ctrl+Shift+M"),
        ]
    # fmt: on


def _merging_identical(workspace: Workspace) -> Action:
    context = workspace.context

    def merge() -> None:
        if not edits.merge_identical(context.store):
            context.noted.emit(["No two materials that are in use differ only in their names."])

    return Action(
        "material.merge_identical",
        "Merge all identical materials",
        partial(context.edit, merge),
        tip="Those that differ only in their names become one.",
    )


def material_entries(workspace: Workspace) -> list[Action | Menu | None]:
    commands = MaterialCommands(workspace, partial(selected_primitives, workspace))
    entries = [*commands.on_objects(), SEPARATOR, *commands.on_materials(), SEPARATOR, _merging_identical(workspace)]
    return [Menu("material", "Material", entries)]


def actions_on(workspace: Workspace, materials: Sequence[Material]) -> list[Action]:
    """Returns what a context menu offers for these materials. It lists only what can be done with them now."""
    commands = MaterialCommands(workspace, partial(selected_primitives, workspace), materials)
    idle = {"material.merge": len(materials) < 2, "material.open_texture": not images_of(materials)}
    actions = [replace(each, keys="") for each in commands.on_materials() if not idle.get(each.id)]
    if len(materials) == 1 and len(workspace.context.selection.nodes):
        actions[:0] = [
            commands.action("assign", "Assign to the selection", commands.assign, ""),
            commands.action("duplicate", "Assign a duplicate to the selection", commands.duplicate, ""),
        ]
    return [*actions, _merging_identical(workspace)] if materials else []
