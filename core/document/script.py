"""Runs a Python script that builds a scene. Callers must first make sure that the user wants that script to run."""

import ctypes
import importlib
import linecache
import os
import sys
import sysconfig
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from okeditor.core.data.text import printable
from okeditor.core.document.document import Document, Script
from okeditor.core.errors import LoadError, OkError
from okeditor.core.formats.input_protection import recording_loads
from okeditor.core.formats.load_context import read_file
from okeditor.core.frame.view import View
from okeditor.core.scene.handler import OkSceneHandler
from okeditor.core.scene.scene import OkScene

Subject = OkScene | OkSceneHandler


class ScriptError(LoadError):
    """The message is one line. `details` has the traceback, and `files` are the source files that the run read."""

    def __init__(self, message: str, details: str = "", files: tuple[Path, ...] = ()) -> None:
        super().__init__(printable(message))
        self.details, self.files = details, files


class _ScriptEnded(BaseException):
    """Ends a script early. It is no Exception, so that an `except Exception` in the script cannot catch it."""


@dataclass
class _Run:
    shown: list[tuple[Document, View | None]] = field(default_factory=list)
    error: BaseException | None = None
    loaded: set[Path] = field(default_factory=set)


_running: ContextVar[_Run | None] = ContextVar("script", default=None)
_one_at_a_time = threading.Lock()
# What the last script added to `sys.path` and `sys.modules`. It stays until the next run, since a hook may import late.
_folders: list[str] = []
_modules: dict[str, Path] = {}


