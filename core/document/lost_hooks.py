"""Warns that a saved file lacks the scene's Python hooks, which no file format can hold."""

from collections.abc import Sequence

import numpy as np

from okeditor.core.store.store import Store

MAX_PATHS_LISTED = 3


def lost_hook_notes(store: Store, roots: Sequence[int]) -> list[str]:
    """Returns one note that lists the hooks in these subtrees, or no note if they have none."""
    hooks = store.hooks
    nodes_by_hook = {f"{hook}()": nodes for hook, nodes in hooks.overriding.items()} | {
        "the render listener": {key for key in hooks.render_listeners if key >= 0},
        "follow()": set(hooks.followed),
    }
    lost = ["the scene's render listener"] if any(key < 0 for key in hooks.render_listeners) else []
    if not lost and not any(nodes_by_hook.values()):
        return []
    is_saved = store.snapshot().tree.subtree_mask(np.array(roots, np.int64))
    for hook, nodes in nodes_by_hook.items():
        if saved := sorted(node for node in nodes if is_saved[node]):
            more = f" and {len(saved) - MAX_PATHS_LISTED:,} more" if len(saved) > MAX_PATHS_LISTED else ""
            lost.append(f"{hook} of {', '.join(map(store.path, saved[:MAX_PATHS_LISTED]))}{more}")
    return [f"A model cannot hold Python code, so the file is without {'; '.join(lost)}."] if lost else []
