"""The conformance suite, which holds okeditor's engine profiles against the real engines. `run.py` is its command."""
