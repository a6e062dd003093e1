"""The View menu."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from okeditor.core.frame import navigation
from okeditor.ui.commands.command import Command
from okeditor.ui.theme import DARK, LIGHT, theme

if TYPE_CHECKING:
    from okeditor.ui.window import MainWindow


def view_commands(window: "MainWindow") -> list[Command]:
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
            lambda: session.store.data.lenses,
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
            enabled=lambda: not window.guest,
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
