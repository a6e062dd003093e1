"""Frames, opening and memory, beside other libraries and our own plain path."""

import sys

from city import half_width
from measuring import child, ms, table
from workloads import public_models


def _race(name, path, reach, peers, frames, route="orbit"):
    results = {each: child("contenders.py", each, path, reach, frames, route) for each in ("okeditor", *peers)}
    for peer, result in results.items():
        if not 0.8 < results["okeditor"]["covered"] / result["covered"] < 1.25:
            sys.exit(f"{name}: {peer} does not show the same scene")
    return results


def _beside(results, peer, key="frame"):
    ours, theirs = results["okeditor"][key], results[peer][key]
    return f"{f'{theirs:,.0f} MB' if key == 'memory' else ms(theirs)} (**{theirs / ours:.1f}x**)"


def cities(workloads):
    def rows():
        for name, items, options in (
            *(
                (f"{items:,}, {'unique' if unique else 'shared'} meshes", items, {"unique": unique})
                for items in (1000, 10_000, 100_000)
                for unique in (False, True)
            ),
            ("10,000, all roots", 10_000, {"flat": True}),
            ("100,000, all roots", 100_000, {"flat": True}),
            ("10,000, 500 textures", 10_000, {"textures": 500}),
            ("10,000, half blended", 10_000, {"blended": 0.5}),
            ("100,000, from the street", 100_000, {}),
            ("4, of 500,000 triangles each", 100, None),
        ):
            path = workloads.monoliths() if options is None else workloads.city(items, **options)
            frames, route = 20 if 100 < items < 50_000 else 6, "street" if "street" in name else "orbit"
            results = _race(name, path, half_width(items), ("Panda3D", "plain"), frames, route)
            ours = results["okeditor"]
            yield [
                name, ms(ours["frame"]), _beside(results, "Panda3D"),
                _beside(results, "plain"),
                ms(ours["open"]), _beside(results, "Panda3D", "open"),
                f"{ours['memory']:,.0f} MB", _beside(results, "Panda3D", "memory"),
            ]  # fmt: skip

    table(["Items", "Frame", "Panda3D", "Plain path", "First frame", "Panda3D", "Peak memory", "Panda3D"], rows())


def models(workloads):
    peers = ("Panda3D", "simplepbr", "VTK")

    def rows():
        scenes = [("1,000 items", workloads.city(1000), half_width(1000))]
        largest = public_models("LittlestTokyo", "SheenCloth-quantized", "Room", "LoveNeonSign", "MapleTree")
        for name, path, reach in scenes + [(name, workloads.plain_copy(path), 0.7) for name, path in largest]:
            results = _race(name, path, reach, peers, 12)
            yield [name, ms(results["okeditor"]["frame"]), *(_beside(results, peer) for peer in peers)]

    table(["Frame", "okeditor", "Panda3D, fixed function", "Panda3D with simplepbr", "VTK"], rows())
