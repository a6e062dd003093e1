"""What a change to a store has touched. Listeners are told this, and the next snapshot redoes only this."""

from collections.abc import Collection
from enum import Flag, auto
from typing import NamedTuple


class Changed(Flag):
    HIERARCHY = auto()  # Nodes were added, or a list of children or roots changed.
    NAMES = auto()
    TRANSFORMS = auto()
    PRIMITIVES = auto()  # A mesh, a material or the material variant that is shown.
    PROPERTIES = auto()  # Anything else that is saved, such as extras, a lens, a light or the list of scenes.
    # The last two are no part of the document, and leave its version number as it is.
    PLAYBACK = auto()
    HOOKS = auto()


NOT_SAVED = Changed.PLAYBACK | Changed.HOOKS


class ChangeSet(NamedTuple):
    """The kinds of change, and the nodes that they concern."""

    kinds: Changed
    moved: Collection[int] = ()  # Nodes with a new local transform, parent or bounds.
    relinked: Collection[int] = ()  # Nodes or scene keys with a new list of children.
    new_extras: Collection[int] = ()
