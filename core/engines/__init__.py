"""One module for each engine: how it imports materials, sorts draws, and explains the result."""
