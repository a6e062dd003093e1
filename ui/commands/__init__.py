"""The table of actions, the context menus, and the commands that need more than a line in that table."""
