"""Reads MTL material libraries. Their colours are the values that reach the screen, so they are decoded from sRGB."""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from okeditor.core.data.color import to_linear
from okeditor.core.data.image import Image
from okeditor.core.data.material import Material, MtlConflict, Texture
from okeditor.core.errors import LoadError
from okeditor.core.formats.load_context import LoadContext, Reference
from okeditor.core.formats.obj.statements import Statements, parse_name, without_comment
from okeditor.core.formats.packed_images import ALPHA_OR_BRIGHTNESS, ChannelSource, PackedImage, colors_of
from okeditor.core.formats.path_resolution import FileRole
from okeditor.core.formats.scene_builder import default_material
from okeditor.core.formats.text import normalize_numbers, parse_numbers
from okeditor.core.formats.texture_files import load_images, require_image

MAPS = ("map_kd", "map_d", "map_ke", "norm", "bump")
ALIASES = {"map_bump": "bump", "map_kn": "norm", "map_norm": "norm", "map_opacity": "map_d"}

_MAP_KEYWORDS = ("map_", "norm", "bump", "disp", "decal", "refl")
_NUMBER = r"[-+]?[\d.,]+(?:e[-+]?\d+)?"
_WORD_OPTIONS = "blendu|blendv|bm|boost|cc|clamp|colorspace|imfchan|texres|type"
_OPTION = re.compile(
    rf"(?<!\S)-(?:([ost]|mm)((?: +{_NUMBER}(?!\S)){{1,3}})|({_WORD_OPTIONS}) +(\S+))", re.IGNORECASE | re.ASCII
)


class TextureMap(NamedTuple):
    """A texture statement, such as `map_Kd -s 2 2 wood.png`."""

    file: Reference
    options: dict[str, str]
    line: int


@dataclass
class MtlMaterial:
    """One `newmtl` block. `statements` has the arguments and the line number for each keyword."""

    name: str
    path: Path
    statements: dict[str, tuple[str, int]] = field(default_factory=dict)

    def map(self, keyword: str) -> TextureMap | None:
        arguments, line = self.statements.get(keyword, ("", 0))
        options = {(each[1] or each[3]).lower(): (each[2] or each[4]).lower() for each in _OPTION.finditer(arguments)}
        # The file name is what the options leave. `split` puts the pattern's four groups between those pieces.
        names = _file_name_spellings(" ".join(_OPTION.split(arguments)[::5]).strip())
        return TextureMap((names, self.path.parent), options, line) if names[0].strip("./\\") else None


def _file_name_spellings(name: str) -> tuple[str, ...]:
    """Returns what a file name may mean: itself, itself without a comment, or a file URI."""
    forms = (name, without_comment(name), unquote(name).removeprefix("file://"))
    return tuple(dict.fromkeys(form.strip("\"'") for form in forms))


def _loose_name(name: str) -> str:
    """Normalises a material's name, for a `usemtl` that does not match its `newmtl` exactly."""
    return without_comment(name).strip('"').casefold().replace("_", " ")


