"""The readers of USD and FBX, as the parent process sees them."""

from functools import partial
from pathlib import Path

from okeditor.core.errors import LoadError
from okeditor.core.formats.archives import resolved
from okeditor.core.formats.imported.building import build_described
from okeditor.core.formats.imported.messages import ModelFile
from okeditor.core.formats.imported.process import NativeReader, describe_in_child
from okeditor.core.formats.load_context import LoadContext, Model, Reference, decode_text
from okeditor.core.formats.path_resolution import USD_LAYERS, FileRole

USD = NativeReader("USD", "okeditor.core.formats.imported.usd_scene", "pxr", "usd-core")
FBX = NativeReader("FBX", "okeditor.core.formats.imported.fbx_scene", "ufbx", "ufbx")


def read_usd(data: bytes, context: LoadContext) -> Model:
    root = _layer(context.path, data, context)
    return build_described(describe_in_child(USD, root, context, partial(_find_layer, context, {})), context)


def read_fbx(data: bytes, context: LoadContext) -> Model:
    text_or_binary = data if data.startswith(b"Kaydara FBX Binary") else decode_text(data).encode()
    return build_described(describe_in_child(FBX, ModelFile(context.path, text_or_binary), context), context)


def _find_layer(context: LoadContext, sent: dict[Path, Path], reference: Reference) -> ModelFile:
    """The child keeps each layer, so for a file that it has been `sent` before, it gets only the path."""
    names, folder = reference
    path = context.locate(names, FileRole.LAYER, folder)
    if (known := resolved(path)) in sent:
        return ModelFile(sent[known], b"")
    try:
        layer = _layer(path, context.read(path), context)
    except LoadError as error:
        raise LoadError(f"'{names[0]}': {error}") from None
    sent[known] = layer.path
    return layer


def _layer(path: Path, data: bytes, context: LoadContext) -> ModelFile:
    """Returns a layer as binary or as UTF-8. A .usdz stands for its first layer."""
    if path.suffix.lower() == ".usdz":
        entries = context.archives.open(path, data)
        layers = [each for each in entries if each.suffix.lower() in USD_LAYERS]
        if not layers:
            raise LoadError("there is no USD layer in it")
        path, data = layers[0], context.archives.read(layers[0])
    if not data.startswith(b"PXR-USDC"):
        text = decode_text(data).lstrip("\ufeff").lstrip()
        if not text.startswith("#usda"):
            raise LoadError("it is not USD: it starts with neither '#usda' nor a binary header")
        data = text.replace("\r\n", "\n").replace("\r", "\n").encode()
    return ModelFile(path, data)
