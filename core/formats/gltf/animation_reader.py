"""Reads animations, as channels on nodes and materials. A channel that cannot be played is left out, with a notice."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from okeditor.core.data.animation import (
    CUBIC,
    LINEAR,
    PART_OF_PATH,
    STEP,
    VISIBLE,
    WEIGHTS,
    Animation,
    Channel,
    Channels,
)
from okeditor.core.data.arrays import LARGEST_NUMBER, Array, starts_of
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.buffers import WIDTHS, Buffers
from okeditor.core.formats.gltf.material_pointers import MATERIAL_PATHS
from okeditor.core.formats.gltf.schema import POINTER, entry_at
from okeditor.core.formats.load_context import LoadContext
from okeditor.core.store.scene_data import SceneData

_WIDTHS = {path: part.stop - part.start for path, part in PART_OF_PATH.items()} | {WEIGHTS: 1, VISIBLE: 1}


class _PendingChannel(NamedTuple):
    """A channel whose Animation has not been created yet. `target` is "nodes" or "materials", and an index."""

    target: tuple[str, int]
    path: str
    interpolation: str
    times: Array
    values: Array


def morph_count(gltf: schema.Gltf, mesh: int | None) -> int:
    """Returns a mesh's number of morph targets."""
    primitives = gltf.meshes[mesh].primitives if mesh is not None and mesh < len(gltf.meshes) else ()
    return max((len(each.targets) for each in primitives), default=0)


class AnimationReader:
    def __init__(self, gltf: schema.Gltf, buffers: Buffers, context: LoadContext) -> None:
        self._gltf, self._buffers, self._context = gltf, buffers, context
        self._arrays: dict[tuple[int, int, int], Array] = {}

    def read_into(self, data: SceneData) -> Channels:
        """Adds the animations and the nodes' channels to the scene data. Returns the materials' channels."""
        channels: dict[str, defaultdict[int, list[Channel]]] = {
            kind: defaultdict(list) for kind in ("nodes", "materials")
        }
        names: set[str] = set()
        for index, source in enumerate(self._gltf.animations):
            found, left_out = self._channels(data, index, source)
            if left_out:
                more = f" (and {len(left_out) - 1:,} more)" if len(left_out) > 1 else ""
                self._context.notice(f"A channel is kept but not played{more}: {left_out[0]}.")
            if found:
                duration = max(float(times[-1]) for times in {id(each.times): each.times for each in found}.values())
                name = source.name or f"Animation {index}"
                names.add(name := f"{name} ({index})" if name in names else name)
                data.animations.append(Animation(name, max(duration, 0.0)))
            for (kind, entry), path, interpolation, times, values in found:
                channels[kind][entry].append(Channel(data.animations[-1], path, interpolation, times, values))
        data.channels = {node: tuple(its_channels) for node, its_channels in channels["nodes"].items()}
        return channels["materials"]

    def _channels(
        self, data: SceneData, index: int, source: schema.Animation
    ) -> tuple[list[_PendingChannel], list[str]]:
        """Returns the channels of an animation that can be played, and the reason for each that cannot."""
        found, locations, left_out = list[_PendingChannel](), [], []
        for at, channel in enumerate(source.channels):
            location, pointer = (
                f"animations[{index}].channels[{at}]",
                channel.target.extensions.animation_pointer.pointer,
            )
            if parsed := POINTER.match(pointer):
                kind, entry, path = parsed[1], int(parsed[2]), parsed[3]
            elif channel.target.node is not None:
                kind, entry, path = "nodes", channel.target.node, channel.target.path
            else:
                left_out += [f"{location} animates {pointer}"] if pointer else []
                continue
            material_property = kind == "materials" and entry < len(self._gltf.materials) and MATERIAL_PATHS.get(path)
            if kind == "nodes" and entry < data.nodes.count:
                data.animated[entry] = data.animated.get(entry, frozenset()) | {path}
            if kind == "nodes" and path in _WIDTHS and (path != VISIBLE or self._output_has_width(source, channel, 1)):
                mesh, width = entry_at(self._gltf.nodes, entry, "node", location).mesh, _WIDTHS[path]
                columns = morph_count(self._gltf, mesh) if path == WEIGHTS else width
            elif material_property and self._output_has_width(source, channel, material_property[1]):
                path, width = material_property
                columns = width
            else:
                left_out.append(f"{location} animates {pointer or path}")
                # Any other target is a camera, a light or shading that is not drawn, and cannot change a verdict.
                if path.startswith((WEIGHTS, VISIBLE)) or material_property:
                    self._context.blocker(f"{location} animates {pointer or path}, which okeditor cannot play")
                continue
            sampler = entry_at(source.samplers, channel.sampler, "sampler", location)
            times = self._array(sampler.input, 1, 0, location)
            values = self._array(sampler.output, width, columns, location)
            wanted = len(times) * (3 if sampler.interpolation == CUBIC else 1)
            if sampler.interpolation not in (STEP, LINEAR, CUBIC):
                left_out.append(f"{location} has the unknown interpolation {sampler.interpolation}")
                self._context.blocker(left_out[-1])
            elif not 0 < wanted <= len(values) or not columns:
                left_out.append(f"{location} has {len(times):,} times, and too few values for them")
                if len(times) and columns:  # Otherwise it has nothing to play.
                    self._context.blocker(left_out[-1])
            else:
                found.append(_PendingChannel((kind, entry), path, sampler.interpolation, times, values))
                locations.append(location)
        _check_keyframes([each.times for each in found], locations, increasing=True)
        _check_keyframes([each.values for each in found], locations, increasing=False)
        return found, left_out

    def _output_has_width(self, source: schema.Animation, channel: schema.Channel, width: int) -> bool:
        """Tells whether a channel's output accessor has this width. If a pointer's has not, the file still opens."""
        accessors = self._gltf.accessors
        output = source.samplers[channel.sampler].output if channel.sampler < len(source.samplers) else len(accessors)
        return output < len(accessors) and WIDTHS.get(accessors[output].type) == width

    def _array(self, accessor: int, width: int, columns: int, location: str) -> Array:
        """Reads an accessor as (keyframes, columns), or as a flat array if `columns` is 0."""
        if (key := (accessor, width, columns)) not in self._arrays:
            flat = self._buffers.floats(accessor, (width,), location).ravel()
            self._arrays[key] = flat[: len(flat) // columns * columns].reshape(-1, columns) if columns else flat
        return self._arrays[key]


def _check_keyframes(arrays: list[Array], locations: list[str], increasing: bool) -> None:
    """Checks that keyframes are finite and, if `increasing`, in order.

    All the arrays are checked at once, since numpy calls for each channel would cost more than the work.
    """
    distinct = {id(array): (array, location) for array, location in zip(arrays, locations, strict=True)}.values()
    if not distinct:
        return
    numbers = np.concatenate([array.ravel() for array, _ in distinct])
    starts = starts_of(np.array([array.size for array, _ in distinct]))
    faults = {"a key is NaN or infinite": ~(np.abs(numbers) < LARGEST_NUMBER)}
    if increasing:
        faults["its times go backwards"] = backwards = np.append(False, numbers[1:] < numbers[:-1])
        backwards[starts] = False
    for cause, faulty in faults.items():
        if faulty.any():
            raise LoadError(f"{list(distinct)[np.searchsorted(starts, faulty.argmax(), 'right') - 1][1]}: {cause}")
