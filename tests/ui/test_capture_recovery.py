"""Unsaved captures outlive a crash. A copy of a recovery folder has no lock, like one whose window has died."""

import os
import shutil
from pathlib import Path

from PySide6.QtWidgets import QAbstractButton
from support.web import SAVED_FRAME

from okeditor import load_capture
from okeditor.core.live.thread import Taken
from okeditor.ui.capture.window import CaptureWindow


def copies():
    return sorted(Path(os.environ["XDG_STATE_HOME"]).glob("okeditor/captures/*/frame.okframe"))


def answer_offer(viewer, text):
    buttons = viewer.workspace.banners.shown["recovery"].findChildren(QAbstractButton)
    next(each for each in buttons if each.text() == text).click()


def test_a_crash_loses_no_capture_and_a_save_leaves_no_copy(launch, tmp_path):
    first, capture = launch(CaptureWindow()), load_capture(SAVED_FRAME)
    first.context.captures.add_taken(Taken(capture, "load", ""), "page")
    first.wait(copies)
    folder = copies()[0].parent
    for name in ("crashed", "crashed too"):
        shutil.copytree(folder, folder.with_name(name))

    second = launch(CaptureWindow())
    assert "2 unsaved captures" in second.banner("recovery")  # The first window still has its own.
    answer_offer(second, "Restore")
    second.wait(lambda: len(second.context.captures.unsaved) == 2)
    second.rest()
    assert second.context.report.wrong_pixels == capture.report().wrong_pixels
    assert len(copies()) == 3

    second.workspace.files.save_to(second.context.current, tmp_path / "kept.okframe")
    second.wait(lambda: len(copies()) == 2)
    second.rest()
    second.close()
    assert [each.parent for each in copies()] == [folder]


def test_an_offer_stays_on_disk_until_it_is_answered(launch):
    folder = Path(os.environ["XDG_STATE_HOME"], "okeditor/captures/crashed")
    folder.mkdir(parents=True)
    shutil.copy(SAVED_FRAME, folder / "frame.okframe")
    launch(CaptureWindow()).close()
    viewer = launch(CaptureWindow())
    answer_offer(viewer, "Discard")
    viewer.wait(lambda: not folder.exists())
