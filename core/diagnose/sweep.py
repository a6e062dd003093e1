"""A sample of views, to find the one in which the most pixels are wrong."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from okeditor.core.data.animation import Animation
from okeditor.core.data.arrays import Array, Vec3, lengths
from okeditor.core.data.material import BLENDED
from okeditor.core.diagnose.exact import compare
from okeditor.core.diagnose.findings import Finding, find
from okeditor.core.frame.draw_list import DrawList
from okeditor.core.frame.navigation import orbit
from okeditor.core.frame.order import order
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.view import View
from okeditor.core.render.fragments import Checkpoint, never_cancelled
from okeditor.core.render.painter import Painter

# Degrees around and above the scene.
ORBIT = [
    *((turn, 12) for turn in range(0, 360, 45)),
    *((turn, 50) for turn in range(20, 360, 90)),
    (30, -30),
    (210, -30),
]
CLOSE_UPS = [(15, 10), (135, 35), (255, 20)]
CLUSTERS = 4
# Views are ranked at no more than this size, and the worst few are then counted in full.
RANKING_SIDE = 512
RECOUNTED = 2

Shares = dict[tuple[str, ...], float]


@dataclass(frozen=True)
class Sample:
    """`share` is the part of the view's pixels that are wrong, or could not be judged.

    `seen` has the share of each finding, by the paths of its objects.
    One at a `time` of the animations that are `playing` has the `queue` of that moment.
    """

    name: str
    view: View
    share: float = 0.0
    seen: Shares = field(default_factory=dict, compare=False, repr=False)
    camera: str | None = None
    time: float | None = None
    playing: tuple[Animation, ...] = ()
    queue: Queue | None = field(default=None, compare=False, repr=False)

    def frame(self, queue: Queue, side: float = math.inf) -> DrawList:
        return order(queue if self.queue is None else self.queue, reduced(self.view, side))


def largest_shares(findings: Sequence[Finding], pixels: int, samples: Sequence[Sample] = ()) -> Shares:
    """For each pair of objects, the most of any view that it makes wrong."""
    shares: Shares = {}
    here = ((tuple(sorted(each.paths)), each.pixels / pixels) for each in findings)
    for paths, share in (*here, *(item for sample in samples for item in sample.seen.items())):
        shares[paths] = max(shares.get(paths, 0), share)
    return shares


def _direction(turn: float, rise: float) -> Vec3:
    turn, rise = math.radians(turn), math.radians(rise)
    return math.sin(turn) * math.cos(rise), math.sin(rise), math.cos(turn) * math.cos(rise)


def orbit_view(picture: View, extent: Array, turn: float, rise: float) -> Sample:
    return Sample(f"orbit {turn}°, {rise}° up", picture.blank().framing(extent, _direction(turn, rise)))


def plan(queue: Queue, picture: View, cameras: Sequence[Sample]) -> list[Sample]:
    """The scene's cameras, orbits around it, and close views of where blended objects crowd."""
    picture = picture.blank()
    samples = [*cameras, *(orbit_view(picture, queue.overview, *side) for side in ORBIT)]
    for rows in _clusters(queue):
        name, extent = queue.paths.label(int(queue.node[rows[0]])), queue.extent(rows)
        samples += [Sample(f"near '{name}', {at[0]}°", picture.framing(extent, _direction(*at))) for at in CLOSE_UPS]
    return samples


def _clusters(queue: Queue) -> Iterator[Array]:
    """Blended rows that stand close together, the most crowded first."""
    rows = np.flatnonzero(queue.render_pass == BLENDED)
    low, high = queue.boxes(rows)
    center, radius = (low + high) / 2, lengths(high - low) / 2
    left = np.arange(len(rows))
    for _ in range(CLUSTERS):
        if not len(left):
            return
        seeds = left[:: -(-len(left) // 64)]
        reach = radius[seeds, None] * 4
        crowds = (lengths(center[left] - center[seeds, None]) <= reach) & (radius[left] <= reach)
        best = int(crowds.sum(1).argmax())
        yield rows[[seeds[best], *left[crowds[best]]]]
        left = left[~crowds[best]]


def reduced(view: View, side: float) -> View:
    scale = min(side / max(view.size), 1)
    return replace(view, size=(max(round(view.size[0] * scale), 1), max(round(view.size[1] * scale), 1)))


def beside(samples: Sequence[Sample]) -> list[Sample]:
    """Other views, for judging what was chosen on these."""
    steps = [(0.25, 0.12), (-0.25, 0.12), (0.2, -0.2), (-0.2, -0.2)] if len(samples) == 1 else [(0.4, 0.2)]
    chosen = samples[:: 1 + (len(samples) > 1)]
    return [Sample(f"beside {each.name}", orbit(each.view, *step)) for each in chosen for step in steps]


def measure(painter: Painter, queue: Queue, sample: Sample, side: float, checkpoint: Checkpoint) -> Sample:
    draws = sample.frame(queue, side)
    if not (draws.render_pass == BLENDED).any():
        return replace(sample, share=0.0)
    comparison = compare(painter, draws, checkpoint)
    seen = largest_shares(find(comparison, checkpoint)[0], comparison.wrong.size)
    return replace(sample, share=(comparison.wrong_pixels + comparison.unjudged) / comparison.wrong.size, seen=seen)


def sweep(
    painter: Painter, queue: Queue, samples: Sequence[Sample], checkpoint: Checkpoint = never_cancelled
) -> Iterator[list[Sample]]:
    """Yields the samples measured so far after each step. In the last list, the worst was counted at full size."""
    measured: list[Sample] = []
    for sample in samples:
        measured.append(measure(painter, queue, sample, RANKING_SIDE, checkpoint))
        yield list(measured)
    recounted: set[int] = set()
    while max(samples[0].view.size) > RANKING_SIDE:
        ranked = sorted(range(len(measured)), key=lambda at: -measured[at].share)
        due = [at for at in ranked[: RECOUNTED if not recounted else 1] if at not in recounted]
        if not due:
            return
        for at in due:
            measured[at] = measure(painter, queue, measured[at], math.inf, checkpoint)
            recounted.add(at)
            yield list(measured)


def worst(samples: Sequence[Sample]) -> Sample:
    return max(samples, key=lambda sample: sample.share)
