"""Every command of the window, in the order of the menus. The palette and the list of keys read it too."""

from typing import TYPE_CHECKING

from okeditor.ui.commands.command import Command
from okeditor.ui.commands.debug_menu import debug_commands
from okeditor.ui.commands.edit_menu import add_commands, edit_commands
from okeditor.ui.commands.file_menu import file_commands
from okeditor.ui.commands.play_menu import play_commands
from okeditor.ui.commands.view_menu import view_commands

if TYPE_CHECKING:
    from okeditor.ui.window import MainWindow


def commands(window: "MainWindow") -> list[Command]:
    menus = (file_commands, edit_commands, add_commands, view_commands, play_commands, debug_commands, _help)
    return [command for menu in menus for command in menu(window)]


def _help(window: "MainWindow") -> list[Command]:
    return [
        Command("Help", "Find a command…", lambda: window.finder.open(), "Ctrl+K", "console-line"),
        Command("Help", "Mouse, keys and marks", window.show_help, "F1"),
        Command("Help", "About okeditor", window.show_about),
    ]
