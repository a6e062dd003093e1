"""An open file."""

from okeditor.core.formats.reading import Model, Reading
from okeditor.core.scene.handler import OkSceneHandler
from okeditor.core.scene.scene import OkScene


class Document(OkSceneHandler):
    """A file's scenes, the bytes that they came from, and `notices` about what is not shown as the file means."""

    def __init__(self, model: Model, reading: Reading, data: bytes) -> None:
        super().__init__()
        self.path = reading.path
        self.notices = reading.notices
        self.source_bytes = data
        self.side_files = reading.side_files
        for scene in model.scenes:
            self.add_scene(scene)
        self.set_scene(model.current)

    @property
    def scene(self) -> OkScene:
        return self.scenes[self.current_scene_index]
