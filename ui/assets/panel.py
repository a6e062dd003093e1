from PySide6.QtWidgets import QWidget

from okeditor.ui.workspace import Workspace


class AssetsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
