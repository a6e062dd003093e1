"""The File menu."""

from functools import partial
from typing import TYPE_CHECKING

from okeditor.ui.commands.command import Command

if TYPE_CHECKING:
    from okeditor.ui.window import MainWindow


def file_commands(window: "MainWindow") -> list[Command]:
    files, session = window.files, window.session
    return [
        Command("File", "New", files.new, "Ctrl+N", "file-outline"),
        Command("File", "Open…", files.choose, "Ctrl+O", "folder-open-outline"),
        Command("File", "Open the demo scene", files.open_demo),
        Command("File", "Reload", files.revert, "Ctrl+R", "refresh", lambda: session.document.path),
        Command(
            "File", "Import under the selection…", lambda: files.import_models(window.editing.importer()), "Ctrl+I"
        ),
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
