"""The models of the unlit test. A set maps names to functions that return a GltfFile."""

from functools import partial

from support.files import CASES, FAULTS, MODELS

from engines.gltf_file import GltfFile
from engines.random_scenes import random_scene

RANDOM_SCENES = 24
BLENDED = (
    "Jellyfish HumanDNA CrystalBall WhiteDwarf Ghostie Smoke Martini GlassVaseFlowers CandleHolder BathDay SmallBush "
    "EnergyCore Larynx AnimatedCat KnightCat TreeLowPoly MuscleCar GlassTable SunglassesKhronos"
).split()
# These are broken on purpose.
UNREADABLE = ("missing-texture", "empty-primitive")


def files_in(folder):
    paths = sorted(folder.glob("*.gl*"))
    return {path.stem: partial(GltfFile.read, path) for path in paths if path.stem not in UNREADABLE}


def public(names):
    """Those of the public models that are there."""
    return {name: partial(GltfFile.read, path) for name in names for path in MODELS.glob(f"{name}/*.gl*")}


UNLIT_SETS = {
    "cases": files_in(CASES),
    "faults": files_in(FAULTS),
    "random": {f"random-{seed}": partial(random_scene, seed) for seed in range(RANDOM_SCENES)},
    "blended": public(BLENDED),
}
