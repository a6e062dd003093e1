"""Reads and writes Wavefront OBJ with MTL.

`statements` splits the text, `geometry` builds the meshes, `mtl` makes the materials, and `reader` joins them into
nodes.
"""
