"""A child process's line to its parent."""

import faulthandler
import os
import sys
import time
from pathlib import Path

from okeditor.core.errors import LoadError
from okeditor.core.formats.imported.messages import Failure, LayerWanted, ModelFile, StillWorking, receive, send
from okeditor.core.formats.load_context import Reference

# The parent ends a child that hangs. This ends one whose parent was killed first.
ORPHAN_SECONDS = 3600


class ParentLink:
    """`scratch` is a folder that the parent has made, and will remove."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        # The libraries print to standard output too, so the messages get a descriptor of their own.
        self._output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        self._last_sent = time.monotonic()
        faulthandler.dump_traceback_later(ORPHAN_SECONDS, exit=True)

    def send(self, message: object) -> None:
        send(self._output, message)
        self._last_sent = time.monotonic()

    def still_working(self) -> None:
        if time.monotonic() - self._last_sent > 1:
            self.send(StillWorking())

    def receive_file(self) -> ModelFile:
        answer: ModelFile | Failure = receive(sys.stdin.buffer)
        if isinstance(answer, Failure):
            raise LoadError(answer.cause)
        return answer

    def layer(self, reference: Reference) -> ModelFile:
        self.send(LayerWanted(reference))
        return self.receive_file()
