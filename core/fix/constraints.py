"""What a fix must not disturb: an animation, a skin, a hook, a rule or the meaning of an extension."""

from functools import cached_property

from okeditor.core.data.extras import okinawa_extras
from okeditor.core.store.store import Store


class Constraints:
    def __init__(self, store: Store) -> None:
        self.store = store

    @cached_property
    def hooked(self) -> set[int]:
        """The nodes that override any hook."""
        return set[int]().union(*self.store.hooks.overriding.values())

    @cached_property
    def _governing(self) -> set[int]:
        """The nodes that pass on more than motion to their descendants: a hook, a rule, or an extension's meaning."""
        data = self.store.data
        ruled = (node for node, extras in data.extras.items() if okinawa_extras(extras).keys() - {"tags"})
        switched = (node for node, paths in data.animated.items() if paths - {"translation", "rotation", "scale"})
        return {*switched, *data.extended, *data.invisible, *ruled, *self.hooked}

    @cached_property
    def _binding(self) -> set[int]:
        """The nodes that pass anything on to their descendants."""
        data = self.store.data
        joints = (joint for skin in data.skins.values() for joint in skin.joints.tolist())
        return {*data.animated, *joints, *self._governing}

    def is_only_moved(self, node: int) -> bool:
        """Whether a node's world matrix says all that its ancestors do to it."""
        return self._governing.isdisjoint(self.store.data.lineage(node))

    def moves_with(self, node: int) -> tuple[int, ...]:
        """Returns a value that is equal for nodes which never move apart, and are always drawn together."""
        lineage = self.store.data.lineage(node)
        holder = next((each for each in reversed(lineage) if each in self._binding), None)
        if holder is not None:
            return (holder,)
        return (lineage[0],) if len(self.store.scenes) > 1 else ()  # A root may be in any of the scenes.

    def is_free(self, node: int) -> bool:
        """Whether a node can leave its ancestors and have its origin moved."""
        data = self.store.data
        if node in data.skins or node in data.lenses or node in data.lights:
            return False
        return self._binding.isdisjoint([*data.lineage(node), *data.children.get(node, ())])
