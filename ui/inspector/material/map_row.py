"""One map of the materials in the inspector: its image, and on request its sampler and UVs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from PySide6.QtCore import QSize
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from okeditor.core.analysis.explain import describe_image
from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.image import Image
from okeditor.core.data.material import FILTERS, UV_SETS, WRAPS, Material, Texture
from okeditor.core.edit import materials, textures
from okeditor.core.formats.images import load_texture
from okeditor.core.formats.input_protection import same_file
from okeditor.ui.inspector.fields import Choice, NumberField, Section
from okeditor.ui.inspector.material.mixed import MIXED, common, show_choice
from okeditor.ui.inspector.material.name_button import NameButton
from okeditor.ui.materials.commands import open_one_of, pick_image
from okeditor.ui.widgets.basic import IconButton, menu_button, row, tip, to_qimage
from okeditor.ui.workspace import Workspace

SWATCH = 18
IMAGE_FILES = "Images (*.png *.jpg *.jpeg *.webp *.avif *.bmp *.tga *.tif *.tiff *.dds)"
_FILTER_TITLES = (
    "Nearest", "Linear", "Nearest, nearest mip", "Linear, nearest mip", "Nearest, between mips", "Linear, between mips",
)  # fmt: skip
# For each number of a UV transform, its name and the change for one pixel of a drag.
_PLACEMENT = {
    "offset_u": ("U offset", 0.002),
    "offset_v": ("V offset", 0.002),
    "scale_u": ("U scale", 0.01),
    "scale_v": ("V scale", 0.01),
    "rotation": ("UV rotation", 0.5),
}


def _swatch(image: Image, side: int) -> QImage:
    """Returns a small picture of a texture's colour, and if it has alpha, one of that in grey beside it."""
    pixels = image.preview
    y, x = (np.linspace(0, size - 1, side).round().astype(int) for size in pixels.shape[:2])
    small = pixels[y][:, x]
    both = np.hstack([small, small[..., [3, 3, 3, 3]]]) if image.has_alpha else small
    both[..., 3] = 255
    return to_qimage(both)


class MapSettings(Section):
    """`change` takes a function that makes the new texture of an old one."""

    def __init__(self, workspace: Workspace, change: Callable[[Callable[[Texture], Texture]], None]) -> None:
        super().__init__()
        self.form.setContentsMargins(12, 0, 0, 6)
        context, self._change = workspace.context, change
        self._shown: Sequence[Texture] = ()

        def choice(name: str, titles: Sequence[str], values: Callable[[Texture, int], dict[str, Any]]) -> Choice:
            def chosen(at: int) -> None:
                if not context.edit(lambda: change(lambda old: replace(old, **values(old, at)))):
                    self.show_textures(self._shown)

            box = Choice(name, chosen)
            box.addItems(list(titles))
            return box

        wraps = [each.capitalize() for each in WRAPS]
        self.uv_set = choice("UV set", list(map(str, range(UV_SETS))), lambda old, at: {"uv_set": at})
        self.wrap_u = choice("U wrap", wraps, lambda old, at: {"wrap": (WRAPS[at], old.wrap[1])})
        self.wrap_v = choice("V wrap", wraps, lambda old, at: {"wrap": (old.wrap[0], WRAPS[at])})
        self.magnify = choice("Magnification", _FILTER_TITLES[:2], lambda old, at: {"mag_filter": FILTERS[at]})
        self.minify = choice("Minification", _FILTER_TITLES, lambda old, at: {"min_filter": FILTERS[at]})
        self.numbers = numbers = {
            name: NumberField(context, title, partial(self._place, name), partial(float, step))
            for name, (title, step) in _PLACEMENT.items()
        }
        self.add_row("UV set", self.uv_set, "The n of glTF's TEXCOORD_n.")
        self.add_row("Wrap", row(self.wrap_u, self.wrap_v), "What lies beyond the image, along U and along V.")
        self.add_row("Magnify", self.magnify, "The filter where a texel is larger than a pixel.")
        self.add_row("Minify", self.minify, "The filter where a texel is smaller than a pixel.")
        self.add_row("Offset", row(numbers["offset_u"], numbers["offset_v"]))
        self.add_row("Scale", row(numbers["scale_u"], numbers["scale_v"]))
        self.add_row("Rotation", numbers["rotation"], "In degrees.")

    def _place(self, name: str, value: float) -> None:
        self._change(lambda old: textures.placed(old, **{name: math.radians(value) if name == "rotation" else value}))

    def show_textures(self, shown: Sequence[Texture]) -> None:
        self._shown = shown
        show_choice(self.uv_set, range(UV_SETS), (each.uv_set for each in shown))
        show_choice(self.wrap_u, WRAPS, (each.wrap[0] for each in shown))
        show_choice(self.wrap_v, WRAPS, (each.wrap[1] for each in shown))
        show_choice(self.magnify, FILTERS, (each.mag_filter for each in shown))
        show_choice(self.minify, FILTERS, (each.min_filter for each in shown))
        placements = [textures.placement_of(each) for each in {each.transform: each for each in shown}.values()]
        for name, field in self.numbers.items():
            value = common(round(each[name], 12) for each in placements)
            field.show_value(math.degrees(value) if value and name == "rotation" else value)


