"""Keeps animations in step with what they animate: a deleted node or material loses its channels, and a copy gets its
own.
"""

from collections.abc import Collection, Mapping
from copy import deepcopy

from okeditor.core.formats.gltf.copier import Copier
from okeditor.core.formats.gltf.output import Output, get_extension
from okeditor.core.formats.gltf.schema import POINTER
from okeditor.core.formats.gltf.source import Json, SourceFile

ANIMATION_POINTER = "KHR_animation_pointer"
# A top-level array, such as "nodes", and an index into it.
Target = tuple[str, int]


def _target(channel: Json) -> Target:
    named = POINTER.match(get_extension(channel["target"], ANIMATION_POINTER).get("pointer", ""))
    return (named[1], int(named[2])) if named else ("nodes", channel["target"].get("node", -1))


def _retargeted(channel: Json, index: int) -> Json:
    target = deepcopy(channel["target"])
    if pointer := get_extension(target, ANIMATION_POINTER):
        pointer["pointer"] = POINTER.sub(rf"/\1/{index}/\3", pointer["pointer"], count=1)
    else:
        target["node"] = index
    return channel | {"target": target}


def drop_channels(output: Output, removed: Collection[Target]) -> None:
    """Removes the channels that animate these targets, and any animation that is left without channels."""
    animations = output.array("animations")
    for index in range(len(animations)):
        animation = output.entry("animations", index)
        before = animation.get("channels", ())
        kept = animation["channels"] = [each for each in before if _target(each) not in removed]
        # An unused sampler becomes a copy of a used one. That releases its accessors, and renumbers no sampler.
        for unused in {each["sampler"] for each in before} - {each["sampler"] for each in kept} if kept else ():
            animation["samplers"][unused] = dict(animation["samplers"][kept[0]["sampler"]])
    animations[:] = [each for each in animations if each["channels"]]


def copy_channels(output: Output, source: SourceFile, copier: Copier, batches: list[Mapping[Target, int]]) -> None:
    """Gives copied entries the channels of their originals. Each batch maps entries of `source` to their copies."""
    for index in range(len(source.array("animations"))):
        old = copier.entry("animations", index)
        targeted = [(_target(channel), channel) for channel in old.get("channels", ())]
        channels = [
            _retargeted(channel, batch[target])
            for batch in batches
            for target, channel in targeted
            if target in batch
            and (channel["target"].get("path") != "weights" or _has_morph_targets(output, batch[target]))
        ]
        if channels and copier.same_file:
            output.entry("animations", index)["channels"] += channels
        elif channels:
            used = {sampler: at for at, sampler in enumerate(dict.fromkeys(each["sampler"] for each in channels))}
            samplers = [old["samplers"][each] for each in used]
            samplers = [each | {key: copier.accessor(each[key]) for key in ("input", "output")} for each in samplers]
            channels = [each | {"sampler": used[each["sampler"]]} for each in channels]
            output.append("animations", old | {"channels": channels, "samplers": samplers})


def uncopied_pointers(source: SourceFile) -> list[str]:
    """Lists the KHR_animation_pointer targets that a new file loses: those outside nodes, meshes and materials."""
    channels = (each for animation in source.member("animations", []) for each in animation.get("channels", ()))
    pointers = (get_extension(each["target"], ANIMATION_POINTER).get("pointer", "") for each in channels)
    return [each for each in pointers if each and not each.startswith(("/nodes/", "/meshes/", "/materials/"))]


def _has_morph_targets(output: Output, node: int) -> bool:
    mesh = output.entry("nodes", node).get("mesh")
    return mesh is not None and "targets" in output.entry("meshes", mesh)["primitives"][0]
