"""The OpenGL 3.3 core renderer. It draws a Frame and captures its fragments, and knows nothing of scenes."""
