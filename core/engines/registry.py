"""Finds an engine by its name, and the checks that apply to a frame. Installed packages can add to both."""

from functools import cache
from importlib import import_module

from okeditor.core.checks.glass import TRANSMISSION_IGNORED
from okeditor.core.checks.materials import CUTOUT_AS_BLEND, INVISIBLE, NEEDLESS_BLEND, SOLID_AND_GLASS
from okeditor.core.checks.mtl_conflict import MTL_CONFLICT
from okeditor.core.checks.order import DRAW_ORDER
from okeditor.core.checks.overlap import OVERLAP_CHECKS
from okeditor.core.checks.texture_alpha import ALPHA_IGNORED, DARK_FRINGE, MIPMAP_COVERAGE
from okeditor.core.checks.z_fighting import Z_FIGHTING
from okeditor.core.diagnose.advice import Check
from okeditor.core.engines import render_listener
from okeditor.core.engines.engine import Engine
from okeditor.core.frame.frame import Frame
from okeditor.core.plugins import (
    BUILT_IN_ENGINES,
    CHECK_GROUP,
    DEFAULT_ENGINE,
    ENGINE_GROUP,
    engine_names,
    load_plugin,
    plugin_names,
)

TEXTURE_ADVICE = (ALPHA_IGNORED, MIPMAP_COVERAGE, DARK_FRINGE)
COMMON_ADVICE = (
    TRANSMISSION_IGNORED,
    INVISIBLE,
    NEEDLESS_BLEND,
    SOLID_AND_GLASS,
    CUTOUT_AS_BLEND,
    MTL_CONFLICT,
    Z_FIGHTING,
)


@cache
def engine_named(name: str) -> Engine:
    if name in (*BUILT_IN_ENGINES, render_listener.ENGINE.name):
        engine: Engine = import_module(f"okeditor.core.engines.{name}").ENGINE
    else:
        engine = load_plugin(ENGINE_GROUP, name, Engine)
    engine.name = name
    return engine


def all_engines() -> dict[str, Engine]:
    """Returns those that a user can choose, by name."""
    return {name: engine_named(name) for name in engine_names()}


def default_fix_engines() -> tuple[str, ...]:
    """Where no engine is chosen, a fix must suit the default one and those whose profiles were held against them."""
    return DEFAULT_ENGINE, *(
        name for name in BUILT_IN_ENGINES if name != DEFAULT_ENGINE and engine_named(name).evidence == "run"
    )


@cache
def plugin_checks() -> tuple[Check, ...]:
    return tuple(load_plugin(CHECK_GROUP, name, Check) for name in plugin_names(CHECK_GROUP))


def checks_for(frame: Frame) -> tuple[Check, ...]:
    """Returns the checks in the order in which they are tried. Those of plugins come first, as the most specific."""
    own = engine_named(frame.engine).checks if frame.engine else OVERLAP_CHECKS
    return *plugin_checks(), *own, DRAW_ORDER, *COMMON_ADVICE, *TEXTURE_ADVICE
