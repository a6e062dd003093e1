"""The captures that a window holds. Each is judged in the background as soon as it arrives."""

import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Protocol, TypeVar

from okeditor.core.cancellation import Checkpoint
from okeditor.core.capture.capture import Capture, load_capture
from okeditor.core.capture.judging import CaptureReport
from okeditor.core.capture.same_view import shows_same_view
from okeditor.core.context.events import Signal
from okeditor.core.data.text import counted, printable
from okeditor.core.document.defaults import MAX_WRONG, defaults_for
from okeditor.core.errors import LoadError
from okeditor.core.formats.input_protection import same_file
from okeditor.core.formats.save import checked_suffix
from okeditor.core.live.thread import Taken
from okeditor.core.sources import CAPTURE_SUFFIX

T = TypeVar("T")


class Worker(Protocol):
    """The host's threads. `done`, `failed` and whatever is posted are called on the thread of the context."""

    def compute(
        self,
        key: Hashable,
        work: Callable[[Checkpoint], T],
        done: Callable[[T], None],
        failed: Callable[[str], None] | None = None,
    ) -> None: ...
    def compute_in_turn(self, key: Hashable, work: Callable[[Checkpoint], T], done: Callable[[T], None]) -> None: ...
    def cancel(self, key: Hashable) -> None: ...
    def post(self, call: Callable[[], object]) -> None: ...


@dataclass(eq=False)
class Listed:
    """One capture in the list. `limit` is the percentage of its pixels that may be wrong."""

    capture: Capture
    number: int
    limit: float
    path: Path | None = None
    load: str = ""  # The load of the attached page that it was taken in. Ids hold only within one.
    change: str = ""  # What was done to the page just before.
    before: "Listed | None" = None  # The capture that this change is measured against.
    has_other_view: bool = False  # Whether the camera has moved since `before`. It is known once this is judged.
    is_unsaved: bool = False
    verdict: CaptureReport | None = None
    failure: str = ""  # Why it has no verdict, and will get none.
    reports: dict[str, CaptureReport] = field(default_factory=dict)  # By target.

    @property
    def name(self) -> str:
        return printable(self.path.name) if self.path else f"Capture {self.number}"

    @property
    def stem(self) -> str:
        """A name for files that are made from it. The page's name is not trusted to be one."""
        if self.path:
            return self.path.stem
        page = re.sub(r"(?i)\.html?$", "", self.capture.record.source.rstrip("/").rpartition("/")[2])
        return f"{re.sub(r'[^A-Za-z0-9_]+', '-', page).strip('-')[:40] or 'frame'}-{self.number}"

    @property
    def wrong_pixels(self) -> int | None:
        """It is None while the capture is being judged, and if it cannot be."""
        return self.verdict.wrong_pixels if self.verdict and not self.verdict.not_judged else None

    @property
    def effect(self) -> str:
        """What its change did to the wrong pixels. It is empty until it has been judged."""
        if not (self.change and (self.verdict or self.failure)):
            return ""
        before, after = self.before.wrong_pixels if self.before else None, self.wrong_pixels
        if after is None:
            return f"{self.change}: the new capture could not be judged."
        now = f"{self.change}: {counted(after, 'wrong pixel')} now."
        if self.has_other_view:
            return f"{now} The camera or the scene has moved, so this cannot be compared with the capture before."
        if before is None:
            return now
        return f"{self.change}: {counted(before, 'wrong pixel')} before, {after:,} after."


