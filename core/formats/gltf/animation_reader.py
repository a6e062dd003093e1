"""A file's animations, as channels on its nodes. One that cannot be played is left out, with a notice."""

from collections import defaultdict

import numpy as np

from okeditor.core.data.animation import CUBIC, LINEAR, PART_OF_PATH, STEP, WEIGHTS, Animation, Channel
from okeditor.core.data.arrays import LARGEST_NUMBER, Array, starts_of
from okeditor.core.data.store import Store
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.buffers import Buffers
from okeditor.core.formats.gltf.schema import NODE_POINTER, pick
from okeditor.core.formats.reading import Reading

_WIDTHS = {path: part.stop - part.start for path, part in PART_OF_PATH.items()} | {WEIGHTS: 1}


def morph_count(gltf: schema.Gltf, mesh: int | None) -> int:
    primitives = gltf.meshes[mesh].primitives if mesh is not None and mesh < len(gltf.meshes) else ()
    return max((len(each.targets) for each in primitives), default=0)


class AnimationReader:
    def __init__(self, gltf: schema.Gltf, buffers: Buffers, reading: Reading) -> None:
        self._gltf, self._buffers, self._reading = gltf, buffers, reading
        self._arrays: dict[tuple[int, int, int], Array] = {}

    def read_into(self, store: Store) -> None:
        channels: defaultdict[int, list[Channel]] = defaultdict(list)
        names: set[str] = set()
        for index, source in enumerate(self._gltf.animations):
            found, left_out = self._channels(store, index, source)
            if left_out:
                more = f" (and {len(left_out) - 1:,} more)" * (len(left_out) > 1)
                self._reading.notice(f"A channel is kept but not played{more}: {left_out[0]}.")
            if found:
                duration = max(float(times[-1]) for times in {id(each[3]): each[3] for each in found}.values())
                name = source.name or f"Animation {index}"
                names.add(name := f"{name} ({index})" if name in names else name)
                store.animations.append(Animation(name, max(duration, 0.0)))
            for node, *rest in found:
                channels[node].append(Channel(store.animations[-1], *rest))  # type: ignore[arg-type]
        store.channels = {node: tuple(own) for node, own in channels.items()}

    def _channels(
        self, store: Store, index: int, source: schema.Animation
    ) -> tuple[list[tuple[int, str, str, Array, Array]], list[str]]:
        found, places, left_out = [], [], []
        for at, channel in enumerate(source.channels):
            place, pointer = f"animations[{index}].channels[{at}]", channel.target.extensions.animation_pointer.pointer
            pointed = NODE_POINTER.match(pointer)
            node, path = (int(pointed[1]), pointed[2]) if pointed else (channel.target.node, channel.target.path)
            if node is not None and node < store.nodes.count:
                store.animated[node] = store.animated.get(node, frozenset()) | {path}
            if node is None or path not in _WIDTHS:
                left_out += [f"{place} animates {pointer or path}"] * bool(pointer or node is not None)
                continue
            mesh = pick(self._gltf.nodes, node, "node", place).mesh
            sampler = pick(source.samplers, channel.sampler, "sampler", place)
            columns = morph_count(self._gltf, mesh) if path == WEIGHTS else _WIDTHS[path]
            times = self._array(sampler.input, 1, 0, place)
            values = self._array(sampler.output, _WIDTHS[path], columns, place)
            wanted = len(times) * (3 if sampler.interpolation == CUBIC else 1)
            if sampler.interpolation not in (STEP, LINEAR, CUBIC):
                left_out.append(f"{place} has the unknown interpolation {sampler.interpolation}")
            elif not 0 < wanted <= len(values) or not columns:
                left_out.append(f"{place} has {len(times):,} times, and too few values for them")
            else:
                found.append((node, path, sampler.interpolation, times, values))
                places.append(place)
        _check([each[3] for each in found], places, rising=True)
        _check([each[4] for each in found], places, rising=False)
        return found, left_out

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
