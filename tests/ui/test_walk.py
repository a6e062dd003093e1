"""OKEDITOR_WALK=SEED,STEPS makes it another walk, over the public models too."""

import os

import pytest
from support.files import MODELS
from support.walk import Walk


@pytest.mark.qt_no_exception_capture
def test_a_random_walk_over_every_command_raises_nothing(launch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seed, steps = map(int, os.environ.get("OKEDITOR_WALK", "1,0").split(","))
    public = [path for path in sorted(MODELS.glob("*/*.glb")) if path.stat().st_size < 3e6]
    walk = Walk(launch, tmp_path, seed, public if steps else ())
    commands = walk.window.registry.table.keys()
    walk.go(steps or 2 * len(commands))
    if walk.faults:
        raise ExceptionGroup("the window raised", list({repr(each): each for each in walk.faults}.values()))
    assert len(walk.ran) > 0.85 * len(commands), commands - walk.ran.keys()
