"""Times the real window on one file: python window.py WHAT FILE

Each figure is the median of several tries. An interaction counts all that it sets off on the window's thread, the
panels' repaints included, less the time in which the viewport draws the frame.
"""

import gc
import json
import os
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from measuring import megabytes, seconds
from PySide6.QtCore import QEvent, QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from okeditor.core.edit import hierarchy, transform_edits
from okeditor.core.fix.context import FixContext
from okeditor.core.fix.hierarchy_fixes import Promote
from okeditor.core.frame import navigation
from okeditor.core.render.gl import gl
from okeditor.core.repair.plan import Plan
from okeditor.ui.dialogs.fix import FixDialog
from okeditor.ui.viewport.canvas import Canvas
from okeditor.ui.window import MainWindow

TRIES, ROUNDS = 7, 200
painting = [0.0]


def timed_paint(canvas, paint=Canvas.paintGL):
    start = time.perf_counter()
    paint(canvas)
    if canvas.preparing is None:
        painting[0] += time.perf_counter() - start


def run_until(condition):
    """Handles events until the condition holds.

    It polls between rounds of events. A timer in a running event loop would be starved by the next frames, which
    would then count towards the time that is being measured.
    """
    while not condition():
        QApplication.processEvents()
        time.sleep(0.001)


def wait(window):
    run_until(lambda: not busy(window))
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)  # Those from outside any event loop.


def busy(window):
    context, files = window.context, window.workspace.files
    calm = (
        context.at_rest
        and window.workspace.background.idle
        and window.workspace.diagnosis.current
        and window.panels.widgets["inspector"].thumbnails.settled
    )
    return files.loading or files.saving.under_way or window.viewport.canvas.preparing is not None or not calm


def once(window, action):
    """Returns the interaction's own time, and the viewport's."""
    wait(window)
    painting[0], start = 0.0, time.perf_counter()
    action()
    QApplication.sendPostedEvents()
    return time.perf_counter() - start - painting[0], painting[0]


def median(window, action, part=0):
    return statistics.median(once(window, lambda at=at: action(at))[part] for at in range(TRIES))


def longest_stall(window, action):
    """Returns the longest block of the event loop until all is done. It counts uploads, but not the frames drawn."""

    def now():
        return time.perf_counter() - painting[0]

    wait(window)
    ticks, ticker = [now()], QTimer()
    ticker.timeout.connect(lambda: ticks.append(now()))
    ticker.start(1)
    action()
    wait(window)
    return float(np.diff([*ticks, now()]).max())


def applying_a_fix(window):
    """Promotes 100 objects. The trial before it runs in the background, and is left out."""
    context, queue = window.context, window.context.queue
    [fix] = Promote.offer(FixContext(context.store, queue), np.flatnonzero(queue.render_pass == 1)[:100])
    dialog = FixDialog(window, context, window.workspace.background, fix)
    window.workspace.background.cancel("fix")
    dialog.plan = Plan("", (fix,), {}, {}, None, True, [], [], [], False, context.store.version)
    dialog.accept()


