"""Animations follow their nodes: a deleted node's channels go, and a copy gets channels of its own."""

import re
from collections.abc import Collection, Mapping

from okeditor.core.formats.gltf.copier import Copier
from okeditor.core.formats.gltf.output import Output
from okeditor.core.formats.gltf.source import Json, Source


def _target(channel: Json) -> int | None:
    pointer = channel["target"].get("extensions", {}).get("KHR_animation_pointer", {}).get("pointer", "")
    named = re.match(r"/nodes/(\d+)/", pointer)
    node: int | None = int(named[1]) if named else channel["target"].get("node")
    return node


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
            channel | {"target": channel["target"] | {"node": batch[node]}}
            for batch in batches
            for channel in old.get("channels", ())
            if (node := channel["target"].get("node")) in batch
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
