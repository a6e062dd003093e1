"""Applies a recipe from a file, and offers again the fixes that a reload has dropped."""

from PySide6.QtWidgets import QFileDialog, QWidget

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.text import counted
from okeditor.core.document.document import Document
from okeditor.core.errors import OkError
from okeditor.core.repair.recipe import Recipe
from okeditor.ui.dialogs.fix import FixDialog
from okeditor.ui.files.names import FileNames
from okeditor.ui.files.tabs import Tab
from okeditor.ui.state.background import Background
from okeditor.ui.widgets.banners import Banners


class Recipes:
    def __init__(
        self, window: QWidget, context: DocumentContext, background: Background, banners: Banners, names: FileNames
    ) -> None:
        self._window, self._context, self._background = window, context, background
        self._banners, self._names = banners, names

    def offer_again(self, tab: Tab, old: Document) -> None:
        """Is called when the tab's document has replaced `old`.

        A file that we saved ourselves has its fixes. Any other is a new export, which lacks them.
        """
        if (made := Recipe.of(old)).steps:
            is_same_file = old.path and tab.document.digests.of(old.path) == old.digests.of(old.path)
            tab.dropped_fixes = Recipe(()) if is_same_file and not old.dirty else made
        if (recipe := tab.dropped_fixes).steps:
            text = f"The model was read again, without the {counted(len(recipe.steps), 'step')} that had fixed it."
            self._banners.say("recipe", [text], buttons={"Apply again…": lambda: self._try(recipe)})

    def choose(self) -> None:
        folder = self._names.recent_folder
        if path := QFileDialog.getOpenFileName(self._window, "Apply a recipe", folder, "Recipes (*.json)")[0]:
            try:
                self._try(Recipe.load(path))
            except OkError as error:
                self._banners.say("recipe", [str(error)], error=True)

    def _try(self, recipe: Recipe) -> None:
        self._context.commit_typing.emit()
        dialog = FixDialog(self._window, self._context, self._background, recipe)
        dialog.accepted.connect(lambda: self._banners.dismiss("recipe"))
        dialog.open()
