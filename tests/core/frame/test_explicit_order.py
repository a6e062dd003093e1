"""What each engine offers a fix: an explicit order, a polygon offset and a depth pre-pass."""

import pytest
from support.scenes import pane, scene_of

from okeditor import View
from okeditor.core.engines.registry import all_engines, engine_named

# The most things that each engine can put in order.
MOST = {
    "threejs": 2_000_000_001,
    "babylon": 2_000_000_001,
    "godot": 20_001,
    "playcanvas": 256,
    "filament": 8,
    "unity": 65_536,
}


@pytest.mark.parametrize("engine", MOST)
@pytest.mark.parametrize("ranks", [(2, 0, 1), (3, 7, 0, 5, 1, 6, 2, 4)])
def test_things_are_drawn_by_rank_from_either_side(engine, ranks):
    panes = [pane(f"rank {rank}", z=at * 500, half=400 + at, double_sided=True) for at, rank in enumerate(ranks)]
    scene = scene_of(*panes)
    for item, rank in zip(panes, ranks, strict=True):
        owner, values = engine_named(engine).order_values(rank, len(ranks))
        assert owner == "object"
        item.set_engine_settings(engine, **values)
    for side in (1, -1):
        frame = scene.draw(View(eye=(0, 0, side * 9000), engine=engine))
        drawn = dict.fromkeys(each.path for each in frame if each.render_pass == "blended")
        assert list(drawn) == [f"/rank {rank}" for rank in range(len(ranks))]


@pytest.mark.parametrize("name", all_engines())
def test_an_order_is_refused_when_it_does_not_fit(name):
    engine, most = engine_named(name), MOST.get(name, 0)
    assert engine.order_values(0, most + 1) is None
    for rank in (0, most - 1) if most else ():
        [(setting, value)] = engine.order_values(rank, most)[1].items()
        assert next(each for each in engine.settings if each.name == setting).accepts(value)


@pytest.mark.parametrize("name", [name for name, engine in all_engines().items() if engine.in_front])
def test_in_front_is_a_polygon_offset_towards_the_eye(name):
    scene = scene_of(item := pane("decal"))
    item.set_material_settings(name, **engine_named(name).in_front)
    [draw] = scene.draw(View(engine=name))
    factor, units = draw.state.polygon_offset
    assert factor <= 0
    assert units < 0


@pytest.mark.parametrize("name", [name for name, engine in all_engines().items() if engine.pre_pass])
def test_a_pre_pass_draws_depth_before_colour(name):
    scene = scene_of(item := pane("hair", alpha=1.0, alpha_mode="blend"))
    item.edit_material(name="hair-alpha")  # Godot's importer would otherwise give it a pre-pass already.
    assert len(scene.draw(View(engine=name))) == 1
    item.set_material_settings(name, **engine_named(name).pre_pass)
    depth, color = scene.draw(View(engine=name))
    assert depth.state.depth_write
    assert not any(depth.state.color_mask)
    assert all(color.state.color_mask)
