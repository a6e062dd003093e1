"""The page of Stats for a still scene: what the model holds, what this view draws, and the heaviest assets."""

import html
from collections.abc import Mapping, Sequence

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from okeditor.core.analysis.frame_cost import frame_cost, overdraw_text
from okeditor.core.data.text import byte_size, printable
from okeditor.ui.state.inventory import InventoryWatch
from okeditor.ui.state.pixel_counts import PixelCounts
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import link, on_screen, rich_label, row
from okeditor.ui.workspace import Workspace

HEAVIEST, LONGEST_NAME = 6, 28


def _table(heading: str, rows: Sequence[tuple[str, str]]) -> str:
    """Takes a title in plain text and a value in HTML for each row."""
    cells = "".join(
        f'<tr><td style="color: {theme().muted}">{html.escape(title)}&nbsp;&nbsp;</td><td>{value}</td></tr>'
        for title, value in rows
    )
    return f'<b>{heading}</b><table style="white-space: nowrap" cellspacing="0" cellpadding="1">{cells}</table>'


def _escaped(rows: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(title, html.escape(text)) for title, text in rows]


class StatsSummary(QWidget):
    """`seconds` has the time that each phase took when it last ran."""

    def __init__(self, workspace: Workspace, seconds: Mapping[str, float]) -> None:
        super().__init__()
        self._context, self._seconds = workspace.context, seconds
        self._watch = InventoryWatch(self, workspace.context, workspace.background)
        self._pixels = PixelCounts(self, workspace.background)
        self.model, self.view, self.heaviest = labels = rich_label(), rich_label(), rich_label()
        self.setLayout(layout := row(*labels, margin=4))
        for at, (each, stretch) in enumerate(zip(labels, (8, 7, 8), strict=True)):
            each.setAlignment(Qt.AlignmentFlag.AlignTop)
            each.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            layout.setStretch(at, stretch)
        self.heaviest.linkActivated.connect(self._select_users)
        for signal in (
            self._watch.changed, self._pixels.counted, self._context.settled, self._context.progressed,
            workspace.panels_rearranged,
        ):  # fmt: skip
            signal.connect(self.refresh)

    def refresh(self) -> None:
        if not on_screen(self):
            return self._pixels.follow(None)
        self._watch.update()
        inventory = self._watch.inventory
        self.model.setText(_table("Model", _escaped(inventory.summary if inventory else [("Measuring…", "")])))
        self.view.setText(_table("This view", _escaped(self._view_rows())))
        rows = []
        for at, asset in enumerate(inventory.heaviest[:HEAVIEST] if inventory else ()):
            name = printable(asset.title)
            name = name if len(name) <= LONGEST_NAME else f"…{name[-LONGEST_NAME:]}"
            remarks = ", ".join([asset.kind, *(["unused"] if asset.unused else asset.see_through[:1])])
            rows.append((byte_size(asset.gpu_bytes), f"{link(at, name)} ({remarks})"))
        self.heaviest.setText(_table("Heaviest on the GPU", rows) if rows else "")

    def _view_rows(self) -> list[tuple[str, str]]:
        frame, overdraw = self._context.frame, "…"
        self._pixels.follow(frame)
        if (
            not self._context.running
            and (written := self._pixels.of_all(np.flatnonzero(frame.depth_sorted))) is not None
        ):
            amount = overdraw_text(written.sum() / np.prod(frame.view.size))
            overdraw = f"blending writes {amount} of the view" if written.any() else "nothing is blended"
        sort, draw = (self._seconds.get(phase, 0) * 1000 for phase in ("cull and sort", "draw"))
        time = f"{sort:.1f} ms to sort, {draw:.1f} ms to draw"
        return [*frame_cost(frame).summary, ("Overdraw", overdraw), ("Time here", time)]

    def _select_users(self, at: str) -> None:
        if inventory := self._watch.inventory:
            self._context.selection.set(inventory.heaviest[int(at)].nodes[::-1])

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.refresh()
