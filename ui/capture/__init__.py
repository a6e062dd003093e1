"""The window for captured frames, and for the page that they are taken from."""
