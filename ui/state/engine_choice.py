"""Decides on the engine and the limit for the open document, and remembers the engine that the user picks."""

from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QSettings

from okeditor.core.context.camera import Camera
from okeditor.core.context.events import Signal
from okeditor.core.data.text import printable
from okeditor.core.document.defaults import FILE_NAME, OPTION, Defaults, defaults_for
from okeditor.core.document.document import Document
from okeditor.core.engines.evidence import evidence_sentence
from okeditor.core.engines.registry import engine_named
from okeditor.core.errors import LoadError
from okeditor.core.frame.view import View
from okeditor.core.plugins import is_engine
from okeditor.ui.widgets.banners import Banners

REMEMBERED, PICKED = "your last choice", "your choice"


def _read(file: Path | None) -> tuple[Defaults, str]:
    """Returns a file's defaults, and any fault that kept them from being read."""
    try:
        return defaults_for(file) if file else Defaults(), ""
    except LoadError as error:
        return Defaults(), str(error)


class Choice(NamedTuple):
    """What was chosen for one document."""

    shown_view: View | None = None  # One that a Python program has passed to show().
    picked: str | None = None  # The engine that the user has picked.


class EngineChoice:
    """The first of these sets the engine: an option, a script's view, an okeditor.toml, and the user's last choice.

    `defaults` has the engine and the limit in use, with their sources. `problem` is the fault of an okeditor.toml.
    """

    def __init__(self, camera: Camera, banners: Banners, settings: QSettings) -> None:
        self._camera, self._banners, self._settings = camera, banners, settings
        self.changed = Signal[()]()
        self.defaults, self.problem = Defaults(), ""
        remembered = str(settings.value("engine"))
        self._remembered = (remembered,) if is_engine(remembered) else None  # It may be a plugin that is gone.
        self._asked_engine: tuple[str] | None = None
        self._asked_limit: float | None = None
        self.choice = Choice()
        self._script_view: View | None = None
        self._from_files = Defaults()
        self._setting = False
        camera.engine_changed.connect(self._notice_pick)

    def ask_for(self, engine: str | None, max_wrong: float | None) -> None:
        """Takes the options of the command line. They hold for every file, the engine until the user picks another."""
        self._asked_engine, self._asked_limit = (engine,) if engine else None, max_wrong
        self._apply()

    def enter(self, document: Document, choice: Choice) -> None:
        """Goes over to another document."""
        self.choice = choice
        self.keep_up(document)

    def keep_up(self, document: Document) -> None:
        """Reads the defaults again, as after a reload or a save. An engine that the user has picked stays."""
        self._script_view = document.script.view if document.script else None
        self._from_files, self.problem = _read(document.path)
        lines = [self.problem, f"Until it is mended, no {FILE_NAME} sets the engine or the limit."]
        again = {"Read it again": lambda: self.keep_up(document)}
        self._banners.say("defaults", lines if self.problem else [], True, again)
        self._apply()

    def _decided(self, from_files: Defaults, view: View | None, picked: str | None) -> Defaults:
        defaults = from_files.overridden(OPTION, engines=self._asked_engine, max_wrong=self._asked_limit)
        defaults = defaults.under_script(view)
        if picked:
            return defaults.overridden(PICKED, engines=(picked,))
        return defaults if "engines" in defaults.sources else defaults.overridden(REMEMBERED, engines=self._remembered)

    def expected_for(self, file: Path | None, script_view: View | None = None) -> str:
        """Returns the engine that a file will have once it is shown, so that it can be prepared and played under it."""
        return self._decided(_read(file)[0], script_view, None).engine

    def _apply(self) -> None:
        shown_view, picked = self.choice
        defaults = self.defaults = self._decided(self._from_files, shown_view or self._script_view, picked)
        if defaults.engine != self._camera.view.engine:
            self._setting = True
            try:
                self._camera.set_engine(defaults.engine)
            finally:
                self._setting = False
        self.changed.emit()

    def _notice_pick(self) -> None:
        """A change of engine that does not come from here is the user's, from the box, a menu or a dialog."""
        if not self._setting:
            engine = self._camera.view.engine
            self._remembered, self.choice, self._asked_engine = (engine,), self.choice._replace(picked=engine), None
            self._settings.setValue("engine", engine)
            self._apply()

    def about_engine(self) -> list[str]:
        """Returns sentences on where the engine came from, and on how its profile was checked."""
        engine = engine_named(self.defaults.engine)
        lines = [f"{engine.title} is {self.origin('engines')}.", evidence_sentence(engine), self.problem]
        return [printable(line) for line in lines if line]

    def origin(self, name: str) -> str:
        """Says where "engines" or "max_wrong" comes from, as the end of a sentence."""
        source = self.defaults.sources.get(name)
        return (
            "okeditor's default" if source is None else source if source in (PICKED, REMEMBERED) else f"set by {source}"
        )
