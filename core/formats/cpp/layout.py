"""A game's tree as a series of engine calls changes it. Each call finds its objects in the tree as it is by then."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import NamedTuple

from okeditor.core.data.material import BLEND_MODES
from okeditor.core.formats.cpp.text import arguments, braced, string

SCENE = -1  # The parent of the roots.
TRANSFORM, IDENTITY = ("position", "rotation", "scaling"), (0, 0, 0, 0, 0, 0, 1, 1, 1)


class Place(NamedTuple):
    """A group's *members* are drawn by it, before its children, and do not move with it. `at` counts either."""

    parent: int
    at: int
    is_member: bool = False


class Layout:
    """Objects are known by any numbers. `made` has an expression for each that the code itself has created."""

    def __init__(self, names: Mapping[int, str], parents: Mapping[int, int], members: set[int]) -> None:
        """`parents` lists siblings in their order."""
        self.names, self.made = dict(names), dict[int, str]()
        self._uses_of_name = Counter(names.values())
        self._list_of = {node: (parent, node in members) for node, parent in parents.items()}
        self._lists: dict[tuple[int, bool], list[int]] = {}
        for node, key in self._list_of.items():
            self._lists.setdefault(key, []).append(node)

    def copied(self) -> "Layout":
        twin = copy(self)
        twin._list_of, twin._lists = dict(self._list_of), dict(self._lists)  # A list is replaced, and never changed.
        return twin

    def under(self, parent: int, is_member: bool = False) -> list[int]:
        return self._lists.get((parent, is_member), [])

    def parent_of(self, node: int) -> int:
        return self._list_of[node][0]

    def is_member(self, node: int) -> bool:
        return self._list_of[node][1]

    def place_of(self, node: int) -> Place:
        return Place(self.parent_of(node), self._lists[self._list_of[node]].index(node), self.is_member(node))

    def lineage(self, node: int) -> list[int]:
        """Lists the object's ancestors from its root down, and then the object itself."""
        nodes = [node]
        while (parent := self.parent_of(nodes[-1])) != SCENE:
            nodes.append(parent)
        return nodes[::-1]

    def lookup(self, node: int, kind: str = "") -> str:
        """Returns an expression for an object. With the `kind` "Item" or "Group" it has that class."""
        if node in self.made:
            return self.made[node]
        steps = []
        for each in self.lineage(node):
            name, before = string(self.names[each]), self._namesakes_before(each)
            steps.append(braced([name, str(before)]) if before else name)
        return f"okeditor::find{kind}(scene, {braced(steps)})"

    def _namesakes_before(self, node: int) -> int:
        if self._uses_of_name[name := self.names[node]] < 2 and not self.made:
            return 0
        siblings = self.under(self.parent_of(node), True) + self.under(self.parent_of(node))
        return [*map(self.names.__getitem__, siblings[: siblings.index(node)])].count(name)

    def setter(self, node: int, name: str, value: bool | float | Sequence[float]) -> str:
        """Returns the statement that sets a part of an object's transform, or a setting of an item."""
        return f"{self.lookup(node, '' if name in TRANSFORM else 'Item')}->{_set(name, value)};"

    def move(self, node: int, place: Place, transform: Sequence[float] = ()) -> str:
        """Moves an object, and returns the code for that. `transform` has its new position, rotation and scaling."""
        old = self._list_of.get(node)
        parent = self.lookup(place.parent, "Group" if place.is_member else "") if place.parent != SCENE else ""
        is_item = place.is_member or bool(old and old[1])
        lines = [f"Ok{'Item' if is_item else 'Object'} *object = {self.lookup(node, 'Item' if is_item else '')};"]
        if parent:
            lines.append(f"Ok{'ItemGroup' if place.is_member else 'Object'} *parent = {parent};")
        if old and old[1] and not place.is_member:
            lines.append(f"{self.lookup(old[0], 'Group')}->removeItem(object);")
        self._remove(node)
        siblings = self.under(place.parent, place.is_member)
        if place.is_member:
            lines.append(f"okeditor::placeInGroup(parent, object, {place.at});")
        elif old != (SCENE, False) and place.at == (0 if parent else len(siblings)):  # The engine has calls for these.
            lines += ["object->detachFromParent();"] if old and not old[1] else []
            lines.append("object->attachTo(parent);" if parent else "scene->addObject(object);")
        else:
            lines.append(f"okeditor::place(scene, object, {'parent' if parent else 'nullptr'}, {place.at});")
        key = self._list_of[node] = place.parent, place.is_member
        self._lists[key] = [*siblings[: place.at], node, *siblings[place.at :]]
        lines += [
            f"object->{_set(name, transform[at * 3 : at * 3 + 3])};" for at, name in enumerate(TRANSFORM) if transform
        ]
        return "{\n" + "".join(f"  {line}\n" for line in lines) + "}"

    def take_out(self, node: int) -> str:
        """Returns the code that takes an object out of the scene. It is not deleted, since the game may hold it."""
        if self.is_member(node):
            code = f"{self.lookup(self.parent_of(node), 'Group')}->removeItem({self.lookup(node, 'Item')});"
        elif self.parent_of(node) == SCENE:
            code = f"okeditor::takeOut(scene, {self.lookup(node)});"
        else:
            code = f"{self.lookup(node)}->detachFromParent();"
        self._remove(node)
        return code

    def _remove(self, node: int) -> None:
        if key := self._list_of.pop(node, None):
            self._lists[key] = [each for each in self._lists[key] if each != node]

    def moves_to(self, order: Sequence[int]) -> Iterator[tuple[int, Place]]:
        """Yields the fewest moves that put siblings into this order. The caller makes each before it takes the next."""
        parent, is_member = self._list_of[order[0]]
        rank = {node: at for at, node in enumerate(self.under(parent, is_member))}
        staying = _longest_rising_run([rank[node] for node in order])
        for at, node in enumerate(order):
            if at not in staying:
                others = [each for each in self.under(parent, is_member) if each != node]
                yield node, Place(parent, others.index(order[at - 1]) + 1 if at else 0, is_member)


def _set(name: str, value: bool | float | Sequence[float]) -> str:
    if name == "visible":
        text = str(bool(value)).lower()
    else:
        text = BLEND_MODES[int(value)] if name == "blendMode" and not isinstance(value, Sequence) else arguments(value)
    return f"set{name[0].upper()}{name[1:]}({text})"


def _longest_rising_run(values: list[int]) -> set[int]:
    """Returns the indices of a longest rising subsequence, by patience sorting. It prefers those at the end."""
    ends, before = list[int](), dict[int, int]()  # `ends` has the best last index of a run of each length.
    for at, value in enumerate(values):
        length = bisect_left(ends, value, key=values.__getitem__)
        before[at] = ends[length - 1] if length else -1
        ends[length : length + 1] = [at]
    found, at = set[int](), ends[-1]
    while at >= 0:
        found.add(at)
        at = before[at]
    return found
