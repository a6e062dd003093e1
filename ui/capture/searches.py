"""How long a search lasts in the capture window."""

from PySide6.QtWidgets import QLineEdit

from okeditor.core.context.capture_context import CaptureContext


def clear_for_another_file(context: CaptureContext, box: QLineEdit) -> None:
    """While a program is attached, its captures and reloads all show the same app, and the search stays."""
    shown = context.keys_of

    def follow() -> None:
        nonlocal shown
        if context.keys_of != shown and not context.attachment.is_open:
            box.clear()
        shown = context.keys_of

    context.scene_changed.connect(follow)
