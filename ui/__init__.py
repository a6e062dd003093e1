"""The Qt window. It shows a document through the models of `core.context`."""
