"""Runs and completes the Python that is typed into the Console."""

import ast
import builtins
import codeop
import io
import keyword
import linecache
import re
import sys
import threading
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

import okeditor
from okeditor.core.document.document import Document
from okeditor.core.errors import PathError
from okeditor.core.scene.object import OkObject, handle, row_of
from okeditor.ui.foreground import Stopped

SOURCE, PAUSE = "<console ", "__pause__"
KEPT_WRITES = 20_000
_ATTRIBUTE = re.compile(r"""(?<![\w.\])])((?:[^\W\d]\w*)(?:\.\w+|\[-?\d+\]|(?<=\.find)\(["'][^"']*["']\))*)\.(\w*)$""")
_PATH = re.compile(r"""["']((?:/[^"'/]*)*?)/([^"'/]*)$""")
_entries = count(1)


@dataclass(frozen=True)
class Outcome:
    output: str
    error: str = ""
    undone: bool = False


def is_complete(source: str) -> bool:
    """Tells whether Enter should run the source. A block ends with an empty line, as at Python's own prompt."""
    with warnings.catch_warnings(action="ignore"):
        try:
            if codeop.compile_command(source, symbol="exec") is None:
                return False
            last = ast.parse(source).body[-1:]
        except (SyntaxError, ValueError):
            return True
    return not (last and hasattr(last[0], "body") and "\n" in source and source.rpartition("\n")[2].strip())


class _Output(io.TextIOBase):
    """Keeps the latest writes to stdout and stderr. All entries share one, since a logger keeps its first stream."""

    def __init__(self) -> None:
        self._parts: deque[str] = deque(maxlen=KEPT_WRITES)

    def write(self, text: str) -> int:
        self._parts.append(str.__str__(text))
        return len(text)

    def take(self) -> str:
        parts, self._parts = self._parts, deque(maxlen=KEPT_WRITES)
        return "".join(parts)


class Interpreter:
    """Holds the Console's variables, which last as long as the window."""

    def __init__(self) -> None:
        self.names: dict[str, Any] = {"__name__": "__console__", "okeditor": okeditor, "np": np, PAUSE: self._pause}
        self._checkpoint: Callable[[], None] | None = None
        self._bound, self._output = False, _Output()

    def bind(self, document: Document) -> None:
        """Points `scene`, `document`, `selection` and `script` at what is open now."""
        if not self._bound:
            self.names |= {name: getattr(okeditor, name) for name in dir(okeditor) if name[0].isupper()}
            self._bound = True
        inside = document.scene.traversal().inside
        self.names |= {
            "document": document,
            "scene": document.scene,
            "selection": [handle(document.store, n) for n in document.history.selection.tolist() if inside[n]],
            "script": document.script and document.script.module,
        }

    def run(self, source: str, document: Document, checkpoint: Callable[[], None]) -> Outcome:
        """Runs the source as one undo step, all or nothing. `checkpoint` is called in its loops, and may raise."""
        self.bind(document)
        file, output, selected = f"{SOURCE}{next(_entries)}>", self._output, list(self.names["selection"])
        linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
        undone, title = False, source.strip().partition("\n")[0]
        self._checkpoint = checkpoint
        try:
            with _streams(output), document.entry(f"Console: {title[:60]}"):
                try:
                    self._execute(source, file)
                    self._select(document, selected)
                except BaseException:
                    undone = bool(document.history.open and document.history.open.swaps)
                    raise
        except BaseException as error:
            return Outcome(output.take(), _format_error(error), undone)
        finally:
            self._checkpoint = None
        return Outcome(output.take())

    def _pause(self) -> bool:
        """Calls the checkpoint of the running entry, and returns True so that it can be a comprehension's condition.

        A typed function may also be called later as a hook, from another thread, or by the checkpoint's own repaint.
        Then this does nothing.
        """
        if (checkpoint := self._checkpoint) and threading.current_thread() is threading.main_thread():
            self._checkpoint = None
            try:
                checkpoint()
            finally:
                self._checkpoint = checkpoint
        return True

    def _execute(self, source: str, file: str) -> None:
        """Runs the source, and prints the value of a final expression as Python's own prompt does."""
        tree = _insert_pauses(ast.parse(source, file))
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, file, "exec"), self.names)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), file, "eval"), self.names)
            if value is not None:
                self.names["_"] = value
                print(repr(value))

    def _select(self, document: Document, before: list[OkObject]) -> None:
        """Applies what the entry has assigned to `selection`."""
        wanted = self.names.get("selection", before)
        objects = [wanted] if isinstance(wanted, OkObject) else list(wanted or ())
        if objects != before:
            if not all(isinstance(each, OkObject) and row_of(each)[0] is document.store for each in objects):
                raise TypeError("selection must be a list of this document's objects")
            document.history.selection = np.array([row_of(each)[1] for each in dict.fromkeys(objects)], np.int64)

    def completions(self, before: str, document: Document) -> tuple[str, list[str]]:
        """Returns the word that ends this text, and what it may become. It calls no method but find()."""
        self.bind(document)
        if match := _PATH.search(before):
            word, paths, options = match[2], document.store.paths(document.scene.key), []
            with suppress(PathError):
                below = document.store.data.children.get(paths.find(match[1]) if match[1] else document.scene.key, [])
                options = [paths.segment(node) for node in below]
        elif match := _ATTRIBUTE.search(before):
            word, options = match[2], []
            with suppress(Exception):
                options = dir(eval(match[1], self.names))
        else:
            word = re.split(r"\W", before)[-1]
            options = [] if before.removesuffix(word).endswith(".") else [*self.names, *dir(builtins), *keyword.kwlist]
        return word, sorted({each for each in options if each.startswith(word) and (word or each[:1] != "_")})


