from collections.abc import Sequence

from okeditor.core.data.image import Image
from okeditor.core.data.material import Material
from okeditor.ui.actions import Action, Menu
from okeditor.ui.workspace import Workspace


def material_entries(workspace: Workspace) -> list[Action | Menu | None]:
    return []


def actions_on(workspace: Workspace, materials: Sequence[Material]) -> list[Action]:
    """Returns what a context menu offers for these materials."""
    return []


def open_texture(workspace: Workspace, image: Image) -> None:
    pass