class MapRow(QWidget):
    """`ids` returns the materials to edit. `holder` is the row below, in which the settings unfold."""

    def __init__(self, workspace: Workspace, name: str, title: str, ids: Callable[[], list[int]]) -> None:
        super().__init__()
        self._workspace, self._context, self._name, self._ids = workspace, workspace.context, name, ids
        self._textures: list[Texture] = []
        self._image: Image | None = None
        self.settings: MapSettings | None = None
        self.holder = Section()
        self.image = NameButton(f"{title} map", self._open)
        menu = QMenu(self)
        self.choose = menu_button("image-outline", f"Choose or remove the {title.lower()} map", menu)
        self.choose.setProperty("role", "menu")
        menu.addAction("From a file…", self._choose_file)
        menu.addAction("From this model…", self._choose_from_model)
        self.remove = menu.addAction("Remove", lambda: self._set_image(self._ids(), None))
        self.tune = IconButton("tune-variant", f"The sampler and UVs of the {title.lower()} map", self._show_settings)
        self.tune.setCheckable(True)
        self.setLayout(layout := row(self.image, self.choose, self.tune, grow=self.image))
        layout.setSpacing(0)

    def _set_image(self, ids: list[int], image: Image | None) -> None:
        self._context.edit(lambda: textures.set_image(self._context.store, ids, self._name, image))

    def _open(self) -> None:
        images = list(dict.fromkeys(each.image for each in self._textures))
        if images:
            open_one_of(self._workspace, images)
        else:
            self._choose_file()

    def _choose_file(self) -> None:
        workspace, store, ids = self._workspace, self._context.store, self._ids()
        folder = self._context.document.path
        path, _ = QFileDialog.getOpenFileName(
            self, "Choose a texture", str(folder.parent) if folder else "", IMAGE_FILES
        )
        if not path:
            return
        known = textures.images_of(store.data.materials)

        def done(image: Image) -> None:
            if self._context.store is store:
                self._set_image(ids, image)

        def read(checkpoint: Checkpoint) -> Image:
            image = load_texture(path).image
            # The model may have this file already, and should then not get it a second time.
            same = (each for each in known if each.encoded == image.encoded)
            return next((each for each in same if any(same_file(path, file) for file in each.files())), image)

        workspace.background.compute(("texture file", self._name), read, done, self._context.refused.emit)

    def _choose_from_model(self) -> None:
        store, ids = self._context.store, self._ids()
        images = textures.images_of(store.data.materials[index] for index in materials.listed(store))
        pick_image(self._workspace, "Choose a texture", images, partial(self._set_image, ids))

    def _show_settings(self) -> None:
        is_shown = self.tune.isChecked() and bool(self._textures)
        if is_shown:
            if self.settings is None:
                self.settings = MapSettings(
                    self._workspace,
                    lambda change: textures.change_map(self._context.store, self._ids(), self._name, change),
                )
                self.holder.form.addRow(self.settings)
            self.settings.show_textures(self._textures)
        cast(Section, self.parentWidget()).form.setRowVisible(self.holder, is_shown)

    def show_materials(self, shown: Sequence[Material]) -> None:
        self._textures = [texture for each in shown if (texture := getattr(each, self._name))]
        is_on_all = len(self._textures) == len(shown)
        image = common(each.image for each in self._textures) if is_on_all else None
        if image:
            self.image.show_name(image.name.rpartition("/")[2] or "unnamed", False)  # The tooltip has its folder.
        else:
            self.image.show_name(MIXED if self._textures else "none", True)
        self.remove.setEnabled(bool(self._textures))
        self.tune.setEnabled(bool(self._textures))
        self._show_settings()
        if image is not self._image or image is None:
            self._image = image
            self.image.setIcon(QIcon())
            self.image.setToolTip(tip("Click to open one." if self._textures else "Click to choose an image."))
            if image:  # It may have to be decoded.
                side = round(SWATCH * self.devicePixelRatioF())
                self._workspace.background.compute(
                    ("swatch", self._name),
                    lambda checkpoint: (_swatch(image, side), describe_image(image)),
                    lambda result: self._show_swatch(image, *result),
                )

    def _show_swatch(self, image: Image, swatch: QImage, description: str) -> None:
        if image is self._image:
            self.image.setIconSize(QSize(SWATCH * swatch.width() // swatch.height(), SWATCH))
            self.image.setIcon(QIcon(QPixmap.fromImage(swatch)))
            self.image.setToolTip(tip(description, "Click to open it."))
