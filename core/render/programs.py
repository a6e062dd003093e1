"""Shader programs, each compiled for just the features that its draws use."""

import ctypes
import re
from collections.abc import Sequence

from okeditor.core.data.material import MAPS
from okeditor.core.errors import RenderError
from okeditor.core.render.gl import gl
from okeditor.resources import FOLDER

MAP_UNITS = len(MAPS)
UNITS = {f"map{unit}": unit for unit in range(MAP_UNITS)} | {
    "primitiveTable": 8,
    "materialTable": 9,
    "tintTable": 10,
    "mask": 11,
    "backdrop": 12,
    "bindTable": 14,
    "poseTable": 15,
    "clusterTable": 16,
    "indexTable": 17,
    "positionTable": 18,
    "depthTable": 19,
}
CAMERA_BLOCK, LIGHTS_BLOCK = range(2)


def _source(name: str) -> str:
    text = (FOLDER / "shaders" / name).read_text(encoding="utf-8")
    return re.sub(r'#include "(.+)"', lambda match: _source(match[1]), text)


class Program:
    def __init__(self, vertex: str, fragment: str, defines: Sequence[str], recorded: Sequence[str] = ()) -> None:
        """Transform feedback writes each of the `recorded` outputs to a buffer of its own."""
        self.id = gl.glCreateProgram()
        self._locations: dict[str, int] = {}
        version = 430 if "OUTPUT_APPEND" in defines else 330
        header = f"#version {version} core\n" + "".join(f"#define {name}\n" for name in defines)
        for kind, name, direction in ((gl.GL_VERTEX_SHADER, vertex, "out"), (gl.GL_FRAGMENT_SHADER, fragment, "in")):
            shader = gl.glCreateShader(kind)
            gl.glShaderSource(shader, f"{header}#define VARYING {direction}\n{_source(name)}")
            gl.glCompileShader(shader)
            if not gl.glGetShaderiv(shader, gl.GL_COMPILE_STATUS):
                raise RenderError(f"the driver refused the shader {name}: {gl.glGetShaderInfoLog(shader)!r}")
            gl.glAttachShader(self.id, shader)
            gl.glDeleteShader(shader)
        if recorded:
            names = (ctypes.c_char_p * len(recorded))(*map(str.encode, recorded))
            pointers = ctypes.cast(names, ctypes.POINTER(ctypes.POINTER(ctypes.c_char)))
            gl.glTransformFeedbackVaryings(self.id, len(recorded), pointers, gl.GL_SEPARATE_ATTRIBS)
        gl.glLinkProgram(self.id)
        if not gl.glGetProgramiv(self.id, gl.GL_LINK_STATUS):
            raise RenderError(f"the driver refused the shader {fragment}: {gl.glGetProgramInfoLog(self.id)!r}")
        if (lights := gl.glGetUniformBlockIndex(self.id, "Lights")) != gl.GL_INVALID_INDEX:
            gl.glUniformBlockBinding(self.id, lights, LIGHTS_BLOCK)
        gl.glUseProgram(self.id)
        for name, unit in UNITS.items():
            gl.glUniform1i(self[name], unit)

    def __getitem__(self, uniform: str) -> int:
        if uniform not in self._locations:
            self._locations[uniform] = gl.glGetUniformLocation(self.id, uniform)
        return self._locations[uniform]


class Programs:
    def __init__(self) -> None:
        self._programs: dict[tuple[str, str, frozenset[str]], Program] = {}

    def use(self, vertex: str, fragment: str, defines: frozenset[str] = frozenset()) -> Program:
        key = vertex, fragment, defines
        if key not in self._programs:
            self._programs[key] = Program(vertex, fragment, sorted(defines))
        gl.glUseProgram(self._programs[key].id)
        return self._programs[key]
