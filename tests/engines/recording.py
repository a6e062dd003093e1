"""The recordings, through which the tests hold okeditor to the real engines without running them.

To stay small and quick they have some of our own scenes, one view of each, and every STRIDE-th row and column of it.
"""

import json
from pathlib import Path

import numpy as np

from engines.real import run_trials
from engines.sets import trials_of
from engines.shots import DIRECTIONS

FOLDER = Path(__file__).parent / "recorded"
STRIDE = 4
OF_INSTANCES = ("needDepthPrePass-1", "separateCullingPass-1")
RECORDED = {
    "cases": ("cycle", "depth-write", "glow-in-group", "mixed-ranges", "overlay", "self-overlap"),
    "faults": ("solid-inside-out", "okinawa-only-extras", "shared-mesh-instances", "foliage-as-blend", "balls-in-bowl"),
    "random": ("random-0", "random-4", "random-7", "random-9", "random-10", "random-13"),
    "bounds": ("skinned-0", "morphed-0", "sharing-vertices-0"),
    "glass": (
        *("transmission-behind-transmission", "blend-behind-transmission"),
        *("lone-glass2", "glass2-in-glass2", "opaque-behind-glass", "glass-behind-blend", "glass-behind-blendglass"),
    ),
}


def recorded_names(engine):
    """Returns each trial's set and name. Every setting of the profile has one."""
    settings = [
        ("settings", name) for name in trials_of("settings", engine) if name.endswith("-0") or name in OF_INSTANCES
    ]
    return [(set_name, name) for set_name, names in RECORDED.items() for name in names] + settings


def recorded_trial(engine, set_name, name):
    return trials_of(set_name, engine)[name](DIRECTIONS[:1])


def conditions(trial):
    """The views and the statements, as text. A recording holds only while they stay the same."""
    return json.dumps(trial.shots[0].job)


def record(engine):
    names, arrays = recorded_names(engine.name), {"version": engine.version}
    trials = [recorded_trial(engine.name, *each) for each in names]
    for (set_name, name), (trial, real, peeled) in zip(names, run_trials(engine, trials), strict=True):
        own = trial.evidence(engine, real, peeled, STRIDE) | {"conditions": conditions(trial).encode()}
        arrays |= {f"{set_name}/{name}/{key}": value for key, value in own.items()}
    FOLDER.mkdir(exist_ok=True)
    np.savez_compressed(FOLDER / f"{engine.name}.npz", **arrays)


def recorded(engine, prefix):
    """Returns the arrays whose names start so, by the rest of their names."""
    with np.load(FOLDER / f"{engine}.npz") as arrays:
        return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
