"""Captures and edits native OpenGL programs, through the probe in resources/native."""
