"""The Motion panel: a plot of each recorded frame's wrong pixels, and the log of trigger events."""

from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QWidget

from okeditor.core.analysis.survey import DEFAULT_SECONDS
from okeditor.core.analysis.temporal import FRAME_RATE, MAX_FRAMES, summary
from okeditor.core.context.events import ensure_started
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import printable
from okeditor.core.diagnose.wording import share
from okeditor.core.engines.registry import engine_named
from okeditor.core.scene.loop import Event
from okeditor.core.scene.object import row_of
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import IconButton, column, horizontal_step, label, row, splitter, timer, tip, widget_with
from okeditor.ui.widgets.numbers import NumberBox, WholeNumberBox
from okeditor.ui.widgets.plots import follow_theme, graphs, new_plot
from okeditor.ui.widgets.tree_table import TreeTableModel, TreeTableView
from okeditor.ui.workspace import Workspace

INTRODUCTION = (
    "Some faults show only in motion, {}. "
    "Record plays the scene as the engine would, and plots the wrong pixels of each frame."
)


class EventModel(TreeTableModel):
    HEADERS = ("Time", "Trigger event")
    RIGHT_ALIGNED = (0,)

    def __init__(self) -> None:
        super().__init__()
        self.events: list[Event] = []

    def text(self, entry: int, column: int) -> str:
        return printable(str(self.events[entry])) if column else f"{self.events[entry].time:.2f} s"


class MotionPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        context, recording = workspace.context, workspace.recording
        self._context, self._recording = context, recording
        self.record = IconButton("record-circle-outline", "Record", self.toggle, show_text=True)
        self.path, self.seconds, self.interval = QComboBox(), NumberBox(), WholeNumberBox()
        self.path.addItems(["from this camera", "circling the target"])
        self.seconds.setRange(0.1, MAX_FRAMES / FRAME_RATE)
        self.seconds.setSuffix(" s")
        self.interval.setRange(1, 600)
        for box, name, meaning in (
            (self.path, "Camera path", "If you look through a camera of the scene, the recording follows it."),
            (self.seconds, "Length", f"{FRAME_RATE:g} frames are judged for each second."),
            (self.interval, "Sort interval", "The engine sorts once in this many frames. It is not saved."),
        ):
            box.setAccessibleName(name)
            box.setToolTip(tip(name, meaning))
        self.summary, self.detail = label(role="strong", wrap=True), label(role="hint", wrap=True)
        self.plot: Any = None
        self._left = column(self.summary, self.detail, None)
        self.model = EventModel()
        self.events = TreeTableView(self.model, "Trigger events")
        self.events.set_widths(7)
        self.events.empty_text = "Nothing has entered a trigger so far."
        split = splitter(widget_with(self._left), self.events, [6500, 3500])
        self._interval_row = widget_with(row(label("  Sort every"), self.interval, label("frames")))
        top = row(self.record, self.seconds, self.path, self._interval_row, None)
        self.setLayout(column(top, split, margin=4, grow=split))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Wrong pixels of each frame")

        self._soon = timer(self, 120, self._show)
        self._length, self._moves = 0.0, False
        self.interval.valueChanged.connect(self._set_interval)
        self.events.chosen.connect(self._select_trigger)
        recording.changed.connect(lambda: ensure_started(self._soon))
        context.queue_changed.connect(self._follow_scene)
        context.scene_changed.connect(self._choose_default_path)
        context.camera.engine_changed.connect(self._show_summary)
        context.settled.connect(self._show_summary)
        self._follow_scene()
        self._choose_default_path()
        self._show()

    def toggle(self) -> None:
        if self._recording.under_way:
            self._recording.stop()
        else:
            self._recording.start(self.seconds.value(), orbit=self.path.currentIndex() == 1)

    def _set_interval(self, frames: int) -> None:
        self._context.scene.sort_interval = frames
        self._show_summary()

    def _choose_default_path(self) -> None:
        self._moves = self._context.scene.moves
        self.path.setCurrentIndex(int(not self._moves))

    def _follow_scene(self) -> None:
        scene = self._context.scene
        self.interval.setValue(scene.sort_interval)
        if self._length != (length := scene.duration or DEFAULT_SECONDS):
            self._length = length
            self.seconds.setValue(length)
        if self._moves != scene.moves:
            self._choose_default_path()
        self.events.setVisible(bool(len(self._context.queue.snapshot.listed("trigger"))))
        if (events := list(self._recording.events)[::-1]) != self.model.events:
            self.model.events = events
            self.model.set_flat(len(events))

    def _select_trigger(self, entries: Array) -> None:
        self._context.selection.set([row_of(self.model.events[at].trigger)[1] for at in entries.tolist()])

    def _show_summary(self) -> None:
        recording, results = self._recording, self._recording.results
        self.record.setText("Stop" if recording.under_way else "Record")
        self.record.show_icon("stop" if recording.under_way else "record-circle-outline")
        self.summary.setText(f"{summary(results)} ({engine_named(results[0].view.engine).title})" if results else "")
        self.summary.setVisible(bool(results))
        engine = engine_named(self._context.camera.view.engine)
        self._interval_row.setVisible(engine.keeps_order)
        if recording.under_way:
            detail = f"Frame {len(results):,} of {recording.planned:,}…"
        elif not results:
            stale = f"since {engine.title} sorts its {engine.sort_unit}s only every few frames"
            detail = INTRODUCTION.format(stale if engine.keeps_order else "such as a pop when two objects swap places")
        elif recording.outdated:
            detail = "The scene, the clip, the engine or the interval has changed since this recording."
        elif recording.at < 0:
            detail = "Click the plot, or use Left and Right, to go to a frame."
        else:
            result = results[recording.at]
            swaps = "".join(f" {a} and {b} swap here." for a, b in result.swaps[:2])
            cause = f", mostly {result.cause}" if result.cause else ""
            detail = f"Frame {result.index:,}, at {result.time:.2f} s: "
            detail += printable(f"{share(result.wrong_pixels / result.pixels)} wrong{cause}.{swaps}")
        self.detail.setText(detail)

    def _show(self) -> None:
        self._show_summary()
        recording, results = self._recording, self._recording.results
        if results and self.plot is None:
            self.plot = new_plot("Wrong pixels of each frame")
            self.plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self.plot.addLegend(offset=(-4, 1), colCount=3, verSpacing=-6)
            self.plot.getAxis("left").tickStrings = lambda values, *_: [f"{each:g}%" for each in values]
            self.plot.getAxis("bottom").tickStrings = lambda values, *_: [f"{each:g} s" for each in values]
            self.plot.scene().sigMouseClicked.connect(self._clicked)
            self._left.insertWidget(1, self.plot, 100)
        if self.plot is None:
            return
        self.plot.setVisible(bool(results))
        self.plot.clear()
        follow_theme(self.plot)
        self.plot.plotItem.legend.setLabelTextColor(theme().text)
        counts = np.array([(m.wrong_pixels, m.stale_pixels, m.pop_pixels) for m in results]).reshape(-1, 3)
        # Three series with a percentage of the picture for each frame. A pop is a change caused by a new order.
        wrong, stale, pops = counts.T * 100 / (results[0].pixels if results else 1)
        times, top = np.arange(len(results)) / FRAME_RATE, wrong.max(initial=0) or 1
        edges, filled = (np.arange(len(results) + 1) - 0.5) / FRAME_RATE, {"stepMode": "center", "fillLevel": 0}
        series = [(wrong, theme().wrong, "wrong")]
        if results and engine_named(results[0].view.engine).keeps_order:
            series.append((stale, theme().accent, "stale order"))
        for values, color, name in series:
            self.plot.plot(edges, values, name=name, pen=None if name != "wrong" else color, brush=color, **filled)
        marks = {"symbol": "t", "symbolSize": 9, "symbolPen": None, "symbolBrush": theme().text}
        self.plot.plot(times[pops > 0], wrong[pops > 0] + top * 0.12, name="pop", pen=None, **marks)
        if recording.at >= 0:
            self.plot.addItem(graphs().InfiniteLine(recording.at / FRAME_RATE, pen=theme().text, span=(0, 0.7)))
        self.plot.setRange(xRange=(0, recording.planned / FRAME_RATE), yRange=(0, top * 1.6), padding=0.01)

    def _clicked(self, click: Any) -> None:
        self.setFocus()
        self._recording.go_to(round(self.plot.plotItem.vb.mapSceneToView(click.scenePos()).x() * FRAME_RATE))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := horizontal_step(event):
            self._recording.go_to(self._recording.at + step)
        else:
            event.ignore()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.plot is not None:
            self._soon.start()
