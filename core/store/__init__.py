"""The editable state of a document: scene data, undo, playback, hooks and snapshots."""
