"""Scores okeditor's picture and wrong pixels against a real engine's."""

from typing import NamedTuple

import numpy as np

from engines.shots import BACKGROUND, SIZE

TOLERANCE = 2
# The bar. Precision and recall count only above this many wrong pixels, real or ours.
FEW_PIXELS, LEAST_AGREEMENT, MOST_DIFFERENCE = 200, 0.97, 0.02


def distance(a, b):
    return np.abs(a[..., :3].astype(np.int16) - b[..., :3]).max(-1)


def spread(values, reach):
    """Gives each pixel the largest value within this many rows and columns."""
    values = np.pad(values, reach)
    for _ in range(2 * reach):
        values = np.maximum(values[1:], values[:-1])
        values = np.maximum(values[:, 1:], values[:, :-1])
    return values


def share(part, whole, if_none):
    return float((part & whole).sum() / whole.sum()) if whole.any() else if_none


class Truth(NamedTuple):
    """What a real engine drew, and what it should have. Nothing in it comes from okeditor.

    A recording has only every few rows and columns of the pictures.
    """

    real: np.ndarray
    exact: np.ndarray
    unstable: np.ndarray  # Pixels that hang on the rasteriser's last bit, or on a tie of depth. No measure counts them.
    borderline: np.ndarray  # Rounding could put these on either side of the tolerance. They are not wrong or right.

    @classmethod
    def of(cls, real, peeled, blend_space, stride):
        """`peeled` has the four pictures for each view that web/exact.mjs makes."""
        rounded, srgb, linear, unstable = map(np.vstack, peeled.reshape(-1, 4, SIZE[1], SIZE[0], 3).swapaxes(0, 1))
        # The engines that blend sRGB values do so in 8 bits. Their rounding is one level, or more under many layers.
        # One pixel's rounding can cancel out by luck, so its neighbours are asked too.
        exact, noise = (rounded, spread(distance(rounded, srgb), 1).clip(1)) if blend_space == "srgb" else (linear, 1)
        borderline = np.abs(distance(real, exact) - (TOLERANCE + 0.5)) < noise
        return cls(*(each[::stride, ::stride] for each in (real, exact, unstable.any(-1), borderline)))

    @property
    def stride(self):
        return SIZE[0] // self.real.shape[1]

    @property
    def wrong(self):
        return (distance(self.real, self.exact) > TOLERANCE) & ~self.unstable


class Answer(NamedTuple):
    """What okeditor says."""

    picture: np.ndarray
    wrong: np.ndarray

    @classmethod
    def of(cls, renderer, shot, profile, stride):
        reports = [renderer.check(shot.scene, view) for view in shot.views_under(profile)]
        picture, wrong = (
            np.vstack([each.frame[..., :3] for each in reports]),
            np.vstack([each.wrong for each in reports]),
        )
        return cls(picture[::stride, ::stride], wrong[::stride, ::stride])


class Score(NamedTuple):
    real_wrong: int
    our_wrong: int
    precision: float
    recall: float
    difference: float  # The share of the model's pixels in which the two pictures differ.
    undecided: float  # The share of the model's pixels that precision and recall leave out.

    HEADING = "    real     ours precision   recall  differs undecided"

    def __str__(self):
        return "{:8,} {:8,} {:9.1%} {:8.1%} {:8.2%} {:9.1%}".format(*self)

    @property
    def is_counted(self):
        return max(self.real_wrong, self.our_wrong) > FEW_PIXELS

    @property
    def meets_bar(self):
        agrees = not self.is_counted or min(self.precision, self.recall) >= LEAST_AGREEMENT
        return agrees and self.difference < MOST_DIFFERENCE


def score(truth, answer):
    real, ours, decided = truth.wrong, answer.wrong & ~truth.unstable, ~(truth.unstable | truth.borderline)
    model = np.any([distance(each, np.array(BACKGROUND)) > 1 for each in (truth.real, truth.exact, answer.picture)], 0)
    return Score(
        int(real.sum()) * truth.stride**2,
        int(ours.sum()) * truth.stride**2,
        precision=share(real, ours & decided, 1.0),
        recall=share(ours, real & decided, 1.0),
        difference=share(distance(truth.real, answer.picture) > TOLERANCE, model & ~truth.unstable, 0.0),
        undecided=share(~decided, model, 0.0),
    )


def panels(truth, answer):
    """Ours, exact, the real wrong pixels and ours. In a mask, red is what the other lacks, and blue is undecided."""

    def mask(own, other):
        picture = np.zeros_like(truth.real)
        picture[own] = 255
        picture[own & ~other] = (255, 40, 40)
        picture[truth.unstable | (truth.borderline & (own != other))] = (40, 70, 200)
        return picture

    return [answer.picture, truth.exact, mask(truth.wrong, answer.wrong), mask(answer.wrong, truth.wrong)]
