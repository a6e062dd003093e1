"""Takes in textures that another program has repainted. That is no edit, so the undo history stays as it is."""

from collections.abc import Iterable, Mapping

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.image import Image
from okeditor.core.store.changes import Changed
from okeditor.core.store.store import Store


def read_repainted(images: Iterable[Image], checkpoint: Checkpoint = never_cancelled) -> dict[Image, Image]:
    """Returns a new version of each image whose file has changed. It changes nothing, so any thread may call it."""
    found = {}
    for image in images:
        checkpoint()
        if (now := (latest := image.latest).current()) is not latest:
            now.keep_like(latest)
            found[image] = now
    return found


def show_repainted(store: Store, repainted: Mapping[Image, Image]) -> bool:
    """Gives every material the latest versions of its images. Returns whether any has changed."""
    for older, newer in repainted.items():
        newer.supersede(older)
    data = store.data
    stale = [index for index, each in enumerate(data.materials) if each.with_latest_images() is not each]
    for index in stale:
        data.set_material(index, data.materials[index])
    if stale:
        store.announce(Changed.PRIMITIVES)
    return bool(stale)
