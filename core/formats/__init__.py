"""Readers and writers of model files: glTF, OBJ, PLY and STL."""
