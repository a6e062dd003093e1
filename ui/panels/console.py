"""The Console panel, which runs Python on the open scene."""

import os
import textwrap

from PySide6.QtCore import QEvent, QStringListModel, Qt, Signal
from PySide6.QtGui import QColor, QContextMenuEvent, QKeyEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QCompleter, QPlainTextEdit, QWidget

from okeditor.core.data.text import printable
from okeditor.ui.foreground import responsive
from okeditor.ui.panels.interpreter import Interpreter, is_complete
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import CodeView, column, fixed_font, stored_list
from okeditor.ui.workspace import Workspace

Key, Move = Qt.Key, QTextCursor.MoveOperation

KEPT_ENTRIES, KEPT_LINES, LONGEST_LINE = 200, 2000, 2000
INPUT_LINES, LISTED_COMPLETIONS = 6, 500
INDENT = "    "
WELCOME = (
    "Python on the open scene, with scene, document and selection.\n"
    "Each entry is one undo step. Tab completes, Up recalls, and Shift+Enter adds a line."
)


class Prompt(QPlainTextEdit):
    """The input field. `history` has the earlier entries, oldest first."""

    entered = Signal(str)
    completion_wanted = Signal(str)

    def __init__(self, history: list[str]) -> None:
        super().__init__()
        self.history, self._back, self._draft, self._word = history, 0, "", ""
        self.setAccessibleName("Python to run")
        self.setPlaceholderText("Type Python, such as selection[0].move(0, 1, 0)")
        self.setFont(fixed_font())
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._options = QStringListModel(self)
        self.completer = QCompleter(self._options, self)
        self.completer.setWidget(self)
        self.completer.activated.connect(self._complete)
        self.blockCountChanged.connect(self._fit)
        self._fit()

    def _fit(self) -> None:
        self.setFixedHeight(min(self.blockCount(), INPUT_LINES) * self.fontMetrics().lineSpacing() + 19)
        if self.blockCount() <= INPUT_LINES:
            self.verticalScrollBar().setValue(0)

    @property
    def _before_cursor(self) -> str:
        cursor = self.textCursor()
        cursor.clearSelection()
        cursor.movePosition(Move.StartOfBlock, QTextCursor.MoveMode.KeepAnchor)
        return cursor.selectedText()

    @property
    def _listing(self) -> bool:
        return bool((popup := self.completer.popup()) and popup.isVisible())

    def offer(self, word: str, options: list[str]) -> None:
        """Types what all the options share, and lists them if there are several."""
        self._word, popup = word, self.completer.popup()
        assert popup
        if options and not self._listing:
            self._complete(os.path.commonprefix(options))  # noqa: RUF071 (these are not file names)
        if len(options) < (1 if self._listing else 2):
            return popup.hide()
        self._options.setStringList(options[:LISTED_COMPLETIONS])
        popup.setFont(self.font())
        popup.setStyleSheet(f"QListView {{ background: {theme().button}; border: 1px solid {theme().handle}; }}")
        box = self.cursorRect()
        box.setWidth(popup.sizeHintForColumn(0) + 40)
        self.completer.complete(box)
        popup.setCurrentIndex(self.completer.completionModel().index(0, 0))

    def _complete(self, text: str) -> None:
        self.insertPlainText(text[len(self._word) :])
        self._word = text

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, line, before = event.key(), self.textCursor().blockNumber(), self._before_cursor
        if self._listing and key in (Key.Key_Return, Key.Key_Enter, Key.Key_Tab, Key.Key_Escape):
            event.ignore()  # The completer takes it.
        elif key in (Key.Key_Return, Key.Key_Enter):
            self._enter(event.modifiers())
        elif key == Key.Key_Tab and not event.modifiers() and self.toPlainText():
            self.completion_wanted.emit(before) if before.strip() else self.insertPlainText(INDENT)
        elif key in (Key.Key_Tab, Key.Key_Backtab):
            QWidget.focusNextPrevChild(self, key == Key.Key_Tab)
        elif key == Key.Key_Backspace and before.isspace() and not self.textCursor().hasSelection():
            for _ in range((len(before) - 1) % len(INDENT) + 1):
                self.textCursor().deletePreviousChar()
        elif key == Key.Key_Up and line == 0:
            self._recall(self._back + 1)
        elif key == Key.Key_Down and line == self.blockCount() - 1:
            self._recall(self._back - 1)
        elif key == Key.Key_Escape:
            self.selectAll()
            self.insertPlainText("")
        else:
            super().keyPressEvent(event)
            if self._listing:
                self.completion_wanted.emit(self._before_cursor)

    def event(self, event: QEvent) -> bool:
        # With nothing typed, Undo and Redo go to the document, so that they take back the last entry.
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and not self.toPlainText():
            keys = event.key() in (Key.Key_Z, Key.Key_Y) and event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if keys:
                event.ignore()
                return True
        return super().event(event)

    def _enter(self, modifiers: Qt.KeyboardModifier) -> None:
        source, before = textwrap.dedent(self.toPlainText()), self._before_cursor
        at_end = self.textCursor().blockNumber() == self.blockCount() - 1
        wanted = not modifiers & Qt.KeyboardModifier.ShiftModifier and at_end and is_complete(source)
        if not wanted and not modifiers & Qt.KeyboardModifier.ControlModifier:
            indent = before[: len(before) - len(before.lstrip())] + (INDENT if before.rstrip().endswith(":") else "")
            self.insertPlainText("\n" + indent)
            return self.ensureCursorVisible()
        self.clear()
        self._back = 0
        if source := source.strip("\n").rstrip():
            self.history[:] = [*(each for each in self.history if each != source), source][-KEPT_ENTRIES:]
            self.entered.emit(source)

    def _recall(self, back: int) -> None:
        if 0 <= back <= len(self.history):
            self._draft, self._back = self._draft if self._back else self.toPlainText(), back
            self.setPlainText(self.history[-back] if back else self._draft)
            self.moveCursor(Move.End)


