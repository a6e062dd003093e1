"""The Edit and Add menus."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from okeditor.core.edit import hierarchy
from okeditor.core.edit.adding import ADDABLE
from okeditor.ui.commands.command import Command
from okeditor.ui.viewport.gizmo import Tool

if TYPE_CHECKING:
    from okeditor.ui.window import MainWindow


def edit_commands(window: "MainWindow") -> list[Command]:
    session, editing = window.session, window.editing

    def edit(
        menu: str,
        text: str,
        run: Callable[[], object],
        keys: str = "",
        icon: str = "",
        least: int = 1,
        gap: bool = False,
    ) -> Command:
        return Command(
            menu, text, partial(session.edit, run), keys, icon, lambda: len(session.selection) >= least, gap=gap
        )

    def on_selection(command: Callable[..., object]) -> Callable[[], object]:
        return lambda: command(session.store, session.selection)

    def move_scene(by: int) -> None:
        session.document.move_scene(session.scene, session.document.current_scene_index + by)

    def tool(each: Tool, keys: str, icon: str) -> Command:
        return Command(
            "Edit/Tool", each, partial(viewport.configure, tool=each), keys, icon, checked=lambda: viewport.tool == each
        )

    viewport, scenes = window.viewport, "Edit/Scenes"
    return [
        Command(
            "Edit", "Undo", lambda: session.document.undo(), "Ctrl+Z", "undo", lambda: session.document.history.done
        ),
        Command(
            "Edit",
            "Redo",
            lambda: session.document.redo(),
            "Ctrl+Shift+Z; Ctrl+Y",
            "redo",
            lambda: session.document.history.steps[session.document.history.done :],
        ),
        edit("Edit", "Cut", editing.cut, "Ctrl+X", "content-cut", gap=True),
        edit("Edit", "Copy", editing.copy, "Ctrl+C", "content-copy"),
        edit("Edit", "Copy the path", window.sharing.copy_paths),
        edit("Edit", "Paste", partial(editing.paste, False), "Ctrl+V", "content-paste", least=0),
        edit("Edit", "Paste inside", partial(editing.paste, True), "Ctrl+Shift+V"),
        edit("Edit", "Duplicate", on_selection(hierarchy.duplicate), "Ctrl+D"),
        edit("Edit", "Delete", on_selection(hierarchy.delete), "Del", "delete-outline"),
        Command("Edit", "Rename", window.rename, "F2", enabled=lambda: len(session.selection)),
        edit("Edit", "Group", on_selection(hierarchy.group), "Ctrl+G", gap=True),
        edit("Edit", "Ungroup", on_selection(hierarchy.ungroup), "Ctrl+Shift+G"),
        edit("Edit", "Promote to root", on_selection(hierarchy.promote), "Ctrl+Shift+P"),
        edit("Edit", "Put under the last selected", editing.parent_to_last, "Ctrl+P", least=2),
        edit("Edit", "Draw earlier", partial(editing.shift, -1), "Ctrl+Up"),
        edit("Edit", "Draw later", partial(editing.shift, 1), "Ctrl+Down"),
        edit("Edit", "Origin to the centre of the bounds", editing.center_origins),
        edit("Edit", "Set origin…", editing.type_origin),
        Command("Edit", "Find", window.find_objects, "Ctrl+F", "magnify", gap=True),
        Command("Edit", "Select all, or all matches", window.tree.select_matches, "Ctrl+A"),
        Command(
            "Edit",
            "Select the parent",
            window.inspector.select_parent,
            "Backspace",
            enabled=lambda: len(session.selection),
        ),
        tool(Tool.SELECT, "V", "cursor-default-outline"),
        tool(Tool.MOVE, "G", "cursor-move"),
        tool(Tool.ROTATE, "R", "rotate-3d-variant"),
        tool(Tool.SCALE, "T", "arrow-expand"),
        Command(
            "Edit/Tool",
            "Local axes",
            lambda: viewport.configure(local=not viewport.local),
            "L",
            "axis-arrow",
            checked=lambda: viewport.local,
            gap=True,
        ),
        Command(
            "Edit/Tool",
            "Snap",
            lambda: viewport.configure(snap=not viewport.snap),
            "N",
            "magnet",
            checked=lambda: viewport.snap,
        ),
        edit(
            scenes,
            "New scene",
            lambda: session.document.new_scene(f"Scene {len(session.document.scenes) + 1}"),
            least=0,
        ),
        edit(scenes, "Rename scene…", editing.rename_scene, least=0),
        Command(
            scenes,
            "Move scene up",
            partial(session.edit, partial(move_scene, -1)),
            enabled=lambda: session.document.current_scene_index,
        ),
        Command(
            scenes,
            "Move scene down",
            partial(session.edit, partial(move_scene, 1)),
            enabled=lambda: session.scene is not session.document.scenes[-1],
        ),
        Command(
            scenes,
            "Remove scene",
            partial(session.edit, lambda: session.document.remove_scene(session.scene)),
            enabled=lambda: session.document.scenes[1:],
        ),
    ]


def add_commands(window: "MainWindow") -> list[Command]:
    return [
        Command(
            "Add",
            what.replace("group", "empty group").capitalize(),
            partial(window.session.edit, partial(window.editing.add, what)),
            gap=what in ("box", "camera", "terrain", "trigger"),
        )
        for what in ADDABLE
    ]
