"""The inputs for the factors of material extensions that are saved and not drawn, such as a clearcoat."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.material import Material
from okeditor.core.data.undrawn import FACTORS, Value, factors_of, may_have_factors
from okeditor.ui.inspector.fields import ColorButton, NumberField, Section
from okeditor.ui.inspector.material.mixed import common, show_color
from okeditor.ui.widgets.basic import row

# Each row has its title, its tooltip and its factors.
ROWS = (
    ("IOR", "The index of refraction.", ("ior",)),
    ("Specular", "The colour and the strength of a non-metal's reflections.", ("specular_color", "specular_strength")),
    ("Clearcoat", "The strength and the roughness of a clear layer on top.", ("clearcoat", "clearcoat_roughness")),
    ("Sheen", "The colour and the roughness of the sheen of cloth.", ("sheen_color", "sheen_roughness")),
    ("Iridescence", "The strength and the index of refraction of a thin film.", ("iridescence", "iridescence_ior")),
    ("Film", "Its least and greatest thickness, in nanometres.", ("iridescence_thinnest", "iridescence_thickest")),
    ("Anisotropy", "Its strength, and its rotation in radians.", ("anisotropy", "anisotropy_rotation")),
    ("Dispersion", "20 divided by the Abbe number. It needs a volume.", ("dispersion",)),
    (
        "Translucency",
        "Diffuse transmission: its colour and strength.",
        ("diffuse_transmission_color", "diffuse_transmission"),
    ),
)


class UndrawnFactors(Section):
    def __init__(self, context: DocumentContext, apply: Callable[[str, Value], object]) -> None:
        super().__init__()

        def input_for(name: str) -> ColorButton | NumberField:
            words = ({"color": "colour", "ior": "IOR"}.get(word, word) for word in name.split("_"))
            title, factor = " ".join(words), FACTORS[name]
            title = title[0].upper() + title[1:]
            if isinstance(factor.default, tuple):
                return ColorButton(title, lambda color: context.edit(lambda: apply(name, color)))
            step = 1 if factor.default >= 100 else 0.005
            return NumberField(context, title, partial(apply, name), lambda: step, factor.limits)

        self.inputs = {name: input_for(name) for name in FACTORS}
        for title, explanation, names in ROWS:
            self.add_row(title, row(*(self.inputs[name] for name in names)), explanation)

    def show_materials(self, shown: Sequence[Material]) -> None:
        factors = [factors_of(each) for each in shown if may_have_factors(each)]
        self.setEnabled(bool(factors))
        for name, field in self.inputs.items():
            values = [each[name] for each in factors] or [FACTORS[name].default]
            if isinstance(field, ColorButton):
                show_color(field, cast(list[tuple[float, ...]], values))
            else:
                field.show_value(cast(float | None, common(values)))