class Transcript(CodeView):
    def __init__(self) -> None:
        super().__init__("Console output")
        self._parts: list[tuple[str, str]] = []
        self.setPlaceholderText(WELCOME)
        self.setMaximumBlockCount(KEPT_LINES)

    def add(self, text: str, color: str) -> None:
        """Appends text. `color` is the name of a field of the theme."""
        lines = text.expandtabs().removesuffix("\n").split("\n")[-KEPT_LINES:]
        text = "\n".join(printable(line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]}…") for line in lines)
        self._parts = [*self._parts[-KEPT_ENTRIES:], (text, color)]
        cursor, look = QTextCursor(self.document()), QTextCharFormat()
        look.setForeground(QColor(getattr(theme(), color)))
        cursor.movePosition(Move.End)
        cursor.insertText(text if self.document().isEmpty() else f"\n{text}", look)
        self.moveCursor(Move.End)

    def forget(self) -> list[tuple[str, str]]:
        """Clears the transcript, and returns its parts as pairs of text and colour."""
        parts, self._parts = self._parts, []
        self.clear()
        return parts

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and not self.document().isEmpty():
            for part in self.forget():
                self.add(*part)
        super().changeEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = self.createStandardContextMenu()
        menu.addAction("Clear", self.forget)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(event.globalPos())


class Console(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        context, settings = workspace.context, workspace.settings
        self._background = workspace.background
        self._context, self._settings, self._interpreter = context, settings, Interpreter()
        self.transcript, self.prompt = Transcript(), Prompt(stored_list(settings, "console"))
        self.setLayout(column(self.transcript, self.prompt, margin=4, grow=self.transcript))
        self.setFocusProxy(self.prompt)
        self.prompt.entered.connect(self.run)
        self.prompt.completion_wanted.connect(
            lambda before: self.prompt.offer(*self._interpreter.completions(before, context.document))
        )

    def run(self, source: str) -> None:
        context = self._context
        self._settings.setValue("console", self.prompt.history)
        self.transcript.add(">>> " + source.replace("\n", "\n... "), "accent")
        context.commit_typing.emit()
        with responsive(self, context, self._background, "The Console is running") as checkpoint:
            outcome = self._interpreter.run(source, context.document, checkpoint)
        for text, color in ((outcome.output, "text"), (outcome.error, "wrong")):
            if text:
                self.transcript.add(text, color)
        if outcome.undone:
            self.transcript.add("The entry's edits were taken back.", "muted")
        context.refresh()
        context.history_changed.emit()
