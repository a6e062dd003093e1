"""The actions that both kinds of window have, so that their words and keys cannot drift apart."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from PySide6.QtWidgets import QWidget

from okeditor.core.analysis.mode_names import SURFACE_MODES, Mode
from okeditor.core.data.text import pass_title
from okeditor.core.sources import Program
from okeditor.ui.actions import SEPARATOR, Action, Menu
from okeditor.ui.dialogs.attach import ask_what_to_attach_to
from okeditor.ui.dialogs.help import show_about
from okeditor.ui.panels.registry import Panels
from okeditor.ui.panels.timeline import Scrubbed, Timeline
from okeditor.ui.theme import DARK, LIGHT, Theme, theme

MODE_TIPS = {
    "shaded": "The frame as the engine draws it, faults included.",
    "exact": "The frame with the see-through layers of every pixel in the right order.",
    "errors": "The wrong pixels: those where the frame differs from the exact frame.",
    "overdraw": "How many fragments pass the depth test at each pixel.",
    "passes": "A colour for each of the engine's passes, such as opaque and blended.",
    "order": "A gradient from the first draw to the last.",
    "depth": "The distance along the view axis, in scene units.",
    "wireframe": "The edges of the triangles.",
    "normals": "The direction that light takes each pixel to face, normal maps included.",
    "face-orientation": "Front faces in blue, and back faces in red.",
    "uv-checker": "A chequerboard on the first UV set, which shows stretching, seams and flips.",
    "base-color": "The material's colour, without light.",
    "alpha": "The alpha of the nearest surface, before any cut-off.",
    "metallic": "White where the material is a metal.",
    "roughness": "Black where the material is smooth, and white where it is rough.",
    "specular": "The colour of reflections.",
    "occlusion": "The material's ambient occlusion map.",
    "emission": "The light that the material gives off.",
    "transmission": "White where the material is glass.",
    "volume": "The tint that glass gives to what is behind it.",
}
_MODE_TITLES = {"face-orientation": "Face orientation", "uv-checker": "UV checker", "base-color": "Base colour"}
FINDING_TIP = "A finding is a pair of draws whose order makes wrong pixels."
DRAW_TIP = "A draw is one range of faces, with one material, in one pass."


class AnyWindow(Protocol):
    """What the actions need from a window, which imports their table."""

    guest: bool
    panels: Panels

    def set_theme(self, chosen: Theme) -> None: ...
    def show_palette(self) -> None: ...
    def show_help(self) -> None: ...


def in_panel(panels: Panels, panel_id: str, run: Callable[..., None], *arguments: object) -> Callable[[], None]:
    def show_and_run() -> None:
        panels.show(panel_id)
        run(*arguments)

    return show_and_run


# These are laid out by hand, with an action to a line and its tooltip under it.
# fmt: off
def attach_action(parent: QWidget, attach: Callable[[str | Program, str], object]) -> Action:
    return Action("file.attach", "Attach…", partial(ask_what_to_attach_to, parent, attach), "Ctrl+Shift+A",
                  "connection",
                  tip="Follows a web page, a game or an OpenGL program, to capture its frames and try fixes.")


def theme_action(window: AnyWindow) -> Action:
    return Action("view.dark_theme", "Dark theme", lambda: window.set_theme(LIGHT if theme() is DARK else DARK),
                  enabled=lambda: not window.guest, checked=lambda: theme() is DARK)


def panels_menu(panels: Panels, viewport: QWidget) -> Menu:
    return Menu("panel", "Panels", [
        Action("panel.viewport", "Viewport", viewport.setFocus, "Ctrl+Shift+0"),
        *(Action(f"panel.{each.id}", each.title, partial(panels.show, each.id), each.keys)
          for each in sorted(panels.table, key=lambda each: (len(each.keys), each.keys))),  # F9 comes before F10.
        SEPARATOR,
        Action("panel.reset_layout", "Reset the layout", panels.reset_layout),
    ])


def _mode_action(context: Scrubbed, mode: Mode, keys: str = "") -> Action:
    return Action(f"mode.{mode}", _MODE_TITLES.get(mode, mode.capitalize()),
                  partial(context.set_display, mode=mode, wipe=None), keys,
                  checked=lambda: context.display.mode == mode, tip=MODE_TIPS[mode])


def frame_mode_actions(context: Scrubbed) -> list[Action]:
    modes = [mode for mode in Mode if mode not in SURFACE_MODES]
    return [_mode_action(context, mode, f"Alt+{number}") for number, mode in enumerate(modes, 1)]


def _surface_menu(context: Scrubbed) -> Menu:
    def step(by: int) -> None:
        # The shaded frame stands between the last of them and the first.
        ring, shown = (Mode.SHADED, *SURFACE_MODES), context.display.mode
        context.set_display(mode=ring[((ring.index(shown) if shown in ring else 0) + by) % len(ring)], wipe=None)

    return Menu("surface", "Surface", [
        *(_mode_action(context, mode) for mode in SURFACE_MODES),
        SEPARATOR,
        Action("surface.next", "Next surface mode", partial(step, 1), "Alt+9"),
        Action("surface.previous", "Previous surface mode", partial(step, -1), "Alt+0"),
    ])


def mode_actions(context: Scrubbed) -> list[Action | Menu]:
    return [*frame_mode_actions(context), _surface_menu(context)]


def wipe_actions(context: Scrubbed) -> list[Action]:
    def wiping() -> bool:
        return context.display.wipe is not None

    def slide(by: float) -> None:
        context.set_display(wipe=min(max((context.display.wipe or 0) + by, 0), 1))

    return [
        Action("debug.compare", "Compare with the exact frame",
               lambda: context.set_display(mode=Mode.SHADED, wipe=None if wiping() else 0.5), "C", "compare",
               checked=wiping, tip="A wipe between the frame as drawn and the frame with every layer in order."),
        Action("debug.wipe_left", "Wipe left", partial(slide, -0.05), "Alt+Left", enabled=wiping),
        Action("debug.wipe_right", "Wipe right", partial(slide, 0.05), "Alt+Right", enabled=wiping),
    ]


def finding_actions(panels: Panels, step: Callable[[int], None]) -> list[Action]:
    return [
        Action("debug.next_finding", "Next finding", in_panel(panels, "findings", step, 1), "F3", tip=FINDING_TIP),
        Action("debug.previous_finding", "Previous finding", in_panel(panels, "findings", step, -1), "Shift+F3",
               tip=FINDING_TIP),
    ]


def scrub_actions(context: Scrubbed, timeline: Timeline) -> list[Action]:
    return [
        Action("draws.previous", "Previous draw", partial(timeline.step, -1), ",", "skip-previous", tip=DRAW_TIP),
        Action("draws.play", "Play the draws", lambda: timeline.play(not timeline.playing), "P", "play",
               checked=lambda: timeline.playing, tip="Builds up this one frame, draw by draw."),
        Action("draws.next", "Next draw", partial(timeline.step, 1), ".", "skip-next", tip=DRAW_TIP),
        Action("draws.show_all", "Show the whole frame", timeline.stop, "/", "stop",
               lambda: context.display.until is not None),
    ]


def solo_action(context: Scrubbed, name: str, is_there: Callable[[], object] | None = None) -> Action:
    return Action(f"solo.{name}", f"Only the {pass_title(name)}",
                  lambda: context.set_display(solo=None if context.display.solo == name else name),
                  enabled=is_there, checked=lambda: context.display.solo == name)


def help_menu(window: AnyWindow, parent: QWidget) -> Menu:
    return Menu("help", "Help", [
        Action("help.palette", "Find a command…", window.show_palette, "Ctrl+K", "console-line",
               tip="The command palette: type a part of any command's name."),
        Action("help.keys", "Mouse, keys and marks", window.show_help, "F1"),
        Action("help.about", "About okeditor", partial(show_about, parent)),
    ])
# fmt: on
