"""The toolbar under the viewport, with the clip, the time, the speed and the material variant."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QMouseEvent
from PySide6.QtWidgets import QComboBox, QSlider, QStyle, QToolBar

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.context.playback import SPEEDS, Playback
from okeditor.core.data.animation import Animation
from okeditor.core.data.text import printable
from okeditor.ui.widgets.basic import label, set_items, tip

# Where no clip gives a length, the slider grows by this much at a time.
OPEN_ENDED_SECONDS = 10


class _Slider(QSlider):
    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Brings the handle under the mouse first, where Qt would only page towards it."""
        self.setSliderPosition(
            QStyle.sliderValueFromPosition(0, self.maximum(), round(event.position().x()) - 7, self.width() - 14)
        )
        super().mousePressEvent(event)


def _chooser(name: str, explanation: str, letters: int) -> QComboBox:
    box = QComboBox()
    box.setAccessibleName(name)
    box.setToolTip(tip(name, explanation))
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(letters)
    return box


class TimeBar(QToolBar):
    """It is shown only while the scene has something to play or a variant to choose."""

    def __init__(self, context: DocumentContext, playback: Playback) -> None:
        super().__init__("Time")
        self._context, self._playback = context, playback
        self._choices: list[tuple[Animation, ...]] = []
        self.clips = _chooser("Clip", "The animation that plays.", 12)
        self.speeds = _chooser("Speed", "How fast the scene plays. A step keeps its length.", 4)
        self.variants = _chooser("Material variant", "Choosing one does not change the file.", 14)
        self.slider, self.time = _Slider(Qt.Orientation.Horizontal), label()
        self.slider.setAccessibleName("Time")
        self.slider.setSingleStep(33)
        self.slider.setPageStep(500)
        self.time.setMinimumWidth(self.fontMetrics().horizontalAdvance(" 00.00 / 00.00 s "))
        self.time.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.speeds.addItems([f"{speed:g}\u00d7" for speed in SPEEDS])
        self._clip_part = [self.addWidget(label(" Clip ")), self.addWidget(self.clips)]
        self._time_part = [self.addWidget(each) for each in (self.slider, self.time, self.speeds)]
        self._variant_part = [self.addWidget(label(" Variant ")), self.addWidget(self.variants)]

        self.clips.activated.connect(lambda at: playback.choose(self._choices[at]))
        self.speeds.activated.connect(lambda at: playback.set_speed(SPEEDS[at]))
        self.variants.activated.connect(self._choose_variant)
        self.slider.actionTriggered.connect(lambda action: playback.seek(self.slider.sliderPosition() / 1000))
        for signal in (context.queue_changed, context.scene_changed, playback.changed):
            signal.connect(self._show)
        context.advanced.connect(self._show_time)
        self._show()

    def _choose_variant(self, at: int) -> None:
        document = self._context.document
        document.variant = document.variants[at - 1] if at else None

    def _show(self) -> None:
        scene, document = self._context.scene, self._context.document
        clips, variants, moves = scene.animations, document.variants, scene.moves
        self._choices = [*((each,) for each in clips), ()]
        names = [*(printable(each.name) for each in clips), "No clip"]
        if len(clips) > 1:
            self._choices, names = [clips, *self._choices], ["All clips", *names]
        if (playing := scene.playing) not in self._choices:
            self._choices, names = [playing, *self._choices], [f"{len(playing)} clips", *names]
        set_items(self.clips, names, self._choices.index(playing))
        set_items(self.variants, ["Default", *map(printable, variants)], (None, *variants).index(document.variant))
        self.speeds.setCurrentIndex(SPEEDS.index(self._playback.speed))
        parts: list[tuple[list[QAction], object]] = [
            (self._clip_part, clips), (self._time_part, moves), (self._variant_part, variants),
        ]  # fmt: skip
        for actions, wanted in parts:
            for action in actions:
                action.setVisible(bool(wanted))
        self.setVisible(moves or bool(variants))
        self._show_time()

    def _show_time(self) -> None:
        scene = self._context.scene
        seconds, length = scene.time, scene.duration
        seconds = Animation("", length).local_time(seconds)
        clock = f"{seconds:.2f} / {length:.2f} s" if length else f"{seconds:.2f} s"
        self.time.setText(clock if scene.store.playback.pose else "at rest")
        if not self.slider.isSliderDown():
            length = length or max(math.ceil(seconds / OPEN_ENDED_SECONDS), 1) * OPEN_ENDED_SECONDS
            self.slider.setMaximum(int(min(length * 1000, 2**30)))
            self.slider.setValue(round(min(seconds * 1000, 2**30)))
