"""Reads and writes glTF 2.0 and GLB.

Reading starts in `reader`, and keeps the file's bytes in `source`. Saving starts in `writer`, which records the changes
in an `output`. Then `pruning` empties what is no longer used, and `packaging` makes the bytes.
An *entry* is one element of a top-level array, such as `nodes[3]`. A *side file* is a buffer, an image or another file
that a URI names.
"""
