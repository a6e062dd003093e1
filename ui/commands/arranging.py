from okeditor.ui.actions import Action, Menu
from okeditor.ui.workspace import Workspace


def arranging_entries(workspace: Workspace) -> list[Action | Menu | None]:
    return []
