"""Everything that the capture window keeps. Its panels and actions get this, and not the window's class."""

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QMainWindow

from okeditor.core.context.capture_context import CaptureContext
from okeditor.core.context.capture_picture import CapturePicture
from okeditor.core.context.capture_recovery import CaptureRecovery
from okeditor.core.context.events import Signal
from okeditor.ui.capture.files import CaptureFiles, offer_recovery
from okeditor.ui.capture.viewport import CaptureViewport
from okeditor.ui.commands.sharing import Outputs
from okeditor.ui.state.background import Background
from okeditor.ui.widgets.banners import Banners

# Each kind of job runs one at a time, and a picture should never wait for a verdict or a file.
THREADS = 8


class CaptureWorkspace:
    def __init__(self, window: QMainWindow, settings: QSettings) -> None:
        self.window, self.background, self.banners = window, Background(window, THREADS), Banners()
        self.context = CaptureContext(self.background)
        self.picture = CapturePicture(self.context)
        self.viewport = CaptureViewport(self.context, self.picture, self.banners)
        self.outputs = Outputs(window, self.banners)
        self.files = CaptureFiles(window, self.context, self.banners, self.outputs, settings)
        self.panels_rearranged = Signal[()]()
        self.recovery = CaptureRecovery(self.context.captures, self.background)
        offer_recovery(self.recovery, self.banners)

    def close(self) -> None:
        self.context.attachment.close()
        self.background.close()
        self.recovery.close()
