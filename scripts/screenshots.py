"""Works the window and saves the manual's pictures. Run it through scripts/screenshots."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import PIL.Image
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication
from support.web import TESTS, serving

import okeditor
from okeditor import View
from okeditor.resources import DEMO_SCENE
from okeditor.ui.capture.window import CaptureWindow
from okeditor.ui.dialogs.fix import FixDialog
from okeditor.ui.window import MainWindow

ROOT = Path(__file__).parents[1]
PATIENCE_SECONDS = 300
DEMO_VIEW = View(eye=(4.5, 5.6, 19.5), target=(-1.6, 3.1, 0), fov=36)


def wait_for(condition):
    loop, check = QEventLoop(), QTimer(interval=20)
    check.timeout.connect(lambda: condition() and loop.quit())
    check.start()
    QTimer.singleShot(PATIENCE_SECONDS * 1000, loop, lambda: loop.exit(1))
    if loop.exec():
        raise TimeoutError("the window did not come to rest")


def rest(window):
    """Waits until the view is diagnosed and nothing is scheduled, since some panels follow on a timer."""
    workspace = window.workspace

    def calm():
        scheduled = any(each.isActive() and each.isSingleShot() for each in window.findChildren(QTimer))
        return workspace.background.idle and workspace.diagnosis.current and not scheduled

    wait_for(calm)


def save(widget, name):
    QApplication.processEvents()  # A label whose text has just changed gets its room.
    PIL.Image.fromqpixmap(widget.grab()).convert("RGB").save(ROOT / "docs" / "images" / name, optimize=True)


def finding_and_fix(window):
    window.workspace.files.open_demo()
    window.context.camera.set_view(DEMO_VIEW)
    rest(window)
    window.registry.qactions["debug.next_finding"].trigger()
    rest(window)
    save(window, "finding.png")

    window.panels.widgets["findings"].try_fix(None)
    dialog = window.findChild(FixDialog)
    dialog.resize(1100, 600)
    wait_for(lambda: dialog.pictures.tabs.count())
    rest(window)
    save(dialog, "fix.png")
    dialog.reject()


def previews(window):
    """Goes on with the demo scene."""
    sheet, inspector = window.panels.widgets["sheet"], window.panels.widgets["inspector"]
    window.panels.show("sheet")
    sheet.show_children(None)
    sheet.order.setCurrentText("Most error")
    inspector.preview.compare_button.click()
    rest(window)
    sheet.grid.chosen.emit([0])
    for _ in range(2):  # The first paint asks for the thumbnails.
        window.grab()
        rest(window)
    save(window, "previews.png")
    inspector.preview.compare_button.click()


def comparing(window):
    """Fixes a copy of the demo scene, and compares it with its file."""
    with TemporaryDirectory() as folder:
        window.open_file(shutil.copy(DEMO_SCENE, folder))
        wait_for(lambda: not window.workspace.files.loading)
        context, comparison = window.context, window.panels.widgets["changes"].comparison
        context.camera.set_view(DEMO_VIEW)
        context.edit(lambda: okeditor.fix(context.scene, DEMO_VIEW, engines=["okinawa"]))
        window.registry.qactions["file.compare_saved"].trigger()
        wait_for(lambda: comparison.differences and comparison.wipe.diagnosis.current)
        rest(window)
        save(window, "comparing.png")
        context.document.undo()
        window.registry.qactions["file.close"].trigger()


def motion(window):
    window.workspace.files.open(str(ROOT / "examples" / "fairground.py"), named=True)
    rest(window)
    window.panels.widgets["motion"].seconds.setValue(5.5)
    window.registry.qactions["play.record"].trigger()
    wait_for(lambda: not window.workspace.recording.under_way)
    rest(window)
    save(window, "motion.png")


def capture():
    window = CaptureWindow()
    window.show()
    context, background = window.context, window.workspace.background
    with serving(TESTS) as origin:
        context.attachment.open(f"{origin}/web/pages/threejs.html?fault=depthWrite&antialias", box=(0, 0, 1000, 700))
        window.resize(1366, 820)
        window.panels.reset_layout()
        wait_for(lambda: context.tree)
        window.registry.qactions["capture.take"].trigger()
        wait_for(lambda: context.report and not context.attachment.state.awaits_frame)
        window.registry.qactions["debug.next_finding"].trigger()
        for _ in range(2):  # The first paint asks for the preview.
            window.grab()
            wait_for(lambda: background.idle)
        save(window, "capture.png")
        context.remove(context.current)
        window.close()


if __name__ == "__main__":
    application = QApplication(["okeditor"])
    application.setStyle("Fusion")
    window = MainWindow()
    window.resize(1366, 820)
    window.panels.reset_layout()
    window.show()
    finding_and_fix(window)
    previews(window)
    motion(window)
    comparing(window)
    window.close()
    capture()
