"""Saves and exports scenes, with the writer that the path's suffix calls for."""

from collections.abc import Collection, Sequence
from copy import copy
from pathlib import Path

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.text import printable
from okeditor.core.edit.adding import insert
from okeditor.core.edit.transform_edits import outermost, world_matrices
from okeditor.core.errors import SaveError
from okeditor.core.formats.atomic_write import Pieces, SideFiles, digest_of, not_saved
from okeditor.core.formats.cpp.level import write_level
from okeditor.core.formats.gltf.buffer_files import GLTF_SUFFIXES as GLTF_SUFFIXES
from okeditor.core.formats.gltf.buffer_files import endings_named_by, remove_replaced
from okeditor.core.formats.gltf.compression import COMPRESSIONS, Compression, compress
from okeditor.core.formats.gltf.new_images import ImageLinker, linked_uris
from okeditor.core.formats.gltf.output import Output
from okeditor.core.formats.gltf.packaging import package
from okeditor.core.formats.gltf.pruning import prune, released
from okeditor.core.formats.gltf.source import SourceFile
from okeditor.core.formats.gltf.writer import write_changes, write_new_file
from okeditor.core.formats.input_protection import same_file
from okeditor.core.formats.load_context import gc_paused
from okeditor.core.formats.obj.writer import NOTE, replaceable_mtl, write_obj
from okeditor.core.formats.path_resolution import real_path
from okeditor.core.scene.scene import OkScene
from okeditor.core.store.store import Store
from okeditor.core.traversal.collecting import Collector

ONE_SCENE_SUFFIXES = (".obj", ".cpp")


def checked_suffix(path: Path, allowed: Sequence[str]) -> str:
    if path.suffix.lower() not in allowed:
        raise SaveError(printable(f"{path}: the name must end in {' or '.join(allowed)}"))
    return path.suffix.lower()


def _is_saved_as_glb(source: SourceFile | None, path: Path) -> bool:
    is_same_kind = source is not None and path.suffix.lower() == source.context.path.suffix.lower()
    return source.is_glb if source and is_same_kind else path.suffix.lower() != ".gltf"


def links_images(source: SourceFile | None, path: Path) -> bool:
    """Whether a save to this path names files for its images. A .gltf that becomes a .glb takes them all in."""
    return source is not None and bool(linked_uris(source)) and (source.is_glb or not _is_saved_as_glb(source, path))


def save(
    store: Store, scenes: Sequence[OkScene], path: Path, edited: bool, compression: Compression | None, tidy: bool
) -> tuple[str, list[str]]:
    """Saves the scenes as changes to the file that they came from. Returns its new digest, and notes for the user."""
    source: SourceFile | None = store.sources.file
    suffix, side_files = checked_suffix(path, GLTF_SUFFIXES), SideFiles(path)
    if suffix == ".vrm" and not (source and (source.is_vrm or source.context.path.suffix.lower() == suffix)):
        raise SaveError(not_saved(path, "it is not a VRM, with a humanoid and a licence: use .glb"))
    if compression not in (None, *COMPRESSIONS):
        raise SaveError(not_saved(path, f"{compression!r} is no compression: use {' or '.join(COMPRESSIONS)}"))
    edited = edited or source is None or source.released is not None
    linker = ImageLinker(source, side_files) if source and links_images(source, path) else None
    output = write_changes(store, scenes, linker) if edited else Output(source)
    if edited := edited or compression is not None:
        _compress_and_prune(output, compression, tidy)
    for note in linker.notes if linker else ():
        output.note(note)
    data = package(output, _is_saved_as_glb(source, path), path.stem, side_files, edited)
    named_before = endings_named_by(path)
    side_files.write_with(data)
    remove_replaced(path, named_before)
    return digest_of(data), output.notes


def _compress_and_prune(output: Output, compression: Compression | None, tidy: bool) -> None:
    """Asking for compression replaces every vertex accessor, so it is tidy too, or each would leave an empty one."""
    with gc_paused():
        compress(output, compression)
        if output.base:
            prune(output, output.base, tidy or compression is not None)


