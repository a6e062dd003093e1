from PySide6.QtCore import QObject

from okeditor.ui.panels.tree import TreePanel
from okeditor.ui.workspace import Workspace


class HoverThumbnails(QObject):
    def __init__(self, tree: TreePanel, workspace: Workspace) -> None:
        super().__init__(tree)
