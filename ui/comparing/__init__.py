"""Comparing the open document with another version of it."""
