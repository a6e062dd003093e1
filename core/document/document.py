"""An open file: its scenes, its history, and saving."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from okeditor.core.data.arrays import Array, Vec3, finite, vec3
from okeditor.core.data.image import Image
from okeditor.core.data.material import Material
from okeditor.core.data.text import printable
from okeditor.core.document.clipboard import Clip
from okeditor.core.document.file_digests import FileDigests
from okeditor.core.document.lost_hooks import lost_hook_notes
from okeditor.core.document.repainting import read_repainted, show_repainted
from okeditor.core.edit import adding, arranging, dimensions, hierarchy, renaming, transform_edits
from okeditor.core.edit import materials as material_edits
from okeditor.core.edit.arranging import Axis, Side
from okeditor.core.edit.dropping import drop_offsets
from okeditor.core.edit.textures import images_of
from okeditor.core.errors import ChangedOnDisk, EditError, PathError, SaveError
from okeditor.core.formats import save
from okeditor.core.formats.atomic_write import Pieces, not_saved
from okeditor.core.formats.cpp.edits import SceneState, edit_code
from okeditor.core.formats.gltf.buffers import file_names_of
from okeditor.core.formats.gltf.compression import Compression
from okeditor.core.formats.gltf.source import SourceFile
from okeditor.core.formats.gltf.validation import reporting_source_faults
from okeditor.core.formats.input_protection import refuse_to_replace, same_file
from okeditor.core.formats.load_context import LoadContext
from okeditor.core.frame.view import View
from okeditor.core.scene.handler import OkSceneHandler
from okeditor.core.scene.loop import Loop
from okeditor.core.scene.object import OkObject, handle, row_of
from okeditor.core.scene.scene import OkScene
from okeditor.core.store.changes import Changed
from okeditor.core.store.store import Store
from okeditor.core.store.undo import MAX_STEPS, UndoStack, UndoStep

StrPath = str | os.PathLike[str]
_NO_SCENE_CHANGES = "scenes cannot be added, moved or removed"


@dataclass(frozen=True)
class Script:
    """The script that made a document. `files` are the script and its modules. `view` is what it passed to show()."""

    files: tuple[Path, ...]
    module: ModuleType | None = None
    view: View | None = None


class Document(OkSceneHandler):
    """Scenes that are edited and saved together. With no arguments it is new, with one empty scene.

    Every change to one of its objects is an undo step. `notices` say what is not shown as the file means it.
    """

    def __init__(self, *scenes: OkScene, current: int = 0, path: Path | None = None) -> None:
        super().__init__()
        scenes = scenes or (OkScene("Scene"),)
        self.store: Store = scenes[0].store
        self.path = self._original_path = path
        self.notices: list[str] = []
        self.script: Script | None = None
        self._console_entry: str | None = None
        self.history = self.store.history or UndoStack(self.store.playback.undo_step_edits)
        self.store.history = None
        if all(scene.store is self.store for scene in scenes):  # A fast path: a file can have thousands of scenes.
            self._scenes = list(dict.fromkeys(scenes))
        for scene in scenes[len(self._scenes) :]:
            self.add_scene(scene)
        self.set_scene(current)
        self.store.document, self.store.history = self, self.history
        # The history's tokens for the state in which the document was opened, and for that which was last saved.
        self._opened = self.history.token if not self.history.steps else None
        self.saved: object = self._opened
        self.context: LoadContext | None = None
        # If one model of a zip was chosen, its path, such as pack.zip/oak.glb. `path` is then that of the zip.
        self.entry_path: Path | None = None
        # The kinds of thing that were not read from a USD or an FBX file, such as "animations".
        self.left_out: list[str] = []
        # The files of imported models, and those that a script loaded.
        self.other_inputs: set[Path] = set()
        self.digests = FileDigests(self.store.sources.file)

    @property
    def scene(self) -> OkScene:
        return self.scenes[self.current_scene_index]

    @property
    def reload_path(self) -> Path | None:
        """What `load` must be given to read this document's file again. It may lead into a zip, unlike `path`."""
        return self.entry_path if self.entry_path and self.path in self.entry_path.parents else self.path

    # History

    @contextmanager
    def edit(self, name: str) -> Iterator[UndoStep]:
        """Makes the block one undo step. If it raises, nothing has changed."""
        entry, self._console_entry = self._console_entry, None
        try:
            with self.history.edit(name) as step:
                yield step
        finally:
            self._console_entry = entry

    @contextmanager
    def entry(self, name: str) -> Iterator[None]:
        """Works like `edit`, for code typed at a prompt, which may undo, redo and save. Each of those ends the step."""
        self.history.begin(name)
        self._console_entry = name
        try:
            yield
        except BaseException:
            self.history.cancel()
            raise
        finally:
            self._console_entry = None
        self.history.commit()

    @contextmanager
    def _between_steps(self) -> Iterator[None]:
        """Commits the undo step of a console entry before the block, and begins a new one after it."""
        self.store.playback.refuse_in_step("a document cannot be saved, undone or redone")
        if self._console_entry is not None:
            self.history.commit()
        try:
            yield
        finally:
            if self._console_entry is not None:
                self.history.begin(self._console_entry)

    def undo(self) -> None:
        with self._between_steps():
            self.history.go_to(self.history.done - 1)

    def redo(self) -> None:
        with self._between_steps():
            self.history.go_to(self.history.done + 1)

    @property
    def dirty(self) -> bool:
        return self.history.token is not self.saved

    def edit_code(self, last: int | None = None) -> str:
        """Returns the edits of the current scene, or its `last` few undo steps, as the Okinawa calls that make them."""
        history, scene = self.history, self.scene
        done, selection = history.done, history.selection
        if last is None and history.has_dropped_steps:
            raise EditError(f"only the last {MAX_STEPS:,} edits are known: export the whole scene as C++ instead")
        with self._between_steps():
            try:
                history.go_to(0 if last is None else done - last)
                with self.store.playback.authored():
                    before = SceneState(self.store, scene.root_ids)
            finally:
                history.go_to(done)
                history.selection = selection
        with self.store.playback.authored():
            return edit_code(before, SceneState(self.store, scene.root_ids))

    # Objects

    def add(self, what: str, parent: OkObject | None = None, position: ArrayLike | None = None) -> OkObject:
        """Adds a "group", "box", "camera", "point light" and so on, as `parent`'s last child, at a world position."""
        return self.scene.add(what, parent, position)

    def group(self, objects: Iterable[OkObject], name: str = "group") -> OkObject:
        return handle(self.store, hierarchy.group(self.store, self._ids(objects), name))

    def ungroup(self, objects: Iterable[OkObject]) -> None:
        hierarchy.ungroup(self.store, self._ids(objects))

    def reparent(
        self, objects: Iterable[OkObject], parent: OkObject | None, index: int | None = None, keep_world: bool = True
    ) -> None:
        hierarchy.reparent(self.store, self._ids(objects), self._key(parent), index, keep_world)

    def promote(self, objects: Iterable[OkObject]) -> None:
        hierarchy.promote(self.store, self._ids(objects))

    def duplicate(self, objects: Iterable[OkObject]) -> list[OkObject]:
        return self._objects(hierarchy.duplicate(self.store, self._ids(objects)))

    def delete(self, objects: Iterable[OkObject]) -> None:
        hierarchy.delete(self.store, self._ids(objects))

    def align(self, objects: Iterable[OkObject], axis: Axis, side: Side = "center", to: OkObject | None = None) -> None:
        """Brings one side of the objects level along a world axis: with that of `to`, or of the box around them all."""
        nodes, target = arranging.movable(self.store, self._ids(objects)), None if to is None else self._ids([to])[0]
        offsets = arranging.alignment(self.store.snapshot(), nodes, axis, side, target)
        transform_edits.move_each(self.store, nodes, offsets, "Align")

    def distribute(self, objects: Iterable[OkObject], axis: Axis, gaps: bool = False) -> None:
        """Spaces the objects' centres evenly along a world axis, or makes the `gaps` between them equal."""
        nodes = arranging.movable(self.store, self._ids(objects))
        offsets = arranging.distribution(self.store.snapshot(), nodes, axis, gaps)
        transform_edits.move_each(self.store, nodes, offsets, "Distribute")

    def drop(self, objects: Iterable[OkObject]) -> None:
        """Moves each object down until it touches another, or else the plane y = 0."""
        if len(nodes := arranging.movable(self.store, self._ids(objects))):
            offsets = drop_offsets(self.store.snapshot(), nodes, self.store.roots_around(int(nodes[0])))
            transform_edits.move_each(self.store, nodes, offsets, "Drop")

    def size_of(self, node: OkObject) -> Vec3:
        """Returns the sides of the box around a subtree, along the object's own axes and in the world's units."""
        nodes = np.array(self._ids([node]))
        return vec3(dimensions.sizes(self.store.snapshot(), nodes)[0])

    def set_size(self, objects: Iterable[OkObject], axis: Axis, size: float, linked: bool = False) -> None:
        """Scales each object along one of its own axes to a size, and if `linked` along the others in proportion."""
        if nodes := self._ids(objects):
            dimensions.set_size(self.store, nodes, arranging.axis_index(axis), float(finite(size, (), "size")), linked)

    def rename(
        self, objects: Iterable[OkObject], pattern: str = "{name}", *, find: str = "", replace: str = "",
        start: int = 1, step: int = 1, match_case: bool = True, regex: bool = False,
    ) -> None:  # fmt: skip
        """Finds and replaces in each name, and then fills in `pattern`, such as "{name}_{###}", in the order given."""
        nodes = list(dict.fromkeys(self._ids(objects)))
        rule = renaming.RenameRule(find, replace, pattern, start, step, match_case, regex)
        names = rule.new_names([self.store.data.names[node] for node in nodes])
        hierarchy.set_names(self.store, nodes, names)

    def copy(self, objects: Iterable[OkObject]) -> Clip:
        return Clip(self.store, self._ids(objects))

    def cut(self, objects: Iterable[OkObject]) -> Clip:
        objects = list(objects)
        clip = self.copy(objects)
        with self.edit("Cut"):
            self.delete(objects)
        return clip

    def paste(self, clip: Clip, parent: OkObject | None = None) -> list[OkObject]:
        """Pastes a clip from this or another document, at the world position where it was copied."""
        return self._objects(clip.paste(self.store, self._key(parent)))

    def import_model(self, other: "Document", parent: OkObject | None = None) -> list[OkObject]:
        """Copies the roots of another document's current scene, placed relative to `parent`."""
        name = f"Import {other.path.name}" if other.path else "Import"
        self.other_inputs |= other.inputs
        with self.edit(name):
            roots = adding.insert(self.store, other.store, other.scene.root_ids, self._key(parent), name, None)
        return self._objects(roots)

    def _ids(self, objects: Iterable[OkObject]) -> list[int]:
        objects = list(objects)
        for each in objects:
            if row_of(each)[0] is not self.store:
                raise EditError(f"{each.path} belongs to another document")
            hierarchy.refuse_deleted(*row_of(each))
        if len(self.scenes) > 1 and len({each.scene for each in objects}) > 1:
            raise EditError("these objects are in different scenes: take one scene's at a time")
        return [row_of(each)[1] for each in objects]

    def _key(self, parent: OkObject | None) -> int:
        """Returns the id by which the store knows a parent. That of the roots is the current scene's key."""
        return self.scene.key if parent is None else self._ids([parent])[0]

    def _objects(self, ids: Array) -> list[OkObject]:
        return [handle(self.store, node) for node in ids.tolist()]

    # Materials

    @property
    def materials(self) -> tuple[Material, ...]:
        """Those that objects use, and the file's others. A material is a value, so an edit replaces it."""
        return tuple(self.store.data.materials[index] for index in material_edits.listed(self.store))

    def edit_materials(self, materials: Iterable[Material], **values: Any) -> None:
        """Sets fields of these materials, such as `name` or `roughness`, for all that use them."""
        material_edits.change_materials(self.store, material_edits.ids_of(self.store, list(materials)), **values)

    def merge_materials(self, materials: Iterable[Material], into: Material) -> None:
        *others, kept = material_edits.ids_of(self.store, [*materials, into])
        material_edits.merge(self.store, others, kept)

    def merge_identical_materials(self) -> int:
        """Merges those that differ only in their names, and returns how many fewer there are."""
        return material_edits.merge_identical(self.store)

    def reload_textures(self) -> list[str]:
        """Reads the textures again whose files have changed, and returns their names. This is no undo step."""
        repainted = read_repainted(images_of(self.store.data.materials))
        self.take_repainted(repainted)
        return [image.name for image in repainted]

    def take_repainted(self, repainted: Mapping[Image, Image]) -> None:
        """Takes the new version of each of these images. A save that has embedded an old one is then out of date."""
        saved_to = self.path if self.digests.has_records else None
        is_embedded = saved_to is not None and not save.links_images(self.store.sources.file, saved_to)
        if show_repainted(self.store, repainted) and is_embedded:
            self.saved = None

    # Material variants

    @property
    def variants(self) -> tuple[str, ...]:
        return tuple(self.store.data.variants)

    @property
    def variant(self) -> str | None:
        """The one of `variants` that is shown, or None for the default materials. Choosing one is not an edit."""
        return self.store.playback.variant

    @variant.setter
    def variant(self, name: str | None) -> None:
        if name is not None and name not in self.variants:
            choices = f"use {', '.join(map(repr, self.variants[:12]))}" if self.variants else "there are none"
            raise PathError(printable(f"no variant is called '{name}': {choices}"))
        self.store.playback.variant = name
        self.store.announce(Changed.PRIMITIVES)

    # Scenes

    def insert_scene(self, scene: OkScene, name: str | None = None, index: int = 0) -> None:
        self.store.playback.refuse_in_step(_NO_SCENE_CHANGES)
        if scene.store is not self.store:
            if scene.store.document:
                raise EditError(f"the scene {scene.name!r} belongs to another document: use import_model()")
            # The move is kept out of the undo step, so that undoing the step leaves the scene whole.
            history, self.store.history = self.store.history, None
            scene.move_to(self.store)
            self.store.history = history
        with self._changing_scenes("Add scene"):
            super().insert_scene(scene, name, index)

    def new_scene(self, name: str = "Scene") -> OkScene:
        """Adds an empty scene, and makes it current."""
        scene = OkScene(name, store=self.store)
        with self._changing_scenes("Add scene"):
            super().insert_scene(scene, None, len(self._scenes))
            self.set_scene(len(self._scenes) - 1)
        return scene

    def move_scene(self, scene: OkScene, index: int) -> None:
        self._refuse_foreign(scene)
        with self._changing_scenes("Reorder scenes"):
            self._scenes.remove(scene)
            self._scenes.insert(max(index, 0), scene)

    def remove_scene(self, scene: OkScene) -> None:
        """Deletes the objects that no other scene shares."""
        self._refuse_foreign(scene)
        if len(self._scenes) == 1:
            raise EditError("a document needs at least one scene")
        with self._changing_scenes(f"Remove scene '{scene.name}'"):
            hierarchy.delete(self.store, scene.root_ids, scene.key)
            if scene is self._current:
                self.set_scene(self.current_scene_index - 1 if self.current_scene_index else 1)
            self._scenes.remove(scene)

    def _refuse_foreign(self, scene: OkScene) -> None:
        if scene not in self._scenes:
            raise EditError(f"the scene {scene.name!r} is not in this document")

    @contextmanager
    def _changing_scenes(self, name: str) -> Iterator[None]:
        """Makes the block's changes to the list of scenes one undo step."""
        self.store.playback.refuse_in_step(_NO_SCENE_CHANGES)
        held = [(list(self._scenes), self.current_scene_index)]

        def swap() -> None:
            (scenes, current), held[0] = held[0], (self._scenes, self.current_scene_index)
            self._scenes = list(scenes)
            if current >= 0:
                self.set_scene(current)
            self.store.announce(Changed.PROPERTIES)

        with self.store.edit(name):
            self.store.change(swap)
            yield

    # Saving

    def save(
        self,
        path: StrPath | None = None,
        *,
        overwrite: bool = False,
        compress: Compression | None = None,
        tidy: bool = False,
    ) -> list[str]:
        """Saves as .glb, .gltf or .vrm, keeping all that was not edited. Returns notes for the user.

        Raises ChangedOnDisk if another program has changed the document's file, unless told to `overwrite` that.
        `compress` is "meshopt" or "draco", and keeps the order of the triangles and the exact positions. `tidy` removes
        the entries that edits have left unused, and renumbers the rest. Compressing does so too.
        """
        with self._between_steps():
            return self._save(path, overwrite, compress, tidy)

    def _save(self, path: StrPath | None, overwrite: bool, compress: Compression | None, tidy: bool) -> list[str]:
        if self.history.open:
            raise SaveError(f"the edit '{self.history.open.name}' is still under way")
        if path is None and not self.can_save_in_place:
            raise SaveError("it has no glTF file yet, and no other kind is overwritten: give a .glb or .gltf path")
        target = Path(path or self.path or "").absolute()
        self.refuse_to_save_over_input(target)
        if not overwrite and self.digests.has_changed(target):
            raise ChangedOnDisk(not_saved(target, "another program has changed it since it was read"))
        edited = self.history.token is not self._opened
        with reporting_source_faults(self.store.sources.file, target):
            digest, notes = save.save(self.store, self.scenes, target, edited, compress, tidy)
        self.digests.record(target, digest)
        notes = [*notes, *([] if self.can_save_in_place else self._left_out_notes())]
        self.path, self.saved = target, self.history.token
        return notes + lost_hook_notes(self.store, self._all_roots)

    def _left_out_notes(self) -> list[str]:
        return [f"Left out, since they were not read: {', '.join(self.left_out)}."] if self.left_out else []

    @property
    def inputs(self) -> set[Path]:
        """The files that the document was made from, and every file that those name. No output may replace one."""
        source: SourceFile | None = self.store.sources.file
        files = {*filter(None, (self.path, self._original_path)), *self.other_inputs}
        files.update(self.script.files if self.script else ())
        files.update(source.copied_to.values() if source else ())
        if self.context:
            files.update(
                self.context.files_named((file_names_of(uri), None) for uri in (source.uris if source else ()))
            )
        return files

    def refuse_to_save_over_input(self, target: Path) -> None:
        """Raises SaveError if `target` is an input. A glTF may be saved onto itself, unless a script loaded it."""
        own = (self.path, None if self.script else self._original_path)
        if not any(each and each.suffix.lower() in save.GLTF_SUFFIXES and same_file(each, target) for each in own):
            refuse_to_replace(target, self.inputs if target.exists() else ())

    @property
    def _all_roots(self) -> list[int]:
        return [root for scene in self.scenes for root in scene.root_ids]

    def detached(self) -> "Document":
        """Returns a copy that another thread can save, export or compare during edits. It must not be edited."""
        detached = copy(self)
        detached.store, detached.history = self.store.fork(), copy(self.history)
        detached.history.steps, detached.history.listeners = list(self.history.steps), []
        with self.store.playback.authored():
            scenes = detached.store.scenes = {key: copy(scene) for key, scene in self.store.scenes.items()}
        for scene in scenes.values():
            scene.store, scene.loop = detached.store, Loop(scene)
        detached._scenes, detached._current = [scenes[each.key] for each in self.scenes], scenes[self.scene.key]
        return detached

    def to_bytes(self) -> bytes:
        """Serialises the document in the form of the file that it came from, naming the same side files."""
        return b"".join(self.in_memory()[0])

    def in_memory(self) -> tuple[Pieces, dict[str, list[int]]]:
        """Returns the document's file in pieces, and the glTF entries in it that edits have released."""
        with reporting_source_faults(self.store.sources.file, self.path or Path("Untitled")):
            return save.in_memory(self.store, self.scenes)

    @property
    def can_save_in_place(self) -> bool:
        return self.path is not None and self.path.suffix.lower() in save.GLTF_SUFFIXES

    def export(self, path: StrPath, objects: Iterable[OkObject] | None = None) -> list[str]:
        """Writes these subtrees, or everything, as a compacted .glb or .gltf, an .obj or a .cpp. Nothing changes."""
        target = Path(path).absolute()
        inputs = self.inputs
        refuse_to_replace(target, inputs)
        roots = self._all_roots if objects is None else self._ids(objects)
        current, notes = (self.scene, []) if objects is None else save.copy_to_new_scene(self.store, roots)
        scenes = self.scenes if objects is None else [current]
        with reporting_source_faults(self.store.sources.file, target):
            dropped = save.export(scenes, current, target, self.store.sources.file, inputs)
        return [*map(printable, notes), *dropped, *self._left_out_notes(), *lost_hook_notes(self.store, roots)]
