"""A Qt program that inspects its own scene. Run it with `python examples/embedded.py`."""

from PySide6.QtWidgets import QApplication, QPushButton

import okeditor

document = okeditor.Document()
application = QApplication([])


def add_box() -> None:
    document.add("box", position=(1.5 * len(document.scene.roots), 0, 0))


add_box()
button = QPushButton("Add a box to the program's scene")
button.clicked.connect(add_box)
button.show()

inspector = okeditor.show(document)  # Returns at once, since the application is this program's.
inspector.closed.connect(application.quit)
application.exec()
