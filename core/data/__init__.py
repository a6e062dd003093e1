"""The value types that scenes are made of, such as meshes, materials and animations, and the math on them."""
