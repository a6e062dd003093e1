"""From a scene to a draw list: ask, cull, sort."""
