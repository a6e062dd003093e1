"""Runs a native reader in a child process, and answers its requests for files."""

import importlib.util
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple

from okeditor.core.errors import LoadError
from okeditor.core.formats import limits
from okeditor.core.formats.imported.description import Description
from okeditor.core.formats.imported.messages import Failure, LayerWanted, ModelFile, receive, send
from okeditor.core.formats.load_context import LoadContext, Reference
from okeditor.core.optional_parts import not_installed

FindLayer = Callable[[Reference], ModelFile]


class NativeReader(NamedTuple):
    """`module` is ours, and has `describe(file, link)`. It imports `library`, which `package` installs."""

    format: str
    module: str
    library: str
    package: str


def describe_in_child(
    reader: NativeReader, file: ModelFile, context: LoadContext, find_layer: FindLayer | None = None
) -> Description:
    if importlib.util.find_spec(reader.library) is None:
        raise LoadError(not_installed(reader.format, reader.package))
    # The variables of another USD installation would load its plug-ins. -P keeps the working folder, which may be the
    # model's, out of the search for modules.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PXR_")}
    command = [sys.executable, "-P", "-m", "okeditor.core.formats.imported.child", reader.module]
    with tempfile.TemporaryDirectory(prefix="okeditor-") as scratch, ThreadPoolExecutor(1) as thread:
        child = subprocess.Popen(
            [*command, scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        # The pipes block, so another thread tends them while this one watches the time and lets the caller cancel.
        conversation = _Conversation(child, find_layer)
        result = thread.submit(conversation.run, file)
        try:
            while not wait([result], 0.05).done:
                context.progress(0.1, f"Reading {reader.format}")
                if conversation.silence > conversation.patience:
                    raise LoadError(f"the {reader.format} reader made no progress for {conversation.patience:.0f} s")
            if (description := result.result()) is None:
                raise LoadError(f"the {reader.format} reader crashed on it ({_how_ended(child)})")
            return description
        finally:
            child.kill()
            wait([result])
            with suppress(OSError), child:  # This closes the pipes, and waits for the process.
                pass


class _Conversation:
    def __init__(self, child: subprocess.Popen[bytes], find_layer: FindLayer | None) -> None:
        self._child, self._find_layer = child, find_layer
        self._last_heard, self._bytes_sent = time.monotonic(), 0

    @property
    def silence(self) -> float:
        return time.monotonic() - self._last_heard

    @property
    def patience(self) -> float:
        return limits.READER_SECONDS + limits.READER_SECONDS_PER_MB * self._bytes_sent / 1e6

    def run(self, file: ModelFile) -> Description | None:
        """Returns None if the child has died."""
        assert self._child.stdout
        try:
            self._send(file)
            while not isinstance(message := receive(self._child.stdout), Description):
                self._last_heard = time.monotonic()
                if isinstance(message, Failure):
                    raise LoadError(message.cause)
                if isinstance(message, LayerWanted):
                    self._send(self._answer(message))
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return message

    def _answer(self, request: LayerWanted) -> ModelFile | Failure:
        assert self._find_layer
        try:
            return self._find_layer(request.reference)
        except LoadError as error:
            return Failure(str(error))

    def _send(self, answer: ModelFile | Failure) -> None:
        assert self._child.stdin
        self._bytes_sent += len(answer.data) if isinstance(answer, ModelFile) else 0
        limits.check_bytes(self._bytes_sent, "its layers")
        send(self._child.stdin, answer)


def _how_ended(child: subprocess.Popen[bytes]) -> str:
    with suppress(subprocess.TimeoutExpired):
        child.wait(1)
    status = child.returncode or 0
    return (signal.strsignal(-status) or "").lower() if status < 0 else f"exit status {status}"
