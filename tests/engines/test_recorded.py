"""Holds each profile to what its real engine drew. `scripts/conformance --record` renews the recordings."""

import json
from pathlib import Path

import numpy as np
import pytest

from engines.real import ENGINES, WebEngine
from engines.recording import conditions, recorded, recorded_names, recorded_trial
from engines.scoring import Answer, Truth, score
from engines.shots import SIZE
from okeditor import Renderer
from okeditor.core.real.packages import WEB_ENGINES

STALE = "the recording is out of date: run scripts/conformance --record"


@pytest.fixture(scope="module")
def renderer():
    with Renderer(*SIZE) as made:
        yield made


def evidence_of(engine, set_name, name):
    trial, evidence = recorded_trial(engine, set_name, name), recorded(engine, f"{set_name}/{name}/")
    assert evidence, STALE
    assert evidence.pop("conditions").item().decode() == conditions(trial), STALE
    return trial, evidence


@pytest.mark.parametrize(
    ("engine", "set_name", "name"), [(engine, *each) for engine in ENGINES for each in recorded_names(engine)]
)
def test_a_profile_draws_and_reports_what_its_engine_drew(renderer, engine, set_name, name):
    trial, evidence = evidence_of(engine, set_name, name)
    result, _ = trial.judge(renderer, engine, **evidence)
    assert result.meets_bar, f"\n{result.HEADING}\n{result}"


@pytest.mark.parametrize("engine", [name for name, each in ENGINES.items() if isinstance(each, WebEngine)])
def test_the_recording_is_of_the_pinned_version(engine):
    pinned = json.loads((Path(__file__).parent / "package.json").read_text())["dependencies"]
    assert recorded(engine, "version")[""] == pinned[next(iter(WEB_ENGINES[engine].pinned))], STALE


@pytest.mark.parametrize(
    ("engine", "profile", "set_name", "name"),
    [
        ("godot", "threejs", "faults", "solid-inside-out"),  # The depth pre-pass.
        ("filament", "threejs", "cases", "mixed-ranges"),  # The blend space.
        ("threejs", "playcanvas", "random", "random-10"),  # Back faces first.
        ("babylon", "playcanvas", "faults", "shared-mesh-instances"),  # Instances.
        ("babylon", "threejs", "glass", "blend-behind-transmission"),
        ("threejs", "babylon", "glass", "blend-behind-transmission"),
        ("threejs", "okinawa", "glass", "transmission-behind-transmission"),
        ("playcanvas", "babylon", "settings", "drawBucket-0"),
    ],
)
def test_the_profile_of_another_engine_misses_the_bar(renderer, engine, profile, set_name, name):
    trial, evidence = evidence_of(engine, set_name, name)
    assert not trial.judge(renderer, profile, **evidence)[0].meets_bar


@pytest.mark.parametrize("engine", ENGINES)
def test_no_answer_that_is_blind_to_order_meets_the_bar(engine):
    truth = Truth(**evidence_of(engine, "random", "random-10")[1])
    nothing, model = np.zeros_like(truth.wrong), (truth.exact != truth.exact[0, 0]).any(-1)
    assert score(truth, Answer(truth.real, truth.wrong)).meets_bar
    for blind in (Answer(truth.exact, truth.wrong), Answer(truth.real, nothing), Answer(truth.real, model)):
        assert not score(truth, blind).meets_bar
