"""The traceback of a hook that raised."""

import re

from PySide6.QtWidgets import QWidget

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.text import counted
from okeditor.ui.widgets.basic import CodeView, column, link, rich_label

# The frame in which we call the hook tells its author nothing.
_OUR_CALL = re.compile(r'^  File "[^"]*[/\\]core[/\\]traversal[/\\]\w+\.py", .*\n(?:    .*\n)*', re.MULTILINE)


class HookError(QWidget):
    """Shows the selected object's traceback, or else a link to the first descendant that has one."""

    def __init__(self, context: DocumentContext) -> None:
        super().__init__()
        self._context = context
        self.summary, self.traceback = rich_label(), CodeView("Traceback")
        self.summary.setProperty("role", "error")
        self.summary.setMargin(4)
        self.setLayout(column(self.summary, self.traceback))
        self.summary.linkActivated.connect(lambda node: context.selection.set([int(node)]))
        for signal in (context.hook_errors_changed, context.selection.changed):
            signal.connect(self._show)
        self.hide()

    def _show(self) -> None:
        context, node, errors = self._context, self._context.selection.current, self._context.hook_errors
        below = list(errors)
        if errors and node is not None:
            inside = context.queue.snapshot.tree.subtree_mask(context.selection.nodes[-1:])
            below = [each for each in errors if inside[each]]
        self.setVisible(bool(below))
        self.traceback.setVisible(node in errors)
        if node in errors:
            self.summary.setText("A hook of this object raised, and was ignored.")
            self.traceback.show_text(_OUR_CALL.sub("", errors[node]))
        elif below:
            first = link(below[0], context.queue.paths.label(below[0]))
            self.summary.setText(f"A hook raised in {counted(len(below), 'object')} here. Select {first} to see why.")
