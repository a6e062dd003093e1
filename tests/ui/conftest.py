import gc
import threading

import pytest
import shiboken6
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication
from support.driver import Driver

from okeditor.ui.window import MainWindow


@pytest.fixture
def launch(qtbot):
    """Makes real windows, and fails a test that leaves a thread behind."""
    threads, made = set(threading.enumerate()), []

    def make():
        made.append(Driver(qtbot, MainWindow()))
        return made[-1]

    yield make
    for driver in made:
        if shiboken6.isValid(driver.window):
            driver.close()
            driver.window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    assert not {each.name for each in set(threading.enumerate()) - threads if "okeditor" in each.name}


@pytest.fixture
def app(launch):
    return launch()