class CaptureList:
    """`max_wrong` is a limit that the user has given, which replaces that of any okeditor.toml."""

    def __init__(self, worker: Worker) -> None:
        self._worker, self._numbers = worker, count(1)
        self.entries: list[Listed] = []
        self.max_wrong: float | None = None
        self.loading: list[Path] = []
        self.changed = Signal[()]()
        self.wanted = Signal[Listed]()  # It has just been taken or opened, and should be shown.
        self.judged = Signal[Listed]()
        self.failed = Signal[str]()

    @property
    def unsaved(self) -> list[Listed]:
        return [each for each in self.entries if each.is_unsaved]

    def add(self, capture: Capture, path: Path | None = None) -> None:
        """Lists a capture that a file or the caller still holds, so that closing the window does not lose it."""
        self.add_entry(Listed(capture, next(self._numbers), self._limit_for(str(path or "page")), path))

    def add_taken(self, taken: Taken, page: str) -> None:
        earlier = [each for each in self.entries if each.load == taken.load]
        before = earlier[-1] if earlier and taken.change else None
        number, limit = next(self._numbers), self._limit_for(page)
        self.add_entry(Listed(taken.capture, number, limit, None, taken.load, taken.change, before, is_unsaved=True))

    def unsaved_entry(self, capture: Capture) -> Listed:
        return Listed(capture, next(self._numbers), self._limit_for("page"), is_unsaved=True)

    def _limit_for(self, source: str) -> float:
        if self.max_wrong is not None:
            return self.max_wrong
        try:
            return defaults_for(source).max_wrong
        except LoadError as error:
            self.failed.emit(f"{error}. It is ignored.")
            return MAX_WRONG

    def add_entry(self, entry: Listed) -> None:
        before = entry.before

        def work(checkpoint: Checkpoint) -> tuple[CaptureReport, bool]:
            has_other_view = before is not None and not shows_same_view(before.capture, entry.capture)
            return _with_words(entry.capture.check(entry.limit, checkpoint)), has_other_view

        def done(result: tuple[CaptureReport, bool]) -> None:
            verdict, entry.has_other_view = result
            entry.verdict = entry.reports[verdict.target] = verdict
            self.judged.emit(entry)

        def failed(message: str) -> None:
            entry.failure = message
            self.judged.emit(entry)

        self.entries.append(entry)
        self.changed.emit()
        self.wanted.emit(entry)
        self._worker.compute(("verdict", entry), work, done, failed)

    def judge_target(self, entry: Listed, target: str) -> None:
        """Adds the report on a target that is not that of the verdict."""

        def done(report: CaptureReport) -> None:
            entry.reports[target] = report
            self.judged.emit(entry)

        if entry.verdict and target not in entry.reports:
            self._worker.compute("target", lambda check: _with_words(entry.capture.report(target, check)), done)

    def remove(self, entry: Listed) -> None:
        self._worker.cancel(("verdict", entry))
        self.entries.remove(entry)
        for each in self.entries:
            each.before = None if each.before is entry else each.before
        self.changed.emit()

    # Files

    def open(self, path: Path) -> None:
        """A file that is listed already is read again, since a command may have written it anew."""

        def end() -> None:
            with suppress(ValueError):
                self.loading.remove(path)
            self.changed.emit()

        def done(capture: Capture) -> None:
            old = [each for each in self.entries if each.path and same_file(each.path, path) and not each.load]
            self.add(capture, path.absolute())
            for each in old:
                self.remove(each)
            end()

        def failed(message: str) -> None:
            end()
            self.failed.emit(message)

        self.loading += [] if path in self.loading else [path]
        self.changed.emit()
        self._worker.compute(("open", path), lambda checkpoint: load_capture(path), done, failed)

    def save(self, entry: Listed, path: Path, ended: Callable[[str], None]) -> None:
        """`ended` gets the error, or "" once the file is written."""

        def work(checkpoint: Checkpoint) -> None:
            checked_suffix(path, [CAPTURE_SUFFIX])
            entry.capture.save(path)

        def done(result: None) -> None:
            for each in self.entries:
                if each.path and same_file(each.path, path):  # Its file now holds another capture.
                    each.path, each.is_unsaved = None, True
            entry.path, entry.is_unsaved = path.absolute(), False
            self.changed.emit()
            ended("")

        self._worker.compute(object(), work, done, ended)

    def free_paths(self, folder: Path) -> Iterator[tuple[Listed, Path]]:
        """Yields each unsaved capture with a path in the folder that no file has."""
        for entry in self.unsaved:
            tags = (f"-{number}" if number > 1 else "" for number in count(1))
            paths = (folder / f"{entry.stem}{tag}{CAPTURE_SUFFIX}" for tag in tags)
            yield entry, next(each for each in paths if not each.exists())


def _with_words(report: CaptureReport) -> CaptureReport:
    """Wording a root cause plans its remedy, which is too slow to leave to the first paint of the list."""
    for each in report.root_causes:
        _ = each.problem, each.where, each.rows
    return report
