"""The inspector's section on an item's ranges: the state that each is drawn with, and its material."""

from functools import partial
from typing import Any, cast

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap, QStandardItemModel
from PySide6.QtWidgets import QFileDialog, QLabel, QPushButton

from okeditor.core.analysis.explain import describe_blend, describe_culling, describe_depth, describe_image
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.arrays import Array
from okeditor.core.data.image import Image
from okeditor.core.data.material import ALPHA_MODES, BLENDED, PASSES
from okeditor.core.data.mesh import TOPOLOGY_NAMES
from okeditor.core.data.text import counted, printable
from okeditor.core.edit import materials
from okeditor.core.engines.building import list_unsorted
from okeditor.core.formats.images import load_texture
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.ui.inspector.fields import Choice, ColorButton, NumberField, Section, check_box, why_ignored
from okeditor.ui.widgets.basic import IconButton, label, row, tip, to_qimage, widget_with

SWATCH = 56
TRANSMISSION = (
    "Transmission is approximated by alpha blending, so it is sorted and judged like any blended range. Clear, smooth, "
    "pale glass covers least. Its colour and volume tint what is behind it; nothing is refracted or blurred."
)
MAP_TITLES = (
    "Colour", "Metallic and roughness", "Normals", "Occlusion", "Emission", "Transmission", "Specular and glossiness",
    "Thickness",
)  # fmt: skip
NAME_WIDTH = 240
NUMBERS = {"alpha_cutoff": "Cut-off", "metallic": "Metallic", "roughness": "Roughness", "transmission": "Transmission"}
CUTOFF_TIP = "A masked surface has holes where its alpha is below this."
MODE_TIP = "Opaque ignores alpha. Mask cuts holes and needs no sorting. Blend is see-through. Additive glows."
FACT_TIPS = {
    "pass": "Opaque ranges draw first, then blended ones, then overlays.",
    "blend": "How its colour is mixed with what is already in the pixel.",
    "depth": "Whether nearer surfaces hide it, and whether it hides further ones that are drawn later.",
    "culling": "Which side of its faces is left out.",
    "geometry": "",
}
FLAGS = {
    "double_sided": ("Double-sided", "Back faces are drawn too."),
    "depth_write": ("Depth write", "A blended range also writes depth. Opaque ranges always do."),
    "overlay": ("Overlay", "Drawn last, over everything, with no depth test."),
    "unlit": ("Unlit", "Shown in its own colour, without light."),
}


def _swatches(image: Image, ratio: float) -> QPixmap:
    """Returns a small picture of a texture's colour, beside one of its alpha in grey."""
    side = round(SWATCH * ratio)
    y, x = (np.linspace(0, size - 1, side).round().astype(int) for size in image.preview.shape[:2])
    small = image.preview[y][:, x]
    both = np.hstack([small, small[..., [3, 3, 3, 3]]])
    both[..., 3] = 255
    both[:, side - 2 : side + 2, 3] = 0
    return QPixmap.fromImage(to_qimage(both, ratio))


