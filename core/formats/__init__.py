"""Readers and writers of model files: glTF, OBJ, PLY, STL, USD and FBX."""
