"""Animations follow their nodes: a deleted node's channels go, and a copy gets channels of its own."""

from collections.abc import Collection, Mapping
from copy import deepcopy

from okeditor.core.formats.gltf.copier import Copier
from okeditor.core.formats.gltf.output import Output
from okeditor.core.formats.gltf.schema import NODE_POINTER
from okeditor.core.formats.gltf.source import Json, Source


def _pointer(target: Json) -> Json:
    pointer: Json = target.get("extensions", {}).get("KHR_animation_pointer", {})
    return pointer


def _target(channel: Json) -> int | None:
    named = NODE_POINTER.match(_pointer(channel["target"]).get("pointer", ""))
    node: int | None = int(named[1]) if named else channel["target"].get("node")
    return node


def _retargeted(channel: Json, node: int) -> Json:
    target = deepcopy(channel["target"])
    if pointer := _pointer(target):
        pointer["pointer"] = NODE_POINTER.sub(rf"/nodes/{node}/\2", pointer["pointer"])
    else:
        target["node"] = node
    return channel | {"target": target}


def drop_channels(output: Output, gone: Collection[int]) -> None:
    animations = output.array("animations")
    for index in range(len(animations)):
        animation = output.entry("animations", index)
        animation["channels"] = [each for each in animation.get("channels", ()) if _target(each) not in gone]
    animations[:] = [each for each in animations if each["channels"]]


def copy_channels(output: Output, source: Source, copier: Copier, batches: list[Mapping[int, int]]) -> None:
    """Each batch maps nodes of the source to their copies."""
    for index in range(len(source.array("animations"))):
        old = copier.entry("animations", index)
        channels = [
            _retargeted(channel, batch[node])
            for batch in batches
            for channel in old.get("channels", ())
            if (node := _target(channel)) is not None
            and node in batch
            and (channel["target"].get("path") != "weights" or _has_targets(output, batch[node]))
        ]
        if channels and copier.same:
            output.entry("animations", index)["channels"] += channels
        elif channels:
            used = {sampler: at for at, sampler in enumerate(dict.fromkeys(each["sampler"] for each in channels))}
            samplers = [old["samplers"][each] for each in used]
            samplers = [each | {key: copier.accessor(each[key]) for key in ("input", "output")} for each in samplers]
            channels = [each | {"sampler": used[each["sampler"]]} for each in channels]
            output.append("animations", old | {"channels": channels, "samplers": samplers})


def _has_targets(output: Output, node: int) -> bool:
    mesh = output.entry("nodes", node).get("mesh")
    return mesh is not None and "targets" in output.entry("meshes", mesh)["primitives"][0]
