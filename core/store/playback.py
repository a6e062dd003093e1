"""What playing has done to a document, and how it is shown. None of this is saved."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from okeditor.core.data.animation import Animation
from okeditor.core.data.arrays import Array
from okeditor.core.data.transforms import ROTATION, compose, euler_from_quaternion
from okeditor.core.errors import SceneError
from okeditor.core.plugins import DEFAULT_ENGINE
from okeditor.core.store.journal import Journal
from okeditor.core.store.pose import Pose
from okeditor.core.store.scene_data import SceneData


class PlaybackState:
    """A step of the game loop changes a scene in two ways, and a reset takes back both.

    Transforms go to the `pose`, an overlay that leaves the authored values alone. Anything else, such as a spawned
    node or a new colour, is made in the scene data itself and recorded in the `journal`.
    """

    def __init__(self, data: SceneData) -> None:
        self._data = data
        self.pose: Pose | None = None
        self.journal = Journal()
        self.playing: tuple[Animation, ...] | None = None  # None stands for the default animations.
        self.variant: str | None = None
        self.engine = DEFAULT_ENGINE  # It decides whether traits, such as a speed, act.
        self.stepping = False
        self.after_step: list[tuple[int, Callable[[], object]]] = []  # Removals that wait for the end of the step.
        self.stepped_materials: set[int] = set()  # The materials that a step has ever changed or replaced.

    def copied(self, data: SceneData) -> "PlaybackState":
        """Returns the state for a fork with this copy of the authored scene data. Its journal is empty."""
        twin = PlaybackState(data)
        twin.pose, twin.stepped_materials = self.pose and self.pose.copied(), set(self.stepped_materials)
        twin.playing, twin.variant, twin.engine = self.playing, self.variant, self.engine
        return twin

    def refuse_in_step(self, what: str) -> None:
        """Guards an action that a reset could not take back."""
        if self.stepping:
            raise SceneError(f"{what} during a step")

    def reset(self) -> None:
        if not self.stepping:
            self.pose = None
            self.journal.undo_all()

    def undo_step_edits(self) -> None:
        """Must come before an edit, which has to start from the authored scene.

        If the steps have only moved things, the pose stays, since it hides nothing that an edit reads. If they have
        changed the scene data, playback is reset.
        """
        if self.journal:
            self.reset()

    @contextmanager
    def authored(self) -> Iterator[None]:
        """Inside, the scene data is as if nothing had played. It may only be read."""
        pose, self.pose = self.pose, None
        try:
            with self.journal.undone():
                yield
        finally:
            self.pose = pose

    def shown_materials(self, primitives: Array) -> Array:
        """Returns the material id of each primitive instance under the variant that is shown."""
        return self._data.materials_under(self.variant, primitives)

    # Local transforms as the last step left them

    def trs(self, nodes: Array | int) -> Array:
        return self.pose.trs(self._data, nodes) if self.pose else self._data.nodes.trs[nodes].copy()

    def angles(self, node: int) -> Array:
        if self.pose:
            angles: Array = self.pose.angles(self._data, np.array([node]))[0]
            return angles
        return euler_from_quaternion(self._data.nodes.trs[node, ROTATION])

    def local_matrices(self, nodes: Array) -> Array:
        matrices = self._data.authored_matrices(nodes)
        if self.pose:
            trs = self.pose.trs(self._data, nodes)
            posed = (trs != self._data.nodes.trs[nodes]).any(1)
            matrices[posed] = compose(trs[posed])
        return matrices

    # The local transforms that a change starts from: the pose during a step, and otherwise the authored values

    def starting_trs(self, nodes: Array | int) -> Array:
        return self.trs(nodes) if self.stepping else self._data.nodes.trs[nodes].copy()

    def starting_matrices(self, nodes: Array) -> Array:
        return self.local_matrices(nodes) if self.stepping else self._data.authored_matrices(nodes)
