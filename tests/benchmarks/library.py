"""The features, through Python."""

import time

from city import half_width
from contenders import orbit
from measuring import median, ms, seconds, table
from workloads import public_models

from okeditor import OkObject, Renderer, View, load


def _view(items):
    return View(*orbit(half_width(items), 1)[0])


def edits(workloads):
    def costs(items):
        document = load(workloads.city(items))
        item, other = document.scene.roots[1].children[2].children[3], document.scene.roots[-1]
        commands = {
            "rename": lambda: setattr(item, "name", "renamed"),
            "move": lambda: item.move(0, 1, 0),
            "set a colour": lambda: item.edit_material(color=(1, 0, 0, 1)),
            "reparent": lambda: item.reparent(other),
            "duplicate": item.duplicate,
            "delete": item.delete,
        }
        return {name: median(lambda each=each: (each(), document.undo()), 15) for name, each in commands.items()}

    small, large = costs(1000), costs(100_000)
    table(
        ["An edit and its undo", "1,000 items", "100,000 items", "Ratio"],
        ([name, ms(small[name]), ms(large[name]), f"{large[name] / small[name]:.1f}"] for name in small),
    )


def playing(workloads):
    def rows():
        with Renderer() as renderer:
            scene, view = load(workloads.city(10_000, animated=True)).scene, _view(10_000)
            step = median(lambda: (scene.step(1 / 30), scene.store.shown()), 31)
            frame = median(lambda: (scene.step(1 / 30), renderer.render(scene, view)), 15) - step
            yield "A step of 10,000 animated nodes, with their matrices", ms(step), f"{step / frame:.0%} of their frame"

            scene, view = load(workloads.city(100_000)).scene, _view(100_000)
            frame, asked = median(lambda: renderer.render(scene, view)), []

            def asking():
                return median(lambda: (scene.step(1 / 30), scene.queue()), 31)

            plain, hooked = asking(), scene.roots[0]
            hooked.should_draw, hooked.step_self = lambda: True, lambda dt: None
            extra = asking() - plain
            yield "One overriding object among 100,000", ms(extra), f"{extra / frame:.2%} of the frame"

            door, inside = OkObject("door"), scene.roots
            door.should_draw = lambda: asked.append(door)
            scene.add_object(door)
            scene.store.document.reparent(inside, door)
            for each in scene.objects_of("item"):
                each.should_draw = lambda each=each: asked.append(each)
            cost, questions = median(scene.queue, 31), (asked.clear(), scene.queue(), len(asked))[2]
            yield "A refused subtree of 100,000 overriding objects", ms(cost), f"{questions} question"

    table(["Playing", "Time", "Cost"], rows())


def diagnosis(workloads):
    def rows():
        scenes = [(f"{items:,} items", workloads.city(items), _view(items)) for items in (10_000, 100_000)]
        for name, path, view in scenes + [(*each, None) for each in public_models("LittlestTokyo", "KnightCat")]:
            with Renderer() as renderer:
                yield _diagnosis(name, renderer, load(path).scene, view)

    table(["In frames", "A frame is", "Findings", "Advice", "Pixel", "Thumbnail", "All engines", "Sweep"], rows())


def _diagnosis(name, renderer, scene, view):
    view = view or renderer.render(scene).draws.view
    frame, report = median(lambda: renderer.render(scene, view), 3), renderer.check(scene, view)
    costs = (
        median(lambda: renderer.check(scene, view), 3),
        seconds(lambda: report.advice),
        median(lambda: renderer.pixel(scene, 640, 360, view), 3),
        median(lambda: renderer.preview(scene.roots[0]), 3),
        seconds(renderer.compare_engines, scene, view),
        seconds(renderer.check, scene),
    )
    return [name, ms(frame), *(f"{cost / frame:.{1 if cost < 10 * frame else 0}f}" for cost in costs)]


def saving(workloads):
    def row(items, unique):
        path, start = workloads.city(items, unique=unique), time.perf_counter()
        document = load(path)
        opened = time.perf_counter() - start
        document.scene.roots[0].move(0, 1, 0)
        costs = [seconds(document.save, path.with_name("saved.glb"))]
        document.scene.roots[0].delete()
        costs.append(seconds(document.save, path.with_name("saved.glb")))
        costs.append(seconds(document.export, path.with_name("new.glb")))
        return [f"{items:,} items, {'unique' if unique else 'shared'} meshes", ms(opened), *map(ms, costs)]

    rows = (row(items, unique) for items in (10_000, 100_000) for unique in (False, True))
    table(["Files", "Open", "Save after a move", "Save after a deletion", "Export compacted"], rows)
