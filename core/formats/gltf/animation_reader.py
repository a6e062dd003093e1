"""A file's animations, as channels on its nodes and materials. One that cannot be played is left out, with a notice."""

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
from okeditor.core.formats.gltf.schema import POINTER, pick
from okeditor.core.formats.reading import Reading
from okeditor.core.store.store import Store

_WIDTHS = {path: part.stop - part.start for path, part in PART_OF_PATH.items()} | {WEIGHTS: 1, VISIBLE: 1}


class _Found(NamedTuple):
    """A channel before its animation exists. `target` is "nodes" or "materials", and an index."""

    target: tuple[str, int]
    path: str
    interpolation: str
    times: Array
    values: Array


def morph_count(gltf: schema.Gltf, mesh: int | None) -> int:
    primitives = gltf.meshes[mesh].primitives if mesh is not None and mesh < len(gltf.meshes) else ()
    return max((len(each.targets) for each in primitives), default=0)


class AnimationReader:
    def __init__(self, gltf: schema.Gltf, buffers: Buffers, reading: Reading) -> None:
        self._gltf, self._buffers, self._reading = gltf, buffers, reading
        self._arrays: dict[tuple[int, int, int], Array] = {}

    def read_into(self, store: Store) -> Channels:
        """Gives the store its animations and the channels of its nodes. Returns those of the materials."""
        channels: dict[str, defaultdict[int, list[Channel]]] = {
            kind: defaultdict(list) for kind in ("nodes", "materials")
        }
        names: set[str] = set()
        for index, source in enumerate(self._gltf.animations):
            found, left_out = self._channels(store, index, source)
            if left_out:
                more = f" (and {len(left_out) - 1:,} more)" * (len(left_out) > 1)
                self._reading.notice(f"A channel is kept but not played{more}: {left_out[0]}.")
            if found:
                duration = max(float(times[-1]) for times in {id(each.times): each.times for each in found}.values())
                name = source.name or f"Animation {index}"
                names.add(name := f"{name} ({index})" if name in names else name)
                store.data.animations.append(Animation(name, max(duration, 0.0)))
            for (kind, entry), path, interpolation, times, values in found:
                channels[kind][entry].append(Channel(store.data.animations[-1], path, interpolation, times, values))
        store.data.channels = {node: tuple(own) for node, own in channels["nodes"].items()}
        return channels["materials"]

    def _channels(self, store: Store, index: int, source: schema.Animation) -> tuple[list[_Found], list[str]]:
        found, places, left_out = list[_Found](), [], []
        for at, channel in enumerate(source.channels):
            place, pointer = f"animations[{index}].channels[{at}]", channel.target.extensions.animation_pointer.pointer
            if pointed := POINTER.match(pointer):
                kind, entry, path = pointed[1], int(pointed[2]), pointed[3]
            elif channel.target.node is not None:
                kind, entry, path = "nodes", channel.target.node, channel.target.path
            else:
                left_out += [f"{place} animates {pointer}"] if pointer else []
                continue
            of_material = kind == "materials" and entry < len(self._gltf.materials) and MATERIAL_PATHS.get(path)
            if kind == "nodes" and entry < store.data.nodes.count:
                store.data.animated[entry] = store.data.animated.get(entry, frozenset()) | {path}
            if kind == "nodes" and path in _WIDTHS and (path != VISIBLE or self._has_keys(source, channel, 1)):
                mesh, width = pick(self._gltf.nodes, entry, "node", place).mesh, _WIDTHS[path]
                columns = morph_count(self._gltf, mesh) if path == WEIGHTS else width
            elif of_material and self._has_keys(source, channel, of_material[1]):
                path, width = of_material
                columns = width
            else:
                left_out.append(f"{place} animates {pointer or path}")
                # The others are cameras, lights and shading that is not drawn.
                if path.startswith((WEIGHTS, VISIBLE)) or of_material:
                    self._reading.blocker(f"{place} animates {pointer or path}, which okeditor cannot play")
                continue
            sampler = pick(source.samplers, channel.sampler, "sampler", place)
            times = self._array(sampler.input, 1, 0, place)
            values = self._array(sampler.output, width, columns, place)
            wanted = len(times) * (3 if sampler.interpolation == CUBIC else 1)
            if sampler.interpolation not in (STEP, LINEAR, CUBIC):
                left_out.append(f"{place} has the unknown interpolation {sampler.interpolation}")
                self._reading.blocker(left_out[-1])
            elif not 0 < wanted <= len(values) or not columns:
                left_out.append(f"{place} has {len(times):,} times, and too few values for them")
                if len(times) and columns:  # Otherwise it has nothing to play.
                    self._reading.blocker(left_out[-1])
            else:
                found.append(_Found((kind, entry), path, sampler.interpolation, times, values))
                places.append(place)
        _check([each.times for each in found], places, rising=True)
        _check([each.values for each in found], places, rising=False)
        return found, left_out

    def _has_keys(self, source: schema.Animation, channel: schema.Channel, width: int) -> bool:
        """Whether a pointer's channel has values of the right type. If not, the file still opens."""
        accessors = self._gltf.accessors
        output = source.samplers[channel.sampler].output if channel.sampler < len(source.samplers) else len(accessors)
        return output < len(accessors) and WIDTHS.get(accessors[output].type) == width

    def _array(self, accessor: int, width: int, columns: int, place: str) -> Array:
        """In rows of `columns` numbers, or with 0 as a plain list."""
        if (key := (accessor, width, columns)) not in self._arrays:
            flat = self._buffers.floats(accessor, (width,), place).ravel()
            self._arrays[key] = flat[: len(flat) // columns * columns].reshape(-1, columns) if columns else flat
        return self._arrays[key]


def _check(arrays: list[Array], places: list[str], rising: bool) -> None:
    """All at once: for each channel, the calls would cost more than the work."""
    distinct = {id(array): (array, place) for array, place in zip(arrays, places, strict=True)}.values()
    if not distinct:
        return
    numbers = np.concatenate([array.ravel() for array, _ in distinct])
    starts = starts_of(np.array([array.size for array, _ in distinct]))
    faults = {"a key is NaN or infinite": ~(np.abs(numbers) < LARGEST_NUMBER)}
    if rising:
        faults["its times go backwards"] = backwards = np.append(False, numbers[1:] < numbers[:-1])
        backwards[starts] = False
    for cause, faulty in faults.items():
        if faulty.any():
            raise LoadError(f"{list(distinct)[np.searchsorted(starts, faulty.argmax(), 'right') - 1][1]}: {cause}")
