"""Opens a model with the reader that its suffix calls for. A new format is one more line in READERS."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from okeditor.core.data.arrays import lengths
from okeditor.core.document.document import Document
from okeditor.core.document.zipped_models import distinct_models, is_other_format, main_model, several_models
from okeditor.core.errors import LoadError, OkError, SeveralModels
from okeditor.core.formats.archives import ZIP, Archives, archive_of, file_on_disk
from okeditor.core.formats.gltf.reader import read_gltf
from okeditor.core.formats.imported.readers import read_fbx, read_usd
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


def _read_zip(data: bytes, context: LoadContext) -> Model:
    """Reads the one model in a zip, after pointing `context.path` at it."""
    archive = context.path
    files = context.archives.open(archive, data)
    models = distinct_models(files)
    model = _read_entry(main_model(archive, files), files, context)
    layers = {path for reference in context.references for path in context.candidates(reference)}
    if any(each != context.path and each not in layers for each in models):
        raise several_models(archive, models)
    if copies := [each.name for each in files if is_other_format(each, context.path) and each not in layers]:
        context.notice(f"It has the model in several formats: {context.path.name} is opened, not {', '.join(copies)}.")
    return model


def _read_entry(entry: Path, files: list[Path], context: LoadContext) -> Model:
    context.path, context.archives.has_one_model = entry, len(distinct_models(files)) == 1
    try:
        return _read_model(context.archives.read(entry), context)
    except LoadError as error:
        raise LoadError(f"{entry.name}: {error}") from None


def _read_named_entry(data: bytes, context: LoadContext) -> Model:
    """Reads the model that a path such as pack.zip/trees/oak.glb names. `data` is the zip."""
    files = context.archives.open(file_on_disk(context.path), data)
    if not (entry := context.archives.find(context.path)) or entry.suffix.lower() == ZIP:
        raise LoadError("the archive has no such model")
    return _read_entry(entry, files, context)


READERS: dict[str, Callable[[bytes, LoadContext], Model]] = {
    ".glb": read_gltf,
    ".gltf": read_gltf,
    ".vrm": read_gltf,
    ".obj": read_obj,
    ".ply": read_ply,
    ".stl": read_stl,
    ".usd": read_usd,
    ".usda": read_usd,
    ".usdc": read_usd,
    ".usdz": read_usd,
    ".fbx": read_fbx,
    ZIP: _read_zip,
}


def load(path: str | os.PathLike[str], progress: Progress | None = None) -> Document:
    """Opens a glTF, GLB, VRM, OBJ, PLY, STL, USD or FBX file, or a .zip with one. Raises LoadError with the cause.

    For a .zip with several models that is SeveralModels. Name one as if the zip were a folder: "pack.zip/oak.glb".
    """
    context = LoadContext(Path(path).absolute(), progress or no_progress)
    try:
        context.progress(0, "Reading the file")
        data = read_file((archive := archive_of(context.path)) or context.path)
        with gc_paused():
            document = _document_of((_read_named_entry if archive else _read_model)(data, context), context)
    except SeveralModels as error:
        raise SeveralModels(one_line(f"{os.fspath(path)}: {error}"), error.names) from None
    except OkError as error:
        raise LoadError(one_line(f"{os.fspath(path)}: {error}")) from None
    context.progress = no_progress  # The document keeps the context, which must not keep the caller alive.
    document.entry_path = Path(path).absolute() if archive else None
    record_loaded(lambda: document.inputs)
    return document


def models_in_zip(path: Path) -> tuple[list[Path], list[Path]]:
    """Returns the paths of a zip's models, which `load` takes, and those of all its files."""
    files = Archives().open(path, read_file(path))
    try:
        return [main_model(path, files)], files
    except LoadError:  # It has none, or several.
        return distinct_models(files), files


def document_from(data: bytes, context: LoadContext) -> Document:
    return _document_of(_read_model(data, context), context)


def _read_model(data: bytes, context: LoadContext) -> Model:
    reader = READERS.get(context.path.suffix.lower())
    if context.path.suffix.lower() == ".py":
        raise LoadError("it is a script, not a model, and loading a model never runs code")
    if reader is None:
        raise LoadError(f"this kind of file cannot be opened: use {', '.join(READERS)}")
    if not data:
        raise LoadError("it is empty")
    return reader(data, context)


def _document_of(model: Model, context: LoadContext) -> Document:
    context.progress(0.9, "Placing objects")
    _check_distances(model.store)
    model.store.add_blockers(context.blockers)
    model.store.sources.default_scene = model.current
    document = Document(*model.scenes, current=model.current, path=file_on_disk(context.path))
    document.notices, document.context, document.left_out = context.notices, context, context.left_out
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
