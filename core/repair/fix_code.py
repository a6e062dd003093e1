"""The code that goes with a fixed model."""

from okeditor.core.document.document import Document
from okeditor.core.engines.registry import engine_named
from okeditor.core.scene.settings_module import settings_module


def code_for(document: Document, engine: str) -> str:
    """Returns a module that applies an engine's settings. Okinawa has none, so there it is the calls of the edits."""
    return settings_module(document.store, engine) if engine_named(engine).settings else document.edit_code()
