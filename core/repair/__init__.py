"""Tries fixes on a copy of a scene, and searches for those that help."""
