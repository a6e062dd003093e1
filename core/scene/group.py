"""OkItemGroup: an object whose children can be found by tag."""

from collections.abc import Iterable

from okeditor.core.data.extras import okinawa_extras, with_okinawa
from okeditor.core.data.kinds import Kind
from okeditor.core.errors import SceneError
from okeditor.core.scene.object import OkObject


class OkItemGroup(OkObject, kind=Kind.GROUP):
    """Its items are its children, and each chooses its own render pass. Tags are saved in the items' extras."""

    def add_item(self, item: OkObject, tags: str | Iterable[str] = ()) -> None:
        """Adds an item last, unlike `attach`."""
        self.attach(item, self.get_item_count())
        self.set_item_tags(item, tags)

    def remove_item(self, item: OkObject) -> None:
        self.set_item_tags(item, ())
        item.detach_from_parent()

    def get_item_count(self) -> int:
        return len(self._store.data.children.get(self._id, ()))

    def get_all_items(self) -> list[OkObject]:
        return list(self.children)

    def get_item_tags(self, item: OkObject) -> list[str]:
        tags = okinawa_extras(self._member(item).extras).get("tags")
        return [str(tag) for tag in tags] if isinstance(tags, list) else []

    def set_item_tags(self, item: OkObject, tags: str | Iterable[str]) -> None:
        listed = list(dict.fromkeys([tags] if isinstance(tags, str) else tags))
        self._store.playback.undo_step_edits()
        item.extras = with_okinawa(self._member(item).extras, tags=listed or None)

    def add_tag_to_item(self, item: OkObject, tag: str) -> None:
        self._store.playback.undo_step_edits()  # The tags that are read next must be the authored ones.
        self.set_item_tags(item, [*self.get_item_tags(item), tag])

    def remove_tag_from_item(self, item: OkObject, tag: str) -> None:
        self._store.playback.undo_step_edits()
        self.set_item_tags(item, [other for other in self.get_item_tags(item) if other != tag])

    def get_items_with_tag(self, tag: str) -> list[OkObject]:
        return [item for item in self.children if tag in self.get_item_tags(item)]

    def get_all_tags(self) -> list[str]:
        return sorted({tag for item in self.children for tag in self.get_item_tags(item)})

    def _member(self, item: OkObject) -> OkObject:
        if item.parent is not self:
            raise SceneError(f"{item.path} is not in the group {self.path}")
        return item
