"""okeditor: a scene inspector and draw-order debugger.

Names are imported when first used, so that a command pays for neither Qt nor OpenGL unless it needs them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from okeditor.core.data.lens import Lens
    from okeditor.core.data.light import Light
    from okeditor.core.data.material import Image, Material, RenderPass, Texture
    from okeditor.core.data.mesh import Mesh
    from okeditor.core.data.traits import Area, Billboard, Emitter, Fog, Sky, Sound, Terrain, Trigger
    from okeditor.core.errors import EditError, LoadError, OkError, PathError, RenderError, SaveError, SceneError
    from okeditor.core.formats.document import Document
    from okeditor.core.formats.images import load_texture
    from okeditor.core.formats.load import load
    from okeditor.core.formats.script import ScriptError, run_script
    from okeditor.core.frame.draw_list import Draw, DrawList
    from okeditor.core.frame.hooks import DrawQueue
    from okeditor.core.frame.listeners import RenderListener, RenderQueues
    from okeditor.core.frame.view import View
    from okeditor.core.renderer import Picture, Renderer, check, fix, fixes_for
    from okeditor.core.scene.camera import OkCamera
    from okeditor.core.scene.group import OkItemGroup
    from okeditor.core.scene.handler import OkSceneHandler
    from okeditor.core.scene.item import OkItem
    from okeditor.core.scene.object import OkObject
    from okeditor.core.scene.scene import OkScene
    from okeditor.ui.app import show

_HOMES = {
    "core.data.material": ("Image", "Material", "RenderPass", "Texture"),
    "core.data.mesh": ("Mesh",),
    "core.errors": ("EditError", "LoadError", "OkError", "PathError", "RenderError", "SaveError", "SceneError"),
    "core.data.lens": ("Lens",),
    "core.data.light": ("Light",),
    "core.data.traits": ("Area", "Billboard", "Emitter", "Fog", "Sky", "Sound", "Terrain", "Trigger"),
    "core.frame.listeners": ("RenderListener", "RenderQueues"),
    "core.formats.images": ("load_texture",),
    "core.formats.document": ("Document",),
    "core.formats.load": ("load",),
    "core.formats.script": ("ScriptError", "run_script"),
    "core.frame.draw_list": ("Draw", "DrawList"),
    "core.frame.hooks": ("DrawQueue",),
    "core.frame.view": ("View",),
    "core.renderer": ("Picture", "Renderer", "check", "fix", "fixes_for"),
    "core.scene.camera": ("OkCamera",),
    "core.scene.group": ("OkItemGroup",),
    "core.scene.handler": ("OkSceneHandler",),
    "core.scene.item": ("OkItem",),
    "core.scene.object": ("OkObject",),
    "core.scene.scene": ("OkScene",),
    "ui.app": ("show",),
}

__all__ = [
    "Area", "Billboard", "Document", "Draw", "DrawList", "DrawQueue", "EditError", "Emitter", "Fog", "Image", "Lens",
    "Light", "LoadError", "Material", "Mesh", "OkCamera", "OkError", "OkItem", "OkItemGroup", "OkObject", "OkScene",
    "OkSceneHandler", "PathError", "Picture", "RenderError", "RenderListener", "RenderPass", "RenderQueues", "Renderer",
    "SaveError", "SceneError", "ScriptError", "Sky", "Sound", "Terrain", "Texture", "Trigger", "View", "check", "fix",
    "fixes_for", "load", "load_texture", "run_script", "show",
]  # fmt: skip


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"okeditor.{home}"), name)
    raise AttributeError(f"module 'okeditor' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
