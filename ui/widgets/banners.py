"""Messages over the top of the viewport. They block nothing, and leave its size and so its findings alone."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from okeditor.ui.widgets.basic import CodeView, IconButton, column, label, row

LISTED_LINES = 3


class Banner(QFrame):
    def __init__(
        self,
        text: str,
        error: bool,
        buttons: Mapping[str, Callable[[], object]],
        close: Callable[[], object],
        details: str,
    ) -> None:
        super().__init__()
        self.setProperty("role", "error" if error else "notice")
        self.label = label(text, wrap=True)
        self.buttons = {name: QPushButton(name) for name in buttons}
        for name, button in self.buttons.items():
            button.clicked.connect(lambda checked=False, name=name: buttons[name]())
        top = row(self.label, *self.buttons.values(), IconButton("close", "Dismiss", close), grow=self.label)
        self.details = CodeView("Details")
        self.setLayout(column(top, self.details, margin=5))
        self.details.show_text(details)
        self.details.setVisible(bool(details))


class Banners(QWidget):
    """One for each topic: a newer message replaces the older."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: dict[str, Banner] = {}
        self._layout = column()
        self._layout.setSpacing(1)
        self.setLayout(self._layout)

    def say(
        self,
        topic: str,
        lines: list[str],
        error: bool = False,
        buttons: Mapping[str, Callable[[], object]] | None = None,
        details: str = "",
    ) -> None:
        self.dismiss(topic)
        if lines:
            rest = len(lines) - LISTED_LINES
            text = "\n".join([line[:600] for line in lines[:LISTED_LINES]] + [f"And {rest:,} more."] * (rest > 0))
            self.shown[topic] = Banner(text, error, buttons or {}, lambda: self.dismiss(topic), details)
            self._layout.addWidget(self.shown[topic])

    def dismiss(self, topic: str) -> None:
        if banner := self.shown.pop(topic, None):
            banner.hide()
            banner.deleteLater()
