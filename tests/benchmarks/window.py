"""Times the real window on one file: python window.py FILE

Each figure is the median of several tries. An interaction counts all that it sets off on the window's thread, the
panels' repaints included, less the time in which the viewport draws the frame.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from okeditor.core.edit import hierarchy, placing
from okeditor.core.fix.offers import Offers
from okeditor.core.fix.repair import Repair
from okeditor.core.frame.engines import ENGINES
from okeditor.ui.fix_dialog import FixDialog
from okeditor.ui.viewport.canvas import Canvas
from okeditor.ui.window import MainWindow

TRIES = 7
painting = [0.0]


def timed_paint(canvas, paint=Canvas.paintGL):
    start = time.perf_counter()
    paint(canvas)
    painting[0] += time.perf_counter() - start


def wait(window):
    session = window.session
    while window.files.loading or not (session.at_rest and session.background.idle and window.diagnosis.current):
        QApplication.processEvents()
        time.sleep(0.002)
    QApplication.processEvents()


def once(window, action):
    """The interaction's own time, and the viewport's."""
    wait(window)
    painting[0], start = 0.0, time.perf_counter()
    action()
    QApplication.sendPostedEvents()
    return time.perf_counter() - start - painting[0], painting[0]


def median(window, action, part=0):
    return statistics.median(once(window, lambda at=at: action(at))[part] for at in range(TRIES))


def longest_stall(window, action, frames_count=True):
    def now():
        return time.perf_counter() - (0 if frames_count else painting[0])

    wait(window)
    ticks, ticker, files = [now()], QTimer(), window.files
    ticker.timeout.connect(lambda: ticks.append(now()))
    ticker.start(1)
    action()
    while files.loading or files.saving.under_way or window.viewport.canvas.preparing is not None:
        QApplication.processEvents()
        time.sleep(0.001)
    return float(np.diff([*ticks, now()]).max())


def applying_a_fix(window):
    """Promotes 100 objects. The trial before it runs in the background, and is left out."""
    session, queue = window.session, window.session.queue
    [fix] = Offers(session.store, queue, ENGINES["okinawa"])._promotion(np.flatnonzero(queue.render_pass == 1)[:100])
    dialog = FixDialog(window, session, fix)
    session.background.cancel("fix")
    dialog.repair = Repair((fix,), [], [], None, None, 0, session.store.version)
    dialog.accept()


def measure(window, path):
    session, canvas, tree = window.session, window.viewport.canvas, window.tree
    wait(window)
    results = {"longest stall while opening": longest_stall(window, lambda: window.files.open(path))}
    rng, store, queue = np.random.default_rng(), session.store, session.queue
    items, roots = (
        rng.choice(queue.node, (6, TRIES), replace=False).tolist(),
        rng.choice(queue.walk.roots, TRIES).tolist(),
    )
    width, height = session.view.size

    def edit(command):
        return lambda at: session.edit(lambda: command(at))

    results["repaint with no change"] = median(window, lambda at: canvas.update())
    results["select"] = median(window, lambda at: session.select([items[0][at]]))
    results["pick"] = median(window, lambda at: canvas.hit(width / 2 + 9 * at, height / 2))
    results["search, per key"] = median(window, lambda at: tree.search.setText("box12345"[: at + 1]))
    tree.search.clear()
    results["expand a row"] = median(window, lambda at: tree.view.fold(int(queue.walk.position[roots[at]]), True))
    results["rename"] = median(window, edit(lambda at: hierarchy.rename(store, [items[1][at]], "renamed")))
    results["move"] = median(window, edit(lambda at: placing.move(store, [items[2][at]], np.ones(3))))
    results["reparent"] = median(window, edit(lambda at: hierarchy.reparent(store, [items[3][at]], roots[at])))
    results["delete"] = median(window, edit(lambda at: hierarchy.delete(store, [items[4][at]])))
    results["undo"] = median(window, lambda at: session.document.undo())
    with tempfile.TemporaryDirectory() as folder:
        results["longest stall while saving"] = longest_stall(
            window, lambda: window.files.saving.save_to(Path(folder) / "city.glb"), frames_count=False
        )
    results["longest stall while applying a fix"] = longest_stall(
        window, lambda: applying_a_fix(window), frames_count=False
    )
    session.document.undo()
    session.select([])
    session.show(smooth=False)
    window.show_panel("Draws")
    results["frame"] = median(window, lambda at: session.show(grid=bool(at % 2)), part=1)
    results["scrubbed frame"] = median(window, lambda at: session.show(until=len(queue) * (at + 1) // 8), part=1)
    bar = window.draws.view.verticalScrollBar()
    results["scroll the draws"] = median(window, lambda at: bar.setValue(bar.maximum() * at // TRIES))
    session.document.saved = session.document.history.token
    return results


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(XDG_CONFIG_HOME=home, XDG_STATE_HOME=home)
        Canvas.paintGL = timed_paint
        application = QApplication([])
        application.setStyle("Fusion")
        main_window = MainWindow()
        main_window.show()
        print(json.dumps(measure(main_window, sys.argv[1])))
        main_window.close()
