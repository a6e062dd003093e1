"""OkSceneHandler: a list of scenes, one of which is current."""

from okeditor.core.data.text import counted
from okeditor.core.errors import SceneError
from okeditor.core.scene.scene import OkScene


class OkSceneHandler:
    """Making a scene current activates it, and deactivates the one that was current before."""

    def __init__(self) -> None:
        self._scenes: list[OkScene] = []
        self._current: OkScene | None = None

    @property
    def scenes(self) -> tuple[OkScene, ...]:
        return tuple(self._scenes)

    @property
    def current_scene(self) -> OkScene | None:
        return self._current

    @property
    def current_scene_index(self) -> int:
        return -1 if self._current is None else self._scenes.index(self._current)

    def add_scene(self, scene: OkScene, name: str | None = None) -> None:
        self.insert_scene(scene, name, len(self._scenes))

    def insert_scene(self, scene: OkScene, name: str | None = None, index: int = 0) -> None:
        if scene in self._scenes:
            raise SceneError(f"the scene {scene.name!r} was added already")
        if name is not None:
            scene.name = name
        self._scenes.insert(index, scene)

    def set_scene(self, index: int) -> None:
        if not 0 <= index < len(self._scenes):
            raise SceneError(f"there is no scene {index}: it has {counted(len(self._scenes), 'scene')}, counted from 0")
        if self._current is not None:
            self._current.deactivate()
        self._current = self._scenes[index]
        self._current.activate()

    def advance(self) -> None:
        """Goes to the next scene, if there is one."""
        if self.current_scene_index + 1 < len(self._scenes):
            self.set_scene(self.current_scene_index + 1)

    def go_back(self) -> None:
        if self.current_scene_index > 0:
            self.set_scene(self.current_scene_index - 1)
