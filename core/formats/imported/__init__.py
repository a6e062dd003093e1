"""Imports USD and FBX, which native libraries read. Those run in a child process, so that a crash costs only the load.

`process.py` starts `child.py`, whose reader for the format fills a `Description`. `building.py` makes a scene of that.
The child opens no file that a model names: it asks the parent, where the rules of reach apply.
"""
