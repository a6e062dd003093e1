"""The sets of trials. Each maps a name to a function that takes the directions of the views, and makes the trial."""

from functools import cache, partial

from support.files import CASES, FAULTS, MODELS

from engines.bounds_scenes import BOUNDS_SCENES
from engines.glass_scenes import GLASS_SCENES
from engines.gltf_file import GltfFile
from engines.random_scenes import random_scene
from engines.setting_scenes import scene_count
from engines.transmission import GlassTrial
from engines.trials import SettingTrial, UnlitTrial
from okeditor.core.engines.registry import engine_named

RANDOM_SCENES = 24
BLENDED = (
    *("Jellyfish", "HumanDNA", "CrystalBall", "WhiteDwarf", "Ghostie", "Smoke", "Martini", "GlassVaseFlowers"),
    *("CandleHolder", "BathDay", "SmallBush", "EnergyCore", "Larynx", "AnimatedCat", "KnightCat", "TreeLowPoly"),
    *("MuscleCar", "GlassTable", "SunglassesKhronos"),
)
WITH_GLASS = ("AttenuationTest", "CandleHolder", "CrystalBall", "GlassTable", "GlassVaseFlowers", "SunglassesKhronos")
# These are broken on purpose.
UNREADABLE = ("missing-texture", "empty-primitive")
# These are exact ties by design, which Filament breaks one way or the other according to what it has loaded before.
LEFT_TO_CHANCE = {"filament": ("concentric-shells", "nested-tie-inner-first", "nested-tie-outer-first", "sort-tie")}


def _files(folder, pattern):
    paths = sorted(folder.glob(pattern))
    return {path.stem: partial(GltfFile.read, path) for path in paths if path.stem not in UNREADABLE}


def _public(names):
    return {name: partial(GltfFile.read, path) for name in names for path in MODELS.glob(f"{name}/*.gl*")}


def _trials(kind, models):
    """Each is made once, however many engines share it."""
    return {name: cache(lambda directions, name=name: kind(name, models[name](), directions)) for name in models}


_SHARED = {
    "cases": _trials(UnlitTrial, _files(CASES, "*.gltf")),
    "faults": _trials(UnlitTrial, _files(FAULTS, "*.gl*")),
    "bounds": _trials(UnlitTrial, BOUNDS_SCENES),
    "blended": _trials(UnlitTrial, _public(BLENDED)),
    "glass": _trials(GlassTrial, _files(FAULTS, "*-transmission.gltf") | GLASS_SCENES),
    "glass-models": _trials(GlassTrial, _public(WITH_GLASS)),
}
SETS = ("cases", "faults", "random", "bounds", "blended", "glass", "glass-models", "settings")


def absent_models(set_name):
    wanted = {"blended": BLENDED, "glass-models": WITH_GLASS}.get(set_name, ())
    return [name for name in wanted if name not in _SHARED[set_name]]


def trials_of(set_name, engine):
    if set_name in _SHARED:
        return {name: make for name, make in _SHARED[set_name].items() if name not in LEFT_TO_CHANCE.get(engine, ())}
    if set_name == "random":
        return _trials(UnlitTrial, {f"random-{at}": partial(random_scene, at, engine) for at in range(RANDOM_SCENES)})
    profile = engine_named(engine)
    return {
        (name := f"{setting.name}-{number}"): partial(SettingTrial, name, profile, setting, number)
        for setting in profile.settings
        for number in range(scene_count(setting))
    }
