"""The inspector's sections on a node's kind, motion and rules."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import numpy as np
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLineEdit, QMenu, QPushButton, QSizePolicy, QWidget

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.text import printable
from okeditor.core.data.traits import RECORD_OF_KIND, Traits
from okeditor.core.edit import properties
from okeditor.core.render.guides import grid_spacing
from okeditor.core.traversal.rules import area_of
from okeditor.ui.inspector.fields import Choice, NumberField, Section, check_box, why_ignored
from okeditor.ui.widgets.basic import add_checkable, label, menu_text, row, tip

WITHOUT_GEOMETRY = ("trigger", "sound")
HINTS = {
    "terrain": "Changing these makes its mesh anew.",
    "sky": "It surrounds the eye and draws first, so its position and size do not matter.",
    "billboard": "Its front, +Z, turns to the eye.",
    "emitter": "Each particle is a copy of its range. The same seed and time give the same particles.",
    "fog": "It fills the box around its range. The material's alpha is what a look straight through covers.",
    "trigger": "Its scale is its size. The Motion panel logs who enters and leaves while the scene plays.",
    "sound": "A marker for the game: the editor plays no audio.",
}
SEES_TIP = "The other areas that are drawn while the viewer is inside this one."
UNITS = {"rate": "Rate /s", "life": "Life s", "spread": "Spread °"}


class _TraitSection(Section):
    """`what` names its traits in a sentence. Its rows from `ignored` on are greyed out if the engine ignores those."""

    def __init__(self, context: DocumentContext, title: str, what: str, *other_rows: QWidget) -> None:
        super().__init__(title)
        self._context, self._what, self.ignored = context, what, label(role="hint", wrap=True)
        self._always = (self.heading, *other_rows, self.ignored)
        for each in self._always[1:]:
            self.form.addRow(each)

    def _grey_out(self) -> None:
        self.ignored.setText(why := why_ignored(self._context, self._what))
        self.form.setRowVisible(self.ignored, bool(why))
        for each in self.children():
            if isinstance(each, QWidget) and each not in self._always:
                each.setEnabled(not why)

    def _traits(self, node: int) -> Traits:
        return self._context.store.snapshot().traits.of(node)

    def _set(self, name: str, change: Callable[[Any], Any]) -> None:
        """Sets a trait on every selected node. `change` makes each new value from the old one."""
        store, nodes = self._context.store, self._context.selection.nodes.tolist()
        new = [change(getattr(self._traits(node), name)) for node in nodes]
        with store.edit(f"Set {name.replace('_', ' ')}"):
            for node, value in zip(nodes, new, strict=True):
                properties.set_traits(store, [node], **{name: value})

    def _set_field(self, name: str, field: str, value: object) -> None:
        self._set(name, lambda old: old and {field: value})

    def _text(self, name: str, field: str, title: str) -> QLineEdit:
        box = QLineEdit()
        box.setAccessibleName(title)

        def commit() -> None:
            if box.isModified():
                box.setModified(False)
                self._context.edit(partial(self._set_field, name, field, box.text()))

        box.editingFinished.connect(commit)
        self._context.commit_typing.connect(commit)
        return box

    def _vector(self, title: str, apply: Callable[[int, float], None], step: Callable[[], float]) -> list[NumberField]:
        return [
            NumberField(self._context, f"{title} {axis}", partial(apply, at), step) for at, axis in enumerate("XYZ")
        ]

    def _length_step(self) -> float:
        return grid_spacing(self._context.camera.view) / 50


def _with(vector: tuple[float, ...] | None, at: int, value: float) -> list[float]:
    """Returns the vector with one component replaced."""
    return [value if axis == at else old for axis, old in enumerate(vector or (0, 0, 0))]


def _show(widget: QWidget, value: Any) -> None:
    if isinstance(widget, NumberField):
        widget.show_value(value, "no limit")
    elif isinstance(widget, QCheckBox):
        widget.setChecked(bool(value))
    elif isinstance(widget, QLineEdit) and not widget.isModified():
        widget.setText(value)


class KindSection(_TraitSection):
    """Its fields are made from the kinds' records, so a new kind needs only an entry in HINTS."""

    def __init__(self, context: DocumentContext) -> None:
        super().__init__(context, "Kind", "kinds of object")
        self._kinds: list[str] = []
        self.kind, self.hint = Choice("Kind", self._choose), label(role="hint", wrap=True)
        self.add_row("Acts as", self.kind, "What the engine does with it. Other viewers show its plain mesh.")
        self.fields: dict[tuple[str, str], QWidget] = {}
        for kind, record in RECORD_OF_KIND.items():
            for field in msgspec.structs.fields(record):
                title = UNITS.get(field.name, field.name.capitalize())
                self.fields[kind, field.name] = self._field(kind, field.name, title, field.default)
                self.form.addRow("" if isinstance(field.default, bool) else title, self.fields[kind, field.name])
        self.form.addRow(self.hint)

    def _field(self, kind: str, name: str, title: str, default: object) -> QWidget:
        context, apply = self._context, partial(self._set_field, kind, name)
        if isinstance(default, bool):
            return check_box(title, "It turns about its own Y only.", lambda on: context.edit(partial(apply, on)))
        if isinstance(default, int):
            return NumberField(context, title, lambda value: apply(round(value)), lambda: 0.2, (1, math.inf))
        if isinstance(default, float):
            return NumberField(context, title, apply, lambda: max(default / 100, 0.01))
        return self._text(kind, name, title)

    def _choose(self, at: int) -> None:
        context, chosen = self._context, [None, *self._kinds][at]
        traits = {kind: dict[str, object]() if kind == chosen else None for kind in RECORD_OF_KIND}

        def command() -> None:
            with context.store.edit("Set kind"):
                properties.set_traits(context.store, context.selection.nodes.tolist(), **traits)

        context.edit(command)

    def show_node(self, node: int) -> bool:
        self._grey_out()
        store, traits = self._context.store, self._traits(node)
        bare = not store.data.primitives_of(node)
        kinds = [kind for kind in RECORD_OF_KIND if (kind in WITHOUT_GEOMETRY) == bare or kind == traits.kind]
        if kinds != self._kinds:
            self._kinds = kinds
            self.kind.clear()
            self.kind.addItems(["Plain", *map(str.capitalize, kinds)])
        self.kind.setCurrentIndex(kinds.index(traits.kind) + 1 if traits.kind else 0)
        for (kind, name), widget in self.fields.items():
            self.form.setRowVisible(widget, kind == traits.kind)
            if kind == traits.kind:
                _show(widget, getattr(getattr(traits, kind), name))
        self.hint.setText(HINTS.get(traits.kind or "", ""))
        self.form.setRowVisible(self.hint, bool(traits.kind))
        return bool(traits.kind) or (node not in store.data.lenses and node not in store.data.lights)


