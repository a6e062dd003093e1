"""The inventory of a model: its meshes, materials and textures, with their users and sizes."""
