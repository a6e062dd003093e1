"""What the two processes say to each other. Each message is one pickle on the child's standard input or output."""

import pickle
from pathlib import Path
from typing import IO, Any, NamedTuple

from okeditor.core.formats.load_context import Reference


class ModelFile(NamedTuple):
    """A file for the child to read. `path` may lead into an archive, and tells only where its own references start."""

    path: Path
    data: bytes


class LayerWanted(NamedTuple):
    """The child asks for a USD layer. The answer is a `ModelFile`, or a `Failure` if it is missing or out of reach."""

    reference: Reference


class Failure(NamedTuple):
    cause: str


class StillWorking(NamedTuple):
    """The child has not hung."""


def send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    return pickle.load(pipe)
