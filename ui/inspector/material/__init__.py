"""The inspector's inputs for materials and their maps."""
