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
