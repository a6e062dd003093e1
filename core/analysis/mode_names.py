"""The names of the modes, apart from their code so that listing them needs no OpenGL."""

from enum import StrEnum


class Mode(StrEnum):
    SHADED = "shaded"
    EXACT = "exact"
    ERRORS = "errors"
    OVERDRAW = "overdraw"
    PASSES = "passes"
    ORDER = "order"
    DEPTH = "depth"
    WIREFRAME = "wireframe"
    NORMALS = "normals"
    FACE_ORIENTATION = "face-orientation"
    UV_CHECKER = "uv-checker"
    BASE_COLOR = "base-color"
    ALPHA = "alpha"
    METALLIC = "metallic"
    ROUGHNESS = "roughness"
    SPECULAR = "specular"
    OCCLUSION = "occlusion"
    EMISSION = "emission"
    TRANSMISSION = "transmission"
    VOLUME = "volume"


# These show one property of the nearest surface.
SURFACE_MODES = tuple(Mode)[tuple(Mode).index(Mode.NORMALS) :]
