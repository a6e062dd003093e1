"""The Assets panel: meshes, materials and textures."""
