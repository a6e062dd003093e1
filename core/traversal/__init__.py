"""From a snapshot to a render queue: hooks, rules and geometry that follows the view."""
