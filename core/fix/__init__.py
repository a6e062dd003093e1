"""Edits that mend findings, and the trials that prove them."""
