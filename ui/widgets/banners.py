"""Messages that float over the viewport. They do not resize it, which would change the frame and its findings."""

from collections.abc import Callable, Iterable, Mapping

from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from okeditor.ui.widgets.basic import CodeView, IconButton, abridged, column, label, row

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
    """Shows one banner for each topic, so that a newer message replaces the older."""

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
        """Shows the lines under a topic. With no lines, it only dismisses that topic's banner."""
        self.dismiss(topic)
        if lines:
            text = "\n".join(line[:600] for line in abridged(lines, LISTED_LINES))
            self.shown[topic] = Banner(text, error, buttons or {}, lambda: self.dismiss(topic), details)
            self._layout.addWidget(self.shown[topic])

    def set_aside(self, topics: Iterable[str]) -> dict[str, Banner]:
        """Hides the banners of these topics, and hands them over for `put_back`."""
        banners = {topic: self.shown.pop(topic) for topic in topics if topic in self.shown}
        for banner in banners.values():
            banner.hide()
        return banners

    def put_back(self, banners: Mapping[str, Banner]) -> None:
        for topic, banner in banners.items():
            self.dismiss(topic)
            self.shown[topic] = banner
            banner.show()

    def dismiss(self, topic: str) -> None:
        if banner := self.shown.pop(topic, None):
            banner.hide()
            banner.deleteLater()
