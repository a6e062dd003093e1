"""The vectorised search for inverted pairs, against a plain loop over each pixel's fragments."""

from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest
from support.scenes import square

from okeditor import ADDITIVE_BLEND, ALPHA_BLEND, DrawCall, Material, Pass, PipelineState, View, frame_from_calls
from okeditor.core.diagnose.exact import compare_with_exact
from okeditor.core.diagnose.pairs import InvertedPairs
from okeditor.core.frame.fragments import FragmentLists, Fragments, PassFragments, Rect

PIXELS, LAYERS, DRAWS = 200, 4, 7


def composite(fragments):
    color = np.zeros(3)
    for _, _, rgb, alpha, is_additive in fragments:
        color = np.minimum(color * (1 if is_additive else 1 - alpha) + rgb * alpha, 255)
    return color


@pytest.mark.parametrize("seed", range(5))
def test_each_pair_gets_the_wrong_pixels_in_which_it_is_inverted_and_does_not_commute(seed):
    random = np.random.default_rng(seed)
    is_additive = random.random(DRAWS) < 0.3
    states = [PipelineState(ADDITIVE_BLEND if each else ALPHA_BLEND, depth_write=False) for each in is_additive]
    calls = [DrawCall(str(at), square(), Material(), state) for at, state in enumerate(states)]
    frame = frame_from_calls(View(size=(PIXELS, 1)), [(Pass("glass", depth_sorted=True), calls)])

    draw = np.sort(random.integers(0, DRAWS, (PIXELS, LAYERS)), axis=1)
    depth = random.integers(1, 5, draw.shape).astype(np.float32)  # With many ties, which are no inversions.
    color = random.integers(20, 120, (*draw.shape, 4), np.uint8)
    packed = np.stack([color.view(np.uint32)[..., 0], depth.view(np.uint32), 0 * draw, 255 + 0 * draw], 2).astype(
        np.uint32
    )
    listed = [
        list(zip(draw[at], depth[at], color[at, :, :3], color[at, :, 3] / 255, is_additive[draw[at]], strict=True))
        for at in range(PIXELS)
    ]
    before = np.zeros((1, PIXELS, 4), np.uint8)
    after = before.copy()
    after[0, :, :3] = np.round([composite(each) for each in listed])
    lists, counts = [FragmentLists(np.arange(PIXELS), draw, packed)], np.full((1, PIXELS), LAYERS)
    captured = PassFragments(frame.passes[0], before, after, lists, counts, 0)
    comparison = compare_with_exact(frame, Fragments(Rect(0, 0, PIXELS, 1), [captured]))

    exact = [composite(sorted(each, key=lambda fragment: -fragment[1])) for each in listed]
    assert np.abs(comparison.exact[0, :, :3] - exact).max() <= 1
    expected = defaultdict(set)
    for pixel in np.flatnonzero(comparison.wrong).tolist():
        for early, late in combinations(listed[pixel], 2):
            if early[1] < late[1] and np.abs(composite([early, late]) - composite([late, early])).max() >= 0.5:
                expected[early[0], late[0]].add(pixel)
    pairs = InvertedPairs(comparison, lambda: None)
    found = {(pairs.first[at], pairs.second[at]): set(pairs.pixels_of(at).tolist()) for at in range(len(pairs))}
    assert len(expected) > 10
    assert found == expected
