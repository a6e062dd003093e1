"""The inspector's sections on a node's transform, camera, light and extras."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from PySide6.QtWidgets import QPlainTextEdit, QPushButton

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.arrays import Array
from okeditor.core.edit import dimensions, transform_edits
from okeditor.core.errors import EditError
from okeditor.core.render.guides import grid_spacing
from okeditor.core.scene.object import handle
from okeditor.core.store.store import EntryTable
from okeditor.ui.inspector.fields import ColorButton, NumberField, Section
from okeditor.ui.state.background import Background
from okeditor.ui.widgets.basic import IconButton, fixed_font, label, row, timer, tip, widget_with
from okeditor.ui.widgets.elided import ElidedLabel

MAX_EXTRAS_CHARACTERS = 200_000
# A selection with more nodes or vertices than this is measured on the worker.
MEASURED_AT_ONCE, VERTICES_AT_ONCE = 500, 50_000
MEASURING, LEAST_SIZE = "sizes", 1e-6
FIELD_TIPS = {"near": "Nothing nearer than this is drawn.", "far": "Nothing further than this is drawn."}
LIGHTING = "Strong lights dim the studio light and lower the exposure. Nothing casts a shadow."


class TransformSection(Section):
    """`fields` are the position, the rotation and the scale, and `sizes` the sides of the box around the subtree."""

    def __init__(self, context: DocumentContext, background: Background) -> None:
        super().__init__("Transform")
        self._context, self._background = context, background
        self.fields: list[NumberField] = []
        self.linked = IconButton("link-variant-off", "Keep the proportions", self._show_link)
        self.linked.setToolTip(tip("Keep the proportions", "A new scale or size changes all three axes alike."))
        self.linked.setCheckable(True)
        self.linked.setStyleSheet("padding: 1px")
        steps = (self._length_step, lambda: 0.5, lambda: 0.01)
        for title, step in zip(("Position", "Rotation", "Scale"), steps, strict=True):
            for axis in "XYZ":
                self.fields.append(NumberField(context, f"{title} {axis}", partial(self._set, len(self.fields)), step))
        self.sizes = [
            NumberField(context, f"Size {axis}", partial(self._set_size, at), self._length_step, (LEAST_SIZE, np.inf))
            for at, axis in enumerate("XYZ")
        ]
        self.form.addRow("Position", row(*self.fields[:3]))
        self.form.addRow("Rotation °", row(*self.fields[3:6]))
        self.form.addRow(widget_with(row(label("Scale"), None, self.linked)), row(*self.fields[6:]))
        self.add_row("Size", row(*self.sizes), "With its descendants, along its own axes, in the world's units.")
        self.world = ElidedLabel(role="hint")
        self.form.addRow(self.world)
        for first, second in pairwise([*self.fields[:6], self.linked, *self.fields[6:], *self.sizes]):
            self.setTabOrder(first, second)
        self._measured: tuple[object, ...] = ()
        self._waiting: Callable[[Checkpoint], Array] | None = None
        self._pause = timer(self, 100, self._measure_on_worker)
        context.scene_changed.connect(lambda: setattr(self, "_measured", ()))

    def _length_step(self) -> float:
        return grid_spacing(self._context.camera.view) / 50

    def _show_link(self) -> None:
        self.linked.show_icon("link-variant" if self.linked.isChecked() else "link-variant-off")

    def _set(self, which: int, value: float) -> None:
        store, nodes = self._context.store, self._context.selection.nodes
        if which >= 6 and self.linked.isChecked():
            transform_edits.set_linked_scale(store, nodes, which - 6, value)
        else:
            transform_edits.set_component(store, nodes, which, value)

    def _set_size(self, axis: int, value: float) -> None:
        dimensions.set_size(self._context.store, self._context.selection.nodes, axis, value, self.linked.isChecked())

    def show_node(self, node: int) -> bool:
        context, snapshot = self._context, self._context.queue.snapshot
        _show_shared(self.fields, transform_edits.components(context.store, context.selection.nodes), 1e-9)
        self._follow_sizes()
        origin = ", ".join(f"{round(each, 9) + 0.0:.5g}" for each in snapshot.transforms.matrix[node, :3, 3])
        mirrored = "Mirrored. " if snapshot.transforms.mirrored[node] else ""
        skinned = "Its joints place it: glTF ignores this transform. " if node in context.store.data.skins else ""
        self.world.setText(f"{skinned}{mirrored}In the world at {origin}.")
        return True

    def _follow_sizes(self) -> None:
        """Shows the authored sizes. Those of a heavy selection come from the worker, once edits have paused."""
        snapshot, selected = self._context.store.snapshot(), self._context.selection.nodes
        selection = selected.tobytes()
        old, self._measured = self._measured, (selection, snapshot.tree, snapshot.transforms, snapshot.primitives)
        if old == self._measured:
            return
        self._waiting = None
        self._background.cancel(MEASURING)

        def measure(checkpoint: Checkpoint) -> Array:
            return dimensions.sizes(snapshot, snapshot.tree.outermost(selected), checkpoint)

        if snapshot.tree.size[selected].sum() <= MEASURED_AT_ONCE:
            own = dimensions.primitives_under(snapshot, selected)[0]
            if snapshot.primitives.vertex_count[own].sum() <= VERTICES_AT_ONCE:
                return self._show_sizes(measure(never_cancelled))
        if old[:1] != (selection,):
            for field in self.sizes:
                field.show_value(None, "…")
        self._waiting = measure
        self._pause.start()

    def _measure_on_worker(self) -> None:
        measure, self._waiting = self._waiting, None
        if measure:
            self._background.compute(MEASURING, measure, self._show_sizes)

    def _show_sizes(self, sizes: Array) -> None:
        _show_shared(self.sizes, sizes, dimensions.FLAT * sizes.max())


def _show_shared(fields: list[NumberField], values: Array, tolerance: float) -> None:
    """`values` has a row for each selected node, and a column for each field. A field is blank where they differ."""
    for field, column in zip(fields, values.T, strict=True):
        field.show_value(float(column[-1]) if np.ptp(column) <= tolerance else None)


class _RecordSection(Section):
    """Edits the fields of a node's entry in one of the store's tables.

    `numbers` has each field's title and its step for one pixel of a drag. A step of 0 means 1% of the value.
    """

    unset = "fitted"

    def __init__(
        self, context: DocumentContext, title: str, table: EntryTable, numbers: dict[str, tuple[str, float]]
    ) -> None:
        super().__init__(title)
        self._context, self._table = context, table
        self._sizes = dict.fromkeys(numbers, 1.0)
        self.fields = {
            name: NumberField(context, text, partial(self._set, name), partial(self._step, name, step), (step, np.inf))
            for name, (text, step) in numbers.items()
        }
        for name, field in self.fields.items():
            self.add_row(numbers[name][0], field, FIELD_TIPS.get(name, ""))

    def _step(self, name: str, fixed: float) -> float:
        return fixed or self._sizes[name] / 100

    def _set(self, name: str, value: object) -> None:
        store = self._context.store
        with store.edit(f"Set {name.replace('_', ' ')}"):
            for node in getattr(store.data, self._table).keys() & self._context.selection.nodes.tolist():
                store.put_entry(self._table, node, replace(getattr(store.data, self._table)[node], **{name: value}))

    def show_node(self, node: int) -> bool:
        record = getattr(self._context.store.data, self._table).get(node)
        for name, field in self.fields.items() if record else ():
            field.show_value(getattr(record, name), self.unset)
            if not field.hasFocus():
                self._sizes[name] = getattr(record, name) or 1.0
        return record is not None


class CameraSection(_RecordSection):
    def __init__(self, context: DocumentContext) -> None:
        numbers = {
            "fov": ("Field of view °", 0.25),
            "ortho_height": ("Height", 0.05),
            "near": ("Near", 0.01),
            "far": ("Far", 1.0),
        }
        super().__init__(context, "Camera", "lenses", numbers)
        button = QPushButton("Look through it")
        button.clicked.connect(lambda: context.camera.look_through(context.selection.current))
        self.form.addRow(button)

    def show_node(self, node: int) -> bool:
        if lens := self._context.store.data.lenses.get(node):
            self.form.setRowVisible(self.fields["fov"], not lens.ortho_height)
            self.form.setRowVisible(self.fields["ortho_height"], bool(lens.ortho_height))
        return super().show_node(node)


class LightSection(_RecordSection):
    unset = "no limit"

    def __init__(self, context: DocumentContext) -> None:
        numbers = {
            "intensity": ("Intensity", 0),
            "range": ("Range", 0),
            "cone": ("Cone °", 0.25),
            "inner_cone": ("Inner cone °", 0.25),
        }
        super().__init__(context, "Light", "lights", numbers)
        self.fields["intensity"].setToolTip(tip("Intensity", "In candela, or in lux for a directional light."))
        self.fields["range"].setToolTip(tip("Range", "Nothing further away is lit. 0 means no limit."))
        self.color = ColorButton("Light colour", lambda color: context.edit(lambda: self._set("color", color)))
        self.form.addRow("Colour", self.color)
        self.form.addRow(label(LIGHTING, "hint", wrap=True))

    def _set(self, name: str, value: object) -> None:
        super()._set(name, None if name == "range" and value == 0 else value)

    def show_node(self, node: int) -> bool:
        if light := self._context.store.data.lights.get(node):
            self.heading.setText(f"{light.type.capitalize()} light")
            self.color.show_color(light.color)
            self.form.setRowVisible(self.fields["range"], light.type != "directional")
            for name in ("cone", "inner_cone"):
                self.form.setRowVisible(self.fields[name], light.type == "spot")
        return super().show_node(node)


class ExtrasSection(Section):
    def __init__(self, context: DocumentContext) -> None:
        super().__init__("Extras", "Your own data, saved with the object as JSON.")
        self._context = context
        self._shown: tuple[int, object] | None = None
        self.text, self.apply = QPlainTextEdit(), QPushButton("Apply to the selection")
        self.text.setAccessibleName("Extras, as JSON")
        self.text.setPlaceholderText('JSON, such as {"team": "red"}')
        self.text.setFont(fixed_font())
        self.text.setTabChangesFocus(True)
        self.text.setFixedHeight(84)
        self.text.modificationChanged.connect(self.apply.setEnabled)
        self.apply.clicked.connect(self.commit)
        self.form.addRow(self.text)
        self.form.addRow(self.apply)
        context.scene_changed.connect(lambda: setattr(self, "_shown", None))

    def commit(self) -> None:
        if self.text.document().isModified():
            self._context.edit(self._set)

    def _set(self) -> None:
        try:
            extras = json.loads(self.text.toPlainText().strip() or "null")
        except (ValueError, RecursionError) as error:
            raise EditError(f"The extras are not JSON: {error}") from None
        self.text.document().setModified(False)
        with self._context.store.edit("Set extras"):
            for node in self._context.selection.nodes.tolist():
                handle(self._context.store, node).extras = extras

    def show_node(self, node: int) -> bool:
        extras = self._context.store.data.extras.get(node)
        if self._shown != (node, extras):
            self._shown, text = (
                (node, extras),
                "" if extras is None else json.dumps(extras, indent=2, ensure_ascii=False),
            )
            self.text.setReadOnly(len(text) > MAX_EXTRAS_CHARACTERS)
            self.text.setPlainText("Too long to edit here: use Python." if self.text.isReadOnly() else text)
            self.apply.setEnabled(False)
        return True
