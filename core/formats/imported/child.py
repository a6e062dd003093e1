"""The main program of the child process. Its arguments are the module of a reader and a scratch folder."""

import gc
import importlib
import os
import sys
from pathlib import Path

from okeditor.core.errors import OkError
from okeditor.core.formats.imported.messages import Failure
from okeditor.core.formats.imported.parent_link import ParentLink
from okeditor.core.formats.limits import MAX_READER_BYTES


def main(reader: str, scratch: str) -> None:
    link = ParentLink(Path(scratch))
    gc.disable()
    sys.setrecursionlimit(100_000)  # Counting prims recurses as deep as the hierarchy.
    if sys.platform == "linux":
        import resource

        allowed = [each for each in resource.getrlimit(resource.RLIMIT_DATA) if each != resource.RLIM_INFINITY]
        resource.setrlimit(resource.RLIMIT_DATA, (min([MAX_READER_BYTES, *allowed]),) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        link.send(importlib.import_module(reader).describe(link.receive_file(), link))
    except OkError as error:
        link.send(Failure(str(error)))
    except MemoryError:
        link.send(Failure("there is not enough memory to read it"))
    except Exception as error:  # A value of the wrong type in a file can raise nearly anything.
        link.send(Failure(f"it could not be read ({type(error).__name__}: {' '.join(str(error).split())})"))
    os._exit(0)  # Freeing a large stage takes seconds, and ufbx would free some objects twice.


if __name__ == "__main__":
    main(*sys.argv[1:])
