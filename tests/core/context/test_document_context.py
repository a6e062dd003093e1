import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from support.scenes import group, pane, scene_of

from okeditor import Document, OkCamera, View
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.context.events import Signal
from okeditor.core.context.playback import Playback
from okeditor.core.edit import hierarchy
from okeditor.core.scene.object import row_of

FRONT, BACK = View(eye=(0, 0, 10), target=(0, 0, 0)), View(eye=(0, 0, -10), target=(0, 0, 0))


@dataclass
class ManualTimer:
    interval: int
    timeout: object
    repeat: bool
    active: bool = False

    def start(self):
        self.active = True

    def stop(self):
        self.active = False

    def isActive(self):
        return self.active

    def setInterval(self, milliseconds):
        self.interval = milliseconds


class Loop:
    """An event loop in which time passes only when the test says so."""

    def __init__(self):
        self.timers = []

    def make_timer(self, *arguments):
        self.timers.append(ManualTimer(*arguments))
        return self.timers[-1]

    def run(self):
        for timer in sorted(self.timers, key=lambda each: each.interval):
            if timer.active:
                timer.active = timer.repeat
                timer.timeout()

    def open(self, document, view=FRONT):
        context = DocumentContext(self.make_timer)
        context.open(document, view)
        self.run()
        return context


@pytest.fixture
def loop():
    return Loop()


@pytest.fixture
def context(loop):
    return loop.open(town())


def town(*more):
    return Document(scene_of(*more, group("house", pane("near", 1)), pane("far", -1)))


def node(context, path):
    return row_of(context.scene.find(path))[1]


def drawn(context):
    return [draw.path for draw in context.frame]


def selected(context):
    return [context.queue.paths.of(each) for each in context.selection.nodes.tolist()]


def listen(context):
    """Returns a list that gets the name of every signal that the context and its models emit."""
    heard = []
    for prefix in ("", "camera", "selection", "hidden"):
        for name, signal in vars(getattr(context, prefix, context)).items():
            if isinstance(signal, Signal):
                path = f"{prefix}.{name}" if prefix else name
                signal.connect(lambda *arguments, path=path: heard.append(path))
    return heard


def test_a_context_works_without_qt():
    program = """
import sys, types, okeditor
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.context.playback import Playback
timer = types.SimpleNamespace(start=list, stop=list, isActive=bool, setInterval=int)
context = DocumentContext(lambda *arguments: timer)
context.edit(lambda: context.document.add("box"))
context.frame_selection()
Playback(context, lambda *arguments: timer).one_step()
print(len(context.frame), len(context.selection.nodes), [name for name in sys.modules if "PySide6" in name])
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert run.stdout == "1 1 []\n", run.stderr


def test_a_burst_of_changes_costs_one_refresh_and_then_nothing_is_scheduled(loop, context):
    heard = listen(context)
    with context.document.edit("Three moves"):
        for _ in range(3):
            context.scene.find("/far").move(0, 0, 1)
        assert heard == []
        assert not context.at_rest
    loop.run()
    assert heard == ["queue_changed", "history_changed", "settled"]
    assert drawn(context) == ["/house/near", "/far"]
    assert not any(timer.active for timer in loop.timers)


def test_two_documents_do_not_disturb_each_other(loop, context):
    other = loop.open(town())
    frame, heard = other.frame, listen(other)
    context.selection.set([node(context, "/far")])
    context.hidden.toggle(np.array([node(context, "/house")]))
    context.camera.set_view(BACK)
    context.camera.set_engine("threejs")
    context.edit(lambda: hierarchy.duplicate(context.store, context.selection.nodes))
    context.set_display(until=0)
    loop.run()
    context.close()
    assert heard == []
    assert other.frame is frame
    assert selected(other) == []
    assert not other.document.dirty


def test_two_contexts_on_one_document_share_its_edits_but_not_the_camera_or_what_is_hidden(loop):
    document = Document(scene_of(*(pane(name, z, double_sided=True) for name, z in (("a", -1), ("b", 0), ("c", 1)))))
    first, second = loop.open(document), loop.open(document, BACK)
    first.hidden.toggle(np.array([node(first, "/b")]))
    document.scene.find("/c").name = "renamed"
    loop.run()
    assert drawn(first) == ["/a", "/renamed"]
    assert drawn(second) == ["/renamed", "/b", "/a"]
    first.close()
    heard = listen(first)
    document.undo()
    assert drawn(second) == ["/c", "/b", "/a"]
    assert heard == []


def test_the_selection_drops_a_deleted_node_and_undo_restores_it(context):
    heard = listen(context)
    context.selection.set([node(context, "/far")])
    context.selection.set(context.selection.nodes)
    assert heard == ["commit_typing", "selection.changed"]
    context.edit(lambda: hierarchy.delete(context.store, context.selection.nodes))
    assert context.selection.current is None
    context.document.undo()
    assert selected(context) == ["/far"]


def test_hiding_is_no_edit_and_leaves_new_nodes_shown(context):
    context.hidden.isolate(np.array([node(context, "/house/near")]))
    assert context.hidden.count == 1
    assert not context.document.dirty
    context.edit(lambda: context.document.add("box"))
    assert drawn(context) == ["/box", "/house/near"]


def test_a_frozen_camera_keeps_its_frame_and_thaws_to_its_view(context):
    context.camera.freeze(True)
    frame = context.frame
    context.camera.set_view(BACK)
    assert context.frame is frame
    context.camera.freeze(False)
    assert context.camera.view.eye == FRONT.eye


def test_the_camera_stays_with_the_node_that_it_looks_through(loop):
    context = loop.open(town(lens := OkCamera("lens")))
    context.camera.look_through_next(None)
    lens.position = (1, 2, 3)
    assert context.camera.view.eye == pytest.approx((1, 2, 3))
    lens.delete()
    assert context.camera.node is None


def test_a_refused_edit_gives_its_reason(context):
    reasons = []
    context.refused.connect(reasons.append)
    house, near = node(context, "/house"), node(context, "/house/near")
    assert not context.edit(lambda: hierarchy.reparent(context.store, [house], near))
    assert "its own ancestor" in reasons[0]


def test_a_reload_carries_the_selection_and_the_hidden_set_over_by_path(context):
    context.selection.set([node(context, "/house/near")])
    context.hidden.toggle(np.array([node(context, "/far")]))
    context.reopen(town(pane("new", -3)))
    assert selected(context) == ["/house/near"]
    assert drawn(context) == ["/new", "/house/near"]


def test_only_a_change_that_can_be_seen_changes_the_appearance_version(context):
    before, far = context.appearance_version, context.scene.find("/far")
    far.name = "renamed"
    assert context.appearance_version == before
    far.move(1, 0, 0)
    assert context.appearance_version > before


def test_a_running_scene_reports_progress_and_settles_only_when_paused(loop, context):
    context.scene.find("/far").speed = (1, 0, 0)
    playback, heard = Playback(context, loop.make_timer), listen(context)
    playback.play(True)
    loop.run()
    assert "progressed" in heard
    assert "settled" not in heard
    playback.play(False)
    loop.run()
    assert heard[-1] == "settled"
    assert context.scene.time > 0


def test_a_listener_that_raises_is_reported_and_stops_nothing(monkeypatch):
    reported, heard, signal = [], [], Signal()
    monkeypatch.setattr(sys, "excepthook", lambda kind, *rest: reported.append(kind))
    signal.connect(lambda value: 1 / value)
    signal.connect(heard.append)
    signal.emit(0)
    assert reported == [ZeroDivisionError]
    assert heard == [0]
