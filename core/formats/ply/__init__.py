"""Reads Stanford PLY. `elements` parses the file into columns, and `reader` builds meshes from them."""
