"""The kinds of object."""

from enum import StrEnum


class Kind(StrEnum):
    """The first five follow from glTF, and the rest from an object's traits."""

    OBJECT = "object"
    GROUP = "group"
    ITEM = "item"
    CAMERA = "camera"
    LIGHT = "light"
    TERRAIN = "terrain"
    SKY = "sky"
    BILLBOARD = "billboard"
    EMITTER = "emitter"
    FOG = "fog"
    TRIGGER = "trigger"
    SOUND = "sound"


KINDS = tuple(Kind)
# What objects can be listed by: an item is also static or animated, and anything can be an area.
LISTS = (*KINDS, "static", "animated", "area")
