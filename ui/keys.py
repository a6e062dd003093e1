"""Keyboard shortcuts, and those that differ on macOS, where Qt reads Ctrl as the Command key."""

import sys

from PySide6.QtGui import QKeySequence

_ON_MACOS = {
    "Ctrl+Space": "Ctrl+Left",  # Command+Space opens Spotlight.
    "Del": "Backspace; Del",  # The key that is labelled "delete" is Backspace.
    "Backspace": "Alt+Up",
    "F11": "Shift+F11",  # F11 shows the desktop.
    "Ctrl+PgDown; Ctrl+Tab": "Meta+Tab",  # Command+Tab switches applications. Meta is the Control key.
    "Ctrl+PgUp; Ctrl+Shift+Tab": "Meta+Shift+Tab",
}


def shortcuts(keys: str, platform: str = sys.platform) -> list[QKeySequence]:
    """Parses an action's keys, which are written as on Linux and Windows with "; " between alternatives."""
    if platform == "darwin":
        keys = _ON_MACOS.get(keys, keys)
    return QKeySequence.listFromString(keys) if keys else []


def key_names(keys: str) -> list[str]:
    """Returns the shortcuts as this platform writes them."""
    return [each.toString(QKeySequence.SequenceFormat.NativeText) for each in shortcuts(keys)]
