"""Verdicts as plain data, and as an HTML page."""
