"""The worker's order and cancelling. Jobs are held at a gate, so no test depends on timing."""

import threading

import pytest
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication

from okeditor import OkError
from okeditor.core.render.backend import GlBackend
from okeditor.ui.state.background import Background, Priority

PATIENCE_SECONDS = 30


class Gate:
    """Work that stands still until it is opened, and then calls its checkpoint."""

    def __init__(self, result="gate"):
        self.started, self.opened, self.result, self.passed = threading.Event(), threading.Event(), result, False

    def __call__(self, *arguments):
        self.started.set()
        self.opened.wait(PATIENCE_SECONDS)
        arguments[-1]()
        self.passed = True
        return self.result


class Jobs:
    """`ran` and `delivered` have the results in the order of running and of arrival."""

    def __init__(self, qtbot):
        self._qtbot, self._owner = qtbot, QObject()
        self.worker, self.ran, self.delivered = Background(self._owner), [], []

    def submit(self, kind, key, work, priority=Priority.NOW, **options):
        if kind == "render":
            self.worker.render(key, priority, work, self.delivered.append, **options)
        else:
            self.worker.compute(key, work, self.delivered.append, **options)

    def add(self, key, result, priority=Priority.NOW, kind="render", **options):
        self.submit(kind, key, lambda *arguments: self.ran.append(result) or result, priority, **options)

    def block(self, key="gate", kind="render", priority=Priority.NOW):
        self.submit(kind, key, gate := Gate(), priority)
        assert gate.started.wait(PATIENCE_SECONDS)
        return gate

    def finish(self, *gates):
        for gate in gates:
            gate.opened.set()
        self._qtbot.waitUntil(lambda: self.worker.idle, timeout=PATIENCE_SECONDS * 1000)

    def finish_undelivered(self, key):
        """Returns once a GL job has ended and its result is in Qt's queue, where only the event loop can reach it."""
        self.add(key, key)
        self.worker._gl.submit(lambda backend: None).result(PATIENCE_SECONDS)


@pytest.fixture
def jobs(qtbot):
    yield (made := Jobs(qtbot))
    made.worker.close()


both_kinds = pytest.mark.parametrize("kind", ["render", "compute"])


def test_waiting_jobs_go_by_priority_and_then_by_age_and_preempt_nothing(jobs):
    gate = jobs.block(priority=Priority.IDLE)
    jobs.add("a", "idle", Priority.IDLE)
    jobs.add("b", "first thumbnail", Priority.THUMBNAIL)
    jobs.add("c", "findings", Priority.FINDINGS)
    jobs.add("d", "now", Priority.NOW)
    jobs.add("e", "second thumbnail", Priority.THUMBNAIL)
    jobs.finish(gate)
    assert jobs.delivered == ["gate", "now", "first thumbnail", "second thumbnail", "findings", "idle"]


def test_work_gets_the_backend_on_another_thread_and_its_result_arrives_on_this_one(jobs):
    seen = []
    jobs.worker.render(
        "a",
        Priority.NOW,
        lambda backend, checkpoint: (backend, threading.current_thread()),
        lambda result: seen.extend([*result, threading.current_thread()]),
    )
    jobs.finish()
    assert isinstance(seen[0], GlBackend)
    assert seen[1] is not threading.current_thread()
    assert seen[2] is threading.current_thread()


def test_computing_does_not_wait_for_the_gl_thread(jobs, qtbot):
    gate = jobs.block()
    jobs.add("a", "computed", kind="compute")
    qtbot.waitUntil(lambda: jobs.delivered == ["computed"])
    assert not gate.passed
    jobs.finish(gate)


def test_a_request_replaces_a_waiting_one_with_its_key(jobs):
    gate = jobs.block()
    jobs.add("a", "old")
    jobs.add("a", "new")
    jobs.finish(gate)
    assert jobs.ran == ["new"]
    assert jobs.delivered == ["gate", "new"]


@both_kinds
def test_a_request_stops_a_running_one_with_its_key(jobs, kind):
    gate = jobs.block("a", kind)
    jobs.add("a", "new", kind=kind)
    jobs.finish(gate)
    assert not gate.passed
    assert jobs.delivered == ["new"]


def test_with_finish_older_the_running_one_delivers_and_only_the_newest_follows(jobs):
    gate = jobs.block("a")
    jobs.add("a", "middle", finish_older=True)
    jobs.add("a", "newest", finish_older=True)
    jobs.finish(gate)
    assert jobs.delivered == ["gate", "newest"]


def test_a_waiting_job_that_is_cancelled_never_runs(jobs):
    gate = jobs.block()
    jobs.add("a", "cancelled")
    jobs.add("b", "kept")
    jobs.worker.cancel("a")
    jobs.finish(gate)
    assert jobs.ran == ["kept"]
    assert jobs.delivered == ["gate", "kept"]


@both_kinds
def test_a_running_job_that_is_cancelled_ends_at_its_checkpoint(jobs, kind):
    gate = jobs.block("a", kind)
    jobs.add("b", "kept", kind=kind)
    jobs.worker.cancel("a")
    jobs.finish(gate)
    assert not gate.passed
    assert jobs.delivered == ["kept"]


def test_a_result_that_is_already_on_its_way_is_dropped_by_a_cancel(jobs):
    jobs.finish_undelivered("a")
    jobs.worker.cancel("a")
    jobs.finish()
    assert jobs.ran == ["a"]
    assert jobs.delivered == []


def test_held_results_arrive_afterwards(jobs):
    jobs.finish_undelivered("a")
    with jobs.worker.held():
        QApplication.processEvents()
    assert jobs.delivered == []
    jobs.finish()
    assert jobs.delivered == ["a"]


@both_kinds
def test_a_refusal_is_reported_and_the_next_job_runs(jobs, kind):
    def refuse(*arguments):
        raise OkError("no")

    messages = []
    jobs.worker.failed.connect(messages.append)
    jobs.submit(kind, "a", refuse)
    jobs.add("b", "next", kind=kind)
    jobs.finish()
    assert messages == ["no"]
    assert jobs.delivered == ["next"]


@both_kinds
def test_close_stops_what_runs_drops_what_waits_and_takes_no_more(qtbot, kind):
    threads, jobs, started = set(threading.enumerate()), Jobs(qtbot), threading.Event()

    def endless(*arguments):
        started.set()
        while True:
            arguments[-1]()

    jobs.submit(kind, "a", endless)
    assert started.wait(PATIENCE_SECONDS)
    if kind == "render":
        jobs.add("b", "waiting")
    jobs.worker.close()
    jobs.add("c", "late", kind=kind)
    QApplication.processEvents()
    assert jobs.ran == []
    assert jobs.delivered == []
    assert not [each.name for each in set(threading.enumerate()) - threads if "okeditor" in each.name]
