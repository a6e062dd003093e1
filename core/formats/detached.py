"""A copy of a document that another thread can write while the user edits."""

from copy import copy

from okeditor.core.formats.document import Document
from okeditor.core.scene.loop import Loop


def detached(document: Document) -> Document:
    """Good only for save, export and to_bytes. After a save, its `path` and `saved` are right for the original."""
    twin = copy(document)
    twin.store, twin.history = document.store.fork(), copy(document.history)
    twin.history.steps, twin.history.listeners = list(document.history.steps), []
    scenes = twin.store.scenes = {key: copy(scene) for key, scene in document.store.scenes.items()}
    for scene in scenes.values():
        scene.store, scene.loop = twin.store, Loop(scene)
    twin._scenes, twin._current = [scenes[each.key] for each in document.scenes], scenes[document.scene.key]
    return twin
