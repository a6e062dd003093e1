"""Divides a check into tasks, and runs them on all cores."""

import math
import os
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from okeditor.cli.capture_results import check_captures
from okeditor.cli.folders import Found
from okeditor.cli.options import ViewRequest, open_document, show_progress, working_on
from okeditor.cli.real_results import RealRequest, real_result, web_engines_of
from okeditor.cli.results import failure_of, result_of
from okeditor.core.errors import LoadError, OkError
from okeditor.core.reports.verdicts import Result, pictures_of
from okeditor.core.sources import is_capture, is_page, with_query_hidden, without_password

if TYPE_CHECKING:
    from okeditor.core.document.defaults import Defaults
    from okeditor.core.document.document import Document
    from okeditor.core.renderer import Renderer
    from okeditor.core.web.capturing import PageRequest

# Windows can wait for no more processes than this at once.
MAX_WORKERS = 61


@dataclass(frozen=True)
class Task:
    """One file under the `part`-th of `parts` shares of its engines. With an `error`, it cannot be checked.

    If its defaults cannot be read and no option names an engine, it has no engines.
    """

    file: str
    defaults: "Defaults"
    error: str | None = None
    part: int = 0
    parts: int = 1
    hides_query: bool = False

    @property
    def name(self) -> str:
        """What the results call the file."""
        return with_query_hidden(self.file) if self.hides_query else without_password(self.file)

    @property
    def engines(self) -> tuple[str, ...]:
        count = len(self.defaults.engines)
        return self.defaults.engines[count * self.part // self.parts : count * (self.part + 1) // self.parts]

    @property
    def is_captured(self) -> bool:
        """Whether it is a frame as a program drew it, which no engine's profile has a say in."""
        return is_page(self.file) or is_capture(self.file)

    def failed(self, message: str) -> list[Result]:
        if self.is_captured:
            return [failure_of(self.name, None, message.replace(self.file, self.name))]
        return [failure_of(self.file, engine, message) for engine in self.engines or (None,)]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def plan(
    found: Found, request: ViewRequest, engines: tuple[str, ...] | None, max_wrong: float | None, jobs: int, real: bool
) -> list[Task]:
    """A model is one task, and so is opened once, unless there are too few models to keep the cores busy."""
    from okeditor.core.document.defaults import OPTION, Defaults
    from okeditor.core.document.script import is_script

    tasks = []
    for file in found.files:
        try:
            defaults = request.defaults(file).overridden(OPTION, engines=engines, max_wrong=max_wrong)
        except LoadError as error:
            tasks.append(Task(file, Defaults(engines or ()), str(error)))
            continue
        if real and not engines:
            try:
                defaults = replace(defaults, engines=web_engines_of(file, defaults))
            except OkError as error:
                tasks.append(Task(file, defaults, str(error)))
                continue
        if Task(file, defaults).is_captured:
            tasks.append(Task(file, replace(defaults, engines=defaults.engines[:1])))
            continue
        # A script may name an engine of its own, and may not be safe to run twice at once.
        parts = 1 if is_script(file) else min(len(defaults.engines), math.ceil(jobs / len(found.files)))
        tasks += [Task(file, defaults, found.errors.get(file), part, parts) for part in range(parts)]
    return tasks


@cache
def shared_renderer() -> "Renderer":
    """One for each process, so that a model's meshes and textures reach the GPU once for all engines."""
    return ViewRequest().renderer()


@dataclass(frozen=True)
class Checker:
    """Does one task, here or in a worker. Without `clean_pictures`, a frame with no fault gets no pictures."""

    request: ViewRequest
    page_request: "PageRequest | None"
    pictures: bool
    clean_pictures: bool
    real: RealRequest | None = None

    def __call__(self, task: Task) -> list[Result]:
        """Turns any failure into a result, so that the other engines, the other files and the report are still done."""
        if task.error:
            return task.failed(task.error)
        try:
            if task.is_captured:
                assert self.page_request
                return check_captures(task.file, task.name, self.page_request, task.defaults, self.pictures)
            with working_on(task.file):
                document = open_document(task.file, with_notices=task.part == 0)
        except Exception as error:
            return task.failed(_explained(task.file, error))
        if not self.real:
            shown = document.script.view if document.script else None
            task = replace(task, defaults=task.defaults.under_script(shown))
        results: list[Result] = []
        for engine in task.engines:
            try:
                with working_on(task.file):
                    if results and document.script:  # Its hooks may keep state that no reset takes back.
                        document = open_document(task.file, with_notices=False)
                    elif results:
                        document.scene.reset()
                    result = self._check(task, document, engine)
            except Exception as error:
                result = failure_of(task.file, engine, _explained(task.file, error))
            results.append(result | {"inputs": list(document.inputs) if self.pictures else []})
        return results

    def _check(self, task: Task, document: "Document", engine: str) -> Result:
        request, renderer = replace(self.request, engine=engine, size=task.defaults.size), shared_renderer()
        name = f"{task.file}, {engine}" if len(task.defaults.engines) > 1 else task.file
        renderer.set_framing(request.picture)
        view = request.apply(document, sweeps=True)
        check = self.real.checker(renderer, engine).check if self.real else renderer.check
        report = check(
            request.subject(document.scene),
            view,
            lambda done, total: show_progress(f"{name}: view {done} of {total}"),
            every_moment=request.time is None,
            max_wrong=task.defaults.max_wrong,
        )
        result = (real_result if self.real else result_of)(task.file, document, report, request, task.defaults)
        if self.pictures and (
            self.clean_pictures
            or report.findings
            or any(each.pictures for each in report.advice)
            or not report.passed(0)
        ):
            result["pictures"] = pictures_of(report)
        return result


def _explained(file: str, error: Exception) -> str:
    if isinstance(error, OkError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"{file}: there is not enough memory to check it"
    traceback.print_exception(error)
    return f"{file}: okeditor itself failed while checking it ({error!r})"


def results_by_file(checker: Checker, tasks: list[Task], jobs: int) -> Iterator[list[Result]]:
    """Yields each file's results, one for each engine, as soon as it and the files before it are done."""
    results: list[Result] = []
    for task, own in zip(tasks, _each(checker, tasks, jobs), strict=True):
        results += own
        if task.part == task.parts - 1:
            yield results
            results = []


def _each(work: Checker, tasks: list[Task], jobs: int) -> Iterator[list[Result]]:
    """Yields the results in the order of the tasks, however many processes do them."""
    if min(jobs, len(tasks)) == 1:
        yield from map(work, tasks)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor
    from concurrent.futures.process import BrokenProcessPool

    # Spawned, because a forked process would inherit this one's GL driver.
    pool = partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn"))
    while tasks:
        with pool(min(jobs, len(tasks), MAX_WORKERS)) as workers:
            try:
                for results in workers.map(work, tasks):
                    tasks = tasks[1:]
                    yield results
            except BrokenProcessPool:
                # One task has killed a worker. The first that is left runs alone, to tell whether it was that one.
                with pool(1) as alone:
                    try:
                        yield alone.submit(work, tasks[0]).result()
                    except BrokenProcessPool:
                        yield tasks[0].failed(f"{tasks[0].file}: checking it crashed or ran out of memory")
                tasks = tasks[1:]
