"""The inspector's sections on a node's transform, camera, light and extras."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtWidgets import QPlainTextEdit, QPushButton

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.edit import transform_edits
from okeditor.core.errors import EditError
from okeditor.core.render.guides import grid_spacing
from okeditor.core.scene.object import handle
from okeditor.core.store.store import EntryTable
from okeditor.ui.inspector.fields import ColorButton, NumberField, Section
from okeditor.ui.widgets.basic import fixed_font, label, row, tip

MAX_EXTRAS_CHARACTERS = 200_000
FIELD_TIPS = {"near": "Nothing nearer than this is drawn.", "far": "Nothing further than this is drawn."}
LIGHTING = "Strong lights dim the studio light and lower the exposure. Nothing casts a shadow."


class TransformSection(Section):
    def __init__(self, context: DocumentContext) -> None:
        super().__init__("Transform")
        self._context = context
        self.fields: list[NumberField] = []
        steps = (lambda: grid_spacing(context.camera.view) / 50, lambda: 0.5, lambda: 0.01)
        for title, step in zip(("Position", "Rotation", "Scale"), steps, strict=True):
            for axis in "XYZ":
                self.fields.append(NumberField(context, f"{title} {axis}", partial(self._set, len(self.fields)), step))
            self.form.addRow(f"{title} °" if title == "Rotation" else title, row(*self.fields[-3:]))
        self.world = label(role="hint", wrap=True)
        self.form.addRow(self.world)

    def _set(self, which: int, value: float) -> None:
        transform_edits.set_component(self._context.store, self._context.selection.nodes, which, value)

    def show_node(self, node: int) -> bool:
        context, snapshot = self._context, self._context.queue.snapshot
        values = transform_edits.components(context.store, context.selection.nodes)
        # `values` has a row of nine components for each selected node. A field is blank where they differ.
        for field, last, spread in zip(self.fields, values[-1].tolist(), np.ptp(values, axis=0), strict=True):
            field.show_value(last if spread < 1e-9 else None)
        origin = ", ".join(f"{round(each, 9) + 0.0:.5g}" for each in snapshot.transforms.matrix[node, :3, 3])
        mirrored = " Mirrored." if snapshot.transforms.mirrored[node] else ""
        skinned = " Its joints place it: glTF ignores this transform." if node in context.store.data.skins else ""
        self.world.setText(f"In the world at {origin}.{mirrored}{skinned}")
        return True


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
