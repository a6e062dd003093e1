"""A frame: a list of passes, and the draws in them. It is all that the renderer and the diagnosis read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self, overload

import numpy as np

from okeditor.core.data.arrays import Array, run_starts
from okeditor.core.data.material import Material
from okeditor.core.errors import RenderError
from okeditor.core.frame.frustum import Planes, cull
from okeditor.core.frame.pipeline_state import PipelineState
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View

SCREEN = "screen"
BlendSpace = Literal["srgb", "linear"]


class Camera(NamedTuple):
    """A view, with the near and far planes that were fitted to what it shows."""

    view: View
    planes: Planes


@dataclass(frozen=True)
class Pass:
    """Draws that go to one target from one camera.

    In a `depth_sorted` pass, each pixel's fragments are meant to arrive far to near, and the diagnosis judges that.
    In any other pass the order is taken to be deliberate. `order` says in a few words how the pass is ordered.
    """

    name: str
    depth_sorted: bool = False
    blend_space: BlendSpace = "srgb"
    target: str = SCREEN
    camera: Camera | None = None
    order: str = ""


@dataclass(frozen=True)
class Draw:
    """One draw of a frame, as a record."""

    index: int
    render_pass: str
    path: str
    range: int
    material: Material
    state: PipelineState


@dataclass(frozen=True, eq=False, repr=False)
class Frame(Sequence[Draw]):
    """The four arrays have one entry for each draw, in draw order. The draws of a pass are adjacent."""

    queue: Queue
    passes: tuple[Pass, ...]
    states: tuple[PipelineState, ...]
    rows: Array  # The row of the queue that has the draw's mesh, material, transform and node.
    pass_index: Array  # An index into `passes`.
    state_index: Array  # An index into `states`.
    repeat: Array  # 0 for the first draw of a row, 1 for its second, and so on, as with back faces and then front.
    sorting: Sorting | None = None  # The sort keys, if they are known.
    engine: str = ""  # The name of the engine whose rules made this order, if that is known.
    target: str = SCREEN  # The target that is shown and judged. Passes to other targets are only listed.
    blockers: tuple[str, ...] = ()  # What went wrong while the frame was built, and keeps it from being judged.

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: int) -> Draw: ...
    @overload
    def __getitem__(self, index: slice) -> list[Draw]: ...
    def __getitem__(self, index: int | slice) -> Draw | list[Draw]:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        index, queue = range(len(self))[index], self.queue
        row, name = int(self.rows[index]), self.passes[self.pass_index[index]].name
        path, state = queue.paths.of(int(queue.node[row])), self.states[self.state_index[index]]
        return Draw(index, name, path, int(queue.range[row]), queue.material(row), state)

    def __iter__(self) -> Iterator[Draw]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} draws>"

    @property
    def camera(self) -> Camera:
        """The camera of the first pass that draws to the target."""
        camera = next((each.camera for each in self.passes if each.target == self.target), None)
        if camera is None:
            raise RenderError(f"this frame has no camera for its target '{self.target}', so it cannot be drawn")
        return camera

    @property
    def view(self) -> View:
        return self.camera.view

    @property
    def blends_in_linear_light(self) -> bool:
        return any(each.blend_space == "linear" for each in self.passes)

    @property
    def pass_counts(self) -> Array:
        """The number of draws in each pass."""
        return np.bincount(self.pass_index, minlength=len(self.passes))

    # More arrays with one entry for each draw

    @cached_property
    def node(self) -> Array:
        nodes: Array = self.queue.node[self.rows]
        return nodes

    @cached_property
    def primitive(self) -> Array:
        primitives: Array = self.queue.primitive[self.rows]
        return primitives

    @cached_property
    def depth_sorted(self) -> Array:
        """A mask of the draws whose order is judged."""
        return self.pass_mask(lambda each: each.depth_sorted and each.target == self.target)

    @property
    def before_blending(self) -> Array:
        """A mask of the draws in the passes before the first depth-sorted one: in most engines, the opaque pass."""
        first = next((at for at, each in enumerate(self.passes) if each.depth_sorted), len(self.passes))
        mask: Array = self.pass_index < first
        return mask

    def pass_mask(self, test: Callable[[Pass], bool]) -> Array:
        mask: Array = np.array([test(each) for each in self.passes], bool)[self.pass_index]
        return mask

    def state_mask(self, test: Callable[[PipelineState], bool]) -> Array:
        mask: Array = np.array([test(each) for each in self.states], bool)[self.state_index]
        return mask

    # Parts and variations

    def pass_groups(self, key: Callable[[Pass], object]) -> Iterator[tuple[Pass, slice]]:
        """Splits the draws to the target wherever the key of their pass changes. Yields each part's first pass too."""
        keys = [(each.target, key(each)) for each in self.passes]
        group = np.array([keys.index(each) for each in keys], np.int16)[self.pass_index]
        starts = run_starts(group).tolist()
        for start, stop in zip(starts, [*starts[1:], len(self)], strict=False):
            if (first := self.passes[self.pass_index[start]]).target == self.target:
                yield first, slice(start, stop)

    def only(self, chosen: Array | slice) -> Self:
        """Returns the frame with just these draws, which are numbered from 0 again."""
        return replace(
            self,
            rows=self.rows[chosen],
            pass_index=self.pass_index[chosen],
            state_index=self.state_index[chosen],
            repeat=self.repeat[chosen],
        )

    def seen_from(self, view: View) -> Self:
        """Returns the same draws in the same order, to be drawn with another camera."""
        camera = Camera(view, cull(self.queue, view)[1])
        return replace(self, passes=tuple(replace(each, camera=camera) for each in self.passes))
