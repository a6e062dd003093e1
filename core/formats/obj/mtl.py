"""MTL material libraries. Their colours are the values that reach the screen, so they are decoded from sRGB."""

import math
import re
from pathlib import Path

import numpy as np
import PIL.Image

from okeditor.core.data.color import to_linear
from okeditor.core.data.material import Image, Material, Texture
from okeditor.core.errors import LoadError
from okeditor.core.formats.images import load_image
from okeditor.core.formats.obj.statements import lines_of, name_in, numbers_in
from okeditor.core.formats.reading import Reading, read_file

_NUMBER = r"[-+]?[\d.]+(?:e[-+]?\d+)?"
_OPTION = re.compile(rf"\s*-(?:([ost]|mm)((?:\s+{_NUMBER}(?=\s)){{1,3}})|([a-z]+)\s+(\S+)(?=\s))", re.IGNORECASE)

Statements = dict[str, tuple[str, int]]


class Library:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._entries: dict[str, tuple[Statements, Path]] = {}
        self._images: dict[str, Image] = {}
        self._complete = True

    def add(self, names: str) -> None:
        """One file whose name has spaces, or several files."""
        words = names.split()
        several = len(words) > 1 and all(word.lower().endswith(".mtl") for word in words)
        for name in words if several else [names.strip().strip('"')]:
            try:
                path = self._reading.locate(name)
                data = read_file(path)
                self._parse(lines_of(data), path)
                self._reading.side_files[name] = data
            except LoadError as error:
                self._complete = False
                problem = str(error).replace(f"'{name}'", "it")
                self._reading.notice(f"The materials of '{name}' are shown in grey: {problem}.")

    def _parse(self, lines: list[str], path: Path) -> None:
        statements: Statements = {}
        for number, line in enumerate(lines):
            keyword, _, rest = line.strip().partition(" ")
            if keyword.lower() == "newmtl":
                statements = {}
                self._entries[name_in(rest)] = statements, path
            else:
                statements[keyword.lower()] = rest.strip(), number

    def material(self, name: str | None) -> Material:
        if name not in self._entries:
            if name and self._reading.side_files and self._complete:
                self._reading.notice(f"The material '{name}' is shown in grey: no MTL file defines it.")
            return Material((0.6, 0.6, 0.6), name=name or "default", double_sided=True)
        statements, path = self._entries[name]
        try:
            return self._build(name, statements, path.parent)
        except LoadError as error:
            raise LoadError(f"{path.name}, {error}") from None

    def _build(self, name: str, statements: Statements, folder: Path) -> Material:
        def numbers(keyword: str, *default: float) -> list[float]:
            rest, line = statements.get(keyword, ("", 0))
            if rest.startswith("spectral"):
                return list(default)
            values = numbers_in(rest.removeprefix("-halo").removeprefix("xyz"), line)
            if not all(map(math.isfinite, values)):
                raise LoadError(f"line {line + 1}: a number is NaN or infinite")
            return (values * 3)[: len(default)] or list(default)

        texture, cutout = self._texture(statements, "map_kd", folder), self._texture(statements, "map_d", folder)
        if cutout and not cutout.image.problem:
            texture = _with_alpha_from(texture, cutout)
        [alpha] = numbers("d", 1 - numbers("tr", 0)[0])
        [shininess] = numbers("ns", 0)
        color = numbers("kd", *[1.0 if texture else 0.8] * 3)
        glow = self._texture(statements, "map_ke", folder)
        normals = self._texture(statements, "norm", folder)
        see_through = alpha < 1 or (texture is not None and texture.image.alpha_histogram[:255].any())
        return Material(
            # Exporters write a black Kd beside a texture to mean the texture alone.
            (*((1, 1, 1) if texture and not any(color) else to_linear(color)), min(max(alpha, 0), 1)),
            name=name,
            source_format="MTL",
            alpha_mode="blend" if see_through else "opaque",
            double_sided=True,
            metallic=numbers("pm", 0)[0],
            roughness=numbers("pr", (2 / (max(shininess, 0) + 2)) ** 0.25)[0],
            emissive=tuple(to_linear(numbers("ke", *[1.0 if glow else 0.0] * 3))),
            texture=texture,
            emissive_texture=glow,
            normal_texture=None if normals and normals.image.problem else normals,
        )

    def _texture(self, statements: Statements, keyword: str, folder: Path) -> Texture | None:
        rest, line = statements.get(keyword, ("", 0))
        options = {}
        while option := _OPTION.match(rest):
            options[(option[1] or option[3]).lower()] = option[2] or option[4]
            rest = rest[option.end() :]
        name = rest.strip().strip('"')
        if not name:
            return None

        def read() -> bytes:
            data = self._reading.side_files[name] = read_file(self._reading.locate(name, folder))
            return data

        if name not in self._images:
            self._images[name] = load_image(self._reading, name, read)
        sx, sy = [*numbers_in(options.get("s", ""), line), 1, 1][:2]
        ox, oy = [*numbers_in(options.get("o", ""), line), 0, 0][:2]
        wrap = "clamp" if options.get("clamp") == "on" else "repeat"
        # Our V runs down the image, and the options' V runs up.
        return Texture(self._images[name], (wrap, wrap), transform=(sx, 0, ox, 0, sy, 1 - sy - oy))


def _with_alpha_from(texture: Texture | None, cutout: Texture) -> Texture:
    """map_d holds opacity in its alpha channel if it has one, else in its brightness."""
    source = PIL.Image.fromarray(cutout.image.pixels)
    alpha = source.getchannel("A") if cutout.image.alpha_histogram[:255].any() else source.convert("L")
    picture = PIL.Image.fromarray(texture.image.pixels) if texture else PIL.Image.new("RGBA", source.size, "white")
    size = max(picture.width, alpha.width), max(picture.height, alpha.height)
    picture = picture.resize(size)
    picture.putalpha(alpha.resize(size))
    base = texture or cutout
    return Texture(Image(np.asarray(picture), base.image.name, base.image.problem), base.wrap, transform=base.transform)
