"""The unlit test and the test of settings. transmission.py has a third kind of trial.

A trial has `shots` for the real engine to draw, and perhaps an `exact_shot`. `evidence` reduces their pictures to the
arrays that `judge` needs, which are what a recording keeps. `judge` returns a score, and pictures that explain it.
"""

from dataclasses import replace
from typing import NamedTuple

from engines.scoring import (
    FEW_PIXELS,
    LEAST_AGREEMENT,
    MOST_DIFFERENCE,
    TOLERANCE,
    Answer,
    Score,
    Truth,
    distance,
    panels,
    score,
    share,
)
from engines.setting_scenes import ORDER_ONLY, setting_scene, with_settings
from engines.shots import framed
from engines.unlit import unlit_copy


class UnlitTrial:
    def __init__(self, name, gltf, directions):
        self.name, self.exact_shot = name, framed(name, unlit_copy(gltf), directions)
        self.shots = [self.exact_shot]

    def evidence(self, engine, pictures, peeled, stride=1):
        return Truth.of(pictures[0], peeled, engine.blend_space, stride)._asdict()

    def judge(self, renderer, profile, **evidence):
        truth = Truth(**evidence)
        answer = Answer.of(renderer, self.shots[0], profile, truth.stride)
        return score(truth, answer), panels(truth, answer)


class SettingScore(NamedTuple):
    changed: int  # The pixels that the setting changes in the real engine.
    followed: float  # The share of those in which our picture is the real one.
    whole: Score
    scores_wrong_pixels: bool

    HEADING = f" changed followed {Score.HEADING}"

    def __str__(self):
        whole = self.whole if self.scores_wrong_pixels else f"{self.whole.difference:45.2%}"
        return f"{self.changed:8,} {self.followed:8.1%} {whole}"

    @property
    def meets_bar(self):
        """A statement that changes next to nothing would prove nothing."""
        agrees = self.whole.meets_bar if self.scores_wrong_pixels else self.whole.difference < MOST_DIFFERENCE
        return agrees and self.changed > FEW_PIXELS and self.followed >= LEAST_AGREEMENT


class SettingTrial:
    """Its shots are a scene with the setting, and without. The engine gets statements, and okeditor reads extras."""

    def __init__(self, name, profile, setting, number, directions):
        scene, changes = setting_scene(profile.name, setting, number)
        plain = unlit_copy(scene)
        changed, statements = with_settings(plain, profile, changes)
        self.name, self.setting, self.exact_shot = name, setting, framed(name, plain, directions)
        self.shots = [replace(self.exact_shot, glb=changed.glb(), statements=statements), self.exact_shot]

    def evidence(self, engine, pictures, peeled, stride=1):
        truth = Truth.of(pictures[0], peeled, engine.blend_space, stride)
        changed = (distance(*pictures)[::stride, ::stride] > TOLERANCE) & ~truth.unstable
        return truth._asdict() | {"changed": changed}

    def judge(self, renderer, profile, changed, **evidence):
        truth = Truth(**evidence)
        answer = Answer.of(renderer, self.shots[0], profile, truth.stride)
        whole, count = score(truth, answer), int(changed.sum()) * truth.stride**2
        followed = share(distance(truth.real, answer.picture) <= TOLERANCE, changed, 0.0)
        return SettingScore(count, followed, whole, self.setting.name in ORDER_ONLY), panels(truth, answer)
