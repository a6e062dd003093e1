"""Pictures of many subtrees: the contact sheet, and thumbnails on hover."""
