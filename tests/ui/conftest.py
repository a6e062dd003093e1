import gc
import threading

import pytest
import shiboken6
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication
from support.capture_driver import CaptureDriver
from support.driver import Driver

from okeditor.ui.capture.window import CaptureWindow
from okeditor.ui.window import MainWindow


@pytest.fixture
def launch(qtbot):
    """Makes real windows, and fails a test that leaves a thread behind."""
    threads, made = set(threading.enumerate()), []

    def make(window=None):
        window = window or MainWindow()
        made.append((Driver if isinstance(window, MainWindow) else CaptureDriver)(qtbot, window))
        return made[-1]

    yield make
    for driver in made:
        if shiboken6.isValid(driver.window):
            driver.close()
            driver.window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    for each in threading.enumerate():
        if each.name == "okeditor-program":  # A window does not wait for its browser to close.
            each.join(30)
    assert not {each.name for each in set(threading.enumerate()) - threads if "okeditor" in each.name}


@pytest.fixture
def app(launch):
    return launch()


@pytest.fixture
def viewer(launch):
    return launch(CaptureWindow())
