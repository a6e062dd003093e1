"""OpenGL 3.3 core. The renderer knows queues of ranges and nothing of the hierarchy."""
