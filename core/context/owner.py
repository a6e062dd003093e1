"""What the camera, the selection and the hidden set need from the document context that owns them."""

from typing import Protocol

from okeditor.core.context.events import Signal
from okeditor.core.document.document import Document
from okeditor.core.traversal.scene_queue import SceneQueue


class Owner(Protocol):
    document: Document
    queue: SceneQueue
    commit_typing: Signal[()]
    refused: Signal[str]
