"""Everything that the window keeps for its documents. Panels and actions get this, and not the window's class."""

import logging
from functools import partial

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QMainWindow

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.context.events import Signal
from okeditor.core.context.playback import Playback
from okeditor.ui.files.autosave import Autosave
from okeditor.ui.files.opening import Files
from okeditor.ui.state.background import Background
from okeditor.ui.state.diagnosis import Diagnosis
from okeditor.ui.state.engine_choice import EngineChoice
from okeditor.ui.state.recording import Recording
from okeditor.ui.viewport.viewport import Viewport
from okeditor.ui.widgets.banners import Banners
from okeditor.ui.widgets.basic import timer


class Workspace:
    def __init__(self, window: QMainWindow, settings: QSettings) -> None:
        self.window, self.settings = window, settings
        self.context = context = DocumentContext(partial(timer, window))
        self.background = background = Background(window)
        self.diagnosis = Diagnosis(context, background)
        self.banners, self.viewport = Banners(), Viewport(context, self.diagnosis)
        self.engine_choice = EngineChoice(context.camera, self.banners, settings)
        self.files = Files(window, context, background, self.banners, settings, self.engine_choice)
        self.autosave = Autosave(context, self.files, self.banners)
        self.playback = Playback(context, partial(timer, window))
        self.recording = Recording(context, background, self.playback)
        self.panels_rearranged = Signal[()]()  # A panel that does no work while it is covered must now catch up.
        self.textures_repainted = Signal[()]()
        # The window shows a hook's error on its object. With no handler, Python would print it for each new thumbnail.
        self._log_handler = logging.NullHandler()
        logging.getLogger("okeditor").addHandler(self._log_handler)

    def close(self) -> None:
        self.playback.play(False)
        self.files.close()
        self.autosave.close()
        self.context.close()
        self.background.close()
        logging.getLogger("okeditor").removeHandler(self._log_handler)