@contextmanager
def _streams(output: Any) -> Iterator[None]:
    """Captures stdout and stderr. Stdin is empty, since input() would wait on a terminal that nobody watches."""
    stdin, sys.stdin = sys.stdin, io.StringIO()
    try:
        with redirect_stdout(output), redirect_stderr(output):
            yield
    finally:
        sys.stdin = stdin


def _insert_pauses(tree: ast.Module) -> ast.Module:
    """Inserts a call of PAUSE at the start of each typed loop body, function and comprehension.

    These are points between calls into the library, where the store is consistent, so the window may paint and Stop may
    raise. A signal or an asynchronous exception could land in the middle of a swap. A trace function (sys.settrace)
    slows every Python call of the entry, and Python removes it once it raises, so a loop with a bare `except` could
    never be stopped.
    """

    def pause(at: ast.stmt | ast.expr) -> ast.expr:
        return ast.copy_location(ast.Call(ast.Name(PAUSE, ast.Load()), [], []), at)

    for node in list(ast.walk(tree)):
        if isinstance(node, ast.While | ast.For | ast.FunctionDef):
            after_docstring = isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None
            node.body.insert(after_docstring, ast.copy_location(ast.Expr(pause(node.body[0])), node.body[0]))
        elif isinstance(node, ast.comprehension):
            node.ifs.insert(0, pause(node.iter))
    return ast.fix_missing_locations(tree)


def _format_error(error: BaseException) -> str:
    """Formats a traceback that starts at the typed code."""
    report = traceback.TracebackException.from_exception(error)
    typed = [at for at, frame in enumerate(report.stack) if frame.filename.startswith(SOURCE)]
    # The message of one of our own errors says all, and our frames would only bury it.
    ours = isinstance(error, okeditor.OkError | Stopped)
    report.stack[:] = report.stack[typed[0] : typed[-1] + 1 if ours else None] if typed else []
    return "".join(["Stopped at:\n", *report.stack.format()] if isinstance(error, Stopped) else report.format())
