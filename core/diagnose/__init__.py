"""Judges a Frame by its Fragments: the exact frame, findings and advice. It knows neither OpenGL nor scenes."""
