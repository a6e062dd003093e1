"""Works the window and saves the manual's pictures. Run it through scripts/screenshots."""

from pathlib import Path

import PIL.Image
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication
from support.web import TESTS, serving

from okeditor import View
from okeditor.ui.capture.window import CaptureWindow
from okeditor.ui.dialogs.fix import FixDialog
from okeditor.ui.window import MainWindow

ROOT = Path(__file__).parents[1]
PATIENCE_SECONDS = 300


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
    PIL.Image.fromqpixmap(widget.grab()).convert("RGB").save(ROOT / "docs" / "images" / name, optimize=True)


def finding_and_fix(window):
    window.workspace.files.open_demo()
    window.context.camera.set_view(View(eye=(4.5, 5.6, 19.5), target=(-1.6, 3.1, 0), fov=36))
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
    window.close()
    capture()
