"""The inspector's section on what the file holds and the picture does not show."""

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.formats.gltf.unsupported_extensions import unsupported_extensions
from okeditor.ui.inspector.fields import Section
from okeditor.ui.widgets.basic import abridged, label

LISTED = 20


class UndrawnSection(Section):
    def __init__(self, context: DocumentContext) -> None:
        super().__init__("Not drawn, but kept on save")
        self._context = context
        self.names = label(wrap=True)
        self.form.addRow(self.names)

    def show_node(self, node: int | None) -> bool:
        """Lists what is not drawn for a node, or with None for the whole file."""
        lines = unsupported_extensions(self._context.store, node)
        self.names.setText("\n".join(abridged(lines, LISTED)))
        return bool(lines)
