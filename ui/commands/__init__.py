"""The window's commands: a table for each menu, and what is made from those tables."""
