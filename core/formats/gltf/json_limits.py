"""Checks how deeply JSON nests and how long its top-level arrays are, before any of it is parsed into objects."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec
import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.errors import LoadError
from okeditor.core.formats.limits import MAX_ACCESSORS, MAX_ENTRIES, MAX_JSON_DEPTH, check_count

_CHUNK = 1 << 20
_QUOTE = 0
# As signed bytes, a quote becomes 0, an opening bracket +1 and a closing bracket -1.
_STEPS = bytes.maketrans(b'"[{]}', b"\0\1\1\xff\xff")
_OTHER = bytes(set(range(256)) - set(b'"[{]}'))
_LIMITS = {"accessors": MAX_ACCESSORS, "bufferViews": MAX_ACCESSORS}


def check_json_limits(text: bytes) -> None:
    # For each top-level member that is an array or an object, `entries` counts the arrays and objects directly in it.
    depth, entries = 0, [0]
    for steps in _brackets(text):
        # `depths` (brackets,) has the depth after each bracket: 1 in the root, 2 in a member and 3 in an entry.
        depths = np.cumsum(steps, dtype=np.int32) + depth
        depth = int(depths[-1])
        if depths.max() > MAX_JSON_DEPTH:
            raise LoadError(f"its JSON is nested more deeply than the limit of {MAX_JSON_DEPTH} levels")
        # Count the entries that open between one member's start and the next. The first count continues the last chunk.
        entries_so_far = np.cumsum((depths == 3) & (steps > 0), dtype=np.int32)
        first, *more = np.diff(
            entries_so_far[(depths == 2) & (steps > 0)], prepend=0, append=entries_so_far[-1]
        ).tolist()
        entries[-1] += first
        entries += more
        check_count(len(entries), "top-level members")
        if entries[-1] > MAX_ACCESSORS:
            break
    if max(entries) > MAX_ENTRIES:
        # Only now is it worth finding the members' names.
        names = ["entries in one list"] * len(entries)
        with suppress(msgspec.DecodeError, RecursionError):
            members = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
            names = [name for name, raw in members.items() if memoryview(raw)[0] in b"[{"] + names
        for name, count in zip(names, entries[1:], strict=False):
            check_count(count, name, _LIMITS.get(name, MAX_ENTRIES))


def _brackets(text: bytes) -> Iterator[Array]:
    """Yields the brackets that are outside strings, as +1 and -1, a chunk at a time."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    starts_in_string = False
    for start in range(0, len(text), _CHUNK):
        marks = np.frombuffer(text[start : start + _CHUNK].translate(_STEPS, _OTHER), np.int8)
        if len(marks):
            # A mark is inside a string if an odd number of quotes lead up to it.
            in_string = np.logical_xor.accumulate(marks == _QUOTE) ^ starts_in_string
            starts_in_string = bool(in_string[-1])
            if len(steps := marks[~in_string & (marks != _QUOTE)]):
                yield steps