def saved_size(store: Store, scenes: Sequence[OkScene]) -> int:
    """Returns the bytes that a tidy save onto the source file would take, with the model's buffer and image files.

    Nothing is written. `store` may be a fork, on any thread, and `scenes` those of the store that it was forked from.
    """
    source: SourceFile | None = store.sources.file
    scenes = [copy(scene) for scene in scenes]
    for scene in scenes:
        scene.store = store
    output = write_changes(store, scenes)
    edited = source is None or not output.is_unchanged()
    if edited:
        _compress_and_prune(output, None, tidy=True)
    if source is None:
        return sum(map(len, package(output, True, "", None)))
    path = source.context.path
    size = sum(map(len, package(output, source.is_glb, path.stem, SideFiles(path), edited, copies=False)))
    named = {each.get("uri"): each for kind in ("buffers", "images") for each in output.read_only_entries(kind)}
    for uri, entry in named.items():
        if uri in source.context.side_files:
            size += len(source.context.side_files[uri])
        elif uri and not uri.startswith("data:"):
            size += int(entry.get("byteLength", 0))
    return size


def in_memory(store: Store, scenes: Sequence[OkScene]) -> tuple[Pieces, dict[str, list[int]]]:
    """Serialises the scenes in the source file's own form, without pruning and without writing side files.

    It also returns the entries that edits have released, which a later save must consider for pruning.
    """
    source, output = store.sources.file, write_changes(store, scenes)
    unused = {kind: sorted(own) for kind, own in released(output, source).items() if own} if source else {}
    return package(output, not source or source.is_glb, "", None), unused


def copy_to_new_scene(
    store: Store, nodes: Sequence[int], parent_transforms: Array | None = None
) -> tuple[OkScene, list[str]]:
    """Copies subtrees into a new scene, as roots with the same world transforms. Returns it, and notes for the user.

    `parent_transforms` (nodes, 4, 4) gives the world transforms of their parents, for subtrees that are in no scene.
    """
    scene, roots = OkScene(), outermost(store, nodes) if parent_transforms is None else np.array(nodes)
    parent_transforms = (
        world_matrices(store, store.data.nodes.parent[roots]) if parent_transforms is None else parent_transforms
    )
    with scene.store.edit("Export") as step:
        insert(scene.store, store, roots.tolist(), scene.key, "Export", parent_transforms)
    scene.activate()
    return scene, step.notes


def export(
    scenes: Sequence[OkScene], current: OkScene, path: Path, credit: SourceFile | None, inputs: Collection[Path]
) -> list[str]:
    """Writes a new file with only what these scenes use. Returns notes for the user. OBJ and C++ hold `current`."""
    if path.suffix.lower() == ".vrm":
        raise SaveError(not_saved(path, "an export renumbers all that a VRM refers to: save it, or export a .glb"))
    if (suffix := checked_suffix(path, (".glb", ".gltf", *ONE_SCENE_SUFFIXES))) == ".cpp":
        with current.store.playback.authored():
            return write_level(current.store, current.root_ids, path)
    if suffix == ".obj":
        library = replaceable_mtl(path)
        is_input = library and any(same_file(real_path(path).parent / library, each) for each in inputs)
        side_files = SideFiles(path, None if is_input else library)
        with current.store.playback.authored():
            queue = Collector().collect(current.store, current.root_ids, current.root_ids)
        if not len(queue):
            raise SaveError(not_saved(path, "there is no geometry, and an OBJ holds nothing else"))
        side_files.write_with(write_obj(queue, path.stem, side_files.add))
        has_settings = any(node in queue.snapshot.engine_settings for node in queue.node.tolist())
        has_settings |= any(each.engine_settings for each in queue.used_materials())
        return [NOTE, "The engine settings are left out: only glTF keeps them."] if has_settings else [NOTE]
    output = write_new_file(current.store, scenes, credit)
    side_files = SideFiles(path)
    side_files.write_with(package(output, suffix == ".glb", path.stem, side_files))
    return output.notes
