"""Composes a USD stage without letting USD open any file by a name that the model gives.

Each layer is read into an anonymous one, which lives only in memory. Before the stage is composed, every asset path in
it is replaced: that of a layer by the identifier of its anonymous copy, and any other by a token that names nothing.
"""

import re
from collections import deque
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pxr import Sdf, Tf, Usd, UsdUtils

from okeditor.core.errors import LoadError
from okeditor.core.formats.imported.description import Description
from okeditor.core.formats.imported.messages import ModelFile
from okeditor.core.formats.imported.parent_link import ParentLink
from okeditor.core.formats.limits import MAX_LAYERS, check_count
from okeditor.core.formats.load_context import Reference
from okeditor.core.formats.path_resolution import FileRole

# USD looks for an identifier that starts with "anon:" only among the layers in memory.
_TOKEN = re.compile(r"anon:asset-(\d+)")
_IDENTIFIER = re.compile(r"anon:0x[0-9A-Fa-f]+:([^@>]*)")
# Value clips name their files by patterns too, which USD would search for.
_CLIP_KEYS = ("clips", "clipSets")
_ARC_KEYS = ("references", "payload", "inheritPaths", "specializes")


class Layers:
    def __init__(self, link: ParentLink, description: Description) -> None:
        self._link, self._description = link, description
        self._layers: dict[Path, Any] = {}
        self._waiting: deque[tuple[Any, Path]] = deque()
        self._replacements: dict[Reference, str] = {}
        # For each token: the file that it stands for, and why that is no layer.
        self._assets: list[tuple[Reference, str]] = []

    def open_stage(self, file: ModelFile) -> Any:
        root = self._read(file)
        while self._waiting:
            layer, folder = self._waiting.popleft()
            # A path may be an expression. With the same variables everywhere, it means now what it would on the stage.
            layer.expressionVariables = root.expressionVariables
            self._replace_paths(layer, folder)
        # Opinions about one prim from several layers are each counted, so the estimate may be a few times too high.
        check_count(self._estimate_prims(root, Sdf.Path.absoluteRootPath, {}) // 3, "nodes")
        stage = Usd.Stage.Open(root, Usd.Stage.LoadAll)
        if not all(layer.anonymous for layer in stage.GetUsedLayers()):
            raise LoadError("it names a layer in a way that okeditor cannot check")
        # A file that only an unselected variant names causes no error here.
        for error in stage.GetCompositionErrors():
            self._description.cannot_read(f"a part of it cannot be read: {self._cause(str(error))}")
        return stage

    def _estimate_prims(self, layer: Any, path: Any, known: dict[tuple[str, Any], int]) -> int:
        """Adds up the prims that composing one would make, since a few lines of nested references can make billions."""
        if (key := (layer.identifier, path)) in known:
            return known[key]
        self._link.still_working()
        known[key] = 0  # This is what a reference in a circle counts as.
        if not (prim := layer.GetPrimAtPath(path)) or not prim.active:
            return 0
        sources = [(layer, child.path) for child in prim.nameChildren]
        if path == Sdf.Path.absoluteRootPath:
            sources += [(Sdf.Layer.Find(name), path) for name in layer.subLayerPaths]
        count = len(sources)
        for arcs in filter(prim.HasInfo, _ARC_KEYS):
            sources += [_target(layer, arc) for arc in prim.GetInfo(arcs).GetAppliedItems()]
        for source, source_path in sources:
            count += self._estimate_prims(source, source_path, known) if source and source_path else 0
        known[key] = count
        return count

    def file_of(self, asset_path: str) -> Reference | None:
        """Returns the file that the model named where the stage now has this asset path."""
        return self._assets[int(token[1])][0] if (token := _TOKEN.fullmatch(asset_path)) else None

    def _read(self, file: ModelFile) -> Any:
        if file.path not in self._layers:
            check_count(len(self._layers) + 1, "layers", MAX_LAYERS)
            is_binary = file.data.startswith(b"PXR-USDC")
            copy = self._link.scratch / f"layer-{len(self._layers)}-{len(self._assets)}.usd{'c' if is_binary else 'a'}"
            copy.write_bytes(file.data)
            try:
                layer = Sdf.Layer.OpenAsAnonymous(str(copy), tag=re.sub(r"[^\w. -]", "_", file.path.name))
            except Tf.ErrorException as error:
                raise LoadError(f"it is damaged: {_first_error(error, copy)}") from None
            if not layer:
                raise LoadError("it is damaged")
            self._layers[file.path] = layer
            self._waiting.append((layer, file.path.parent))
        return self._layers[file.path]

    def _replace_paths(self, layer: Any, folder: Path) -> None:
        paths: list[Any] = []
        layer.Traverse(Sdf.Path.absoluteRootPath, paths.append)
        for path in paths:
            self._link.still_working()
            if (path.IsPrimPath() or path.IsPrimVariantSelectionPath()) and (prim := layer.GetPrimAtPath(path)):
                for key in filter(prim.HasInfo, _CLIP_KEYS):
                    prim.ClearInfo(key)
                    self._description.cannot_read("it has value clips, which okeditor does not read")
        UsdUtils.ModifyAssetPaths(layer, lambda name: name and self._replacement(name, folder))
        # That call passes over an expression that it cannot evaluate.
        for name in set(layer.GetCompositionAssetDependencies()) - {"", *self._replacements.values()}:
            layer.UpdateCompositionAssetDependency(name, self._replacement(name, folder))

    def _replacement(self, name: str, folder: Path) -> str:
        reference = tuple(dict.fromkeys((name, unquote(name).removeprefix("file://")))), folder
        if reference not in self._replacements:
            self._replacements[reference] = self._layer_or_token(reference)
        return self._replacements[reference]

    def _layer_or_token(self, reference: Reference) -> str:
        name = reference[0][0]
        cause = f"'{name}' is not a USD file"
        if name.lower().endswith(FileRole.LAYER.value):
            try:
                file = self._link.layer(reference)
            except LoadError as error:
                cause = str(error)
            else:
                try:
                    return str(self._read(file).identifier)
                except LoadError as error:
                    cause = f"'{name}': {error}"
        self._assets.append((reference, cause))
        return f"anon:asset-{len(self._assets) - 1}"

    def _cause(self, composition_error: str) -> str:
        if token := _TOKEN.search(composition_error):
            return self._assets[int(token[1])][1]
        return " ".join(_IDENTIFIER.sub(r"\1", composition_error).split()).rstrip(".")


def _target(layer: Any, arc: Any) -> tuple[Any, Any]:
    """Returns the layer and the path that a reference, a payload or an inherited path leads to."""
    if isinstance(arc, Sdf.Path):
        return layer, arc
    target = Sdf.Layer.Find(arc.assetPath) if arc.assetPath else layer
    return target, arc.primPath or (target and target.GetDefaultPrimAsPath())


def _first_error(error: Any, copy: Path) -> str:
    text = error.args[0].commentary.replace(str(copy), "").strip().splitlines()[0]
    return re.sub(r"^:(\d+):(\d+): ", r"line \1: ", text)
