"""The Python objects that stand for a store's nodes, and the user's code that is attached to them."""

from collections import defaultdict
from typing import Any

from okeditor.core.data.arrays import copy_with_attributes


class HookRegistry:
    """Nothing here is saved or undone. Unless a comment says otherwise, the keys are node ids."""

    def __init__(self) -> None:
        self.objects: dict[int, Any] = {}  # The OkObject of each node that has been asked for.
        self.overriding: defaultdict[str, set[int]] = defaultdict(set)  # By hook name, the nodes that override it.
        self.render_listeners: dict[int, Any] = {}  # By camera node or scene key.
        self.followed: dict[int, int] = {}  # The node that each camera follows.
        # By (node, hook name): the time spent so far, and the hooks whose error has been logged already.
        self.seconds: defaultdict[tuple[int, str], float] = defaultdict(float)
        self.failing: set[tuple[int, str]] = set()
        # Whether a hook is being called now, and whether that is for the blended pass.
        self.running = self.in_blended_pass = False

    def copied(self) -> "HookRegistry":
        """Returns a registry with the same objects and listeners, which later changes to this one leave alone."""
        twin = copy_with_attributes(self)
        twin.overriding.update({hook: set(nodes) for hook, nodes in twin.overriding.items()})
        return twin
