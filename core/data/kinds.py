"""The kinds of object."""

from enum import StrEnum


class Kind(StrEnum):
    """The first five kinds follow from the glTF node, and the others from the object's traits."""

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


KINDS = tuple(Kind)  # Arrays hold a kind as its index in this tuple.
# The lists that a scene keeps. Besides its kind, an item is static or animated, and any object can be an area.
LISTS = (*KINDS, "static", "animated", "area")
