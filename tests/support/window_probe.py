"""Opens the real window on a model, waits for its findings, and prints what it saw as JSON.

With "move" the window goes to the last screen first. With "host" it is a guest of a light application.
"""

import json
import sys
import traceback

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QImage, QPalette, QSurfaceFormat
from PySide6.QtWidgets import QApplication, QWidget

import okeditor
from okeditor.ui.window import MainWindow

path, *modes = sys.argv[1:]
host = QApplication([]) if "host" in modes else None
host_colors = host and QPalette(host.palette())


def unreadable(window):
    """The classes of the widgets whose text is about as light as the window behind it."""
    behind = window.palette().window().color().lightness()
    widgets = [each for each in window.findChildren(QWidget) if each.isEnabled()]
    texts = (QPalette.ColorRole.WindowText, QPalette.ColorRole.Text, QPalette.ColorRole.ButtonText)

    def contrast(widget):
        return min(abs(widget.palette().color(role).lightness() - behind) for role in texts)

    return sorted({type(each).__name__ for each in widgets if contrast(each) < 60})


def report(window):
    image = window.viewport.canvas.grabFramebuffer().convertToFormat(QImage.Format.Format_RGBA8888)
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)
    wanted = QSurfaceFormat.defaultFormat()
    return {
        "platform": QApplication.platformName(),
        "findings": len(window.workspace.diagnosis.current.findings),
        "ratio": window.devicePixelRatioF(),
        "view": window.context.camera.view.size,
        "framebuffer": [image.width(), image.height()],
        "covered": float(pixels[..., :3].any(2).mean()),
        "default_format": [*wanted.version(), wanted.profile().name],
        "unreadable": unreadable(window),
        "host_untouched": bool(host and host.palette() == host_colors and not host.styleSheet()),
    }


def poll(window):
    try:
        if not (
            window.context.at_rest and window.workspace.diagnosis.current and window.viewport.canvas.preparing is None
        ):
            return QTimer.singleShot(50, lambda: poll(window))
        if "move" in modes:
            modes.remove("move")
            window.windowHandle().setScreen(QApplication.screens()[-1])
            return QTimer.singleShot(0, lambda: poll(window))
        if window.devicePixelRatioF() != window.screen().devicePixelRatio():
            return QTimer.singleShot(50, lambda: poll(window))
        print(json.dumps(report(window)))
    except Exception:
        traceback.print_exc()
    window.close()
    QApplication.quit()


def show_and_poll(window, show=MainWindow.show):
    show(window)
    QTimer.singleShot(50, lambda: poll(window))


MainWindow.show = show_and_poll
okeditor.show(okeditor.load(path), okeditor.View(eye=(0, 0, 10), target=(0, 0, 0)))
if host:
    host.exec()
