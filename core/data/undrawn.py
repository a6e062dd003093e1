"""The factors of glTF's material extensions that okeditor edits and saves, and does not draw.

A material holds only those that edits have set. The others are in the entry that it was read from.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from okeditor.core.data.arrays import finite
from okeditor.core.data.material import Material
from okeditor.core.errors import EditError, SceneError

Value = float | tuple[float, ...]


class Factor(NamedTuple):
    extension: str
    key: str
    default: Value
    limits: tuple[float, float] = (0, 1)

    def parsed(self, name: str, value: Any) -> Value:
        if isinstance(self.default, tuple):
            return tuple(finite(value, (3,), name).tolist())
        return float(finite(value, (), name))


FACTORS = {
    "ior": Factor("KHR_materials_ior", "ior", 1.5, (1, math.inf)),
    "specular_strength": Factor("KHR_materials_specular", "specularFactor", 1),
    "specular_color": Factor("KHR_materials_specular", "specularColorFactor", (1, 1, 1), (0, math.inf)),
    "clearcoat": Factor("KHR_materials_clearcoat", "clearcoatFactor", 0),
    "clearcoat_roughness": Factor("KHR_materials_clearcoat", "clearcoatRoughnessFactor", 0),
    "sheen_color": Factor("KHR_materials_sheen", "sheenColorFactor", (0, 0, 0)),
    "sheen_roughness": Factor("KHR_materials_sheen", "sheenRoughnessFactor", 0),
    "iridescence": Factor("KHR_materials_iridescence", "iridescenceFactor", 0),
    "iridescence_ior": Factor("KHR_materials_iridescence", "iridescenceIor", 1.3, (1, math.inf)),
    "iridescence_thinnest": Factor("KHR_materials_iridescence", "iridescenceThicknessMinimum", 100, (0, math.inf)),
    "iridescence_thickest": Factor("KHR_materials_iridescence", "iridescenceThicknessMaximum", 400, (0, math.inf)),
    "anisotropy": Factor("KHR_materials_anisotropy", "anisotropyStrength", 0),
    "anisotropy_rotation": Factor("KHR_materials_anisotropy", "anisotropyRotation", 0, (-math.inf, math.inf)),
    "dispersion": Factor("KHR_materials_dispersion", "dispersion", 0, (0, math.inf)),
    "diffuse_transmission": Factor("KHR_materials_diffuse_transmission", "diffuseTransmissionFactor", 0),
    "diffuse_transmission_color": Factor(
        "KHR_materials_diffuse_transmission", "diffuseTransmissionColorFactor", (1, 1, 1)
    ),
}


def may_have_factors(material: Material) -> bool:
    """glTF forbids these extensions on unlit and on specular-glossiness materials."""
    return not material.unlit and material.specular is None


def _in_file(material: Material) -> dict[str, Value]:
    origin = material.origin
    extensions: dict[str, Any] = {}
    if origin and origin.entry < len(origin.source.array("materials")):  # The default material has no entry.
        extensions = origin.source.entry("materials", origin.entry).get("extensions") or {}
    values = {name: factor.default for name, factor in FACTORS.items()}
    for name, factor in FACTORS.items():
        if factor.extension in extensions:
            with suppress(LookupError, TypeError, SceneError):  # Opening does not check what it does not draw.
                values[name] = factor.parsed(name, extensions[factor.extension][factor.key])
    return values


def factors_of(material: Material) -> dict[str, Value]:
    return _in_file(material) | dict(material.undrawn_edits)


def edited(material: Material, values: Mapping[str, Any]) -> tuple[tuple[str, Value], ...]:
    """Returns the material's `undrawn_edits` after these factors have been set. Raises EditError for a bad one."""
    edits, in_file = dict(material.undrawn_edits), _in_file(material)
    for name, given in values.items():
        if not may_have_factors(material):
            raise EditError(f"an unlit or specular-glossiness material, such as {material.name!r}, cannot have {name}")
        value = edits[name] = FACTORS[name].parsed(name, given)
        low, high = FACTORS[name].limits
        if not all(low <= each <= high for each in (value if isinstance(value, tuple) else [value])):
            raise EditError(
                f"{name} must {f'be at least {low}' if high == math.inf else f'lie between {low} and {high}'}"
            )
    return tuple(sorted((name, value) for name, value in edits.items() if value != in_file[name]))


def write_edits(material: Material, extensions: dict[str, Any]) -> None:
    """Puts the edited factors into the JSON of the material's extensions."""
    for name, value in material.undrawn_edits:
        factor = FACTORS[name]
        own = extensions.get(factor.extension)
        extensions[factor.extension] = (own if isinstance(own, dict) else {}) | {
            factor.key: list(value) if isinstance(value, tuple) else value
        }