def is_script(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".py"


def document_of(subject: Subject) -> Document:
    """Returns the document that holds a scene, with that scene current. One is made if there is none."""
    if isinstance(subject, Document):
        return subject
    if not isinstance(subject, Subject):
        raise TypeError(f"a scene or a document is needed, not {type(subject).__name__}")
    scenes = (subject,) if isinstance(subject, OkScene) else subject.scenes
    if not scenes:
        return Document()
    current = subject if isinstance(subject, OkScene) else subject.current_scene or scenes[0]
    document: Document = current.store.document or Document(*scenes)
    for scene in scenes:
        if scene not in document.scenes:
            document.add_scene(scene)
    document.set_scene(document.scenes.index(current))
    return document


def end_script_with(document: Document, view: View | None) -> None:
    """Hands show()'s arguments to `run_script` and ends the script. Under plain Python it does nothing."""
    if run := _running.get():
        run.shown.append((document, view))
        raise _ScriptEnded


def run_script(path: str | os.PathLike[str], checkpoint: Callable[[], None] | None = None) -> Document:
    """Runs a script as `python` would, and returns what it passes to show(), or else its `scene` or `document`.

    With `checkpoint` it runs on a thread of its own, and is stopped when that raises.
    """
    file, name = Path(path).absolute(), os.fspath(path)
    try:
        source = read_file(file)
    except LoadError as error:
        raise ScriptError(f"{name}: {error}", files=(file,)) from None
    module, run = ModuleType("__main__"), _Run()
    module.__file__ = str(file)

    def execute() -> None:
        token = _running.set(run)
        try:
            with recording_loads() as run.loaded:
                exec(compile(source, file, "exec", dont_inherit=True), vars(module))
        except BaseException as error:
            run.error = error
        finally:
            _running.reset(token)

    with _one_at_a_time:
        with _as_main(module, file):
            _run_stoppably(execute, checkpoint) if checkpoint else execute()
        files = (file, *_modules.values())
    if isinstance(run.error, KeyboardInterrupt) and not checkpoint:
        raise run.error
    ended_well = isinstance(run.error, _ScriptEnded) or (isinstance(run.error, SystemExit) and not run.error.code)
    if run.error and not ended_well:
        raise _failure(name, run.error, files)
    try:
        document, view = run.shown[0] if run.shown else (document_of(_find_scene(vars(module))), None)
        if document.history.open:
            raise LoadError(f"it leaves the edit '{document.history.open.name}' open")
    except OkError as error:
        raise ScriptError(f"{name}: {error}", files=files) from None
    document.path, document.saved, document.script = file, document.history.token, Script(files, module, view)
    document.other_inputs |= run.loaded
    return document


def _find_scene(names: dict[str, object]) -> Subject:
    """Finds the scene, document or scene handler among the variables that a script has left."""
    for name in ("scene", "document"):
        if isinstance(named := names.get(name), Subject):
            return named
    found = {each: name for name, each in names.items() if isinstance(each, Subject)}
    held = {scene for each in found if isinstance(each, OkSceneHandler) for scene in each.scenes}
    outermost = [each for each in found if each not in held]
    if len(outermost) == 1:
        return outermost[0]
    problem = f"several scenes ({', '.join(found[each] for each in outermost)})" if outermost else "no scene"
    raise LoadError(f"the script leaves {problem}: end it with okeditor.show(scene), or call one 'scene'")


@contextmanager
def _as_main(module: ModuleType, file: Path) -> Iterator[None]:
    """Sets up `sys` as `python FILE` would, and restores it afterwards.

    The modules beside the script are imported afresh for each run, so that changes to them count.
    """
    folder = file.resolve().parent
    for name in _modules:
        sys.modules.pop(name, None)
    while _folders:
        with suppress(ValueError):
            sys.path.remove(_folders.pop())
    _modules.clear()
    importlib.invalidate_caches()
    linecache.clearcache()
    known, before = set(sys.modules), (sys.argv, sys.modules["__main__"], sys.dont_write_bytecode, sys.path[:])
    # Python checks cached bytecode by whole seconds, so the cache would hide an edit made in the same second.
    sys.argv, sys.modules["__main__"], sys.dont_write_bytecode = [str(file)], module, True
    sys.path.insert(0, str(folder))
    try:
        with chdir(os.getcwd()):
            yield
    finally:
        _folders.extend(each for each in sys.path if each not in before[3])
        # The script's folders now come last, so that a stray random.py there cannot shadow what we import later.
        sys.argv, sys.modules["__main__"], sys.dont_write_bytecode, sys.path[:] = *before[:3], before[3] + _folders
        for name in sys.modules.keys() - known:
            top, origin = name.partition(".")[0], Path(getattr(sys.modules[name], "__file__", None) or "")
            if top not in known and is_script(origin) and _is_beside(origin, folder):
                _modules[name] = origin


def _run_stoppably(execute: Callable[[], None], checkpoint: Callable[[], None]) -> None:
    """Runs the script on its own thread, and raises `_ScriptEnded` in that thread once the checkpoint raises.

    The standard library cannot stop a thread, so this calls CPython's C API for it. Each plainer way loses something. A
    trace function slows the script 2 to 3 times, and displaces debuggers. A child process cannot hand back a scene
    whose hooks are closures. An abandoned `while True` would compete with the window for the GIL for good.

    The thread is a daemon, because the exception cannot interrupt a blocking call such as input().
    """
    thread = threading.Thread(target=execute, name="okeditor-script", daemon=True)
    thread.start()
    try:
        while thread.is_alive():
            checkpoint()
            thread.join(0.05)
    except BaseException:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(_ScriptEnded))
        thread.join(0.2)
        raise


def _failure(name: str, error: BaseException, files: tuple[Path, ...]) -> ScriptError:
    """Makes the error whose message names the innermost line of the user's own files."""
    report = traceback.TracebackException(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
    places = [(Path(frame.filename), frame.lineno) for frame in report.stack]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((Path(error.filename), error.lineno))
    # A module that fails to import leaves no trace in sys.modules.
    folder = files[0].resolve().parent
    files = tuple(dict.fromkeys([*files, *(path for path, _ in places if _is_beside(path, folder))]))
    path, line = next((place for place in reversed(places) if place[0] in files), (files[0], None))
    of_module = "" if path == files[0] else f" of {path.name}"
    place = "" if line is None else f"line {line}{of_module}: "
    cause = error.msg if isinstance(error, SyntaxError) else str(error)
    message = f"{name}: {place}{type(error).__name__}" + (f": {cause}" if cause else "")
    return ScriptError(message, "".join(report.format()), files)


def _is_beside(path: Path, folder: Path) -> bool:
    """Tells whether a file is the user's own module, and not Python's or a virtual environment's in that folder."""
    if not path.is_relative_to(folder) or path.is_relative_to(sysconfig.get_path("stdlib")):
        return False
    return all(map(str.isidentifier, path.relative_to(folder).with_suffix("").parts))
