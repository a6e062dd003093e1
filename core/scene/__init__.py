"""The engine's classes, as handles on rows."""
