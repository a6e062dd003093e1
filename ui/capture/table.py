"""The capture window's panels, menus and help. An action that the scene window has too keeps its id and its keys."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol

from okeditor.core.capture.pictures import NO_GEOMETRY
from okeditor.core.context.attachment import NOT_ATTACHED
from okeditor.core.data.text import counted
from okeditor.core.sources import Program
from okeditor.ui.actions import SEPARATOR, Action, Menu
from okeditor.ui.capture.captures import CapturesPanel
from okeditor.ui.capture.draws import CallsPanel
from okeditor.ui.capture.findings import RemediesPanel
from okeditor.ui.capture.history import ChangesPanel
from okeditor.ui.capture.inspector import CaptureInspector
from okeditor.ui.capture.pixel import CapturedPixelPanel
from okeditor.ui.capture.tree import OutlinePanel
from okeditor.ui.capture.viewport import ZOOM_STEP
from okeditor.ui.capture.workspace import CaptureWorkspace
from okeditor.ui.commands import shared
from okeditor.ui.dialogs.help import Topics
from okeditor.ui.panels.registry import BOTTOM, LEFT, RIGHT, Panel

PANELS: list[Panel[CaptureWorkspace]] = [
    Panel("scene", "Scene", OutlinePanel, LEFT, "F5"),
    Panel("history", "History", ChangesPanel, LEFT, "F10"),
    Panel("inspector", "Inspector", CaptureInspector, RIGHT, "F6"),
    Panel("findings", "Findings", RemediesPanel, BOTTOM, "F7"),
    Panel("draws", "Draws", CallsPanel, BOTTOM, "F8"),
    Panel("pixel", "Pixel", CapturedPixelPanel, BOTTOM, "Shift+F9"),  # F9 captures, as it does in the page.
    Panel("captures", "Captures", CapturesPanel, BOTTOM, "F12"),
]
GESTURES_AND_MARKS: Topics = {
    "Viewport": {
        "Drag, or arrow keys": "Pan",
        "Wheel, or + and -": "Zoom, towards the cursor",
        "Click": "Select, and list the pixel's fragments; again for the object behind; with Ctrl, add",
        "Right click, or the Menu key": "What can be done here; also in the panels",
        "Esc": "Show the whole frame, or else select nothing",
    },
    "Tree": {
        "Live": "Follow the running page or game, or show the tree as it was captured",
        "Drag a game's row": "Reparent or reorder it in the game; with Shift it keeps its local transform",
        "Shift and an arrow, or *": "Fold or unfold a whole branch",
        "!": "Makes wrong pixels in this frame; hollow if only its descendants do",
        "A grey name": "Not drawn: its tooltip and the inspector say why",
    },
    "Tree, Draws and Pixel": {
        "O, B, V": "The opaque, blended and overlay pass",
        "D, T, G": "The depth pre-pass, transmission, and the picture of what is behind glass",
        "S, F, E": "Shadows or the stencil, full-screen steps, and other effects",
        "P, U": "A game's post-processing, and its user interface",
        "?": "A draw that is not understood, whose pixels are not judged",
    },
}
ONE_VIEW = "A capture is one frame, as the program's own camera saw it."
NO_SCENE = "A capture has no scene to edit or to draw again."


class Window(shared.AnyWindow, Protocol):
    workspace: CaptureWorkspace

    def attach(self, source: str | Program, canvas: str) -> None: ...
    def save_screenshot(self) -> None: ...
    def copy_screenshot(self) -> None: ...


def _needs_scene(id: str, text: str, keys: str, reason: str) -> Action:
    return Action(id, text, lambda: None, keys, why_not=lambda: reason)


def _unless(reason: Callable[[], str], actions: list[Action]) -> list[Action]:
    """Greys actions out for this reason, unless they have a condition of their own."""
    return [each if each.enabled or each.why_not else replace(each, why_not=reason) for each in actions]


# The table is laid out by hand, with an action to a line and its tooltip under it.
# fmt: off
def menu_bar(window: Window) -> list[Menu]:
    workspace, panels, page = window.workspace, window.panels, window.workspace.context.attachment
    context, files, viewport = workspace.context, workspace.files, workspace.viewport
    tree, findings, timeline = panels.of(OutlinePanel), panels.of(RemediesPanel), panels.of(CallsPanel).timeline

    def no_capture() -> str:
        return "" if context.current else "There is no capture yet."

    def no_page() -> str:
        return "" if page.is_open else NOT_ATTACHED

    def no_remedy() -> str:
        return "" if findings.remedies else "Select a finding for which the app's engine has a remedy."

    def cannot_move() -> str:
        return context.why_no_game or ("" if context.selection else "Nothing is selected.")

    def put_under_last() -> None:
        page.reparent(context.selection[:-1], context.selection[-1])

    def has_several() -> bool:
        return len(context.captures.entries) > 1

    def copy_paths() -> None:
        workspace.outputs.copy("\n".join(paths := context.selected_paths), counted(len(paths), "path"))

    modes = [replace(each, why_not=lambda: NO_GEOMETRY) if each.id == "mode.wireframe" else each
             for each in shared.frame_mode_actions(context)]

    return [
        Menu("file", "File", [
            Action("file.open", "Open…", files.choose, "Ctrl+O", "folder-open-outline"),
            Menu("file.recent", "Open recent", []),
            shared.attach_action(workspace.window, window.attach),
            SEPARATOR,
            Action("file.save", "Save", files.save_as, "Ctrl+S", "content-save-outline",
                   lambda: context.current and not context.current.path, tip="Writes this capture to a file."),
            Action("file.save_as", "Save as…", files.save_as, "Ctrl+Shift+S", why_not=no_capture),
            Action("file.save_all", "Save all the captures…", files.save_all, enabled=lambda: context.captures.unsaved,
                   tip="Writes each unsaved capture to a file of its own."),
            _needs_scene("file.export_compacted", "Export compacted…", "", NO_GEOMETRY),
            Action("file.export_report", "Export a report…", files.export_report, "Ctrl+E", "file-chart-outline",
                   why_not=no_capture, tip="Writes one HTML page with the pictures, the root causes and their code."),
            Action("file.save_screenshot", "Save a screenshot…", window.save_screenshot, "Ctrl+Alt+S",
                   "camera-outline", why_not=no_capture, tip="Writes the picture in this mode, at its own size."),
            SEPARATOR,
            Action("file.quit", "Quit", workspace.window.close, "Ctrl+Q"),
        ]),
        Menu("edit", "Edit", [
            Action("edit.undo", "Undo", partial(page.move, -1), "Ctrl+Z", "undo",
                   lambda: page.is_open and page.state.steps),
            Action("edit.redo", "Redo", partial(page.move, 1), "Ctrl+Shift+Z; Ctrl+Y", "redo",
                   lambda: page.is_open and page.state.undone),
            SEPARATOR,
            Action("edit.copy_changes", "Copy the changes as code", panels.of(ChangesPanel).copy_code, "Ctrl+Shift+C",
                   "content-copy", lambda: page.state.steps, tip="The JavaScript or C++ for all your changes."),
            Action("edit.copy_path", "Copy the path", copy_paths, enabled=lambda: context.selection),
            SEPARATOR,
            Action("edit.promote", "Promote to root", lambda: page.promote(context.selection), "Ctrl+Shift+P",
                   why_not=cannot_move, tip="Takes the objects out of their parents, in the running game."),
            Action("edit.reparent", "Put under the last selected", put_under_last, "Ctrl+P",
                   why_not=lambda: cannot_move() or ("" if len(context.selection) > 1 else "Select two or more."),
                   tip="Reparents the others, keeping their places in the world."),
            Action("edit.draw_earlier", "Draw earlier", lambda: page.shift(context.selection, -1), "Ctrl+Up",
                   why_not=cannot_move, tip="Moves it up among its siblings."),
            Action("edit.draw_later", "Draw later", lambda: page.shift(context.selection, 1), "Ctrl+Down",
                   why_not=cannot_move, tip="Moves it down among its siblings."),
            SEPARATOR,
            _needs_scene("edit.duplicate", "Duplicate", "Ctrl+D", NO_SCENE),
            _needs_scene("edit.delete", "Delete", "Del", NO_SCENE),
            _needs_scene("edit.rename", "Rename", "F2", NO_SCENE),
            _needs_scene("edit.group", "Group", "Ctrl+G", NO_SCENE),
            SEPARATOR,
            Action("edit.find", "Find", shared.in_panel(panels, "scene", tree.start_search), "Ctrl+F", "magnify"),
            Action("edit.select_all", "Select all, or all matches", tree.select_matches, "Ctrl+A"),
            Action("edit.select_parent", "Select the parent", context.select_parent, "Backspace",
                   enabled=lambda: context.selection),
        ]),
        Menu("view", "View", [
            *_unless(no_capture, [
                Action("view.frame_selection", "Frame the selection", viewport.frame_selection, "F",
                       "image-filter-center-focus", tip="Zooms to the finding's pixels, or to the selection's."),
                Action("view.frame_all", "Frame everything", viewport.fit, "Shift+F", "fit-to-screen-outline"),
                Action("view.actual_size", "Actual size", viewport.show_actual_size, "1"),
                Action("view.zoom_in", "Zoom in", partial(viewport.zoom, ZOOM_STEP), "+; ="),
                Action("view.zoom_out", "Zoom out", partial(viewport.zoom, 1 / ZOOM_STEP), "-"),
            ]),
            _needs_scene("view.orthographic", "Orthographic", "5", ONE_VIEW),
            _needs_scene("view.next_camera", "Look through the next camera", "0", ONE_VIEW),
            SEPARATOR,
            Action("view.hide", "Hide or show the selection", lambda: page.hide_or_show(context.selection), "H",
                   "eye-off-outline", tip="Hides it in the running page or game, and captures that again.",
                   why_not=lambda: context.why_not_live or ("" if context.selection else "Nothing is selected.")),
            Action("view.show_all", "Show all", page.show_all, "Ctrl+Shift+H", enabled=lambda: page.hidden,
                   tip="Shows what you have hidden."),
            SEPARATOR,
            shared.theme_action(window),
            Action("view.copy_screenshot", "Copy a screenshot", window.copy_screenshot, why_not=no_capture),
            shared.panels_menu(panels, viewport),
        ]),
        Menu("capture", "Capture", [
            Action("capture.take", "Capture a frame", page.capture, "F9", "record-circle-outline", why_not=no_page,
                   tip="Takes the next frame. The key works in the page, or in an Okinawa game, too."),
            Action("capture.take_scene", "Take the scene", page.take_scene, "Ctrl+T", "cube-send",
                   why_not=lambda: "" if page.has_game else context.why_no_game,
                   tip="Opens the game's scene as a document, for sweeps, fixes and saving as glTF."),
            Action("capture.detach", "Detach", page.close, why_not=no_page,
                   tip="Closes the browser, or leaves the game to run on. The captures stay."),
            SEPARATOR,
            Action("capture.previous", "Previous capture", partial(context.step, -1), "[", enabled=has_several),
            Action("capture.next", "Next capture", partial(context.step, 1), "]", enabled=has_several),
            Action("capture.remove", "Remove this capture", files.remove_current, "Ctrl+W", "delete-outline",
                   why_not=no_capture, tip="Takes it off the list, which frees its memory. Any file of it stays."),
        ]),
        Menu("debug", "Debug", [
            *_unless(no_capture, modes),
            SEPARATOR,
            *_unless(no_capture, shared.wipe_actions(context)),
            SEPARATOR,
            *_unless(no_capture, shared.finding_actions(panels, findings.step)),
            Action("debug.try_fix", "Try the finding's first fix", findings.try_remedy, "F4",
                   why_not=lambda: context.why_not_live or no_remedy(),
                   tip="Makes it in the running page or game, and captures that again."),
            Action("debug.copy_fix", "Copy the fix as code", findings.copy_remedy, "Ctrl+Alt+C", why_not=no_remedy),
            _needs_scene("debug.sweep", "Find the worst view", "Ctrl+Shift+F", ONE_VIEW),
            _needs_scene("play.record", "Record faults over time", "Ctrl+Shift+R", ONE_VIEW),
            _needs_scene("debug.fix_all", "Fix all…", "Shift+F4", NO_SCENE),
            _needs_scene("debug.compare_engines", "Compare engines…", "Ctrl+Shift+E", NO_SCENE),
            SEPARATOR,
            *_unless(no_capture, shared.scrub_actions(context, timeline)),
            Menu("solo", "Solo", []),  # The window lists the passes of the target that is shown.
            _needs_scene("debug.freeze", "Freeze", "Z", ONE_VIEW),
        ]),
        shared.help_menu(window, workspace.window),
    ]
# fmt: on
