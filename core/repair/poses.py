"""The poses that an order has to suit, if it is to hold while objects move."""

import numpy as np

from okeditor.core.analysis.moments import EVEN_CANDIDATES, distinct_times
from okeditor.core.data.animation import Tracks
from okeditor.core.data.arrays import Array
from okeditor.core.errors import EditError
from okeditor.core.scene.loop import pose_at
from okeditor.core.store.store import Store

MAX_CLIPS, MAX_CLIPS_TIMES_NODES, POSES_SORTED = 16, 20_000, 12


def world_poses(store: Store) -> Array:
    """Returns the world matrices at rest, and at moments of each clip: poses x nodes x 4 x 4."""
    rest, clips = store.snapshot(), store.data.animations
    if len(clips) > MAX_CLIPS or len(clips) * store.data.nodes.count > MAX_CLIPS_TIMES_NODES:
        raise EditError("it has too many clips to look at them all")
    worlds = [rest.transforms.matrix]
    for clip in clips:
        tracks, evenly = Tracks(store.data.channels, (clip,)), np.linspace(0, clip.duration, EVEN_CANDIDATES)[1:-1]
        for time in (*distinct_times(store, (clip,), clip.duration, drifts=False), *evenly.tolist()):
            worlds.append(pose_at(store, tracks, time).snapshot(store.data, rest).transforms.matrix)
    return np.array(worlds)


def a_few(poses: Array) -> Array:
    """Returns the rest pose, and an even spread of the others."""
    return poses[:: -(-len(poses) // POSES_SORTED)]
