"""Makes the GLB that a real engine is given: one self-contained file for a scene, a variant and some clips."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from okeditor.core.analysis.states import SceneState
from okeditor.core.data.material import Material
from okeditor.core.data.paths import Paths
from okeditor.core.document.document import Document
from okeditor.core.document.load import document_from
from okeditor.core.document.lost_hooks import lost_hook_notes
from okeditor.core.errors import NotJudged
from okeditor.core.formats.gltf.output import Output, get_extension, set_extension
from okeditor.core.formats.gltf.packaging import as_glb_bytes
from okeditor.core.formats.gltf.source import Json, SourceFile
from okeditor.core.formats.load_context import LoadContext
from okeditor.core.real.decompressing import compressions_in, decompress, primitives_of
from okeditor.core.real.packages import Installation, WebEngine, find_installation
from okeditor.core.scene.engine_settings import in_use
from okeditor.core.web.viewer import Statement

VARIANTS = "KHR_materials_variants"
# The engines rename nodes, each in its own way, but all can be asked for a node's extras or its place in the file.
NODE_TAG = "okeditorNode"


def refuse_hooks(document: Document) -> None:
    if notes := lost_hook_notes(document.store, [root for scene in document.scenes for root in scene.root_ids]):
        raise NotJudged(f"a real engine can only be given a model file. {notes[0].removesuffix('.')}")


class ServedModel:
    """`document` is the model as a glTF, whose nodes and materials have their indices in the file for ids.

    It is the original, unless that has been edited or is of another format. Then it is as saving would write it.
    """

    def __init__(self, original: Document, engine: WebEngine) -> None:
        self._original, self._engine, self.document = original, engine, original
        source: SourceFile | None = original.store.sources.file
        self.notes = [] if source else ["It was converted to glTF for the engine, as 'okeditor convert' would."]
        if source is None or original.history.steps:
            context = LoadContext(source.context.path if source else Path("model.glb").absolute())
            context.side_files = dict(source.context.side_files) if source else {}
            self.document = document_from(original.to_bytes(), context)
        self.source: SourceFile = self.document.store.sources.file
        if self.source.has_pointers:
            self.notes.append("It uses KHR_animation_pointer, which is played only if the engine's own loader does so.")
        if not engine.has_decoders and (kinds := compressions_in(self.source)):
            self.notes.append(f"okeditor decoded its {' and '.join(kinds)} data. Your app must set up those decoders.")

    @property
    def needs_vrm_loader(self) -> bool:
        return self.source.is_vrm or any(each.mtoon for each in self.source.materials)

    def installation(self, project: Path | None) -> Installation:
        """Looks for the engine above `project`, or without that above the model and then above the working folder."""
        path = self._original.path
        near = [project] if project else [*([path.parent] if path else []), Path()]
        return find_installation(self._engine, near, self.needs_vrm_loader)

    def scene_index(self, state: SceneState) -> int:
        return [each.key for each in self._original.scenes].index(state.scene)

    def loaded_as(self, state: SceneState) -> "LoadedModel":
        output, scene = Output(self.source), self.document.scenes[self.scene_index(state)]
        nodes = self.document.store.snapshot().tree.subtrees(np.array(scene.root_ids, np.int64))
        _keep_scene(output, list(scene.root_ids), set(nodes.tolist()))
        _choose_variant(output, None if state.variant is None else self._original.variants.index(state.variant))
        clips = dict(self._clips())
        output.members["animations"] = [clips[each.name] for each in state.playing]
        if not self._engine.has_decoders and compressions_in(self.source):
            decompress(output, self.source)
        return LoadedModel(self.document, scene.queue().paths, nodes.tolist(), output, self._engine)

    def _clips(self) -> Iterator[tuple[str, Json]]:
        """The reader leaves out a clip that has nothing to play, and numbers one whose name is missing or taken."""
        waiting = [each.name for each in reversed(self.document.store.data.animations)]
        for index in range(len(self.source.array("animations"))):
            entry = self.source.entry("animations", index)
            name = entry.get("name") or f"Animation {index}"
            if waiting and waiting[-1] in (name, f"{name} ({index})"):
                yield waiting.pop(), entry


def _keep_scene(output: Output, roots: list[int], nodes: set[int]) -> None:
    """PlayCanvas and Filament would show all scenes at once, and Filament even the nodes that are in none."""
    output.members.update(scene=0, scenes=[{"nodes": roots}])
    for index, node in enumerate(output.base_entries("nodes")):
        node["extras"] = {NODE_TAG: index}
        if index not in nodes:
            for key in ("mesh", "skin", "weights", "extensions"):
                node.pop(key, None)


def _choose_variant(output: Output, variant: int | None) -> None:
    for primitive in primitives_of(output):
        for mapping in get_extension(primitive, VARIANTS).get("mappings", ()):
            if variant in mapping.get("variants", ()):
                primitive["material"] = mapping["material"]
        set_extension(primitive, VARIANTS, None)


class LoadedModel:
    """What an engine has loaded. `nodes` are those of its scene, in preorder."""

    def __init__(self, document: Document, paths: Paths, nodes: list[int], output: Output, engine: WebEngine) -> None:
        self._store, self.paths, self.nodes, self._output = document.store, paths, nodes, output
        self.statements = list(self._statements(engine))
        self.glb = as_glb_bytes(output)

    def mesh_of(self, node: int) -> int | None:
        mesh = self._output.entry("nodes", node).get("mesh")
        return None if mesh is None else int(mesh)

    def _primitives(self, node: int) -> list[Json]:
        mesh = self.mesh_of(node)
        return [] if mesh is None else self._output.entry("meshes", mesh).get("primitives", [])

    def material_ids(self, node: int) -> list[int]:
        """Returns one for each primitive. The default material comes after the file's own."""
        default = len(self._output.array("materials"))
        return [int(each.get("material", default)) for each in self._primitives(node)]

    def material(self, material_id: int) -> Material:
        return self._store.data.materials[material_id]

    def vertex_counts(self, node: int) -> list[int]:
        """Returns how many vertices the draw of each primitive has."""
        accessors = [each.get("indices", each.get("attributes", {}).get("POSITION")) for each in self._primitives(node)]
        return [0 if each is None else int(self._output.entry("accessors", each)["count"]) for each in accessors]

    def _statements(self, engine: WebEngine) -> Iterator[Statement]:
        """No loader reads the file's engine settings, so they are applied as the game's own code would."""
        parts = {(node, at): each for node in self.nodes for at, each in enumerate(self.material_ids(node))}
        nodes, materials = np.array(self.nodes, np.int64), np.array(list(parts.values()), np.int64)
        for (owner, index), values in in_use(self._store.snapshot(), engine.name, nodes, materials).items():
            own = [part for part, material in parts.items() if index == (part[0] if owner == "object" else material)]
            for setting, value in values.items():
                # A value that is text is one of the setting's own names: no other is accepted.
                literal = value if isinstance(value, str) else json.dumps(value)
                yield Statement(owner, own, setting.code.replace(f"{{{owner}}}", "target").replace("{value}", literal))
