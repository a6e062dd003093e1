"""Captures of a three.js app, in that page's own frames, and what the probe costs it while idle."""

import statistics
import sys
import time
from contextlib import closing

from measuring import HERE, ms, table

from okeditor.core.web.browser import Browser
from okeditor.core.web.capturing import SIZE, Capturer, PageRequest
from okeditor.core.web.local_site import LocalSite
from okeditor.core.web.session import Session

ROUNDS = 5


def _frame_times(page, frames):
    page.wait_for_function("window.timeFrames")
    page.evaluate("timeFrames(5)")
    return page.evaluate(f"timeFrames({frames})")


def _without_probe(browser, site, path, frames):
    with closing(browser.new_profile(SIZE)) as profile:
        site.serve_to(profile)
        (page := profile.new_page()).goto(site.origin + path)
        return _frame_times(page, frames)


def _with_probe(browser, site, path, frames):
    """Returns the two times of a frame, and that of a capture with its verdict."""
    with closing(Session(browser, path, SIZE, site=site)) as session:
        Capturer(session, PageRequest()).start()
        times = _frame_times(session.page, frames)
        start = time.perf_counter()
        report = Capturer(session, PageRequest()).capture().check()
        times.append(time.perf_counter() - start)
        if report.self_check.rebuilt_share < 0.999:
            sys.exit(f"{path} was not rebuilt")
        return times


def web(workloads):
    site, rows, first = LocalSite({"/": HERE.parent}), [], None
    with Browser() as browser:
        for draws, frames in ((1000, 40), (10_000, 15)):
            arguments = browser, site, f"/web/pages/crowd.html?draws={draws}&seed={workloads.seed}", frames
            rounds = [[*_without_probe(*arguments), *_with_probe(*arguments)] for _ in range(ROUNDS)]
            frame, script, idle_frame, idle_script, took = map(statistics.median, zip(*rounds, strict=True))
            growth, first = f" ({took / first:.1f}x)" if first else "", first or took
            idle = [f"{idle_frame / frame - 1:+.1%}", f"{ms(script)}, {idle_script / script - 1:+.0%}"]
            rows.append([f"{draws:,}", ms(frame), ms(took) + growth, f"**{took / frame:.0f}**", *idle])
    table(["Draws", "A frame is", "Captured and judged", "In frames", "Idle probe", "The frame's JavaScript"], rows)
