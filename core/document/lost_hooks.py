"""What a scene does through Python code, which no file format holds."""

from collections.abc import Sequence

import numpy as np

from okeditor.core.store.store import Store

NAMED = 3


def lost_behaviour(store: Store, roots: Sequence[int]) -> list[str]:
    """A note on the code in these subtrees, if they have any."""
    kinds = {f"{hook}()": nodes for hook, nodes in store.hooks.overriding.items()}
    kinds |= {
        "the render listener": {key for key in store.hooks.render_listeners if key >= 0},
        "follow()": set(store.hooks.followed),
    }
    parts = ["the scene's render listener"] * any(key < 0 for key in store.hooks.render_listeners)
    if not parts and not any(kinds.values()):
        return []
    inside = store.snapshot().tree.under(np.array(roots, np.int64))
    for what, nodes in kinds.items():
        if living := sorted(node for node in nodes if inside[node]):
            rest = len(living) - NAMED
            parts.append(f"{what} of {', '.join(map(store.path, living[:NAMED]))}{f' and {rest:,} more' * (rest > 0)}")
    return [f"A model cannot hold Python code, so the file is without {'; '.join(parts)}."] * bool(parts)
