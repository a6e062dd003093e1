"""The Stats panel, with a summary of a still scene, and plots of what the latest frames cost."""

import heapq
import html
from collections import deque
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QButtonGroup, QStackedLayout, QWidget

from okeditor.core.analysis.frame_cost import frame_cost
from okeditor.core.context.events import ensure_started
from okeditor.core.data.text import counted
from okeditor.ui.panels.stats_summary import StatsSummary
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import column, label, on_screen, rich_label, row, timer, toggle_button, widget_with
from okeditor.ui.widgets.plots import follow_theme, new_plot
from okeditor.ui.widgets.tree_table import TreeTableModel, TreeTableView
from okeditor.ui.workspace import Workspace

FRAMES = 240
LISTED_HOOKS = 20
PHASES = ("pre-update", "update", "post-update", "traversal and hooks", "cull and sort", "draw")
COUNTS = ("engine draw call", "draw", "okeditor GL call", "triangle", "culled object")
COLORS = ("#e69f00", "#d55e00", "#cc79a7", "#009e73", "#56b4e9", "#7a86e8")
# Curves differ in their dashes too, so that they can be told apart without colour.
DASHES = (Qt.PenStyle.DotLine, Qt.PenStyle.DashLine, Qt.PenStyle.SolidLine)
SUMMARY, PLOTS = range(2)
KEYS = ("···", "╌╌", "━━")


class HookModel(TreeTableModel):
    HEADERS = ("ms a frame", "Hook")
    RIGHT_ALIGNED = (0,)

    def __init__(self) -> None:
        super().__init__()
        self.costs: list[tuple[int, str, float]] = []

    def text(self, entry: int, column: int) -> str:
        return self.costs[entry][1] if column else f"{self.costs[entry][2] * 1000:.3f}"


