"""Opens a model with the reader that its suffix calls for. A new format is one more line in READERS."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from okeditor.core.data.arrays import lengths
from okeditor.core.document.document import Document
from okeditor.core.errors import LoadError, OkError
from okeditor.core.formats.gltf.reader import read_gltf
from okeditor.core.formats.input_protection import record_loaded
from okeditor.core.formats.limits import MAX_DISTANCE
from okeditor.core.formats.load_context import (
    LoadContext,
    Model,
    Progress,
    gc_paused,
    no_progress,
    one_line,
    read_file,
)
from okeditor.core.formats.obj.reader import read_obj
from okeditor.core.formats.ply.reader import read_ply
from okeditor.core.formats.stl import read_stl
from okeditor.core.store.store import Store

READERS: dict[str, Callable[[bytes, LoadContext], Model]] = {
    ".glb": read_gltf,
    ".gltf": read_gltf,
    ".vrm": read_gltf,
    ".obj": read_obj,
    ".ply": read_ply,
    ".stl": read_stl,
}


def load(path: str | os.PathLike[str], progress: Progress | None = None) -> Document:
    """Opens a glTF, GLB, VRM, OBJ, PLY or STL file. Raises LoadError, which names the file and the cause."""
    context = LoadContext(Path(path).absolute(), progress or no_progress)
    try:
        context.progress(0, "Reading the file")
        data = read_file(context.path)
        with gc_paused():
            document = document_from(data, context)
    except OkError as error:
        raise LoadError(one_line(f"{os.fspath(path)}: {error}")) from None
    context.progress = no_progress  # The document keeps the context, which must not keep the caller alive.
    record_loaded(lambda: document.inputs)
    return document


def document_from(data: bytes, context: LoadContext) -> Document:
    reader = READERS.get(context.path.suffix.lower())
    if context.path.suffix.lower() == ".py":
        raise LoadError("it is a script, not a model, and loading a model never runs code")
    if reader is None:
        raise LoadError(f"this kind of file cannot be opened: use {', '.join(READERS)}")
    if not data:
        raise LoadError("it is empty")
    model = reader(data, context)
    context.progress(0.9, "Placing objects")
    _check_distances(model.store)
    model.store.add_blockers(context.blockers)
    model.store.sources.default_scene = model.current
    document = Document(*model.scenes, current=model.current, path=context.path)
    document.notices, document.context = context.notices, context
    document.scene.queue()
    return document


def _check_distances(store: Store) -> None:
    """Refuses a model too large for any camera to frame, which valid transforms and positions can multiply up to."""
    with np.errstate(over="ignore", invalid="ignore"):
        transforms = store.snapshot().transforms
        distances = lengths(transforms.center) + transforms.radius
    for node in np.flatnonzero(~(distances < MAX_DISTANCE))[:1].tolist():
        location = f"node {node} '{store.data.names[node]}'".removesuffix(" ''")
        raise LoadError(f"{location}: it reaches further from the origin than the limit of {MAX_DISTANCE:g}")
