"""Moments of a scene's animations, for a sweep to look at beside the scene at rest."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

from okeditor.core.data.animation import Animation
from okeditor.core.data.material import BLENDED
from okeditor.core.diagnose.film import DEFAULT_SECONDS
from okeditor.core.diagnose.report import camera_views
from okeditor.core.diagnose.sweep import ORBIT, Sample, orbit_view
from okeditor.core.frame.collecting import at_moment
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.view import View
from okeditor.core.scene.loop import stills
from okeditor.core.scene.scene import OkScene

MAX_CLIPS = 6
MOMENTS = 12
CAMERAS = 2


def _choices(scene: OkScene) -> list[tuple[Animation, ...]]:
    """What is playing; and unless that was chosen, each other clip."""
    others = [(each,) for each in scene.animations if each not in scene.playing and scene.store.playing is None]
    return [scene.playing, *others][:MAX_CLIPS]


def moment_views(scene: OkScene, queue: Queue, picture: View) -> Iterator[Sample]:
    """None if the scene has been played: then its present moment is the one that is meant. No hook is stepped."""
    drifts = any(len(queue.snapshot.traits.having(name)) for name in ("speed", "spin", "emitter"))
    if scene.store.pose or not (scene.animations or drifts) or not (queue.slots.render_pass == BLENDED).any():
        return
    choices, sides = _choices(scene), cycle(ORBIT)
    count = max(MOMENTS // len(choices), 3)
    for playing in choices:
        duration = max((each.duration for each in playing), default=0) or DEFAULT_SECONDS
        times = [float(f"{duration * (at + 0.5) / count:.3g}") for at in range(count)]
        for time, snapshot in zip(times, stills(scene.store, playing, times), strict=True):
            then, clip = at_moment(queue, snapshot), f" of '{playing[0].name}'" if len(choices) > 1 else ""
            views = [orbit_view(picture, then.overview, *next(sides)) for _ in range(2)]
            for each in (*camera_views(scene, picture, snapshot)[:CAMERAS], *views):
                yield replace(each, name=f"{each.name}, at {time:g} s{clip}", queue=then, time=time, playing=playing)
