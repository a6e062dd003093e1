"""Which files the window opens: the filters of its file dialogs, and the choice among dropped files."""

from okeditor.core.document.load import READERS
from okeditor.core.document.script import is_script
from okeditor.core.sources import CAPTURE_SUFFIX, is_capture

_PATTERNS = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in READERS)
MODELS = f"Models ({_PATTERNS});;All files (*)"
OPENABLE = f"Models, scripts and captures ({_PATTERNS} *.py *{CAPTURE_SUFFIX});;All files (*)"


def worth_opening(dropped: list[str]) -> list[str]:
    """Returns the models or else one script, and all captures. The rest are taken for their textures and modules."""
    models = [path for path in dropped if path.lower().endswith(tuple(READERS))]
    return [*(models or [*filter(is_script, dropped)][:1]), *filter(is_capture, dropped)] or dropped[:1]
