"""A glTF file as it was opened: its bytes, and what we made of them. Saving writes the difference from this."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from okeditor.core.data.material import Material
from okeditor.core.data.skin import Skin
from okeditor.core.data.store import Store
from okeditor.core.formats.gltf.buffers import Buffers
from okeditor.core.formats.gltf.container import Container, parse
from okeditor.core.formats.reading import Reading

Json = dict[str, Any]


class _Number(Decimal):
    """Keeps every digit of a number that we pass through. JSON may write an index as 3.0."""

    def __index__(self) -> int:
        return int(self)


def _plain(number: Any) -> Any:
    return number.item() if isinstance(number, np.generic) else Decimal(number)


decode = msgspec.json.Decoder(float_hook=_Number).decode
encode = msgspec.json.Encoder(decimal_format="number", enc_hook=_plain).encode


class Source:
    def __init__(self, data: bytes, container: Container, reading: Reading) -> None:
        self.data, self.container, self.reading = data, container, reading
        self.materials: Sequence[Material] = ()
        self.skins: Sequence[Skin] = ()
        self._arrays: dict[str, list[msgspec.Raw]] = {}

    def remember(self, store: Store) -> None:
        self.trs, self.names = store.nodes.trs.copy(), tuple(store.names)
        self.extras, self.lenses, self.lights = dict(store.extras), dict(store.lenses), dict(store.lights)
        self.roots = {key: list(store.children[key]) for key in store.scenes}
        store.source, store.loaded = self, store.nodes.count
        store.touched.clear()

    @cached_property
    def members(self) -> dict[str, msgspec.Raw]:
        return msgspec.json.decode(self.container.json, type=dict[str, msgspec.Raw])

    def array(self, name: str) -> list[msgspec.Raw]:
        if name not in self._arrays:
            self._arrays[name] = msgspec.json.decode(self.members.get(name, b"[]"), type=list[msgspec.Raw])
        return self._arrays[name]

    def entry(self, name: str, index: int) -> Json:
        """A copy of its own."""
        entry: Json = decode(self.array(name)[index])
        return entry

    def member(self, name: str, default: Any) -> Any:
        return decode(self.members[name]) if name in self.members else default

    @cached_property
    def buffers(self) -> Buffers:
        reading = Reading(self.reading.path, lambda share, doing: None, side_files=self.reading.side_files)
        return Buffers(parse(self.container.json), self.container.binary, reading)
