"""Fixes: edits that mend a finding, as plain data. Each class also knows when it can safely be offered."""
