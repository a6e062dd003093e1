"""The editing commands. Each takes a store and ids, is one undo step, and changes nothing if it is refused.

Where a command takes a `parent`, that is a node id or the key of a scene.
"""
