"""The Stats panel, which shows what the latest frames cost: time by phase, counts, and the most costly hooks."""

import heapq
import html
from collections import deque
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QWidget

from okeditor.core.context.events import ensure_started
from okeditor.core.data.mesh import TRIANGLES
from okeditor.core.data.text import counted
from okeditor.core.engines.registry import engine_named
from okeditor.core.traversal.scene_queue import REASONS, Reason
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import column, on_screen, rich_label, row, timer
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
        layout = row(*self._columns, self.hooks, margin=4)
        for at, share in enumerate((4, 3, 3)):
            layout.setStretch(at, share)
        self.setLayout(layout)
        self.setFocusProxy(self.hooks)
        self._soon = timer(self, 250, self._show)
        self.hooks.chosen.connect(
            lambda entries: context.selection.set([self.model.costs[at][0] for at in entries.tolist()])
        )
        canvas.painted.connect(self.sample)
        workspace.panels_rearranged.connect(self.sample)
        context.scene_changed.connect(self._forget)

    def _forget(self) -> None:
        self.samples.clear()
        self.model.costs = []
        self.model.set_flat(0)

    def sample(self) -> None:
        context, canvas = self._context, self._canvas
        if canvas.preparing is not None or self._sampled is context.frame:
            return
        seconds = context.scene.loop.seconds | context.seconds | {"draw": canvas.seconds}
        context.scene.loop.seconds.clear()
        context.seconds.clear()
        self._frames += 1
        if not on_screen(self):
            return
        frame = self._sampled = context.frame
        primitives, primitive = frame.queue.primitives, frame.queue.primitive[frame.rows]
        triangles = (
            int(primitives.index_count[primitive][primitives.topology[primitive] == TRIANGLES].sum(dtype=np.int64))
            // TRIANGLES
        )
        culled = np.count_nonzero(frame.reasons == REASONS.index(Reason.CULLED))
        times = [seconds.get(phase, 0) * 1000 for phase in PHASES]
        engine_calls = engine_named(frame.view.engine).draw_calls(frame)
        self.samples.append([*times, engine_calls, len(frame), canvas.calls, triangles, int(culled)])
        if len(self.samples) == 1:
            self._show()
        else:
            ensure_started(self._soon)

    def _show(self) -> None:
        if not self.samples:
            return
        if not self._plots:
            self._make_plots()
        # `table` has the shape (quantity, frame). The legend gives times as medians, so that they can be read.
        table, recent = np.array(self.samples).T, np.median(np.array(self.samples)[-15:], axis=0)
        frames = np.arange(1 - len(self.samples), 1)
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
