"""A scene for each setting that a profile declares, with the profile's own statements to apply it in the engine."""

import json
import random

from engines.building import SceneBuilder, pane
from engines.random_scenes import random_scene

# The random scenes in which settings are tried. The second shares meshes.
SEEDS = (3, 10)
# Polygon offsets, with a value that is enough to carry a decal through its wall.
OFFSETS = {
    **dict.fromkeys(("polygonOffset", "polygonOffsetFactor", "zOffset", "slopeDepthBias"), 4),
    **dict.fromkeys(("polygonOffsetUnits", "zOffsetUnits", "depthBias"), 4000),
}
# These leave the exact picture as it is, so that wrong pixels can be scored. The others change what is right.
ORDER_ONLY = {
    *("renderOrder", "alphaIndex", "drawBucket", "priority", "render_priority"),
    *("sorting_offset", "sorting_use_aabb_center"),
    *("forceSinglePass", "separateCullingPass", "needDepthPrePass", "forceDepthWrite"),
}


def _decals():
    scene = SceneBuilder()
    scene.item("wall", pane(3), scene.material("wall", (1, 1, 1, 1), "OPAQUE"))
    for name, x, depth in (("sunk", -0.7, -0.002), ("raised", 0.7, 0.002)):
        for mode, y in (("BLEND", 0.7), ("OPAQUE", -0.7)):
            scene.item(f"{name}-{mode}", pane(at=(x, y, depth)), scene.material(f"{name}-{mode}", (1, 1, 1, 0.6), mode))
    return scene


def _offset(setting, material):
    """Sunk decals are to come forward, and raised ones to go back. three.js has a switch besides the two numbers."""
    value = OFFSETS[setting.name] * (-1 if material["name"].startswith("sunk") else 1)
    if setting.kind is bool or setting.name in ("polygonOffsetFactor", "polygonOffsetUnits"):
        return {"polygonOffset": True, "polygonOffsetFactor" if setting.kind is bool else setting.name: value}
    return {setting.name: value}


def _members(setting):
    return (False, True) if setting.kind is bool else setting.kind if isinstance(setting.kind, tuple) else ()


def scene_count(setting):
    """There are enough for each object or material to get each value of a switch or an enumeration."""
    return 1 if setting.name in OFFSETS else max(len(_members(setting)), len(SEEDS))


def setting_scene(engine, setting, number):
    """Returns the scene without the setting, and a list of (owner, index, {name: value}) to set in it."""
    if setting.name in OFFSETS:
        scene = _decals()
        return scene, [("material", at, _offset(setting, each)) for at, each in enumerate(scene.all("materials")) if at]
    # Without depth the order among opaque materials would show, and engines leave that to the order of loading.
    scene, rng = random_scene(SEEDS[number % len(SEEDS)], engine, one_opaque_material=True), random.Random(number)
    for material in scene.all("materials"):
        material["doubleSided"] = True
    used = sorted({each["material"] for each in scene.primitives})
    if engine == "filament":  # There even the objects of one opaque material tie, and fall either way.
        used = [at for at in used if scene.all("materials")[at]["alphaMode"] == "BLEND"]
    owners = range(len(scene.all("nodes"))) if setting.owner == "object" else used

    def value(index):
        if members := _members(setting):
            return members[(index + number) % len(members)]
        return rng.randint(*map(int, setting.limits)) if setting.kind is int else round(rng.uniform(-3, 3), 2)

    # Of a number, the first keeps the engine's default.
    chosen = owners if _members(setting) else owners[1:]
    return scene, [(setting.owner, at, {setting.name: value(index)}) for index, at in enumerate(chosen)]


def with_settings(gltf, profile, changes):
    """Returns a copy that holds the changes in its extras, and the statements that make them in the engine."""
    gltf, statements, code = gltf.copy(), [], {each.name: each.code for each in profile.settings}
    for owner, index, values in changes:
        entry = gltf.all("nodes" if owner == "object" else "materials")[index]
        entry["extras"] = {"engineSettings": {"version": 1, profile.name: values}}
        for name, value in values.items():
            text = code[name].format(**{owner: "target"}, value=value if isinstance(value, str) else json.dumps(value))
            statements.append({"owner": owner, "name": entry["name"], "code": text})
    return gltf, tuple(statements)
