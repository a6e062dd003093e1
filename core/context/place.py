"""Where the user is in a document. It is kept across a reload, and while another tab is shown."""

from typing import NamedTuple

from okeditor.core.data.arrays import Array
from okeditor.core.document.document import Document
from okeditor.core.frame.view import View
from okeditor.core.store.matching import remap_mask


class Place(NamedTuple):
    """The fields are those of the context's camera, selection, hidden set and display."""

    view: View
    frozen: View | None
    camera_node: int | None
    selected: Array
    hidden: Array | None
    solo: str | None

    def remapped(self, new_ids: Array, count: int) -> "Place":
        """Returns the same place among `count` other nodes. `new_ids` has the new id of each old node, or -1."""
        selected = new_ids[self.selected]
        return self._replace(
            camera_node=None if self.camera_node is None else int(new_ids[self.camera_node]),
            selected=selected[selected >= 0],
            hidden=None if self.hidden is None else remap_mask(self.hidden, new_ids, count),
        )


def choose_alike(old: Document, new: Document) -> None:
    """Gives another version of a document the scene, the variant and the clips of `old`, as far as it has them."""
    if (index := min(old.current_scene_index, len(new.scenes) - 1)) != new.current_scene_index:
        new.set_scene(index)
    if old.variant != new.variant and old.variant in (None, *new.variants):
        new.variant = old.variant
    if (clips := old.store.playback.playing) is not None:
        kept = tuple(each for each in new.scene.animations if each.name in {clip.name for clip in clips})
        if (kept or not clips) and kept != new.store.playback.playing:
            new.scene.playing = kept
