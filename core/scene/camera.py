"""OkCamera: an object that looks down its -Z."""

from dataclasses import asdict, replace

import numpy as np

from okeditor.core.data.arrays import lengths, vec3
from okeditor.core.data.lens import Lens
from okeditor.core.data.store import Kind
from okeditor.core.errors import SceneError
from okeditor.core.frame.view import View
from okeditor.core.scene.object import OkObject, row_of


class OkCamera(OkObject, kind=Kind.CAMERA):
    def __init__(
        self,
        name: str = "",
        fov: float = 50.0,
        near: float | None = None,
        far: float | None = None,
        ortho_height: float | None = None,
    ) -> None:
        super().__init__(name)
        self.lens = Lens(fov, near, far, ortho_height)

    @property
    def lens(self) -> Lens:
        return self._store.lenses[self._id]

    @lens.setter
    def lens(self, lens: Lens) -> None:
        if not isinstance(lens, Lens):
            raise TypeError(f"lens must be a Lens, not {type(lens).__name__}")
        self._store.put_entry("lenses", self._id, lens, "Set lens")

    def view(self, picture: View | None = None) -> View:
        """What the camera sees, at the size and with the background of `picture`."""
        return view_through(self, picture or View())


def view_through(camera: OkObject, picture: View) -> View:
    """For any object with a lens: a file's node can hold both a mesh and a camera."""
    store, node = row_of(camera)
    _, up, back, eye = camera.world_matrix[:3].T
    if not np.cross(up, back).any():
        raise SceneError(f"the camera {camera.path} has a zero scale, so it looks nowhere")
    target = eye - back / lengths(back) * picture.distance
    return replace(picture, eye=vec3(eye), target=vec3(target), up=vec3(up / lengths(up)), **asdict(store.lenses[node]))
