"""The viewport's camera."""

from dataclasses import replace

import numpy as np

from okeditor.core.context.events import Signal
from okeditor.core.context.owner import Owner
from okeditor.core.data.arrays import Array, Vec3, vec3
from okeditor.core.engines.building import resolved
from okeditor.core.errors import OkError
from okeditor.core.frame.view import THREE_QUARTERS, View
from okeditor.core.scene.camera import view_through
from okeditor.core.traversal.scene_queue import SceneQueue


class Camera:
    """Moving the camera keeps the size, background and engine of `view`, which have setters of their own."""

    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self.view = View()
        self.frozen: View | None = None  # If set, culling and sorting use this view while `view` moves freely.
        self.node: int | None = None  # The scene's camera that is looked through.
        self.following: int | None = None  # The node that the camera moves along with during playback.
        self.moving = False  # Whether the user is dragging or flying.
        # The scene's roots, and their nearest-first order from an earlier frame. It holds until the camera is moved.
        self.kept_sort: tuple[Array, Array] | None = None
        self._framed: Array | None = None  # World points, shape (n, 3), that stay framed when the viewport is resized.
        self.changed = Signal[()]()
        self.frame_view_changed = Signal[()]()  # Comes before `changed`.
        self.engine_changed = Signal[()]()
        self.mode_changed = Signal[()]()  # The camera was frozen or thawed, or began or ceased to follow a node.

    @property
    def frame_view(self) -> View:
        """Returns the view that the frame is culled and sorted for."""
        return self.frozen or self.view

    def reset(self, view: View | None) -> None:
        """Starts afresh for another scene. Without a view, it frames that scene."""
        self.frozen = self.following = None
        if view:
            self.set_view(view)
        else:
            self.view = self.view.blank(View().fov)
            self._frame_points(resolved(self._owner.queue, self.view).overview, THREE_QUARTERS)

    def set_view(self, view: View, moving: bool = False) -> None:
        self.node = self._framed = None
        if not self.frozen:
            self.kept_sort = None
        self._move_to(view, moving)

    def set_viewport(self, size: tuple[int, int], background: tuple[int, int, int]) -> None:
        view = replace(self.view, size=size, background=background)
        if view != self.view:
            self.view = view
            self._move_to(view if self._framed is None else view.framing(self._framed))

    def set_engine(self, engine: str) -> None:
        self.view, self.frozen = replace(self.view, engine=engine), self.frozen and replace(self.frozen, engine=engine)
        self.frame_view_changed.emit()
        self._move_to(self.view)
        self.engine_changed.emit()

    def freeze(self, frozen: bool) -> None:
        """Freezes the present view, or thaws and goes back to the view that was frozen."""
        view, self.frozen = self.frame_view, self.view if frozen else None
        self.frame_view_changed.emit()
        self._move_to(view)
        self.mode_changed.emit()

    def follow(self, node: int | None) -> None:
        self.following = node
        self.mode_changed.emit()

    def look_through(self, node: int | None) -> None:
        self.node = self._framed = None
        if node is not None:
            try:
                self._move_to(view_through(self._owner.document.store, node, self.view))
                self.node = node
            except OkError as error:
                self._owner.refused.emit(str(error))

    def look_through_next(self, preferred: int | None) -> None:
        """Steps through the scene's cameras in tree order. It starts with `preferred`, if that is one."""
        position, lenses = self._owner.queue.traversal.position, self._owner.document.store.data.lenses
        cameras = sorted((node for node in lenses if position[node] >= 0), key=lambda node: int(position[node]))
        if self.node in cameras:
            self.look_through(cameras[(cameras.index(self.node) + 1) % len(cameras)])
        elif cameras:
            self.look_through(preferred if preferred in cameras else cameras[0])

    def track(self, old: SceneQueue) -> None:
        """Keeps up with the node that is looked through or followed, after the scene has changed from `old`."""
        new, node = self._owner.queue, self.following
        if self.node is not None:
            self.look_through(self.node if new.traversal.inside[self.node] else None)
        elif node is not None and new.traversal.inside[node]:
            shift = new.transforms.matrix[node, :3, 3] - old.transforms.matrix[node, :3, 3]
            if shift.any() and old.snapshot.time != new.snapshot.time:
                self._framed = None
                self._move_to(
                    replace(self.view, eye=vec3(self.view.eye + shift), target=vec3(self.view.target + shift))
                )

    def frame_nodes(self, nodes: Array | None = None) -> None:
        """Moves until these subtrees fill the view. With no nodes, it frames the whole scene."""
        queue = self._owner.queue
        rows = np.arange(len(queue))
        if nodes is not None and len(nodes) and not len(rows := queue.rows_under(nodes)):
            # They draw nothing. A single point, such as a light, has no size, so it gets some room around it.
            low, high = queue.snapshot.bounds(queue.snapshot.tree.subtrees(nodes))
            margin = 0 if (high > low).any() else self.view.distance / 8
            return self._frame_points(np.array([low - margin, high + margin]))
        queue = resolved(queue, self.view)
        self._frame_points(queue.extent(None if len(rows) == len(queue) else rows[~queue.sky[rows]]))

    def reveal(self, points: Array) -> None:
        """Steps back, if need be, until the world points (n, 3) are in the picture along with what is there now."""
        view, (width, height) = self.view, self.view.size
        projected = view.project(points)  # (n, 3): the pixel's x and y, and the depth.
        if not ((projected > 0).all() and (projected[:, :2] < view.size).all()):
            middle = [view.unproject(width * x, height * y, view.distance) for x in (0.3, 0.7) for y in (0.2, 0.8)]
            self.set_view(view.framing(np.vstack([points, middle]), margin=1.25))

    def _frame_points(self, points: Array, direction: Vec3 | None = None) -> None:
        self.set_view(self.view.framing(points, direction))
        self._framed = points

    def _move_to(self, view: View, moving: bool = False) -> None:
        old, self.moving = self.view, moving
        self.view = replace(view, size=old.size, background=old.background, engine=old.engine)
        if not self.frozen:
            self.frame_view_changed.emit()
        self.changed.emit()