class MaterialLibrary:
    """The materials of all the MTL files that one OBJ names."""

    def __init__(self, context: LoadContext) -> None:
        self._context = context
        self._entries: dict[str, MtlMaterial] = {}
        self._by_loose_name: dict[str, MtlMaterial] = {}
        self._file_names: set[str] = set()
        self._parsed_files: set[Path] = set()
        self._problems: dict[str, str] = {}
        self._images: dict[Reference, Image] = {}
        self._combined_images: dict[tuple[Image | None, ChannelSource], Image] = {}
        self._materials: dict[tuple[str | None, bool], Material] = {}

    def add(self, names: str) -> None:
        """Reads the files of an `mtllib` statement, which may name several, or one whose name has spaces."""
        several = re.split(r"(?<=\.mtl)\"? +(?=.*\.mtl)", names, flags=re.IGNORECASE) if len(names) < 4096 else [names]
        for name in several:
            if name and name not in self._file_names:
                self._file_names.add(name)
                forms = _file_name_spellings(name)
                try:
                    self._parse(self._context.locate(forms, FileRole.LIBRARY))
                except LoadError as error:
                    self._problems[forms[0]] = str(error).replace(f"'{forms[0]}'", "it")

    def _parse(self, path: Path) -> None:
        if path.resolve() in self._parsed_files:
            return
        entry, entries, data = MtlMaterial("", path), list[MtlMaterial](), self._context.read(path)
        self._context.reserve(len(data), path.name)
        for line, keyword, arguments in Statements(data).others():
            if keyword == "newmtl":
                entries.append(entry := MtlMaterial(parse_name(arguments), path))
                self._entries[entry.name] = self._by_loose_name[_loose_name(entry.name)] = entry
            else:
                entry.statements[ALIASES.get(keyword, keyword)] = arguments, line
        self._parsed_files.add(path.resolve())
        if not entries:
            self._context.notice(f"'{path.name}' defines no material.")
        # Maps that are not drawn are recorded too, so that no output replaces their files.
        for each in entries:
            maps = (each.map(keyword) for keyword in each.statements if keyword.startswith(_MAP_KEYWORDS))
            self._context.references.update({found.file: None for found in maps if found})

    def _entry(self, name: str | None) -> MtlMaterial | None:
        return None if name is None else self._entries.get(name) or self._by_loose_name.get(_loose_name(name))

    def load_textures(self, used: Collection[str | None]) -> None:
        """Loads the textures of the materials in use. Call it once, after the last `add`."""
        if any(used) and not self._parsed_files:
            # An OBJ and its MTL are often renamed together, which leaves the old name inside.
            with suppress(LoadError):
                self._parse(path := self._context.locate([f"{self._context.path.stem}.mtl"], FileRole.LIBRARY))
                if self._problems and all(self._entry(name) for name in used if name):
                    self._context.notice(f"'{path.name}' is used in place of '{next(iter(self._problems))}'.")
                    self._problems.clear()
        for name, problem in self._problems.items():
            self._context.notice(f"The materials of '{name}' are shown in grey: {problem}.")
            self._context.blocker(f"the MTL file '{name}' cannot be read: {problem}")
        entries = [entry for name in sorted(filter(None, used)) if (entry := self._entry(name))]
        maps = (entry.map(keyword) for entry in entries for keyword in MAPS)
        self._images = load_images([each.file for each in maps if each], self._context)

    def material(self, name: str | None, colored: bool) -> Material:
        """Returns the material for a `usemtl` name. `colored` says that the mesh has vertex colours."""
        if (name, colored) not in self._materials:
            entry = self._entry(name) if name else None
            if name and not entry and self._parsed_files and not self._problems:
                self._context.notice(f"The material '{name}' is shown in grey: no MTL file defines it.")
            self._materials[name, colored] = (
                self._build(entry, name == entry.name) if entry else default_material(name or "default", colored)
            )
        return self._materials[name, colored]

    def _numbers(self, entry: MtlMaterial, text: str, line: int) -> list[float]:
        """Parses the arguments of a statement or an option. If they are not numbers, it gives a notice and returns
        none.
        """
        words = normalize_numbers(text.encode()).partition(b"#")[0].removeprefix(b"-halo").removeprefix(b"xyz")
        values = parse_numbers(words, len(words.split()))
        if values is not None and (np.abs(values) < 1e9).all():
            return values.tolist()  # type: ignore[no-any-return]
        if not text.startswith("spectral"):
            self._context.notice(f"Skipped line {line + 1} of {entry.path.name}: it should have finite numbers.")
        return []

    def _build(self, entry: MtlMaterial, exact_name: bool) -> Material:
        def number(keyword: str, default: float) -> float:
            return [*self._numbers(entry, *entry.statements.get(keyword, ("", 0))), default][0]

        def color(keyword: str, default: float, texture: Texture | None) -> tuple[float, ...]:
            values = (self._numbers(entry, *entry.statements.get(keyword, ("", 0))) * 3)[:3]
            if texture and not any(values):  # Exporters write black beside a texture to mean the texture alone.
                return 1.0, 1.0, 1.0
            from_0_to_255 = keyword == "kd" and max(values, default=0) > 2
            return tuple(to_linear(np.array(values or [default] * 3) / (255 if from_0_to_255 else 1)).tolist())

        texture, opacity, emissive, normals, bumps = (self._texture(entry, keyword) for keyword in MAPS)
        diffuse = color("kd", 0.8, texture)
        has_alpha = texture is not None and texture.image.has_alpha
        for each in filter(None, (texture, opacity, emissive, normals, bumps)):
            if each.image.missing or each is opacity or (each is texture and each.image.may_have_alpha):
                require_image(self._context, each.image)
        if opacity and not opacity.image.problem and (opacity_map := entry.map("map_d")):
            if texture and texture.image is not opacity.image and texture.transform != opacity.transform:
                self._context.blocker(f"map_d and map_Kd of '{entry.name}' differ in -s or -o, which is not drawn")
            texture = self._with_alpha(texture, opacity, self._alpha_source(entry, opacity_map, opacity.image))
            has_alpha = texture.image.has_alpha
            require_image(self._context, opacity.image)
        if normals is None and bumps and _is_normal_map(bumps.image):
            normals = bumps
        normal_map = entry.map("bump" if normals is bumps else "norm")
        strength = self._numbers(entry, normal_map.options.get("bm", ""), normal_map.line) if normal_map else []
        transparency = number("tr", math.nan)
        alpha = number("d", 1 if math.isnan(transparency) else 1 - transparency)
        return Material(
            tuple(np.clip([*diffuse, alpha], 0, 1).tolist()),
            name=entry.name if exact_name else without_comment(entry.name),
            source_format="MTL",
            mtl_conflict=_conflict(entry, alpha, transparency),
            alpha_mode="blend" if alpha < 1 or has_alpha else "opaque",
            double_sided=True,
            metallic=min(max(number("pm", 0), 0), 1),
            roughness=min(max(number("pr", (2 / (max(number("ns", 0), 0) + 2)) ** 0.25), 0), 1),
            emissive=color("ke", 0, emissive),
            normal_scale=strength[0] if strength and normals else 1.0,
            texture=texture,
            emissive_texture=emissive,
            normal_texture=None if normals and normals.image.problem else normals,
        )

    def _texture(self, entry: MtlMaterial, keyword: str) -> Texture | None:
        if not (found := entry.map(keyword)):
            return None
        sx, sy = [*self._numbers(entry, found.options.get("s", ""), found.line), 1, 1][:2]
        ox, oy = [*self._numbers(entry, found.options.get("o", ""), found.line), 0, 0][:2]
        wrap = "clamp" if found.options.get("clamp") == "on" else "repeat"
        # Our V runs down the image, and the options' V runs up.
        return Texture(self._images[found.file], (wrap, wrap), transform=(sx, 0, ox, 0, sy, 1 - sy - oy))

    def _alpha_source(self, entry: MtlMaterial, found: TextureMap, image: Image) -> ChannelSource:
        """Applies the options of map_d: -imfchan picks a channel, and -mm gives a base and a gain."""
        channel = found.options.get("imfchan", "")
        numbers = self._numbers(entry, found.options.get("mm", ""), found.line)
        base, gain = [*numbers, 0][0], [*numbers[1:], 1][0]
        return ChannelSource(
            image, channel.upper() if channel in ("r", "g", "b", "l") else ALPHA_OR_BRIGHTNESS, gain, base
        )

    def _with_alpha(self, texture: Texture | None, opacity: Texture, alpha: ChannelSource) -> Texture:
        """Combines map_Kd, or white, and map_d into one RGBA texture."""
        base, key = texture or opacity, (texture.image if texture else None, alpha)
        if key not in self._combined_images:
            image = self._combined_images[key] = PackedImage((*colors_of(key[0]), alpha))
            image.keep_if_room(self._context)
        return replace(base, image=self._combined_images[key])


def _conflict(entry: MtlMaterial, alpha: float, transparency: float) -> MtlConflict | None:
    """`transparency` is the value of `Tr`, or NaN if there is none. Exporters round both to a few digits."""
    d, tr = np.clip([alpha, transparency], 0, 1).tolist()
    if math.isnan(tr) or math.isclose(d + tr, 1, abs_tol=0.011):
        return None
    keywords = list(entry.statements)
    return MtlConflict(d, tr, tr_is_last=keywords.index("tr") > keywords.index("d"))


def _is_normal_map(image: Image) -> bool:
    """Tells a normal map by its average colour. Blender writes one as `bump`, where others write a height map."""
    red, green, blue = image.preview[::8, ::8, :3].mean((0, 1))
    return bool(abs(red - 128) < 40 and abs(green - 128) < 40 and blue > 190)
