"""The panel that describes the selected object."""
