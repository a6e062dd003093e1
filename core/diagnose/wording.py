"""How sentences name things."""

from okeditor.core.data.arrays import Array
from okeditor.core.traversal.scene_queue import SceneQueue


def quoted_apart(queue: SceneQueue, rows: Array) -> list[str]:
    """The rows' objects by name, with the parent, path or range where names alone would be confused."""
    nodes, paths, parent = queue.node[rows].tolist(), queue.paths, queue.snapshot.tree.parent
    repeated = [parent[n] >= 0 and queue.snapshot.names.counts[queue.snapshot.names[n]] > 1 for n in nodes]
    names = [
        f"{paths.segment(int(parent[node]))}/{paths.segment(node)}" if qualify else paths.label(node)
        for node, qualify in zip(nodes, repeated, strict=True)
    ]
    if len(set(names)) < len(set(nodes)):
        names = [paths.of(node) for node in nodes]
    several = queue.snapshot.primitive_count[nodes] > 1
    return [
        f"'{name}'" + f" (range {number})" * bool(many or number)
        for name, many, number in zip(names, several, queue.range[rows].tolist(), strict=True)
    ]


def told_apart(a: float, b: float) -> tuple[str, str]:
    """Two distances, with enough digits to differ."""
    digits = next((digits for digits in range(4, 17) if f"{a:.{digits}g}" != f"{b:.{digits}g}"), 4)
    return f"{a:.{digits}g}", f"{b:.{digits}g}"


def ordinal(number: int) -> str:
    suffix = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{suffix}"


def share(part: float) -> str:
    """As a percentage that never rounds a fault down to zero."""
    return "<0.01%" if 0 < part < 0.0001 else f"{part:.2%}" if 0 < part < 0.01 else f"{part:.1%}"
