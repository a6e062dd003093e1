"""What the link costs a game of 10,000 objects, how soon its tree and a capture come, and okeditor's memory."""

import gc
import os
import queue
import statistics
import subprocess
import tempfile
import time
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

from measuring import ms, table
from support.native import Builder, draws_on, running

from okeditor import LiveGame
from okeditor.core.live.thread import LiveThread, ProgramState

OBJECTS, SECONDS, ROUNDS = 10_000, 4, 5
SIZE = ("width=800", "height=600")
# An hour of ten objects a second.
SPAWNED = 36_000


def _frames():
    return Path(os.environ["GAME_FRAMES"]).stat().st_size


def _frame_time():
    draws_on()
    start, before = time.perf_counter(), _frames()
    time.sleep(SECONDS)
    last = _frames()
    while (now := _frames()) == last:
        time.sleep(0.001)
    return (time.perf_counter() - start) / (now - before)


@contextmanager
def _followed():
    """Follows the game as the window does. Yields the seconds until its tree was there."""
    trees, start = queue.SimpleQueue(), time.perf_counter()
    thread = LiveThread(
        LiveGame, lambda event: trees.put(0) if isinstance(event, ProgramState) and event.tree else None
    )
    try:
        trees.get(timeout=60)
        yield time.perf_counter() - start
    finally:
        thread.stop()
        time.sleep(0.5)


def _costs(game, *words):
    rounds = []
    for _ in range(ROUNDS):
        with running(game, "empty", "unpaced", f"crowd={OBJECTS}", *SIZE, *words, "nolink"):
            alone = _frame_time()
        with running(game, "empty", "unpaced", f"crowd={OBJECTS}", *SIZE, *words), _followed() as tree:
            rounds.append((alone, _frame_time() / alone - 1, tree))
    frame, slower, tree = map(statistics.median, zip(*rounds, strict=True))
    return [ms(frame), f"**{slower / (1 + slower):+.1%}**", ms(tree)]


def _capture(game, objects):
    with running(game, "empty", "unpaced", f"crowd={objects}", *SIZE), LiveGame() as live:
        frame = _frame_time()
        live.wait_until_drawing()
        start = time.perf_counter()
        assert live.capture().check().self_check.rebuilt_share > 0.999
        took, start = time.perf_counter() - start, time.perf_counter()
        live.take_scene()
        return [f"{objects:,}", ms(frame), ms(took), f"{took / frame:.0f}", ms(time.perf_counter() - start)]


def _memory(game):
    """Every tree is listed, which is far more often than the window would."""
    sizes, tree = [], None
    with running(game, "unpaced", "spawning=20") as process, LiveGame() as live:
        tracemalloc.start()
        live.wait_until_drawing()
        for share in (0.1, 1):
            start = _frames()
            while (_frames() - start) * 20 < SPAWNED * share:
                tree = live.hierarchy(tree)
            gc.collect()
            resident = subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])
            sizes.append((tracemalloc.get_traced_memory()[0] / 1e6, int(resident) / 1e3))
        tracemalloc.stop()
    table(
        ["Memory", "At first", f"After {SPAWNED:,} more objects"],
        [[name, *(f"{each[at]:.2f} MB" for each in sizes)] for at, name in enumerate(["okeditor's heap", "The game"])],
    )


def games(workloads):
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"GAME_FRAMES": f"{folder}/frames", "XDG_STATE_HOME": folder}
        builds = {
            name: Builder(Path(folder) / name, [flag]).game() for name, flag in (("release", "-O2"), ("debug", "-O0"))
        }
        rows = [[name, "still", *_costs(game)] for name, game in builds.items()]
        rows.append(["release", "spawning", *_costs(builds["release"], "spawning=1")])
        table(["Build", "Scene", "A frame is", "Frame rate lost", "Tree after"], rows)
        table(
            ["Objects", "A frame is", "Captured and judged", "In frames", "Scene taken"],
            [_capture(builds["release"], each) for each in (1000, OBJECTS)],
        )
        _memory(builds["release"])