class MotionSection(_TraitSection):
    def __init__(self, context: DocumentContext) -> None:
        super().__init__(context, "Motion, each second", "speed and spin")
        self.speed = self._vector("Speed", partial(self._set_axis, "speed", 1), self._length_step)
        self.spin = self._vector("Spin", partial(self._set_axis, "spin", math.radians(1)), lambda: 1.0)
        self.add_row("Speed", row(*self.speed), "Units a second, in its parent's space, while the scene plays.")
        self.add_row("Spin °", row(*self.spin), "Degrees of pitch, yaw and roll a second, while the scene plays.")

    def _set_axis(self, name: str, unit: float, at: int, value: float) -> None:
        self._set(name, lambda old: _with(old, at, value * unit))

    def show_node(self, node: int) -> bool:
        self._grey_out()
        traits = self._traits(node)
        values = [*(traits.speed or (0, 0, 0)), *np.degrees(traits.spin or (0, 0, 0)).tolist()]
        for field, value in zip(self.speed + self.spin, values, strict=True):
            field.show_value(value)
        return True


class RulesSection(_TraitSection):
    """`compute` is the button that samples which areas can be seen from each area."""

    def __init__(self, context: DocumentContext) -> None:
        visible = check_box("Visible", "Saved in the file, for this subtree.", self._set_visible)
        super().__init__(context, "Rules", "distances and areas", visible)
        self.visible = visible
        self.limits: dict[str, tuple[QCheckBox, NumberField]] = {}
        for name, title in (("draw_within", "Draw within"), ("step_within", "Step within")):
            box = check_box(title, "Only while its origin is this close to the viewer.", partial(self._limit, name))
            field = NumberField(context, title, partial(self._set_limit, name), self._length_step, (0, math.inf))
            self.limits[name] = box, field
            self._add_switched(box, field)
        self.area = check_box("Area", "From inside its box, only the areas that it sees are drawn.", self._make_area)
        self.name, self.sees, self._others = self._text("area", "name", "Area name"), QPushButton(), QMenu(self)
        self.sees.setAccessibleName("Areas that it sees")
        self.sees.setMenu(self._others)
        self._others.aboutToShow.connect(self._list_areas)
        self.box = {
            field: self._vector(f"Area {title}", partial(self._set_box, field), self._length_step)
            for field, title in (("center", "centre"), ("size", "size"))
        }
        self.pauses = check_box(
            "Pause while unseen",
            "It is not stepped either.",
            lambda on: context.edit(partial(self._set_field, "area", "pauses", on)),
        )
        self.compute = QPushButton("Compute visibility")
        self.compute.setToolTip(tip("Fills the list of every area, from a sample of views."))
        self.name.setPlaceholderText("its name")
        self._add_switched(self.area, self.name)
        self._area_rows: list[QWidget | QHBoxLayout] = [
            row(*self.box["center"]), row(*self.box["size"]), self.sees, self.pauses, self.compute,
        ]  # fmt: skip
        for title, each in zip(("Centre", "Size", "Sees", "", ""), self._area_rows, strict=True):
            self.add_row(title, each, SEES_TIP if each is self.sees else "")

    def _add_switched(self, box: QCheckBox, field: QWidget) -> None:
        """Adds a row whose label is the check box that switches its field on."""
        box.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)  # Level with its field.
        self.form.addRow(box, field)

    def _set_visible(self, visible: bool) -> None:
        context = self._context
        context.edit(lambda: properties.set_visible(context.store, context.selection.nodes.tolist(), visible))

    def _limit(self, name: str, on: bool) -> None:
        reach = float(f"{self._context.camera.view.distance * 1.5:.2g}")
        self._context.edit(lambda: self._set(name, lambda old: reach if on else None))

    def _set_limit(self, name: str, value: float) -> None:
        self._set(name, lambda old: value)

    def _make_area(self, on: bool) -> None:
        self._context.edit(lambda: self._set("area", lambda old: {} if on else None))

    def _set_box(self, field: str, at: int, value: float) -> None:
        self._set("area", lambda old: old and {field: _with(getattr(old, field), at, value)})

    def _list_areas(self) -> None:
        context, snapshot = self._context, self._context.store.snapshot()
        own, areas = area_of(snapshot, context.selection.current or 0), snapshot.traits.having("area")
        names = {area_of(snapshot, node).name for node in areas[context.queue.traversal.inside[areas]].tolist()} - {
            own.name
        }
        seen = names if own.sees is None else set(own.sees)
        self._others.clear()
        choices = [("Every area", own.sees is None, sorted(names) if own.sees is None else None)]
        choices += [(name, name in seen, sorted(seen ^ {name})) for name in sorted(names | seen)]
        for text, on, sees in choices:
            command = partial(self._set_field, "area", "sees", sees)
            add_checkable(self._others, printable(text), on, partial(context.edit, command))

    def show_node(self, node: int) -> bool:
        self._grey_out()
        traits = self._traits(node)
        self.visible.setChecked(node not in self._context.store.data.invisible)
        for name, (box, field) in self.limits.items():
            box.setChecked(getattr(traits, name) is not None)
            field.show_value(getattr(traits, name), "no limit")
        self.area.setChecked(traits.area is not None)
        self.name.setEnabled(traits.area is not None and self.area.isEnabled())
        _show(self.name, traits.area.name if traits.area else "")
        for each in self._area_rows:
            self.form.setRowVisible(each, traits.area is not None)
        if area := traits.area:
            for field, value in zip(self.box["center"] + self.box["size"], area.center + area.size, strict=True):
                field.show_value(value)
            names = "every area" if area.sees is None else printable(", ".join(area.sees)) or "no other area"
            self.sees.setText(menu_text(names if len(names) < 24 else f"{len(area.sees or ())} of the areas"))
            self.pauses.setChecked(area.pauses)
        return True
