"""OkCamera: an object with a lens, which looks down its own -Z axis."""

from dataclasses import asdict, replace

import numpy as np

from okeditor.core.data.arrays import lengths, normalized, vec3
from okeditor.core.data.kinds import Kind
from okeditor.core.data.lens import Lens
from okeditor.core.edit.hierarchy import refuse_deleted
from okeditor.core.errors import SceneError
from okeditor.core.frame.view import View
from okeditor.core.scene.object import OkObject, row_of
from okeditor.core.store.changes import Changed
from okeditor.core.store.snapshot import Snapshot
from okeditor.core.store.store import Store
from okeditor.core.traversal.listeners import RenderListener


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
        return self._store.data.lenses[self._id]

    @lens.setter
    def lens(self, lens: Lens) -> None:
        if not isinstance(lens, Lens):
            raise TypeError(f"lens must be a Lens, not {type(lens).__name__}")
        refuse_deleted(self._store, self._id)
        self._store.put_entry("lenses", self._id, lens, "Set lens")

    @property
    def listener(self) -> RenderListener | None:
        """The render listener that fills the queues of the frames that this camera sees."""
        return self._store.hooks.render_listeners.get(self._id)

    @listener.setter
    def listener(self, listener: RenderListener | None) -> None:
        set_listener(self._store, self._id, listener)

    def follow(self, target: OkObject | None) -> None:
        """Moves the view with the target while the scene plays. To turn with it too, make the camera its child."""
        if target is None:
            self._store.hooks.followed.pop(self._id, None)
        elif row_of(target)[0] is not self._store:
            raise SceneError(f"add {self.path} and {target.path} to one scene before one follows the other")
        else:
            self._store.hooks.followed[self._id] = row_of(target)[1]
        self._store.announce(Changed.HOOKS)

    def view(self, picture: View | None = None) -> View:
        """Returns what the camera sees, at the size and with the background of `picture`."""
        return view_through(self._store, self._id, picture or View())


def set_listener(store: Store, key: int, listener: RenderListener | None) -> None:
    """Sets or removes the render listener of a camera node or a scene key."""
    if listener is None:
        store.hooks.render_listeners.pop(key, None)
    elif isinstance(listener, RenderListener):
        store.hooks.render_listeners[key] = listener
    else:
        raise TypeError(f"listener must be a RenderListener, not {type(listener).__name__}")
    store.announce(Changed.HOOKS)


def view_through(store: Store, node: int, picture: View, moment: Snapshot | None = None) -> View:
    """Returns the view from any node with a lens, since a file's node can hold both a mesh and a camera.

    The node is placed as in the snapshot `moment`, or by default as the present frame shows it.
    """
    world = (moment or store.shown()).transforms.matrix
    _, up, back, eye = world[node, :3].T
    if (target := store.hooks.followed.get(node)) is not None:
        eye = eye + world[target, :3, 3] - store.snapshot().transforms.matrix[target, :3, 3]
    if not (lengths(up) and lengths(back) and np.cross(up, back).any()):
        raise SceneError(f"the camera {store.path(node)} has a zero scale, so it looks nowhere")
    ahead, lens = eye - normalized(back) * picture.distance, asdict(store.data.lenses[node])
    listener = store.hooks.render_listeners.get(node)
    return replace(picture, eye=vec3(eye), target=vec3(ahead), up=vec3(normalized(up)), listener=listener, **lens)
