"""Short names that tell files apart."""

from collections.abc import Iterable
from pathlib import PurePath

from okeditor.core.data.text import printable


def title_among(path: PurePath, others: Iterable[PurePath]) -> str:
    """Returns the file's name, after as few of its folders as it takes to differ from the others of that name.

    Of a/fox/source/scene.gltf and a/owl/source/scene.gltf, the first is "fox/…/scene.gltf".
    """
    rivals = [other for other in others if other.name == path.name and other != path]
    parts = [path.name]
    for up, folder in enumerate(path.parents):
        if not rivals:
            break
        alike = [each for each in rivals if up < len(each.parents) and each.parents[up].name == folder.name]
        if len(alike) < len(rivals):
            parts.append(folder.name or folder.anchor.rstrip("/\\"))
        elif parts[-1] != "…":
            parts.append("…")
        rivals = alike
    return printable("/".join(reversed(parts)))
