"""Compute visibility, and many emitters, through Python."""

import numpy as np
from city import half_width
from contenders import orbit
from measuring import median, ms, seconds, table

from okeditor import Area, Emitter, OkScene, Renderer, View, load


def visibility(workloads):
    """Some of a city's blocks are areas."""

    def row(items, areas):
        scene = load(workloads.city(items)).scene
        for block in scene.roots[:areas]:
            block.set_traits(area=Area(block.name, center=(0, 3, 0), size=(24, 6, 24)))
        with Renderer() as renderer:
            frame = median(lambda: renderer.render(scene, View(*orbit(half_width(items), 1)[0])), 3)
            cost = seconds(renderer.compute_visibility, scene)
        return [f"{areas} areas, {items:,} items", ms(frame), ms(cost), ms(cost / areas)]

    rows = (row(*sizes) for sizes in ((1000, 10), (10_000, 25), (100_000, 10)))
    table(["Compute visibility", "A frame is", "Time", "For each area"], rows)


def emitters(workloads):
    """Each has 60 particles. The last row's stand in a city."""

    def row(count, items):
        scene, reach = load(workloads.city(items)).scene if items else OkScene(), half_width(items or 10_000)
        scene.activate()
        for seed, place in enumerate(np.random.default_rng(workloads.seed).uniform(-reach, reach, (count, 2))):
            scene.add("emitter", position=(place[0], 8, place[1])).set_traits(emitter=Emitter(seed=seed))
        view = View(*orbit(reach, 1)[0])
        with Renderer() as renderer:
            built = median(lambda: (scene.step(1 / 30), scene.draw(view)))
            frame = median(lambda: (scene.step(1 / 30), renderer.render(scene, view)))
            findings = median(lambda: renderer.check(scene, view), 3)
        return [f"{count:,}" + (f", among {items:,} items" if items else ""), ms(built), ms(frame), ms(findings)]

    rows = (row(*sizes) for sizes in ((10, 0), (100, 0), (1000, 0), (100, 100_000)))
    table(["Emitters", "A step and its draw list", "With its frame", "Findings"], rows)
