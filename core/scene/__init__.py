"""The engine's classes. An object holds no data itself: it is a handle to a node of a store."""