class StatsPanel(QWidget):
    """`samples` has a row for each frame drawn while the panel was in view: PHASES in milliseconds, then COUNTS."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        context, canvas = workspace.context, workspace.viewport.canvas
        self._context, self._canvas = context, canvas
        self.samples: deque[list[float]] = deque(maxlen=FRAMES)
        self._sampled: object = None
        self._frames = 0
        self._plots: list[Any] = []
        self.keys = [rich_label(), rich_label()]
        self._columns = [column(each) for each in self.keys]
        self.model = HookModel()
        self.hooks = TreeTableView(self.model, "The most costly hooks")
        self.hooks.set_widths(10)
        layout = row(*self._columns, self.hooks)
        for at, share in enumerate((4, 3, 3)):
            layout.setStretch(at, share)
        self._seconds: dict[str, float] = {}
        self.summary, self._pages, self._was_running = StatsSummary(workspace, self._seconds), QStackedLayout(), False
        self.buttons = [
            toggle_button("Summary", "What the model holds, and what this view draws."),
            toggle_button("Frames", "What each of the latest frames cost, and the most costly hooks."),
        ]
        self._hint, group = label(role="hint"), QButtonGroup(self)
        for page, (button, widget) in enumerate(zip(self.buttons, (self.summary, widget_with(layout)), strict=True)):
            group.addButton(button, page)
            self._pages.addWidget(widget)
        group.idClicked.connect(self.show_page)
        self.setLayout(column(row(*self.buttons, self._hint, None), self._pages, margin=4))
        self.setFocusProxy(self.buttons[SUMMARY])
        self.show_page(SUMMARY)
        self._soon = timer(self, 250, self._show)
        self.hooks.chosen.connect(
            lambda entries: context.selection.set([self.model.costs[at][0] for at in entries.tolist()])
        )
        canvas.painted.connect(self.sample)
        workspace.panels_rearranged.connect(self.sample)
        context.scene_changed.connect(self._forget)

    def show_page(self, page: int) -> None:
        self.buttons[page].setChecked(True)
        self._pages.setCurrentIndex(page)
        self.summary.refresh()
        self._show()

    def _forget(self) -> None:
        self.samples.clear()
        self.model.costs = []
        self.model.set_flat(0)
        self.show_page(SUMMARY)

    def sample(self) -> None:
        context, canvas = self._context, self._canvas
        if canvas.preparing is not None or self._sampled is context.frame:
            return
        seconds = context.scene.loop.seconds | context.seconds | {"draw": canvas.seconds}
        context.scene.loop.seconds.clear()
        context.seconds.clear()
        self._seconds.update(seconds)
        self._frames += 1
        if not on_screen(self):
            return
        if context.running and not self._was_running:
            self.show_page(PLOTS)
        self._was_running = context.running
        self._sampled, cost = context.frame, frame_cost(context.frame)
        times = [seconds.get(phase, 0) * 1000 for phase in PHASES]
        self.samples.append(
            [*times, cost.engine_draw_calls, cost.draws, canvas.calls, cost.triangles, cost.culled_objects]
        )
        if len(self.samples) == 1:
            self._show()
        else:
            ensure_started(self._soon)

    def _show(self) -> None:
        is_shown = self._pages.currentIndex() == PLOTS
        self._hint.setText(
            "Play the scene, or move the camera, to plot more." if is_shown and len(self.samples) < 5 else ""
        )
        if not (is_shown and self.samples):
            return
        if not self._plots:
            self._make_plots()
        # `table` has the shape (quantity, frame). The legend gives times as medians, so that they can be read.
        table, recent = np.array(self.samples).T, np.median(np.array(self.samples)[-15:], axis=0)
        table = np.repeat(table, 2, axis=1) if len(self.samples) == 1 else table  # One point would draw no line.
        frames = np.arange(1 - table.shape[1], 1)
        words = [f"{name} {recent[at]:.1f} ms" for at, name in enumerate(PHASES)]
        words += [counted(int(table[len(PHASES) + at, -1]), name) for at, name in enumerate(COUNTS)]
        for plot, key, first in zip(self._plots, self.keys, (0, len(PHASES)), strict=True):
            follow_theme(plot)
            parts = []
            for at, curve in enumerate(plot.listDataItems()):
                values = table[first + at]
                # A logarithmic axis has no place for 0.
                curve.setData(frames, np.where(values > 0, values, np.nan) if first else values, connect="finite")
                text = html.escape(words[first + at]).replace(" ", "&nbsp;").replace("-", "&#8209;")
                parts.append(f'<span style="color: {COLORS[at]}">{KEYS[at % 3]}</span>&nbsp;{text}')
            key.setText(f'<small style="color: {theme().text}">{" &nbsp;".join(parts)}</small>')
        self._plots[1].setYRange(0, np.ceil(np.log10(max(table[len(PHASES) :].max(), 10))), padding=0.08)
        self._show_hooks()

    def _make_plots(self) -> None:
        for holder, title, names in zip(self._columns, ("Time by phase", "Counts"), (PHASES, COUNTS), strict=True):
            plot = new_plot(title)
            plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            plot.hideAxis("bottom")
            for at in range(len(names)):
                plot.plot(pen={"color": COLORS[at], "style": DASHES[at % 3]})
            holder.insertWidget(0, plot, 1)
            self._plots.append(plot)
        self._plots[0].getAxis("left").tickStrings = lambda values, *_: [f"{each:g} ms" for each in values]
        self._plots[1].setLogMode(y=True)
        self._plots[1].getAxis("left").setTicks([[(power, f"{10**power:,}") for power in range(10)]])

    def _show_hooks(self) -> None:
        store, position = self._context.store, self._context.queue.traversal.position
        self.hooks.empty_text = (
            "Play the scene to time its hooks."
            if any(store.hooks.overriding.values())
            else "No object has a Python hook."
        )
        if store.hooks.seconds and self._frames:
            spent = heapq.nlargest(LISTED_HOOKS, store.hooks.seconds.items(), key=lambda each: each[1])
            self.model.costs = [
                (node, f"{hook}() of {store.path(node)}", seconds / self._frames)
                for (node, hook), seconds in spent
                if node < len(position) and position[node] >= 0
            ]
            self.model.set_flat(len(self.model.costs))
        store.hooks.seconds.clear()
        self._frames = 0

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self._plots:
            self._soon.start()
