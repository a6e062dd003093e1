"""Frames that a probe has taken from a running program: their record, their replay, and their judging."""
