"""Every command of the window, as one table: its menu, name, keys, icon, and when it is on or available."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from okeditor.core.data.material import PASSES
from okeditor.core.diagnose.mode_names import Mode
from okeditor.core.edit import hierarchy
from okeditor.core.edit.adding import ADDABLE
from okeditor.core.frame import navigation
from okeditor.core.frame.engines import ENGINES
from okeditor.ui.engines_dialog import EnginesDialog
from okeditor.ui.playback import SPEEDS
from okeditor.ui.theme import DARK, LIGHT, theme
from okeditor.ui.viewport.gizmo import Tool

if TYPE_CHECKING:
    from okeditor.ui.window import MainWindow


@dataclass(frozen=True)
class Command:
    """`menu` may name a submenu after a slash. `gap` puts a separator before it."""

    menu: str
    text: str
    run: Callable[[], object]
    keys: str = ""
    icon: str = ""
    enabled: Callable[[], object] | None = None
    checked: Callable[[], object] | None = None
    gap: bool = False


def commands(window: "MainWindow") -> list[Command]:
    return [
        *_file(window),
        *_edit(window),
        *_add(window),
        *_view(window),
        *_play(window),
        *_debug(window),
        *_help(window),
    ]


def _file(window: "MainWindow") -> list[Command]:
    files, session = window.files, window.session
    return [
        Command("File", "New", files.new, "Ctrl+N", "file-outline"),
        Command("File", "Open…", files.choose, "Ctrl+O", "folder-open-outline"),
        Command("File", "Open the demo scene", files.open_demo),
        Command("File", "Reload", files.revert, "Ctrl+R", "refresh", lambda: session.document.path),
        Command("File", "Import under the selection…", files.import_model, "Ctrl+I"),
        Command("File", "Save", files.saving.save, "Ctrl+S", "content-save-outline", gap=True),
        Command("File", "Save as…", files.saving.save_as, "Ctrl+Shift+S"),
        Command(
            "File",
            "Export the selection…",
            partial(files.saving.export, True),
            "Ctrl+E",
            enabled=lambda: len(session.selection),
        ),
        Command("File", "Export compacted…", partial(files.saving.export, False)),
        Command("File", "Save a screenshot…", window.sharing.save_screenshot, "Ctrl+Alt+S", "camera-outline"),
        Command("File", "Quit", window.close, "Ctrl+Q", gap=True),
    ]


def _edit(window: "MainWindow") -> list[Command]:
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


def _add(window: "MainWindow") -> list[Command]:
    return [
        Command(
            "Add",
            what.replace("group", "empty group").capitalize(),
            partial(window.session.edit, partial(window.editing.add, what)),
            gap=what in ("box", "camera", "terrain", "trigger"),
        )
        for what in ADDABLE
    ]


def _view(window: "MainWindow") -> list[Command]:
    session = window.session

    def toggle(text: str, name: str, icon: str = "", gap: bool = False) -> Command:
        return Command(
            "View",
            text,
            lambda: session.show(**{name: not getattr(session.display, name)}),
            icon=icon,
            checked=lambda: getattr(session.display, name),
            gap=gap,
        )

    def side(name: str) -> None:
        session.set_view(navigation.from_side(session.view, name))

    def flip_projection() -> None:
        session.set_view(navigation.with_perspective(session.view, bool(session.view.ortho_height)))

    def selected() -> int:
        return len(session.selection)

    sides = zip(navigation.SIDES, ("1", "Ctrl+1", "3", "Ctrl+3", "7", "Ctrl+7"), strict=True)
    return [
        Command("View", "Frame the selection", session.frame_selection, "F", "image-filter-center-focus"),
        Command("View", "Frame everything", lambda: session.frame_rows(np.arange(len(session.queue))), "Shift+F"),
        *(Command("View/From", name, partial(side, name), keys) for name, keys in sides),
        Command("View", "Orthographic", flip_projection, "5", checked=lambda: session.view.ortho_height),
        Command(
            "View",
            "Look through the next camera",
            window.next_camera,
            "0",
            "video-outline",
            lambda: session.store.lenses,
        ),
        Command(
            "View", "Hide or show the selection", session.hide_selection, "H", "eye-off-outline", selected, gap=True
        ),
        Command("View", "Isolate the selection", session.isolate_selection, "Shift+H", enabled=selected),
        Command(
            "View",
            "Show all",
            lambda: session.set_hidden(None),
            "Ctrl+Shift+H",
            enabled=lambda: session.hidden is not None,
        ),
        toggle("Grid", "grid", "grid", gap=True),
        toggle("Bounds of the selection", "bounds"),
        toggle("Smooth edges at rest", "smooth"),
        Command(
            "View",
            "Dark theme",
            lambda: window.set_theme(LIGHT if theme() is DARK else DARK),
            checked=lambda: theme() is DARK,
        ),
        Command("View/Copy", "Copy this view as a command", partial(window.sharing.copy_command, True), "Ctrl+Shift+C"),
        Command("View/Copy", "Copy a command that opens this view", partial(window.sharing.copy_command, False)),
        Command("View/Copy", "Copy a screenshot", window.sharing.copy_screenshot),
        Command("View/Panels", "Viewport", window.viewport.setFocus, "Ctrl+Shift+0"),
        *(
            Command("View/Panels", name, partial(window.show_panel, name), f"F{at}" if at <= 12 else f"Shift+F{at - 1}")
            for at, name in enumerate(window.docks, 5)
        ),
        Command("View/Panels", "Reset the layout", window.reset_layout, gap=True),
    ]


def _play(window: "MainWindow") -> list[Command]:
    session, playback = window.session, window.playback

    def moves() -> bool:
        return session.scene.moves or playback.playing

    def pace(by: int) -> None:
        playback.set_speed(SPEEDS[min(max(SPEEDS.index(playback.speed) + by, 0), len(SPEEDS) - 1)])

    def follow() -> None:
        session.following = session.current if session.following is None else None
        session.display_changed.emit()

    def record() -> None:
        window.show_panel("Motion")
        window.motion.toggle()

    return [
        Command("Play", "Play or pause", lambda: playback.play(not playback.playing), "Space", "play", moves),
        Command("Play", "One step", playback.one_step, "Shift+Space", "step-forward-2", moves),
        Command("Play", "One frame", playback.one_frame, "]", "step-forward", moves),
        Command("Play", "Reset", playback.reset, "Ctrl+Space", "skip-backward", moves),
        Command("Play", "Faster", partial(pace, 1), ">", enabled=moves, gap=True),
        Command("Play", "Slower", partial(pace, -1), "<", enabled=moves),
        Command(
            "Play",
            "Follow the selection",
            follow,
            "Shift+L",
            enabled=lambda: len(session.selection) or session.following is not None,
            checked=lambda: session.following is not None,
        ),
        Command("Play", "Record faults over time", record, "Ctrl+Shift+R", "record-rec", gap=True),
        Command(
            "Play",
            "Compute visibility",
            window.diagnosis.compute_visibility,
            enabled=lambda: len(session.queue.snapshot.listed("area")),
        ),
    ]


def _debug(window: "MainWindow") -> list[Command]:
    session, timeline, findings = window.session, window.draws.timeline, window.findings

    def mode(at: int, each: Mode) -> Command:
        return Command(
            "Debug",
            each.capitalize(),
            partial(session.show, mode=each, wipe=None),
            f"Alt+{at}",
            checked=lambda: session.display.mode == each,
        )

    def step_finding(by: int) -> None:
        window.show_panel("Findings")
        findings.step(by)

    def sweep() -> None:
        window.show_panel("Findings")
        findings.toggle_sweep()

    def solo(render_pass: int) -> None:
        session.show(solo=None if session.display.solo == render_pass else render_pass)

    def wipe() -> None:
        session.show(mode=Mode.SHADED, wipe=0.5 if session.display.wipe is None else None)

    def slide_wipe(by: float) -> None:
        session.show(wipe=min(max((session.display.wipe or 0) + by, 0), 1))

    def engine(name: str) -> Command:
        return Command(
            "Debug/Engine",
            ENGINES[name].title,
            partial(session.set_engine, name),
            checked=lambda: session.view.engine == name,
        )

    def wiping() -> bool:
        return session.display.wipe is not None

    return [
        *(mode(at, each) for at, each in enumerate(Mode, 1)),
        Command("Debug", "Compare with the exact frame", wipe, "C", "compare", checked=wiping, gap=True),
        Command("Debug", "Wipe left", partial(slide_wipe, -0.05), "Alt+Left", enabled=wiping),
        Command("Debug", "Wipe right", partial(slide_wipe, 0.05), "Alt+Right", enabled=wiping),
        Command("Debug", "Next finding", partial(step_finding, 1), "F3", gap=True),
        Command("Debug", "Previous finding", partial(step_finding, -1), "Shift+F3"),
        Command("Debug", "Find the worst view", sweep, "Ctrl+Shift+F", "radar"),
        Command("Debug", "Try the finding's first fix…", findings.try_first_fix, "F4", enabled=lambda: findings.fixes),
        Command("Debug", "Fix all…", partial(findings.try_fix, None), "Shift+F4", "auto-fix"),
        *map(engine, ENGINES),
        Command(
            "Debug/Engine", "Compare engines…", lambda: EnginesDialog(window, session).open(), "Ctrl+Shift+E", gap=True
        ),
        Command("Debug", "Previous draw", partial(timeline.step, -1), ",", "skip-previous", gap=True),
        Command(
            "Debug",
            "Play the draws",
            lambda: timeline.play(not timeline.playing),
            "P",
            "play",
            checked=lambda: timeline.playing,
        ),
        Command("Debug", "Next draw", partial(timeline.step, 1), ".", "skip-next"),
        Command("Debug", "Show the whole frame", timeline.stop, "/", "stop", lambda: session.display.until is not None),
        *(
            Command(
                "Debug/Solo",
                f"Only the {name} pass",
                partial(solo, at),
                checked=partial(lambda at: session.display.solo == at, at),
            )
            for at, name in enumerate(PASSES)
        ),
        Command(
            "Debug",
            "Freeze",
            lambda: session.freeze(not session.frozen),
            "Z",
            "snowflake",
            checked=lambda: session.frozen,
        ),
    ]


def _help(window: "MainWindow") -> list[Command]:
    return [
        Command("Help", "Find a command…", lambda: window.finder.open(), "Ctrl+K", "console-line"),
        Command("Help", "Mouse, keys and marks", window.show_help, "F1"),
        Command("Help", "About okeditor", window.show_about),
    ]
