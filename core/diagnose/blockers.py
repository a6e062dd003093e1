"""What keeps a scene from being judged. A scene with a gap never passes, however few pixels are wrong."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from okeditor.core.data.image import unreadable_texture
from okeditor.core.data.material import Material
from okeditor.core.data.text import counted, printable
from okeditor.core.diagnose.exact import Comparison
from okeditor.core.errors import NotJudged
from okeditor.core.scene.scene import OkScene
from okeditor.core.traversal.scene_queue import SceneQueue


def scene_blockers(queue: SceneQueue) -> list[str]:
    """Those that hold from any view."""
    materials = np.unique(queue.primitives.material[queue.primitive]).tolist()
    textures = (blocker for each in materials for blocker in _texture_gaps(queue.primitives.materials[each]))
    return list(dict.fromkeys([*queue.snapshot.blockers, *textures, *hook_blockers(queue, queue.hook_results.errors)]))


def _texture_gaps(material: Material) -> Iterator[str]:
    """Any texture that is missing; and one that cannot be decoded, if it could change what is seen through."""
    images = [texture.image for texture in material.maps if texture]
    needed = images if material.blends else material.alpha_images
    for image in images:
        if image in needed:
            _ = image.preview  # Damage may show only when it is decoded.
        if image.missing or (image.problem and image in needed):
            yield unreadable_texture(image)


def with_step_errors(scene: OkScene, queue: SceneQueue) -> SceneQueue:
    """With the step hooks that have raised since the scene began to play, beside this frame's own errors."""
    if not (scene.store.playback.pose and scene.loop.first_errors):
        return queue
    return queue.changed(
        hook_results=replace(queue.hook_results, errors=scene.loop.first_errors | queue.hook_results.errors)
    )


def hook_blockers(queue: SceneQueue, tracebacks: Mapping[int, str]) -> list[str]:
    """Takes the tracebacks by node. A node whose step hook raised may have left the scene since."""
    position, names = queue.traversal.position, queue.snapshot.names

    def label(node: int) -> str:
        return queue.paths.of(node) if position[node] >= 0 else f"'{names[node]}'"

    return [printable(f"a hook of {label(node)} raised {_last_line(text)}") for node, text in tracebacks.items()]


def view_blockers(comparison: Comparison) -> list[str]:
    blockers = []
    if error := comparison.draws.listener_error:
        blockers.append(printable(f"the render listener raised {_last_line(error)}"))
    if comparison.capture_failed:
        blockers.append("the layers that this OpenGL driver captured do not add up to the frame that it drew")
    return blockers


def _last_line(traceback: str) -> str:
    return traceback.strip().rpartition("\n")[2][:200]


def in_short(blockers: list[str]) -> str:
    return blockers[0] + (f" (and {counted(len(blockers) - 1, 'more cause')})" if blockers[1:] else "")


def refuse_unjudged(blockers: list[str]) -> None:
    """For work whose counts would otherwise read as a verdict."""
    if blockers:
        raise NotJudged(f"not judged: {in_short(list(dict.fromkeys(blockers)))}")
