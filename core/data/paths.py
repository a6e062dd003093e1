"""Paths such as /house/door. Each object has exactly one, whatever it is called."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from urllib.parse import quote

from okeditor.core.data.arrays import Array
from okeditor.core.data.text import printable
from okeditor.core.data.tree_index import lineage
from okeditor.core.errors import PathError

_SPECIAL = re.compile(r"/|%(?=[0-9A-F]{2})|\[(?=\d+\]$)")


def _escape(name: str) -> str:
    name = _SPECIAL.sub(lambda match: quote(match[0], safe=""), name)
    if name.isprintable():
        return name
    return "".join(c if c.isprintable() else quote(c, errors="surrogatepass") for c in name)


class Names(tuple[str, ...]):
    """The name of each node, by id."""

    @cached_property
    def folded(self) -> tuple[str, ...]:
        return tuple([name.casefold() for name in self])

    @cached_property
    def counts(self) -> Mapping[str, int]:
        return MappingProxyType(Counter(self))


class Paths:
    """Names objects and finds them again. Siblings that share a name, or have none, are numbered: door[2], [1]."""

    def __init__(
        self, names: Sequence[str], parent: Array, roots: Sequence[int], children: Callable[[int], Sequence[int]]
    ) -> None:
        self.names, self.parent, self._roots, self._children = names, parent, roots, children
        self._siblings: dict[int, tuple[dict[int, str], dict[int, str]]] = {}
        self._child_of_segment: dict[int, dict[str, int]] = {}
        self._paths: dict[int, str] = {}

    def of(self, node: int) -> str:
        if node not in self._paths:
            parent = int(self.parent[node])
            if parent in self._paths:
                self._paths[node] = f"{self._paths[parent]}/{self.segment(node)}"
            else:
                self._paths[node] = "".join("/" + self.segment(step) for step in lineage(self.parent, node))
        return self._paths[node]

    def segment(self, node: int) -> str:
        """Returns the last part of the node's path."""
        names, numbers = self._under(max(int(self.parent[node]), -1))
        return _escape(names[node]) + numbers.get(node, "")

    def label(self, node: int) -> str:
        """Returns what a sentence or a list calls the object."""
        return printable(self.names[node]) or f"unnamed {self.segment(node)}"

    def find(self, path: str) -> int:
        node = -1
        for wanted in path.removeprefix("/").removesuffix("/").split("/"):
            children = self._under(node)[0]
            if node not in self._child_of_segment:
                self._child_of_segment[node] = {self.segment(child): child for child in children}
            if (exact := self._child_of_segment[node].get(wanted)) is not None:
                node = exact
                continue
            matches = [child for child in children if wanted and self.names[child] == wanted]
            if len(matches) > 1:
                raise PathError(
                    f"'{printable(path)}' fits {len(matches)} objects: "
                    f"write {self.of(matches[0])} to {self.of(matches[-1])}"
                )
            if not matches:
                place = f"under {self.of(node)}" if node >= 0 else "among the roots"
                raise PathError(f"no object at '{printable(path)}': there is no '{printable(wanted)}' {place}")
            node = matches[0]
        return node

    def _under(self, parent: int) -> tuple[dict[int, str], dict[int, str]]:
        """Returns the name of each child of a node, or with -1 of each root, and the numbers of those that need one."""
        if parent not in self._siblings:
            names = {node: self.names[node] for node in (self._roots if parent < 0 else self._children(parent))}
            totals, numbers = Counter(names.values()), {}
            if len(totals) < len(names) or "" in totals:
                seen: Counter[str] = Counter()
                for node, name in names.items():
                    if totals[name] > 1 or not name:
                        seen[name] += 1
                        numbers[node] = f"[{seen[name]}]"
            self._siblings[parent] = names, numbers
        return self._siblings[parent]
