"""The window that shows one texture large, beside the main one, and follows its selection."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QAction, QHideEvent, QImage, QKeySequence, QShortcut
from PySide6.QtWidgets import QButtonGroup, QCheckBox, QDialog, QPushButton, QSlider, QToolButton, QWidget

from okeditor.core.analysis.explain import describe_image
from okeditor.core.analysis.texture_views import (
    CHANNELS,
    Use,
    channel_picture,
    kept_by,
    mip_level,
    uses_of,
    uv_edges,
)
from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.core.data.image import Image, mip_sizes
from okeditor.core.data.material import COLOR_MAPS
from okeditor.core.data.text import counted, printable
from okeditor.core.edit import materials
from okeditor.core.edit.textures import images_of
from okeditor.ui.materials.texture_view import TextureView
from okeditor.ui.widgets.basic import IconButton, column, label, row, tip, to_qimage
from okeditor.ui.widgets.elided import ElidedLabel
from okeditor.ui.workspace import Workspace

# For each channel, its key and what it shows.
CHANNEL_TIPS = {
    "RGBA": ("T", "The colour, see-through where its alpha says so"),
    "RGB": ("C", "The colour alone, also that of clear texels"),
    "R": ("R", "Red: occlusion, or transmission"),
    "G": ("G", "Green: roughness, or thickness"),
    "B": ("B", "Blue: metallic"),
    "A": ("A", "Alpha"),
}
CUTOFF_STEPS = 100
SHARED_ACTIONS = ("edit.undo", "edit.redo", "file.save")


def _slider(name: str, explanation: str) -> QSlider:
    slider = QSlider(Qt.Orientation.Horizontal)
    slider.setAccessibleName(name)
    slider.setToolTip(tip(explanation))
    slider.setPageStep(1)
    slider.setMinimumWidth(70)
    return slider


class TextureWindow(QDialog):
    """All that is slow is made on a worker. `pixels` are those of the mip level that is shown."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self._context, self._background = workspace.context, workspace.background
        self.image: Image | None = None
        self.pixels: Array | None = None
        self._level_of_pixels: tuple[object, ...] = ()
        self._uses: list[Use] = []
        self._masks: list[int] = []  # The materials whose cut-off applies to this image.
        self._cutoff, self._factor = 0.5, 1.0
        self._followed: tuple[object, ...] = ()
        self._path = self._context.document.path

        self.view, self.channels = TextureView(self._background), QButtonGroup(self)
        for index, name in enumerate(CHANNELS):
            button, (key, meaning) = QToolButton(), CHANNEL_TIPS[name]
            button.setText(name)
            button.setCheckable(True)
            button.setFixedWidth(button.sizeHint().width())
            QShortcut(QKeySequence(key), self).activated.connect(button.click)
            button.setToolTip(tip(f"{meaning} ({key})"))
            self.channels.addButton(button, index)
        self.level, self.level_text = _slider("Mip level", "The mip level ([ and ])"), label()
        self.cut, self.uvs = QCheckBox("Cut-off"), QCheckBox("UVs")
        self.cut.setToolTip(tip("Leaves out the texels that a masked material would (M)"))
        self.uvs.setToolTip(tip("The UVs of the selection, or with none of all that use this texture (U)"))
        self.cutoff, self.cutoff_text, self.apply = (
            _slider("Cut-off", "The cut-off to try"),
            label(),
            QPushButton("Set"),
        )
        self.cutoff.setMaximum(CUTOFF_STEPS)
        self.apply.setAutoDefault(False)
        self.facts, self.uv_text, self.texel = ElidedLabel(), ElidedLabel("hint"), label(role="hint")
        for text, widest in ((self.level_text, "00: 00000x00000"), (self.cutoff_text, "0.000 keeps 100.0%")):
            text.setFixedWidth(text.fontMetrics().horizontalAdvance(widest))
        fit = IconButton("fit-to-screen-outline", "Fit the window (F)", self.view.fit)
        tools = row(
            *self.channels.buttons(), None, label("Mip"), self.level, self.level_text, self.cut, self.cutoff,
            self.cutoff_text, self.apply,
        )  # fmt: skip
        below = row(self.uvs, self.uv_text, self.texel, fit, grow=self.uv_text)
        self.setLayout(column(tools, self.view, self.facts, below, margin=6, grow=self.view))
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        self.resize(min(900, workspace.window.width()), min(820, workspace.window.height() - 60))
        self.uvs.setChecked(True)
        self._connect(workspace.window)

    def _connect(self, main_window: QWidget) -> None:
        for key, run in {
            "[": partial(self.level.triggerAction, QSlider.SliderAction.SliderSingleStepSub),
            "]": partial(self.level.triggerAction, QSlider.SliderAction.SliderSingleStepAdd),
            "M": self.cut.toggle,
            "U": self.uvs.toggle,
            "F": self.view.fit,
        }.items():
            QShortcut(QKeySequence(key), self).activated.connect(run)
        # The main window's keys do not reach another window, and Set is an edit that the user may want to undo.
        actions: Iterable[QAction] = main_window.findChildren(QAction)
        self.addActions([each for each in actions if each.objectName() in SHARED_ACTIONS])
        for signal in (self.channels.idClicked, self.level.valueChanged, self.cut.toggled):
            signal.connect(self._show_picture)
        self.cutoff.valueChanged.connect(self._try_cutoff)
        self.apply.clicked.connect(self._set_cutoff)
        self.uvs.toggled.connect(self._show_uvs)
        self.view.pointed.connect(self._show_texel)
        self._context.selection.changed.connect(self._show_uvs)
        self._context.queue_changed.connect(self._follow)

    def show_image(self, image: Image) -> None:
        self.show()
        self.raise_()
        self.activateWindow()
        self.view.setFocus()
        self.view.show_picture(None, image.size)
        self.view.fit()
        self.image, self._path, self._followed, self.pixels = image, self._context.document.path, (), None
        self._masks = []
        self.channels.button(0).setChecked(True)
        self.level.setValue(0)
        self.cut.setChecked(False)
        self._follow()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self.image = self.pixels = None
            self._uses, self._followed, self._level_of_pixels = [], (), ()
            self._background.cancel("texture picture")
            self._background.cancel("uv edges")
            self.view.show_picture(None, (1, 1))
            self.view.show_edges(None)

    def _follow(self) -> None:
        """Takes up a repainted image, edits of its materials, and another document."""
        context, snapshot = self._context, self._context.store.snapshot()
        followed = (context.store, snapshot.primitives, context.queue.traversal)
        if self.image is None or followed == self._followed:
            return
        if self._followed and self._followed[0] is not context.store:
            # A reload of the same file has the image again.
            same = [each for each in images_of(snapshot.primitives.materials) if each.name == self.image.name]
            if not same or context.document.path != self._path:
                return self.hide()
            self.image = same[0]
        self.image, self._followed, self._path = self.image.latest, followed, context.document.path
        listed = set(materials.listed(context.store))
        self._uses = [each for each in uses_of(snapshot.primitives.materials, self.image) if each.material in listed]
        self.setWindowTitle(printable(self.image.name).replace("[*]", "[*][*]") or "Texture")
        self.level.setMaximum(len(mip_sizes(self.image.size)) - 1)
        self._take_cutoff()
        self._show_picture()
        self._show_uvs()

    def _take_cutoff(self) -> None:
        """Starts from the cut-off of the first masked material that has the image as its colour."""
        held = self._context.store.data.materials
        colored = [each.material for each in self._uses if each.map == "texture"]
        self._masks = [each for each in colored if held[each].alpha_mode == "mask"]
        first = held[self._masks[0]] if self._masks else None
        self._cutoff, self._factor = (first.alpha_cutoff, first.color[3]) if first else (0.5, 1.0)
        self.cutoff.blockSignals(True)
        self.cutoff.setValue(round(min(self._cutoff, 1) * CUTOFF_STEPS))
        self.cutoff.blockSignals(False)
        self.apply.setToolTip(tip(f"Gives this cut-off to {counted(len(self._masks), 'masked material')}."))

    def _try_cutoff(self, step: int) -> None:
        self._cutoff = step / CUTOFF_STEPS
        self.cut.setChecked(True)
        self._show_picture()

    def _set_cutoff(self) -> None:
        context = self._context
        context.edit(lambda: materials.change_materials(context.store, self._masks, alpha_cutoff=self._cutoff))

    def _show_picture(self) -> None:
        if (image := self.image) is None:
            return
        level, channel, held = (
            self.level.value(),
            CHANNELS[self.channels.checkedId()],
            self._context.store.data.materials,
        )
        cutoff, factor, is_cut = self._cutoff, self._factor, self.cut.isChecked()
        is_color = not self._uses or any(each.map in COLOR_MAPS for each in self._uses)
        known = self.pixels if self._level_of_pixels == (image, level, is_color) else None
        width, height = mip_sizes(image.size)[level]
        self.level_text.setText(f"{level}: {width}x{height}")
        self.apply.setEnabled(any(held[each].alpha_cutoff != cutoff for each in self._masks))

        def work(checkpoint: Checkpoint) -> tuple[Array, QImage, float, str]:
            pixels = mip_level(image.pixels, level, is_color) if known is None else known
            kept = kept_by(pixels, cutoff, factor)
            picture = to_qimage(channel_picture(pixels, channel, kept if is_cut else None))
            return pixels, picture, np.count_nonzero(kept) / kept.size, describe_image(image)

        def done(result: tuple[Array, QImage, float, str]) -> None:
            if image is self.image:
                self.pixels, picture, coverage, description = result
                self._level_of_pixels = image, level, is_color
                self.view.show_picture(picture, image.size)
                self.cutoff_text.setText(f"{cutoff:.3g} keeps {coverage:.1%}")
                self.facts.setText(f"{description} {self._about_uses()}")

        self._background.compute_in_turn("texture picture", work, done)

    def _about_uses(self) -> str:
        if not self._uses:
            return "No material draws it."
        has_mipmaps = any("mipmap" in each.texture.min_filter for each in self._uses)
        users = f"Used by {counted(len({each.material for each in self._uses}), 'material')}"
        return f"{users}." if has_mipmaps else f"{users}, without mipmaps."

    def _show_uvs(self) -> None:
        if self.image is None:
            return
        self._background.cancel("uv edges")
        self.view.show_edges(None)
        self.uv_text.setText("")
        if not self.uvs.isChecked() or not self._uses:
            return
        context, uses = self._context, self._uses
        snapshot, selected = context.queue.snapshot, context.selection.nodes
        nodes = snapshot.tree.subtree_mask(selected).nonzero()[0] if len(selected) else context.queue.traversal.nodes
        primitives, chosen = snapshot.primitives, snapshot.primitives_of(nodes)
        chosen = chosen[np.isin(primitives.material[chosen], [each.material for each in uses])]
        if count := len(np.unique(primitives.node[chosen])):
            self.uv_text.setText(f"The UVs of {counted(count, 'selected object' if len(selected) else 'object')}.")
            self._background.compute("uv edges", partial(uv_edges, primitives, chosen, uses), self.view.show_edges)
        else:
            self.uv_text.setText(f"Nothing {'that is selected' if len(selected) else 'in this scene'} uses it.")

    def _show_texel(self, uv: QPointF | None) -> None:
        if uv is None or self.pixels is None or not (0 <= uv.x() < 1 and 0 <= uv.y() < 1):
            return self.texel.setText("")
        x, y = int(uv.x() * self.pixels.shape[1]), int(uv.y() * self.pixels.shape[0])
        values = " ".join(map(str, self.pixels[y, x].tolist()))
        self.texel.setText(f"UV {uv.x():.3f} {uv.y():.3f}   Texel {x} {y}   RGBA {values}")
