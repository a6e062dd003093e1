"""Nodes, meshes and materials, as rows in arrays."""
