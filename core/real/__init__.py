"""Checks a model in a real web engine, in place of okeditor's profile of it."""
