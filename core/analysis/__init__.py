"""Renders frames in order to diagnose them: one view, a sweep of views, or a stretch of time."""
