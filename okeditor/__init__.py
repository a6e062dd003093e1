"""okeditor: a scene inspector and draw-order debugger.

The public names are in __init__.pyi. Each is imported when first used, so that a command pays for neither Qt nor
OpenGL unless it needs them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
