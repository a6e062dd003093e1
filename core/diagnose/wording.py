"""Names objects and numbers in messages."""

from collections.abc import Sequence

from okeditor.core.data.arrays import Array
from okeditor.core.frame.queue import Queue


def quoted_apart(queue: Queue, rows: Array) -> list[str]:
    """Quotes the names of the rows' objects, and adds the parent, the path or the range where a name is not enough."""
    nodes, paths, parent = queue.node[rows].tolist(), queue.paths, queue.paths.parent
    repeated = [parent[n] >= 0 and queue.names.counts[queue.names[n]] > 1 for n in nodes]
    names = [
        f"{paths.segment(int(parent[node]))}/{paths.segment(node)}" if qualify else paths.label(node)
        for node, qualify in zip(nodes, repeated, strict=True)
    ]
    if len(set(names)) < len(set(nodes)):
        names = [paths.of(node) for node in nodes]
    several = queue.range_count(queue.node[rows]) > 1
    return [
        f"'{name}' (range {number})" if many or number else f"'{name}'"
        for name, many, number in zip(names, several, queue.range[rows].tolist(), strict=True)
    ]


def told_apart(a: float, b: float) -> tuple[str, str]:
    """Formats two distances with enough digits to differ."""
    digits = next((digits for digits in range(4, 17) if f"{a:.{digits}g}" != f"{b:.{digits}g}"), 4)
    return f"{a:.{digits}g}", f"{b:.{digits}g}"


def ordinal(number: int) -> str:
    suffix = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{suffix}"


def draw_numbers(draws: Sequence[int], total: int) -> str:
    """Names some of a frame's `total` draws by their indices, which count from 0.

    An index never stands directly before the total, since "#1 of 2" would read as the first of two.
    """
    if len(draws) == 1:
        place = "first" if draws[0] == 0 else "last" if draws[0] == total - 1 else ordinal(draws[0] + 1)
        return f"Draw #{draws[0]:,}, " + (f"{place} of {total:,}" if total > 1 else "the only one")
    if len(draws) > 4:
        return f"{len(draws):,} draws of {total:,}: from #{draws[0]:,} to #{draws[-1]:,}"
    return f"{len(draws)} draws of {total:,}: {', '.join(f'#{each:,}' for each in draws[:-1])} and #{draws[-1]:,}"


def share(part: float) -> str:
    """Formats a percentage, and never rounds a fault down to zero."""
    return "<0.01%" if 0 < part < 0.0001 else f"{part:.2%}" if 0 < part < 0.01 else f"{part:.1%}"


def first_and_more(queue: Queue, rows: Array) -> str:
    """Names the first of some rows, and counts the others."""
    return quoted_apart(queue, rows[:1])[0] + (f" and {len(rows) - 1:,} more" if len(rows) > 1 else "")