class RangeSection(Section):
    def __init__(self, context: DocumentContext) -> None:
        super().__init__("Range", "A range is a set of faces that share one material: a glTF primitive.")
        self._context, self._node = context, -1
        self._queue: SceneQueue = context.queue
        self.is_editable = False  # Whether a range is shown, and is the node's own.
        self.chooser = Choice("Range", lambda index: self._show_range())
        self.form.addRow(self.chooser)
        self.facts = {name: label(wrap=True) for name in FACT_TIPS}
        for name, value in self.facts.items():
            self.add_row(name.capitalize(), value, FACT_TIPS[name])

        self.form.addRow(label("Material", "heading"))
        self.sharing, self.unique = label(wrap=True), QPushButton("Make it unique")
        self.unique.clicked.connect(
            lambda: context.edit(lambda: materials.make_unique(context.store, self.primitives()))
        )
        self.form.addRow(self.sharing)
        self.form.addRow(row(self.unique, None))
        self.editor = Section("")
        self.editor.heading.hide()
        self.form.addRow(self.editor)
        self._add_editors()
        self.maps = label(role="hint", wrap=True)
        self.form.addRow(self.maps)

    def _add_editors(self) -> None:
        context, form = self._context, self.editor.form
        self.mode = Choice("Alpha mode", lambda index: self._edit(alpha_mode=ALPHA_MODES[index]))
        self.mode.addItems([mode.capitalize() for mode in ALPHA_MODES])
        self.color = ColorButton("Colour", lambda color: context.edit(lambda: self._set_color(slice(3), color)))
        self.alpha = NumberField(context, "Alpha", partial(self._set_color, 3), lambda: 0.005, (0, 1))
        self.numbers = {
            name: NumberField(context, text, partial(self._set_number, name), lambda: 0.005, (0, 1))
            for name, text in NUMBERS.items()
        }
        self.flags = {name: check_box(*words, partial(self._set_flag, name)) for name, words in FLAGS.items()}
        self.swatch = QLabel()
        self.swatch.setToolTip("The texture's colour, and its alpha")
        self.choose = IconButton("image-outline", "Choose an image", self._choose_texture)
        self.remove = IconButton("close", "Remove the texture", lambda: self._edit(texture=None))
        self.editor.add_row("Mode", self.mode, MODE_TIP)
        alpha_label = label("Alpha", tooltip="1 hides what is behind it, and 0 cannot be seen.")
        form.addRow("Colour", row(self.color, alpha_label, self.alpha, grow=self.alpha))
        for name, field in self.numbers.items():
            self.editor.add_row(NUMBERS[name], field, CUTOFF_TIP if name == "alpha_cutoff" else "")
        flags = list(self.flags.values())
        for pair in (flags[:2], flags[2:]):
            form.addRow(widget_with(row(*pair)))
        self.ignored = label(role="hint", wrap=True)
        form.addRow(self.ignored)
        texture = row(self.swatch, self.choose, self.remove, None)
        texture.setAlignment(Qt.AlignmentFlag.AlignTop)
        form.addRow("Texture", texture)

    def primitives(self) -> Array:
        """Returns the primitive instances to edit: this range, and every range of the other selected objects."""
        snapshot, selection = self._context.queue.snapshot, self._context.selection.nodes
        return np.append(
            snapshot.primitives_of(selection[selection != self._node]),
            snapshot.first_primitive[self._node] + self.chooser.currentData(),
        )

    def _edit(self, **values: Any) -> None:
        self._context.edit(lambda: materials.change(self._context.store, self.primitives(), **values))
        self._show_range()

    def _set_flag(self, name: str, on: bool) -> None:
        self._edit(**{name: on})

    def _set_number(self, name: str, value: float) -> None:
        materials.change(self._context.store, self.primitives(), **{name: value})

    def _set_color(self, channels: slice | int, value: Any) -> None:
        materials.set_color(self._context.store, self.primitives(), channels, value)

    def _choose_texture(self) -> None:
        path, _ = QFileDialog.getOpenFileName(
            self, "Choose a texture", "", "Images (*.png *.jpg *.jpeg *.webp *.bmp *.tga *.tif *.tiff)"
        )
        if path:
            self._context.edit(
                lambda: materials.change(self._context.store, self.primitives(), texture=load_texture(path))
            )

    def show_node(self, node: int) -> bool:
        """Lists the node's ranges. One that this frame leaves out is shown with the state that it would have."""
        self._queue = queue = self._context.queue.as_if_drawn(node)
        numbers = np.unique(queue.range).tolist()
        kept = max(self.chooser.currentIndex(), 0) if node == self._node else 0
        self._node, self.is_editable = node, False
        self.chooser.clear()
        for number in numbers:
            at = int(np.argmax(queue.range == number))
            name = printable(queue.material(at).name) or "unnamed"
            self.chooser.addItem(f"{number}: {name} ({PASSES[queue.render_pass[at]]})", number)
        self.chooser.setCurrentIndex(min(kept, len(numbers) - 1))
        self.form.setRowVisible(self.chooser, len(numbers) > 1)
        self.heading.setText("Range" if len(numbers) == 1 else counted(len(numbers), "range"))
        if numbers:
            self._show_range()
        return bool(numbers)

    def _show_range(self) -> None:
        queue, store = self._queue, self._context.store
        rows = np.flatnonzero(queue.range == self.chooser.currentData()).tolist()
        mesh, material = queue.mesh(rows[0]), queue.material(rows[0])
        frame = list_unsorted(queue, self._context.camera.view.engine)
        draws = frame.only(np.isin(frame.rows, rows))
        states = [draws.states[at] for at in draws.state_index.tolist()]
        # An engine may draw a range several times, each in its own way.
        described = {
            "pass": [draws.passes[at].name for at in draws.pass_index.tolist()],
            "blend": [describe_blend(each.blend) for each in states],
            "depth": [describe_depth(each) for each in states],
            "culling": [
                describe_culling(each.cull, queue.transforms.mirrored[queue.transform[rows[0]]]) for each in states
            ],
        }
        facts = {name: ", then ".join(dict.fromkeys(texts)) for name, texts in described.items()} | {
            "geometry": f"{counted(len(mesh.indices) // mesh.topology, TOPOLOGY_NAMES[mesh.topology])}, "
            + counted(len(mesh.positions), "vertex", "vertices"),
        }
        for name, text in facts.items():
            self.facts[name].setText(text)
        # Primitive instances past `lasting` were made by a draw_self() hook for this frame, and cannot be edited.
        own = queue.primitive[rows[0]] < queue.primitives.lasting
        users = len(materials.users(store, int(queue.primitives.material[queue.primitive[rows[0]]]))) if own else 0
        shared = (
            f"shared by {counted(users, 'object')}" if users > 1 else "used only here" if own else "from draw_self()"
        )
        name = self.fontMetrics().elidedText(printable(material.name), Qt.TextElideMode.ElideMiddle, NAME_WIDTH)
        self.sharing.setText(f"'{name or 'unnamed'}', {shared}")
        self.sharing.setToolTip(tip(printable(material.name)))
        self.unique.setVisible(users > 1)
        self.is_editable = bool(own)
        self.editor.setEnabled(self.is_editable)
        self.mode.setCurrentIndex(ALPHA_MODES.index(material.alpha_mode))
        self.color.show_color(material.color)
        self.alpha.show_value(material.color[3])
        applies = {
            "alpha_cutoff": material.alpha_mode == "mask",
            "metallic": not material.unlit and material.specular is None,
            "roughness": not material.unlit,
            "transmission": not material.unlit or material.transmission > 0,
        }
        for name, field in self.numbers.items():
            field.show_value(getattr(material, name))
            self.editor.form.setRowVisible(field, applies[name])
        for name, box in self.flags.items():
            box.setChecked(getattr(material, name))
        if fixed_by_pass := BLENDED not in queue.render_pass[rows]:
            self.flags["depth_write"].setChecked(any(each.depth_write for each in states))
        self._grey_out(fixed_by_pass)
        self.swatch.setPixmap(
            _swatches(material.texture.image, self.devicePixelRatioF()) if material.texture else QPixmap()
        )
        for part in (self.swatch, self.remove):
            part.setVisible(material.texture is not None)
        style = Qt.ToolButtonStyle
        self.choose.setToolButtonStyle(style.ToolButtonIconOnly if material.texture else style.ToolButtonTextBesideIcon)
        lines = [
            f"{title}: {describe_image(texture.image)}"
            for title, texture in zip(MAP_TITLES, material.maps, strict=True)
            if texture
        ]
        if material.transmission > 0:
            lines.append(TRANSMISSION)
        self.maps.setText("\n".join(lines))
        self.form.setRowVisible(self.maps, bool(self.maps.text()))

    def _grey_out(self, depth_write_is_fixed: bool) -> None:
        why = why_ignored(self._context, "Additive, Depth write and Overlay")
        self.ignored.setText(why)
        self.editor.form.setRowVisible(self.ignored, bool(why))
        cast(QStandardItemModel, self.mode.model()).item(ALPHA_MODES.index("additive")).setEnabled(not why)
        self.flags["overlay"].setEnabled(not why)
        self.flags["depth_write"].setEnabled(not (why or depth_write_is_fixed))
