"""The views from which the benchmark judges a fix. They are random, so that no search has used them."""

import numpy as np

from okeditor import View
from okeditor.core.analysis.close_ups import direction
from okeditor.core.analysis.states import SceneState
from okeditor.core.analysis.survey import survey
from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.data.arrays import vec3
from okeditor.core.engines.building import blended_rows

SIZE, VIEWS = (400, 300), 8
# Distances, as multiples of that from which the subject just fills the picture.
NEAR, FAR = (0.55, 0.9), (1.0, 2.5)
# Degrees above the horizon.
RISES = (-30, 65)
# A near view looks up to this share of the subject's size beside its middle.
ASIDE = 0.15


def random_samples(document, seed):
    """Near views of the blended objects alternate with far views of the whole. All engines get the same.

    The first two are at rest, and the others at moments of the clips if there are any. Variants take turns.
    """
    random, copy, scene = np.random.default_rng(seed), survey([document.scene]).copy, document.scene
    clips, variants = scene.animations, (None, *document.variants)
    # Each view has a sector of its own, so that together they go all round.
    turns = (random.permutation(VIEWS) + random.random(VIEWS)) * 360 / VIEWS
    samples = []
    for at, turn in enumerate(turns):
        pair, is_near = at // 2, at % 2 == 0
        state = SceneState(scene.key, variants[pair % len(variants)])
        if clips and pair:
            clip = clips[(pair - 1) % len(clips)]
            time = random.uniform(0, clip.duration)
            state = SceneState(scene.key, state.variant, (clip,), time, f"at {time:.3g} s")
        queue = copy.queue(state)
        blended = np.flatnonzero(blended_rows(queue, "threejs"))
        extent = queue.extent(blended) if is_near and len(blended) else queue.overview
        framed = View(size=SIZE).framing(extent, direction(turn, random.uniform(*RISES)))
        target = np.array(framed.target)
        if is_near:
            target += random.uniform(-ASIDE, ASIDE, 3) * np.ptp(extent, axis=0)
        eye = target + framed.axes[2] * framed.distance * random.uniform(*(NEAR if is_near else FAR))
        name = f"{'near' if is_near else 'far'} {turn:.0f}°"
        samples.append(Sample(name, View(eye=vec3(eye), target=vec3(target), size=SIZE), state))
    return samples
