"""The inspector's section on the current engine's settings. Its fields are made from the engine's declarations."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PySide6.QtWidgets import QApplication, QFormLayout, QPlainTextEdit, QWidget

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.arrays import Array
from okeditor.core.data.engine_settings import NO_SETTINGS, EngineSettings, Setting, Value
from okeditor.core.data.text import counted, printable
from okeditor.core.engines.registry import engine_named
from okeditor.core.scene import engine_settings
from okeditor.core.scene.settings_code import settings_code
from okeditor.ui.inspector.fields import Choice, NumberField, Section
from okeditor.ui.inspector.range_section import RangeSection
from okeditor.ui.widgets.basic import CodeView, IconButton, column, label, row, tip, widget_with

UNSET = "as the loader sets it"
# Where a name and its longest value need more pixels than this, names go above their fields.
ROW_WIDTH = 260
# Writing the code of more objects than this would slow every refresh. Copy still takes all of them.
SHOWN_OBJECTS = 50

Apply = Callable[[Value | None], None]


class _ChoiceField(Choice):
    def __init__(self, context: DocumentContext, setting: Setting, apply: Apply) -> None:
        self._values: list[Value | None] = [None, *(setting.kind if isinstance(setting.kind, tuple) else (True, False))]
        super().__init__(setting.name, lambda at: context.edit(partial(apply, self._values[at])))
        self.setPlaceholderText("mixed")
        self.addItems([UNSET, *(each if isinstance(each, str) else str(each).lower() for each in self._values[1:])])

    def show_values(self, values: set[Value | None]) -> None:
        self.setCurrentIndex(self._values.index(next(iter(values))) if len(values) == 1 else -1)


class _NumberField(QWidget):
    def __init__(self, context: DocumentContext, setting: Setting, apply: Apply) -> None:
        super().__init__()
        self._setting, self._apply = setting, apply
        step = 0.2 if setting.kind is int else 0.05
        self.number = NumberField(context, setting.name, self._set, lambda: step, setting.limits, partial(apply, None))
        self.unset = IconButton("close", f"Unset {setting.name}", lambda: context.edit(partial(apply, None)))
        self.setLayout(row(self.number, self.unset, grow=self.number))

    def _set(self, value: float) -> None:
        """A typed fraction is refused where a whole number is needed, but a drag passes through fractions."""
        is_whole = self._setting.kind is int and self.number.dragging
        self._apply(round(value) if is_whole else round(value, 10))

    def show_values(self, values: set[Value | None]) -> None:
        value = next(iter(values)) if len(values) == 1 else None
        self.number.show_value(None if value is None else float(value), UNSET if len(values) == 1 else "mixed")
        self.unset.setEnabled(values != {None})


class _OwnerForm(Section):
    """The fields of one engine for objects, or for materials."""

    def __init__(
        self, context: DocumentContext, declared: Sequence[Setting], apply: Callable[[str, Value | None], None]
    ) -> None:
        super().__init__("")
        self.heading.hide()
        self.title = label(role="strong", wrap=True)
        self.form.addRow(self.title)
        width = self.fontMetrics().horizontalAdvance
        values = [UNSET, *(value for each in declared if isinstance(each.kind, tuple) for value in each.kind)]
        if any(width(each.name) + max(map(width, values)) > ROW_WIDTH for each in declared):
            self.form.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapAllRows)
        self.fields: dict[Setting, _ChoiceField | _NumberField] = {}
        for setting in declared:
            kind = _NumberField if setting.kind in (int, float) else _ChoiceField
            field = self.fields[setting] = kind(context, setting, partial(apply, setting.name))
            field.setToolTip(tip(setting.meaning))
            self.add_row(setting.name, field, setting.meaning)

    def show_settings(self, title: str, engine: str, held: set[EngineSettings]) -> None:
        self.title.setText(title)
        for setting, field in self.fields.items():
            field.show_values({each.applied(engine, [setting], setting.owner).get(setting) for each in held})


class SettingsSection(Section):
    """It edits the selected objects that have ranges, and the same materials as the section on ranges."""

    def __init__(self, context: DocumentContext, ranges: RangeSection) -> None:
        super().__init__("", "They are saved with the model, and the frame and its verdict follow them.")
        self._context, self._ranges = context, ranges
        self.forms: dict[tuple[str, str], _OwnerForm] = {}  # By engine and owner. Each is made when first needed.
        self.hint, self._holder = label(role="hint", wrap=True), column()
        self.code = CodeView("The code that applies these settings")
        self.code.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.copy = IconButton("content-copy", "Copy the code", self._copy, show_text=True)
        self._code_part = widget_with(column(self.code, row(self.copy, None)))
        for part in (self.hint, widget_with(self._holder), self._code_part):
            self.form.addRow(part)
        ranges.chooser.activated.connect(lambda at: self._show())

    @property
    def _engine(self) -> str:
        return self._context.camera.view.engine

    def _nodes(self) -> Array:
        selected = self._context.selection.nodes
        return selected[self._context.store.data.nodes.primitive_count[selected] > 0]

    def _set(self, engine: str, owner: str, name: str, value: Value | None) -> None:
        store = self._context.store
        if owner == "object":
            engine_settings.set_on_objects(store, self._nodes().tolist(), engine, {name: value})
        else:
            engine_settings.set_on_materials(store, self._ranges.primitives(), engine, {name: value})

    def _copy(self) -> None:
        self._context.commit_typing.emit()
        QApplication.clipboard().setText(settings_code(self._context.store, self._engine, self._nodes()))

    def show_node(self, node: int) -> bool:
        applies = bool(engine_named(self._engine).settings) and self._ranges.is_editable
        if applies:
            self._show()
        return applies

    def _show(self) -> None:
        store, engine, nodes = self._context.store, engine_named(self._engine), self._nodes()
        self.heading.setText(f"{engine.title} settings")
        self.hint.setText("No loader reads these from the file: your game's code must apply them.")
        table = store.snapshot().engine_settings
        ids = np.unique(store.playback.shown_materials(self._ranges.primitives())).tolist()
        materials = [store.data.materials[each] for each in ids]
        name = printable(materials[0].name[:40]) or "unnamed"
        shown = {
            "object": (
                "This object, without its children" if len(nodes) == 1 else counted(len(nodes), "object"),
                {table.get(node, NO_SETTINGS) for node in nodes.tolist()},
            ),
            "material": (
                f"The material '{name}'" if len(ids) == 1 else counted(len(ids), "material"),
                {each.engine_settings for each in materials},
            ),
        }
        for owner, (title, held) in shown.items():
            if (engine.name, owner) not in self.forms:
                declared = [each for each in engine.settings if each.owner == owner]
                form = _OwnerForm(self._context, declared, partial(self._set, engine.name, owner))
                self._holder.addWidget(self.forms.setdefault((engine.name, owner), form))
            self.forms[engine.name, owner].show_settings(title, engine.name, held)
        for (name, _), form in self.forms.items():
            form.setVisible(name == engine.name and bool(form.fields))
        code = settings_code(store, engine.name, nodes[:SHOWN_OBJECTS])
        has_more = len(nodes) > SHOWN_OBJECTS
        rest = f"Copy has the code of all {len(nodes):,} objects." if has_more else ""
        self.code.show_text(code + rest, to_end=False)
        self.form.setRowVisible(self._code_part, bool(code) or has_more)
