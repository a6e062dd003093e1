"""Editing materials, and looking at textures."""
