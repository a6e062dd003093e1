"""What the panels show and change. Nothing here is a widget."""