def interactions(window, path):
    context, canvas, tree = window.context, window.viewport.canvas, window.panels.widgets["scene"]
    wait(window)
    results = {
        "longest stall: opening, thumbnails and findings": longest_stall(
            window, lambda: window.workspace.files.open(path)
        )
    }
    rng, store, queue = np.random.default_rng(), context.store, context.queue
    items, roots = (
        rng.choice(queue.node, (6, TRIES), replace=False).tolist(),
        rng.choice(queue.traversal.roots, TRIES).tolist(),
    )
    width, height = context.camera.view.size

    def edit(command):
        return lambda at: context.edit(lambda: command(at))

    results["repaint with no change"] = median(window, lambda at: canvas.update())
    results["select"] = median(window, lambda at: context.selection.set([items[0][at]]))
    results["pick"] = median(window, lambda at: canvas.hit(width / 2 + 9 * at, height / 2))
    results["search, per key"] = median(window, lambda at: tree.search.setText("box12345"[: at + 1]))
    tree.search.clear()
    results["expand a row"] = median(window, lambda at: tree.view.fold(int(queue.traversal.position[roots[at]]), True))
    results["rename"] = median(window, edit(lambda at: hierarchy.rename(store, [items[1][at]], "renamed")))
    results["move"] = median(window, edit(lambda at: transform_edits.move(store, [items[2][at]], np.ones(3))))
    results["reparent"] = median(window, edit(lambda at: hierarchy.reparent(store, [items[3][at]], roots[at])))
    results["delete"] = median(window, edit(lambda at: hierarchy.delete(store, [items[4][at]])))
    results["undo"] = median(window, lambda at: context.document.undo())
    with tempfile.TemporaryDirectory() as folder:
        results["longest stall: saving"] = longest_stall(
            window, lambda: window.workspace.files.saving.save_to(Path(folder) / "city.glb")
        )
    results["longest stall: applying a fix"] = longest_stall(window, lambda: applying_a_fix(window))
    context.document.undo()
    results["longest stall: sweep"] = longest_stall(window, lambda: window.workspace.diagnosis.start_sweep(0.1))
    context.selection.set([])
    context.camera.frame_nodes()
    context.set_display(smooth=False)
    window.panels.show("draws")
    results["frame"] = median(window, lambda at: context.set_display(grid=bool(at % 2)), part=1)
    results["scrubbed frame"] = median(window, lambda at: context.set_display(until=len(queue) * (at + 1) // 8), part=1)
    bar = window.panels.widgets["draws"].view.verticalScrollBar()
    results["scroll the draws"] = median(window, lambda at: bar.setValue(bar.maximum() * at // TRIES))
    return results


def workflow(window, path):
    """Each figure lasts until the window has shown the result and drawn its frame."""
    context, canvas, tree = window.context, window.viewport.canvas, window.panels.widgets["scene"]

    def until_drawn(action):
        wait(window)
        start = time.perf_counter()
        action()
        files = window.workspace.files
        run_until(lambda: not (files.loading or files.saving.under_way) and canvas.preparing is None)
        canvas.repaint()
        return time.perf_counter() - start

    def browse():
        tree.search.setText("box12345")
        tree.select_matches()
        tree.search.clear()

    results = {"open": until_drawn(lambda: window.workspace.files.open(path)), "search and select": until_drawn(browse)}
    node, store = context.selection.nodes[:1], context.store
    results["move"] = until_drawn(lambda: context.edit(lambda: transform_edits.move(store, node, np.ones(3))))
    results["reparent"] = until_drawn(lambda: context.edit(lambda: hierarchy.reparent(store, node, 0)))
    results["save"] = until_drawn(lambda: window.workspace.files.saving.save_to(Path(path).with_name("saved.glb")))
    results["findings"] = seconds(
        lambda: (context.camera.set_view(navigation.orbit(context.camera.view, 0.3, 0)), wait(window))
    )
    return results | {"peak memory": megabytes()}


def gl_objects(backend=None):
    tests = (gl.glIsBuffer, gl.glIsTexture, gl.glIsVertexArray, gl.glIsFramebuffer, gl.glIsRenderbuffer, gl.glIsProgram)
    return sum(bool(test(name)) for test in tests for name in range(1, 12_000))


def endurance(window, path):
    context, canvas, levels = window.context, window.viewport.canvas, []
    for done in range(1, ROUNDS + 1):
        window.workspace.files.open(path)
        wait(window)
        context.selection.set(context.queue.node[:1])
        context.edit(lambda: hierarchy.duplicate(context.store, context.selection.nodes))
        canvas.repaint()
        context.document.saved = context.document.history.token
        window.workspace.files.close_tab(window.workspace.files.tabs.current)
        if done in (ROUNDS // 10, ROUNDS):
            wait(window)
            gc.collect()
            canvas.makeCurrent()
            levels.append(
                (megabytes("VmRSS"), gl_objects() + window.workspace.background._gl.submit(gl_objects).result())
            )
    window.workspace.files.open(path)
    wait(window)
    for _ in ("settling", "idling"):
        idle, start = QEventLoop(), time.process_time()
        QTimer.singleShot(3000, idle.quit)
        idle.exec()
    (memory, objects), (memory_after, objects_after), rounds = *levels, f"after {ROUNDS // 10} and {ROUNDS} rounds"
    return {
        f"Memory {rounds} of open, edit, close": f"{memory:,.0f} MB, {memory_after:,.0f} MB",
        f"GL objects {rounds}": f"{objects}, {objects_after}",
        "Processor time in 3 s of idling": f"{(time.process_time() - start) * 1000:.1f} ms",
    }


def browsing(window, path):
    """Returns the longest stall of each of an artist's actions, with a thousand objects selected."""
    context, files, panels = window.context, window.workspace.files, window.panels
    sheet = panels.widgets["sheet"]
    files.open(path)
    wait(window)

    def run(action_id):
        return window.registry.qactions[action_id].trigger

    def scroll_the_sheet():
        bar = sheet.grid.verticalScrollBar()
        bar.setValue(bar.maximum() // 2)

    actions = {
        "show the assets": run("panel.assets"),
        "show the stats": run("panel.stats"),
        "a contact sheet of all items": lambda: (panels.show("sheet"), sheet.deep.click()),
        "scroll it": scroll_the_sheet,
        "select": lambda: (panels.show("findings"), context.selection.set(context.queue.node[:1000])),
        "align": run("align.x_center"),
        "drop": run("edit.drop"),
        "duplicate their materials": run("material.duplicate"),
        "show normals": run("mode.normals"),
        "compare with the saved file": run("file.compare_saved"),
        "a new tab": run("file.new"),
        "back to the first": run("file.next_tab"),
    }
    return {name: longest_stall(window, action) for name, action in actions.items()}


@contextmanager
def fresh_window():
    """Yields a shown window whose paints are timed, and the empty folder that holds its settings."""
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(XDG_CONFIG_HOME=home, XDG_STATE_HOME=home)
        Canvas.paintGL = timed_paint
        application = QApplication([])
        application.setStyle("Fusion")
        window = MainWindow()
        window.show()
        yield window, Path(home)
        # Unsaved edits would make it ask before it closes.
        window.context.document.saved = window.context.document.history.token
        window.close()


if __name__ == "__main__":
    with fresh_window() as (main_window, _):
        measure = {each.__name__: each for each in (interactions, browsing, workflow, endurance)}[sys.argv[1]]
        print(json.dumps(measure(main_window, sys.argv[2])))
