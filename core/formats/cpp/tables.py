"""Writes objects, with their meshes and materials, as the tables that resources/native/level.hpp builds from."""

import base64
import hashlib
from collections.abc import Hashable, Sequence
from itertools import groupby

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import Material
from okeditor.core.data.mesh import LINES, POINTS, TRIANGLES, Mesh
from okeditor.core.data.text import printable
from okeditor.core.data.traits import NO_TRAITS, Traits
from okeditor.core.formats.cpp.baking import (
    BakedMaterial,
    bake_material,
    bake_mesh,
    bakes_emissive_map,
    has_colors_and_texture,
)
from okeditor.core.formats.cpp.layout import IDENTITY
from okeditor.core.formats.cpp.text import braced, comment, joined, numbers, string

STEPS_A_SECOND = 60  # The engine's speeds are for one such step.
# One of Microsoft's compilers takes no string of more than 16,380 characters.
PIECE = 16_000
NUMBERS_IN_A_LINE = 16

_FILE = "char *const"  # A file is an array of pieces of base64.
_DRAW_MODES = {POINTS: "GL_POINTS", LINES: "GL_LINES", TRIANGLES: "GL_TRIANGLES"}
_BLENDS = {"opaque": "Opaque", "mask": "Cutout", "blend": "Alpha", "additive": "Additive"}
_WRAPS = {"clamp": "GL_CLAMP_TO_EDGE", "mirror": "GL_MIRRORED_REPEAT"}

Ranges = Sequence[tuple[Mesh, Material]]


