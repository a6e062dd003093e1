"""Every action of the window, in the order of the menus.

A new action needs only a row here: its menu entry, shortcut, tooltip, palette entry and line in the help follow.
The toolbar, the context menus and the tests name an action by its id, so its text is free to change.
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from okeditor.core.context.playback import SPEEDS
from okeditor.core.edit import hierarchy
from okeditor.core.edit.adding import ADDABLE
from okeditor.core.engines.evidence import evidence_sentence, title_with_evidence
from okeditor.core.engines.registry import all_engines, engine_named
from okeditor.core.frame import navigation
from okeditor.ui.actions import SEPARATOR, Action, Menu
from okeditor.ui.commands import shared
from okeditor.ui.commands.arranging import arranging_entries
from okeditor.ui.commands.editing import Editing
from okeditor.ui.commands.sharing import Sharing
from okeditor.ui.comparing.panel import ChangesPanel
from okeditor.ui.dialogs.engines import EnginesDialog
from okeditor.ui.inspector.panel import Inspector
from okeditor.ui.materials.commands import material_entries
from okeditor.ui.panels.draws import DrawsPanel
from okeditor.ui.panels.findings import FindingsPanel
from okeditor.ui.panels.motion import MotionPanel
from okeditor.ui.panels.tree import TreePanel
from okeditor.ui.viewport.gizmo import Tool
from okeditor.ui.workspace import Workspace

ADD_TIPS = {
    "terrain": "Hills, generated from a seed.",
    "sky": "It surrounds the camera, behind everything.",
    "billboard": "A card that turns to the camera. It starts as a glow.",
    "emitter": "Seeded particles, such as smoke, in the blended pass.",
    "fog": "A box of haze, in the blended pass.",
    "trigger": "A box that notices what enters and leaves it.",
    "sound": "A marker with a range. The editor plays no audio.",
    "area": "A group with a box. From inside it, only the areas that it sees are drawn.",
}


class Window(shared.AnyWindow, Protocol):
    workspace: Workspace
    editing: Editing
    sharing: Sharing


# The table is laid out by hand, with an action to a line and its tooltip under it.
# fmt: off
def menu_bar(window: Window) -> list[Menu]:
    workspace, panels, editing, sharing = window.workspace, window.panels, window.editing, window.sharing
    context, files, viewport, playback = workspace.context, workspace.files, workspace.viewport, workspace.playback
    camera, selection, hidden = context.camera, context.selection, context.hidden
    tree, findings, timeline = panels.of(TreePanel), panels.of(FindingsPanel), panels.of(DrawsPanel).timeline
    comparison = panels.of(ChangesPanel).comparison

    def selected() -> int:
        return len(selection.nodes)

    def can_play() -> bool:
        return context.scene.moves or playback.playing

    def edit(
        id: str, text: str, run: Callable[[], object], keys: str = "", icon: str = "",
        enabled: Callable[[], object] | None = selected, tip: str = "",
    ) -> Action:
        """Makes an action whose refusal and notes are shown to the user. By default it needs a selection."""
        return Action(id, text, partial(context.edit_after_typing, run), keys, icon, enabled, tip=tip)

    def on_selection(command: Callable[..., object], *arguments: object) -> Callable[[], object]:
        return lambda: command(context.store, selection.nodes, *arguments)

    def move_scene(by: int) -> None:
        context.document.move_scene(context.scene, context.document.current_scene_index + by)

    def look_from(side: str) -> None:
        camera.set_view(navigation.from_side(camera.view, side))

    def change_speed(by: int) -> None:
        playback.set_speed(SPEEDS[min(max(SPEEDS.index(playback.speed) + by, 0), len(SPEEDS) - 1)])

    def tool(each: Tool, keys: str, icon: str) -> Action:
        run = partial(viewport.configure, tool=each)
        return Action(f"tool.{each.name.lower()}", each, run, keys, icon, checked=lambda: viewport.tool == each)

    def display_flag(name: str, text: str, icon: str = "", tip: str = "") -> Action:
        def is_on() -> object:
            return getattr(context.display, name)

        return Action(f"view.{name}", text, lambda: context.set_display(**{name: not is_on()}), icon=icon,
                      checked=is_on, tip=tip)

    def engine(name: str) -> Action:
        return Action(f"engine.{name}", title_with_evidence(engine_named(name)), partial(camera.set_engine, name),
                      checked=lambda: camera.view.engine == name, tip=evidence_sentence(engine_named(name)))

    def solo(name: str) -> Action:
        return shared.solo_action(context, name,
                                  lambda: any(each.name == name for each in engine_named(camera.view.engine).passes))

    # The Solo menu shows only those of the current engine.
    every_pass = dict.fromkeys(str(each.name) for profile in all_engines().values() for each in profile.passes)

    add_entries: list[Action | None] = []
    for kind in ADDABLE:
        if kind in ("box", "camera", "terrain", "trigger"):
            add_entries.append(SEPARATOR)
        text = "Empty group" if kind == "group" else kind.capitalize()
        add_entries.append(edit(f"add.{kind.replace(' ', '_')}", text, partial(editing.add, kind), enabled=None,
                                tip=ADD_TIPS.get(kind, "")))

    return [
        Menu("file", "File", [
            Action("file.new", "New", files.new, "Ctrl+N", "file-outline"),
            Action("file.open", "Open…", files.choose, "Ctrl+O", "folder-open-outline"),
            Menu("file.recent", "Open recent", []),
            Action("file.open_demo", "Open the demo scene", files.open_demo),
            shared.attach_action(workspace.window, files.handed_over.emit),
            Action("file.reload", "Reload", files.revert, "Ctrl+R", "refresh", lambda: context.document.path,
                   tip="Reads the file again, or runs the script again. The camera, the selection and the clip stay."),
            Action("file.import", "Import under the selection…", lambda: files.import_models(editing.importer()),
                   "Ctrl+I", tip="Copies one or more models into this scene, each as one object."),
            SEPARATOR,
            Action("file.save", "Save", files.saving.save, "Ctrl+S", "content-save-outline"),
            Action("file.save_as", "Save as…", files.saving.save_as, "Ctrl+Shift+S"),
            Action("file.export_selection", "Export the selection…", partial(files.saving.export, True), "Ctrl+E",
                   enabled=selected, tip="Writes only the selected subtrees to a new glTF or OBJ file."),
            Action("file.export_compacted", "Export compacted…", partial(files.saving.export, False),
                   tip="Writes a new file without what no scene uses. Save keeps all of it."),
            Action("file.save_screenshot", "Save a screenshot…", sharing.save_screenshot, "Ctrl+Alt+S",
                   "camera-outline", tip="Writes the viewport, with its marks, to an image."),
            SEPARATOR,
            Action("file.compare_saved", "Compare with the saved file",
                   shared.in_panel(panels, "changes", comparison.with_saved), "Ctrl+Shift+D", "file-compare",
                   lambda: files.has_model_file, tip="A wipe between the two, and a list of what differs."),
            Action("file.compare_other", "Compare with another file…",
                   shared.in_panel(panels, "changes", comparison.choose_file)),
            Action("file.compare_flip", "Flip between the two", comparison.flip, "X",
                   enabled=lambda: comparison.title, tip="Moves the wipe from one side to the other."),
            Action("file.compare_stop", "Stop comparing", comparison.stop, enabled=lambda: comparison.title),
            SEPARATOR,
            Action("file.next_tab", "Next tab", lambda: files.switch_to(files.tabs.neighbour(1)),
                   "Ctrl+PgDown; Ctrl+Tab", enabled=lambda: len(files.tabs.all) > 1),
            Action("file.previous_tab", "Previous tab", lambda: files.switch_to(files.tabs.neighbour(-1)),
                   "Ctrl+PgUp; Ctrl+Shift+Tab", enabled=lambda: len(files.tabs.all) > 1),
            Action("file.close", "Close the tab", lambda: files.close_tab(files.tabs.current), "Ctrl+W"),
            Action("file.quit", "Quit", workspace.window.close, "Ctrl+Q"),
        ]),
        Menu("edit", "Edit", [
            Action("edit.undo", "Undo", lambda: context.document.undo(), "Ctrl+Z", "undo",
                   lambda: context.document.history.done),
            Action("edit.redo", "Redo", lambda: context.document.redo(), "Ctrl+Shift+Z; Ctrl+Y", "redo",
                   lambda: context.document.history.done < len(context.document.history.steps)),
            SEPARATOR,
            edit("edit.cut", "Cut", editing.cut, "Ctrl+X", "content-cut"),
            edit("edit.copy", "Copy", editing.copy, "Ctrl+C", "content-copy"),
            Action("edit.copy_as_cpp", "Copy the edits as C++", partial(sharing.copy_edits, None), "Ctrl+Alt+C",
                   enabled=lambda: context.document.history.done,
                   tip="The Okinawa calls that make all the edits and fixes since the scene was opened."),
            Action("edit.copy_last_as_cpp", "Copy the last edit as C++", partial(sharing.copy_edits, 1),
                   enabled=lambda: context.document.history.done),
            edit("edit.copy_path", "Copy the path", sharing.copy_paths,
                 tip="Copies a path such as /house/door, which --node and scene.find() accept."),
            edit("edit.paste", "Paste", partial(editing.paste, False), "Ctrl+V", "content-paste", enabled=None,
                 tip="Pastes beside the selected object, in the place in the world where it was copied."),
            edit("edit.paste_inside", "Paste inside", partial(editing.paste, True), "Ctrl+Shift+V",
                 tip="Pastes as a child of the selected object."),
            edit("edit.duplicate", "Duplicate", on_selection(hierarchy.duplicate), "Ctrl+D"),
            edit("edit.delete", "Delete", on_selection(hierarchy.delete), "Del", "delete-outline"),
            Action("edit.rename", "Rename", shared.in_panel(panels, "scene", tree.rename), "F2", enabled=selected),
            SEPARATOR,
            edit("edit.group", "Group", on_selection(hierarchy.group), "Ctrl+G"),
            edit("edit.ungroup", "Ungroup", on_selection(hierarchy.ungroup), "Ctrl+Shift+G"),
            edit("edit.promote", "Promote to root", on_selection(hierarchy.promote), "Ctrl+Shift+P",
                 tip="Takes the objects out of their parents. Okinawa sorts only roots by distance."),
            edit("edit.reparent", "Put under the last selected", editing.parent_to_last, "Ctrl+P",
                 enabled=lambda: selected() > 1, tip="Reparents the others, keeping their places in the world."),
            edit("edit.draw_earlier", "Draw earlier", on_selection(hierarchy.move_among_siblings, -1), "Ctrl+Up",
                 tip="Moves it up among its siblings. The tree's order holds wherever the engine does not sort."),
            edit("edit.draw_later", "Draw later", on_selection(hierarchy.move_among_siblings, 1), "Ctrl+Down",
                 tip="Moves it down among its siblings. The tree's order holds wherever the engine does not sort."),
            edit("edit.center_origin", "Origin to the centre of the bounds", editing.center_origins,
                 tip="Okinawa sorts roots by their origins. Nothing that is drawn moves."),
            edit("edit.set_origin", "Set origin…", editing.type_origin,
                 tip="Moves the point that Okinawa sorts a root by. Nothing that is drawn moves."),
            *arranging_entries(workspace),
            *material_entries(workspace),
            SEPARATOR,
            Action("edit.find", "Find", shared.in_panel(panels, "scene", tree.start_search), "Ctrl+F", "magnify"),
            Action("edit.select_all", "Select all, or all matches", tree.select_matches, "Ctrl+A"),
            Action("edit.select_parent", "Select the parent", panels.of(Inspector).select_parent, "Backspace",
                   enabled=selected),
            Menu("tool", "Tool", [
                tool(Tool.SELECT, "V", "cursor-default-outline"),
                tool(Tool.MOVE, "G", "cursor-move"),
                tool(Tool.ROTATE, "R", "rotate-3d-variant"),
                tool(Tool.SCALE, "T", "arrow-expand"),
                SEPARATOR,
                Action("tool.local", "Local axes", lambda: viewport.configure(local=not viewport.local), "L",
                       "axis-arrow", checked=lambda: viewport.local,
                       tip="Handles follow the object's own axes, not the world's."),
                Action("tool.snap", "Snap", lambda: viewport.configure(snap=not viewport.snap), "N", "magnet",
                       checked=lambda: viewport.snap,
                       tip="Handles move in steps. Ctrl does the opposite during a drag."),
            ]),
            Menu("scene", "Scenes", [
                edit("scene.new", "New scene",
                     lambda: context.document.new_scene(f"Scene {len(context.document.scenes) + 1}"), enabled=None),
                edit("scene.rename", "Rename scene…", editing.rename_scene, enabled=None),
                edit("scene.move_up", "Move scene up", partial(move_scene, -1),
                     enabled=lambda: context.document.current_scene_index),
                edit("scene.move_down", "Move scene down", partial(move_scene, 1),
                     enabled=lambda: context.scene is not context.document.scenes[-1]),
                edit("scene.remove", "Remove scene", lambda: context.document.remove_scene(context.scene),
                     enabled=lambda: len(context.document.scenes) > 1),
            ]),
        ]),
        Menu("add", "Add", add_entries),
        Menu("view", "View", [
            Action("view.frame_selection", "Frame the selection", context.frame_selection, "F",
                   "image-filter-center-focus", tip="Moves the camera until the selection fills the view."),
            Action("view.frame_all", "Frame everything", camera.frame_nodes, "Shift+F"),
            Menu("view.from", "From", [
                Action(f"view.from_{side.lower()}", side, partial(look_from, side), keys)
                for side, keys in zip(navigation.SIDES, ("1", "Ctrl+1", "3", "Ctrl+3", "7", "Ctrl+7"), strict=True)
            ]),
            Action("view.orthographic", "Orthographic",
                   lambda: camera.set_view(navigation.with_perspective(camera.view, bool(camera.view.ortho_height))),
                   "5", checked=lambda: camera.view.ortho_height,
                   tip="No perspective: sizes do not change with distance."),
            Action("view.next_camera", "Look through the next camera",
                   lambda: camera.look_through_next(selection.current), "0", "video-outline",
                   lambda: context.store.data.lenses),
            SEPARATOR,
            Action("view.hide", "Hide or show the selection", lambda: hidden.toggle(selection.nodes), "H",
                   "eye-off-outline", selected, tip="Hides in this window only. Hiding is never saved."),
            Action("view.isolate", "Isolate the selection", lambda: hidden.isolate(selection.nodes), "Shift+H",
                   enabled=selected, tip="Hides everything else."),
            Action("view.show_all", "Show all", partial(hidden.set, None), "Ctrl+Shift+H",
                   enabled=lambda: hidden.mask is not None),
            SEPARATOR,
            display_flag("grid", "Grid", "grid"),
            display_flag("bounds", "Bounds of the selection"),
            display_flag("smooth", "Smooth edges at rest",
                         tip="Antialiases the still picture. Wrong pixels are always counted without it."),
            shared.theme_action(window),
            Menu("view.copy", "Copy", [
                Action("view.copy_render_command", "Copy this view as a command", partial(sharing.copy_command, True),
                       "Ctrl+Shift+C", tip="A line for the terminal that renders this very frame to an image."),
                Action("view.copy_open_command", "Copy a command that opens this view",
                       partial(sharing.copy_command, False),
                       tip="A line for the terminal that opens this window at this camera."),
                Action("view.copy_screenshot", "Copy a screenshot", sharing.copy_screenshot),
            ]),
            shared.panels_menu(panels, viewport),
        ]),
        Menu("play", "Play", [
            Action("play.toggle", "Play or pause", lambda: playback.play(not playback.playing), "Space", "play",
                   can_play,
                   tip="Runs animations, speeds, spins, emitters and step hooks. It never changes the document."),
            Action("play.step", "One step", playback.one_step, "Shift+Space", "step-forward-2", can_play,
                   tip="One step of the logic, which runs 30 times a second."),
            Action("play.frame", "One frame", playback.one_frame, "]", "step-forward", can_play,
                   tip="One sixtieth of a second. A frame can lie between two steps."),
            Action("play.reset", "Reset", playback.reset, "Ctrl+Space", "skip-backward", can_play,
                   tip="Takes back all that playing has done."),
            SEPARATOR,
            Action("play.faster", "Faster", partial(change_speed, 1), ">", enabled=can_play),
            Action("play.slower", "Slower", partial(change_speed, -1), "<", enabled=can_play),
            Action("play.follow", "Follow the selection",
                   lambda: camera.follow(selection.current if camera.following is None else None), "Shift+L",
                   enabled=lambda: selected() or camera.following is not None,
                   checked=lambda: camera.following is not None,
                   tip="The camera moves along with the selected object."),
            SEPARATOR,
            Action("play.record", "Record faults over time",
                   shared.in_panel(panels, "motion", panels.of(MotionPanel).toggle), "Ctrl+Shift+R",
                   "record-circle-outline",
                   tip="Plays the scene as the engine would, and plots each frame's wrong pixels."),
            Action("play.compute_visibility", "Compute visibility", workspace.diagnosis.compute_visibility,
                   enabled=lambda: len(context.queue.snapshot.listed("area")),
                   tip="Fills each area's list of the areas that it sees, from a sample of views."),
        ]),
        Menu("debug", "Debug", [
            *shared.mode_actions(context),
            SEPARATOR,
            *shared.wipe_actions(context),
            SEPARATOR,
            *shared.finding_actions(panels, findings.step),
            Action("debug.sweep", "Find the worst view", shared.in_panel(panels, "findings", findings.toggle_sweep),
                   "Ctrl+Shift+F", "radar",
                   tip="Sweeps views around the scene, and goes to the one with the most wrong pixels."),
            Action("debug.try_fix", "Try the finding's first fix…", findings.try_first_fix, "F4",
                   enabled=lambda: findings.fixes, tip="Shows what the fix would do, before anything is changed."),
            Action("debug.fix_all", "Fix all…", partial(findings.try_fix, None), "Shift+F4", "auto-fix",
                   tip="Searches for plans that lower the visible error, and shows them before anything is changed."),
            Action("debug.apply_recipe", "Apply a recipe…", files.recipes.choose,
                   tip="Makes the steps of a saved plan again, in a new export of its model."),
            Menu("engine", "Engine", [
                *map(engine, all_engines()),
                SEPARATOR,
                Action("debug.compare_engines", "Compare engines…",
                       lambda: EnginesDialog(workspace.window, context, workspace.background).open(), "Ctrl+Shift+E",
                       tip="This view as each engine draws it, side by side."),
            ]),
            SEPARATOR,
            *shared.scrub_actions(context, timeline),
            Menu("solo", "Solo", [*map(solo, every_pass)]),
            Action("debug.freeze", "Freeze", lambda: camera.freeze(not camera.frozen), "Z", "snowflake",
                   checked=lambda: camera.frozen,
                   tip="Keeps this frame's culling and order while the camera moves, to see them from outside."),
        ]),
        shared.help_menu(window, workspace.window),
    ]
# fmt: on
