"""The worker threads, and the state that is computed on them. Nothing here is a widget."""
