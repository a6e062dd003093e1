"""The Help menu's dialogs: what the mouse, the keys and the marks mean, and the versions in use."""

import html
import platform
from collections.abc import Iterable

from PySide6.QtCore import qVersion
from PySide6.QtWidgets import QDialog, QMessageBox, QTextBrowser, QWidget

from okeditor.ui.actions import Action
from okeditor.ui.keys import key_names
from okeditor.ui.widgets.basic import column

# Under each heading, what a gesture or a mark means.
Topics = dict[str, dict[str, str]]

SCENE_GESTURES_AND_MARKS: Topics = {
    "Viewport": {
        "Drag, or arrow keys": "Orbit",
        "Middle drag, or Shift with either of those": "Pan",
        "Wheel, or + and -": "Zoom, towards the cursor",
        "Right drag, and W A S D Q E": "Look around and fly; Shift is faster",
        "Click": "Select; again for the object behind; with Ctrl, add",
        "B, and then drag": "Select what a box touches, also behind other things",
        "Ctrl and drag": "Add what a box touches; with Shift too, take it away",
        "Alt while dragging a box": "Only what is wholly inside",
        "Right click, or the Menu key": "What can be done here; also in the panels",
        "Ctrl while dragging a handle": "Snap",
        "Esc": "Cancel a drag, or else select nothing",
    },
    "Tree": {
        "Drag": "Reparent or reorder; with Shift, keep the local transform",
        "Shift and an arrow, or *": "Fold or unfold a whole branch",
        "O, B, V": "Draws in the opaque, blended or overlay pass; hollow if only its descendants do",
        "!": "Makes wrong pixels in this view; hollow if only its descendants do",
        "A grey name": "Not drawn: hidden, invisible, refused or scaled to zero",
        "A bug": "One of its Python hooks raised; hollow if only a descendant's did",
    },
    "Draws and Pixel": {
        "O, B, V": "The opaque, blended and overlay pass",
        "D, T, G": "In some engines: the depth pre-pass, transmission, and the picture of what is behind glass",
    },
    "Inspector": {
        "Drag a number sideways": "Change it, as one undo step; Esc takes it back",
        "Type in a number field": "A number, or arithmetic with + - * / ^, brackets and pi, such as 1/100",
        "The chain beside Scale": "Keep the proportions when a scale or a size changes",
        "Drag the preview, or arrow keys": "Turn it",
        "Kind": "Makes it a sky, a billboard, an emitter, a trigger and so on",
        "Motion": "A speed and a spin, which act while the scene plays",
        "Rules": "When it is drawn and stepped: if visible, within a distance, or from some areas",
    },
    "Playing": {
        "The bar under the viewport": "The clip, the time, the speed and the material variant, if there are any",
        "Motion panel": "Record plots each frame's wrong pixels; click the plot, or Left and Right, for a frame",
        "A triangle in that plot": "A pop: the picture changed because the order did",
        "Stats panel": "What the latest frames cost; click a hook to select its object",
    },
    "Console": {
        "Enter": "Run the entry, once it is complete; with Ctrl, at once; with Shift, add a line",
        "Tab": "Complete a name, an attribute or a path",
        "Up and Down": "Earlier entries",
    },
}


def versions() -> str:
    from importlib.metadata import version  # It would add a thirtieth of a second to every start.

    return f"okeditor {version('okeditor')}, Python {platform.python_version()}, Qt {qVersion()}, {platform.platform()}"


def show_about(parent: QWidget) -> None:
    QMessageBox.about(parent, "okeditor", f"A scene inspector, editor and draw-order debugger.\n\n{versions()}")


def show_help(parent: QWidget, gestures_and_marks: Topics, actions: Iterable[Action]) -> None:
    topics = dict(gestures_and_marks)
    for action in actions:
        if action.keys:
            topic = topics.setdefault(f"{action.menu.partition('/')[0]} menu", {})
            topic["; ".join(key_names(action.keys))] = action.text
    text = QTextBrowser()
    text.setAccessibleName("Mouse, keys and marks")
    text.setHtml(
        "<table cellspacing=4 cellpadding=1>"
        + "".join(
            f"<tr><td colspan=2><h3>{title}</h3></td></tr>"
            + "".join(
                f"<tr><td><b>{html.escape(keys)}</b>&nbsp;&nbsp;</td><td>{html.escape(does)}</td></tr>"
                for keys, does in entries.items()
            )
            for title, entries in topics.items()
        )
        + "</table>"
    )
    dialog = QDialog(parent)
    dialog.setWindowTitle("Mouse, keys and marks")
    dialog.setLayout(column(text, margin=6))
    dialog.resize(680, 600)
    dialog.finished.connect(dialog.deleteLater)
    dialog.show()
