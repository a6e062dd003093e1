"""Commands on materials, the texture window, and the watcher of repainted textures."""
