from itertools import combinations

import numpy as np
import pytest

from okeditor.ui.viewport.tag_layout import leader_end, place_tags


def inside(points, box):
    return ((points > box[:2]) & (points < box[2:])).all(-1).any()


@pytest.mark.parametrize(("count", "spread"), [(8, 0), (15, 40), (60, 150)])
def test_no_tag_covers_a_tag_a_point_a_line_or_the_legend(count, spread):
    rng, legend = np.random.default_rng(count), np.array([10.0, 370, 380, 430])
    points = np.clip(rng.normal((380, 200), spread, (count, 2)), 0, (760, 360))
    placed = place_tags(points, np.column_stack([rng.uniform(50, 130, count), [21] * count]), (760, 430), legend)
    assert len(placed) >= min(count, 30)
    for a, b in combinations([legend, *placed.values()], 2):
        assert (np.minimum(a[2:], b[2:]) <= np.maximum(a[:2], b[:2])).any()
    for at, box in placed.items():
        assert (box >= 0).all()
        assert (box[2:] <= (760, 430)).all()
        assert not inside(points, box)
        line = np.linspace(points[at], leader_end(points[at], box), 200)
        assert not any(inside(line, other) for number, other in placed.items() if number != at)