class Tables:
    """`left_out` has, for each thing that the engine cannot be given, the names of the objects that have it."""

    def __init__(self) -> None:
        self.left_out: dict[str, list[str]] = {}
        self._arrays, self._objects, self._ranges, self._materials = list[str](), list[str](), list[str](), list[str]()
        self._range_text: dict[Hashable, str] = {}
        self._material_numbers: dict[Hashable, int] = {}
        self._array_names: dict[bytes, str] = {}

    def __len__(self) -> int:
        return len(self._objects)

    def leave_out(self, what: str, name: str) -> None:
        names = self.left_out.setdefault(what, [])
        names += [] if names[-1:] == [name] else [name]

    @property
    def notes(self) -> list[str]:
        def users(names: list[str]) -> str:
            return (f"'{names[0][:80]}'" if names[0] else "an object without a name") + (
                f" and {len(names) - 1:,} more" if len(names) > 1 else ""
            )

        return [printable(f"Not carried over: {what} ({users(names)}).") for what, names in self.left_out.items()]

    def add(
        self,
        name: str,
        parent: int,
        transform: Sequence[float],
        ranges: Ranges = (),
        *,
        visible: bool = True,
        traits: Traits = NO_TRAITS,
        is_mirrored: bool = False,
        residual: Array | None = None,
    ) -> int:
        """Returns the object's index. An item draws one kind of primitive, so any other kind becomes a child."""
        index = len(self._objects)
        parts = [list(own) for _, own in groupby(ranges, lambda each: each[0].topology)] or [[]]
        motion = [np.divide(each or (0, 0, 0), STEPS_A_SECOND) for each in (traits.speed, traits.spin)]
        for number, part in enumerate(parts):
            place = numbers(IDENTITY if number else transform)
            fields = [string(f"{name} part {number}" if number else name), str(index if number else parent)]
            fields += [braced(place[start : start + 3]) for start in (0, 3, 6)]
            moves = number == 0 and np.any(motion)
            if part or moves:
                fields += [
                    str(len(self._ranges)),
                    str(len(part)),
                    _DRAW_MODES[part[0][0].topology if part else TRIANGLES],
                ]
                fields += [str(visible).lower(), *(braced(numbers(each)) for each in motion if moves)]
            self._objects.append(braced(fields))
            for mesh, material in part:
                self._note_losses(name, mesh, material)
                self._ranges.append(self._range(mesh, material, is_mirrored, residual))
        return index

    def _note_losses(self, name: str, mesh: Mesh, material: Material) -> None:
        shading = material.normal_texture, material.occlusion_texture, material.metallic_roughness_texture
        losses = {
            "transmission, which is blended instead": material.transmission > 0,
            "the depth write of a blended material": material.blends and material.depth_write and not material.overlay,
            "drawing as an overlay": material.overlay,
            "metalness and shading maps": not material.unlit and (any(shading) or material.metallic > 0),
            "an emissive map with UVs of its own": material.emissive_texture and not bakes_emissive_map(material),
            "a texture that could not be read": material.texture and material.texture.image.problem,
            "vertex colours under a texture, but for their mean": has_colors_and_texture(mesh, material),
            "animated materials": material.animation,
        }
        for what in (what for what, is_lost in losses.items() if is_lost):
            self.leave_out(what, name)

    def _range(self, mesh: Mesh, material: Material, is_mirrored: bool, residual: Array | None) -> str:
        key = mesh, material, is_mirrored, None if residual is None else residual.tobytes()
        if key not in self._range_text:
            vertices, indices, colors = bake_mesh(mesh, material, is_mirrored, residual)
            if (material, colors) not in self._material_numbers:
                self._material_numbers[material, colors] = len(self._materials)
                self._materials.append(self._material(bake_material(material, colors)))
            centre = (vertices[:, :3].min(0) + vertices[:, :3].max(0)) / 2
            fields = [self._array("float", vertices), vertices.size, vertices.shape[1]]
            fields += [self._array("unsigned int", indices), len(indices), braced(numbers(centre))]
            self._range_text[key] = braced(map(str, [*fields, self._material_numbers[material, colors]]))
        return self._range_text[key]

    def _material(self, baked: BakedMaterial) -> str:
        sampler = [_WRAPS.get(each, f"GL_{each.upper()}") for each in baked.sampler]
        # The engine's cache knows a texture by its name, so levels share one exactly when it is the same.
        digest = hashlib.sha256(baked.file + repr((baked.texel, sampler, baked.blend == "mask")).encode()).hexdigest()[
            :16
        ]
        file = self._array(_FILE, np.frombuffer(baked.file, np.uint8)) if baked.file else "nullptr"
        fields = [string(f"okeditor {digest}"), file, braced(map(str, baked.texel)), braced(sampler)]
        return braced([*fields, f"Blend::{_BLENDS[baked.blend]}", str(baked.unlit).lower()])

    def _array(self, kind: str, values: Array) -> str:
        """Returns the name of an array with these values, which is written only once."""
        key = hashlib.sha256(f"{kind} {values.dtype}".encode() + values.tobytes()).digest()
        if key not in self._array_names:
            if kind == _FILE:
                text = base64.b64encode(values.tobytes()).decode()
                lines = [*(f'"{text[start : start + PIECE]}"' for start in range(0, len(text), PIECE)), "nullptr"]
            else:
                each = numbers(values) if kind == "float" else values.astype(str).tolist()
                lines = [", ".join(each[at : at + NUMBERS_IN_A_LINE]) for at in range(0, len(each), NUMBERS_IN_A_LINE)]
            name = self._array_names[key] = f"DATA_{len(self._array_names)}"
            self._arrays.append(f"const {kind} {name}[] = {_listed(lines)};")
        return self._array_names[key]

    def source(self, signature: str, statements: Sequence[str], before: Sequence[str] = ()) -> str:
        """Returns a file with one function. Its statements find the objects in `made`, and their data in OBJECTS."""
        tables = {"MaterialData": self._materials, "RangeData": self._ranges, "ObjectData": self._objects}
        declared, vectors = list(self._arrays), []
        for kind, rows in tables.items():
            name = f"{kind.removesuffix('Data').upper()}S"
            declared += [f"const {kind} {name}[] = {_listed(rows)};"] if rows else []
            vectors.append(f"{{std::begin({name}), std::end({name})}}" if rows else "{}")
        body = [
            "ItemMaker maker;",
            f"const std::vector<OkObject *> made = makeObjects(maker, {', '.join(reversed(vectors))});",
            *statements,
            "maker.finish(scene);",
        ]
        indented = "".join(f"  {line}\n" for each in body for line in each.splitlines())
        head = [*before, comment(f"Declare it as: {signature};"), *map(comment, self.notes)]
        data = "\n\n".join(["namespace {", *declared, "} // namespace"])
        return "\n".join(head) + f"\n\n{joined('level.hpp')}\n{data}\n\n{signature} {{\n{indented}}}\n"


def _listed(rows: Sequence[str]) -> str:
    return "{\n" + "".join(f"    {row},\n" for row in rows) + "}"
