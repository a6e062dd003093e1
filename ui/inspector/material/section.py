"""The inspector's editors of one material, or of several at once."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from PySide6.QtGui import QStandardItemModel
from PySide6.QtWidgets import QMenu, QWidget

from okeditor.core.data import undrawn
from okeditor.core.data.arrays import Array
from okeditor.core.data.material import ALPHA_MODES, MAPS, Material, absorption, split_emission
from okeditor.core.data.text import counted, printable
from okeditor.core.edit import materials
from okeditor.ui.inspector.fields import Choice, ColorButton, NumberField, Section, check_box, why_ignored
from okeditor.ui.inspector.folding import FoldHeader
from okeditor.ui.inspector.material.map_row import MapRow
from okeditor.ui.inspector.material.mixed import common, show_choice, show_color, show_flag
from okeditor.ui.inspector.material.name_button import NameButton
from okeditor.ui.inspector.material.undrawn_factors import UndrawnFactors
from okeditor.ui.materials.commands import MaterialCommands
from okeditor.ui.widgets.basic import IconButton, label, menu_button, row, tip, widget_with
from okeditor.ui.widgets.elided import ElidedLabel
from okeditor.ui.workspace import Workspace

MODE_TIP = "Opaque ignores alpha. Mask cuts holes and needs no sorting. Blend is see-through. Additive glows."
# For each map in the order of MAPS, its title and what is read from it.
MAP_WORDS = (
    ("Colour", "The base colour, with alpha."),
    ("Metal, rough", "Roughness in green, and metallic in blue."),
    ("Normal", "Normals in tangent space, with green up."),
    ("Occlusion", "Ambient occlusion in red."),
    ("Emission", "It multiplies the emission's colour."),
    ("Transmission", "Transmission in red."),
    ("Spec, gloss", "The specular colour, and glossiness in alpha."),
    ("Thickness", "The volume's thickness in green."),
)
NUMBERS = {
    "alpha_cutoff": ("Cut-off", "A masked surface has holes where its alpha is below this."),
    "metallic": ("Metallic", "1 for a metal, and 0 for anything else."),
    "roughness": ("Roughness", "0 is as smooth as a mirror."),
    "transmission": ("Transmission", "1 for clear glass."),
    "normal_scale": ("Normal scale", "How strongly the normal map tilts the surface."),
    "occlusion_strength": ("Strength", "How much of the occlusion map is applied."),
}
# glTF keeps these factors with their maps.
MAP_FACTORS = {"normal_texture": "normal_scale", "occlusion_texture": "occlusion_strength"}
FLAGS = {
    "double_sided": ("Double-sided", "Back faces are drawn too."),
    "depth_write": ("Depth write", "A blended range also writes depth. Opaque ranges always do."),
    "overlay": ("Overlay", "Drawn last, over everything, with no depth test."),
    "unlit": ("Unlit", "Shown in its own colour, without light."),
}
# Which materials a factor or a map has any effect on. The others apply to all.
APPLIES: dict[str, Callable[[Material], bool]] = {
    "alpha_cutoff": lambda each: each.alpha_mode == "mask",
    "metallic": lambda each: not each.unlit and each.specular is None,
    "roughness": lambda each: not each.unlit,
    "transmission": lambda each: not each.unlit or each.transmission > 0,
    "normal_scale": lambda each: each.normal_texture is not None,
    "occlusion_strength": lambda each: each.occlusion_texture is not None,
    "specular": lambda each: each.specular is not None,
    "absorption": lambda each: each.transmission > 0,
    "metallic_roughness_texture": lambda each: each.specular is None,
    "specular_glossiness_texture": lambda each: each.specular is not None,
    "thickness_texture": lambda each: any(each.absorption),
    **dict.fromkeys(undrawn.FACTORS, undrawn.may_have_factors),
}


def _among(name: str, shown: Sequence[Material]) -> Sequence[Material]:
    return list(filter(APPLIES[name], shown)) if name in APPLIES else shown


class MaterialSection(Section):
    """A subclass says which primitive instances it is about.

    An input shows and edits those of the materials that it applies to. With none it is greyed out, and keeps its
    place, so that no other moves.
    """

    def __init__(self, workspace: Workspace, *above: QWidget) -> None:
        super().__init__("Material", "An edit reaches every object that shares the material.")
        self._context = workspace.context
        commands = MaterialCommands(workspace, self.primitives)
        assign, new, duplicate = commands.on_objects()
        self.name, self.sharing = NameButton("Material", assign.run, has_arrow=True), ElidedLabel("hint")
        self.unique = IconButton("content-duplicate", "Make it unique: part it from the other objects", duplicate.run)
        menu = QMenu(self)
        self.more = menu_button("dots-horizontal", "More on this material", menu)
        self.more.setProperty("role", "menu")
        for action in (assign, new, duplicate, *commands.on_materials()):
            menu.addAction(action.text, action.run)
        self.editor = Section()
        for part in (*above, self.editor):
            self.form.addRow(part)
        self.editor.form.addRow(row(self.name, self.unique, self.more, grow=self.name))
        self.editor.form.addRow(self.sharing)
        self._add_factors()
        self.editor.form.addRow(label("Maps", "heading"))
        self.map_rows: dict[str, MapRow] = {}
        for name, (title, explanation) in zip(MAPS, MAP_WORDS, strict=True):
            made = self.map_rows[name] = MapRow(workspace, name, title, partial(self._ids, name))
            self.editor.add_row(title, made, explanation)
            self.editor.form.addRow(made.holder)
            if name in MAP_FACTORS:
                self._add_number(MAP_FACTORS[name])
        self.undrawn: UndrawnFactors | None = None  # It is made when it is first unfolded.
        self._shown: Sequence[Material] = ()
        self.undrawn_header = FoldHeader("Saved, but not drawn")
        self.undrawn_header.setToolTip(tip("The factors of extensions such as clearcoat, sheen and iridescence."))
        self.undrawn_header.toggled.connect(self._show_undrawn)
        self.editor.form.addRow(self.undrawn_header)
        self.ignored = label(role="hint", wrap=True)
        self.editor.form.addRow(self.ignored)

    def _add_factors(self) -> None:
        context, editor = self._context, self.editor

        def color(name: str, apply: Callable[[tuple[float, ...]], object]) -> ColorButton:
            return ColorButton(name, lambda value: context.edit(lambda: apply(value)))

        self.mode = Choice("Alpha mode", lambda index: self._edit("alpha_mode", ALPHA_MODES[index]))
        self.mode.addItems([mode.capitalize() for mode in ALPHA_MODES])
        self.color = color("Colour", partial(self._set_color, slice(3)))
        self.alpha = NumberField(context, "Alpha", partial(self._set_color, 3), lambda: 0.005, (0, 1))
        self.numbers = {
            name: NumberField(
                context, title, partial(self._set, name), lambda: 0.005, (-10, 10) if name == "normal_scale" else (0, 1)
            )
            for name, (title, _) in NUMBERS.items()
        }
        self.flags = {name: check_box(*words, partial(self._edit, name)) for name, words in FLAGS.items()}
        self.emission = color("Emission", lambda value: materials.set_emission(context.store, self._ids(), value))
        self.strength = NumberField(context, "Emission strength", self._set_strength, lambda: 0.02, (0, math.inf))
        self.specular = color("Specular colour", partial(self._set, "specular"))
        self.tint = color("Volume tint", lambda value: self._set("absorption", absorption(1, 1, value)))
        self.tint.setToolTip(tip("The volume's tint: what is left of white light after the glass's thickness."))

        cutoff, transmission = self.numbers["alpha_cutoff"], self.numbers["transmission"]
        cutoff_label = label("Cut-off", tooltip=NUMBERS["alpha_cutoff"][1])
        editor.add_row("Mode", modes := row(self.mode, cutoff_label, cutoff), MODE_TIP)
        modes.setStretchFactor(self.mode, 2)
        modes.setStretchFactor(cutoff, 1)
        alpha_label = label("Alpha", tooltip="1 hides what is behind it, and 0 cannot be seen.")
        editor.add_row("Colour", row(self.color, alpha_label, self.alpha, grow=self.alpha))
        flags = list(self.flags.values())
        for pair in (flags[:2], flags[2:]):
            editor.form.addRow(widget_with(row(*pair)))
        self._add_number("metallic")
        self._add_number("roughness")
        editor.add_row("Specular", self.specular, "The colour of reflections, in a specular-glossiness material.")
        times = label("\N{MULTIPLICATION SIGN}", tooltip="The emission's strength.")
        editor.add_row(
            "Emission", row(self.emission, times, self.strength, grow=self.strength), "The light it gives off."
        )
        editor.add_row("Transmission", row(transmission, self.tint, grow=transmission), NUMBERS["transmission"][1])

    def _add_number(self, name: str) -> None:
        title, explanation = NUMBERS[name]
        self.editor.add_row(title, self.numbers[name], explanation)

    def primitives(self) -> Array:
        raise NotImplementedError

    def _ids(self, applying: str = "") -> list[int]:
        store, applies = self._context.store, APPLIES.get(applying, bool)
        return [each for each in materials.shown_by(store, self.primitives()) if applies(store.data.materials[each])]

    def _set(self, name: str, value: Any) -> None:
        materials.change_materials(self._context.store, self._ids(name), **{name: value})

    def _edit(self, name: str, value: Any) -> None:
        self._context.edit(lambda: self._set(name, value))

    def _set_strength(self, value: float) -> None:
        materials.set_emission(self._context.store, self._ids(), strength=value)

    def _set_color(self, channels: slice | int, value: Any) -> None:
        materials.set_color(self._context.store, self.primitives(), channels, value)

    def show_materials(self, foreign: Material | None, fixed_depth_write: bool | None) -> None:
        """Shows the materials of the primitive instances, or a `foreign` one that cannot be edited.

        `fixed_depth_write` is what the pass does about depth, if the material has no say in that.
        """
        store, form = self._context.store, self.editor.form
        ids = [] if foreign else self._ids()
        shown = [foreign] if foreign else [store.data.materials[each] for each in ids]
        self.editor.setEnabled(not foreign)
        self._show_sharing(ids, shown)
        show_choice(self.mode, ALPHA_MODES, (each.alpha_mode for each in shown))
        show_color(self.color, (each.color for each in shown))
        self.alpha.show_value(common(each.color[3] for each in shown))
        for name, field in self.numbers.items():
            own = _among(name, shown)
            field.setEnabled(bool(own))
            field.show_value(common(getattr(each, name) for each in own or shown))
            if name in MAP_FACTORS.values():
                form.setRowVisible(field, bool(own))
        show_color(self.emission, (split_emission(each.emissive)[0] for each in shown))
        self.strength.show_value(common(split_emission(each.emissive)[1] for each in shown))
        self.strength.setEnabled(any(any(each.emissive) for each in shown))
        glossy, glass = _among("specular", shown), _among("absorption", shown)
        form.setRowVisible(self.specular, bool(glossy))
        show_color(self.specular, (each.specular or () for each in glossy))
        self.tint.setEnabled(bool(glass))
        show_color(
            self.tint, (tuple(math.exp(-max(part, 0)) for part in each.absorption) for each in glass or shown[:1])
        )
        for name, box in self.flags.items():
            show_flag(box, (getattr(each, name) for each in shown))
        for name, map_row in self.map_rows.items():
            form.setRowVisible(map_row, bool(own := _among(name, shown)))
            map_row.show_materials(own)
        self._shown = shown
        self._show_undrawn()
        self._grey_out(fixed_depth_write if len(shown) == 1 else None)

    def _show_undrawn(self) -> None:
        form, is_unfolded = self.editor.form, self.undrawn_header.isChecked()
        if is_unfolded and self.undrawn is None:
            self.undrawn = UndrawnFactors(self._context, self._set)
            form.insertRow(form.rowCount() - 1, self.undrawn)
        if self.undrawn:
            form.setRowVisible(self.undrawn, is_unfolded)
            if is_unfolded:
                self.undrawn.show_materials(self._shown)

    def _show_sharing(self, ids: list[int], shown: Sequence[Material]) -> None:
        users, selected = materials.users(self._context.store, ids), self._context.selection.nodes
        others = len(users) - int(np.isin(users, selected).sum())
        name = shown[0].name or "unnamed" if len(shown) == 1 else counted(len(shown), "material")
        self.name.show_name(name, len(shown) > 1)
        self.name.setToolTip(tip(printable(name), "Click to assign another material."))
        if not ids:
            self.sharing.setText("It comes from draw_self().")
        elif len(users) > 1:
            beyond = f", {others:,} not selected" if others and len(selected) > 1 else ""
            self.sharing.setText(f"Shared by {len(users):,} objects{beyond}.")
        else:
            self.sharing.setText("Used only here.")
        self.unique.setEnabled(others > 0)

    def _grey_out(self, fixed_depth_write: bool | None) -> None:
        why = why_ignored(self._context, "Additive, Depth write and Overlay")
        self.ignored.setText(why)
        self.editor.form.setRowVisible(self.ignored, bool(why))
        cast(QStandardItemModel, self.mode.model()).item(ALPHA_MODES.index("additive")).setEnabled(not why)
        self.flags["overlay"].setEnabled(not why)
        self.flags["depth_write"].setEnabled(not why and fixed_depth_write is None)
        if fixed_depth_write is not None:
            show_flag(self.flags["depth_write"], [fixed_depth_write])
