"""Scores okeditor's wrong pixels against a real engine's."""

from typing import NamedTuple

import numpy as np

from engines.shots import BACKGROUND, SIZE

TOLERANCE = 2
# The bar. Precision and recall count only above this many wrong pixels, real or ours.
FEW_PIXELS, LEAST_AGREEMENT, MOST_DIFFERENCE = 200, 0.97, 0.02


def distance(a, b):
    return np.abs(a[..., :3].astype(np.int16) - b[..., :3]).max(-1)


class Truth(NamedTuple):
    """What a real engine drew, and what it should have. Nothing in it comes from okeditor."""

    real: np.ndarray
    exact: np.ndarray
    unstable: np.ndarray  # Pixels that hang on the rasteriser's last bit, or on a tie of depth.

    @classmethod
    def of(cls, real, peeled, blend_space):
        """`peeled` has the three pictures for each view that web/exact.mjs makes."""
        srgb, linear, unstable = map(np.vstack, peeled.reshape(-1, 3, SIZE[1], SIZE[0], 3).swapaxes(0, 1))
        return cls(real, srgb if blend_space == "srgb" else linear, unstable.any(-1))

    @property
    def wrong(self):
        return (distance(self.real, self.exact) > TOLERANCE) & ~self.unstable

    @property
    def borderline(self):
        """One level of rounding would put these on the other side of the tolerance."""
        return np.isin(distance(self.real, self.exact), (TOLERANCE, TOLERANCE + 1))


class Answer(NamedTuple):
    """What okeditor says."""

    picture: np.ndarray
    wrong: np.ndarray

    @classmethod
    def of(cls, renderer, shot, engine):
        reports = [renderer.check(shot.scene, view) for view in shot.views_under(engine)]
        return cls(np.vstack([each.frame[..., :3] for each in reports]), np.vstack([each.wrong for each in reports]))


class Score(NamedTuple):
    real_wrong: int
    our_wrong: int
    precision: float
    recall: float
    difference: float  # The share of the model's pixels in which the two pictures differ.
    undecided: float  # The share of the model's pixels that precision and recall leave out.

    @property
    def is_counted(self):
        return max(self.real_wrong, self.our_wrong) > FEW_PIXELS

    @property
    def meets_bar(self):
        agrees = not self.is_counted or min(self.precision, self.recall) >= LEAST_AGREEMENT
        return agrees and self.difference < MOST_DIFFERENCE


def score(truth, answer):
    real, ours = truth.wrong, answer.wrong & ~truth.unstable
    undecided = truth.unstable | truth.borderline
    hits = (real & ours & ~undecided).sum()
    model = np.any([distance(each, np.array(BACKGROUND)) > 1 for each in (truth.real, truth.exact, answer.picture)], 0)
    differs = (distance(truth.real, answer.picture) > TOLERANCE) & ~truth.unstable
    return Score(
        int(real.sum()),
        int(ours.sum()),
        _share(hits, ours & ~undecided, 1.0),
        _share(hits, real & ~undecided, 1.0),
        _share(differs.sum(), model & ~truth.unstable, 0.0),
        _share((undecided & model).sum(), model, 0.0),
    )


def _share(count, among, if_none):
    return float(count / among.sum()) if among.any() else if_none


def side_by_side(truth, answer):
    """Real, ours, exact, the real wrong pixels and ours. In a mask, red is what the other lacks and blue is undecided."""

    def mask(own, other):
        picture = np.zeros_like(truth.real)
        picture[own] = 255
        picture[own & ~other] = (255, 40, 40)
        picture[truth.unstable | (truth.borderline & (own != other))] = (40, 70, 200)
        return picture

    masks = mask(truth.wrong, answer.wrong), mask(answer.wrong, truth.wrong)
    return np.hstack([truth.real, answer.picture, truth.exact, *masks])
