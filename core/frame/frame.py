"""A frame: a list of passes, and the draws in them. It is all that the renderer and the diagnosis read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple, Self, get_args, overload

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.material import Material
from okeditor.core.errors import RenderError, SceneError
from okeditor.core.frame.frustum import Planes, cull
from okeditor.core.frame.pipeline_state import Glass, PipelineState
from okeditor.core.frame.queue import Queue
from okeditor.core.frame.sorting import Sorting
from okeditor.core.frame.view import View

SCREEN = "screen"
# The target that glass shows. It starts as a copy of the picture and its depth, made just before the first depth-sorted
# pass. Passes to it then add to that, and any glass among their draws shows the plain copy.
BACKDROP = "backdrop"
# "hdr" is linear light that may be brighter than white. Only a captured frame has that.
BlendSpace = Literal["srgb", "linear", "hdr"]


class FrameCamera(NamedTuple):
    """A view, with the near and far planes that were fitted to what it shows."""

    view: View
    planes: Planes
    float_depth: bool = False  # Whether depth keeps its precision at any distance, as reversed floating point does.


@dataclass(frozen=True)
class Pass:
    """Draws that go to one target from one camera.

    In a `depth_sorted` pass, each pixel's fragments are meant to arrive far to near, and the diagnosis judges that.
    Such passes are judged as one if they follow one another with the same camera and blend space. Any other order
    is taken to be deliberate. `order` says in a few words how the pass is ordered.
    """

    name: str
    depth_sorted: bool = False
    blend_space: BlendSpace = "srgb"
    target: str = SCREEN
    camera: FrameCamera | None = None
    order: str = ""

    def __post_init__(self) -> None:
        if self.blend_space not in get_args(BlendSpace):
            raise SceneError(f"blend_space must be srgb or linear, not {self.blend_space!r}")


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
    build_errors: tuple[str, ...] = ()  # What went wrong while the frame was built.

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
    def camera(self) -> FrameCamera:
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

    @property
    def unjudged_targets(self) -> list[str]:
        """The other targets that get depth-sorted draws."""
        used = (each for each, count in zip(self.passes, self.pass_counts, strict=True) if count and each.depth_sorted)
        return sorted({each.target for each in used} - {self.target, BACKDROP})

    @property
    def blockers(self) -> list[str]:
        """What keeps this frame from being judged, beyond the blockers of its queue."""
        elsewhere = [] if self.depth_sorted.any() else self.unjudged_targets
        return [
            *self.build_errors,
            *(f"the blended draws go to the target '{name}', not to '{self.target}'" for name in elsewhere),
        ]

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
    def mirrored(self) -> Array:
        """A mask of the draws whose transform reverses the winding of triangles."""
        mask: Array = self.queue.transforms.mirrored[self.queue.transform[self.rows]]
        return mask

    @cached_property
    def depth_sorted(self) -> Array:
        """A mask of the draws whose order is judged."""
        return self.pass_mask(lambda each: each.depth_sorted and each.target == self.target)

    @property
    def before_blending(self) -> Array:
        """A mask of the draws in the passes before the first depth-sorted one: in most engines, the opaque pass."""
        first = next((at for at, each in enumerate(self.passes) if each.depth_sorted), len(self.passes))
        mask: Array = (self.pass_index < first) & ~self.to_backdrop
        return mask

    @property
    def to_backdrop(self) -> Array:
        return self.pass_mask(lambda each: each.target == BACKDROP != self.target)

    @property
    def shows_backdrop(self) -> Array:
        return self.state_mask(lambda each: each.glass == Glass.BACKDROP)

    @property
    def has_glass(self) -> bool:
        """Whether any draw shows the backdrop."""
        return any(each.glass == Glass.BACKDROP for each in self.states) and bool(self.shows_backdrop.any())

    def showing_target_of(self, pass_name: str | None) -> Self:
        """Returns the frame with that pass's target as its picture. Without such a pass, the picture stays."""
        return replace(self, target=next((each.target for each in self.passes if each.name == pass_name), self.target))

    def pass_mask(self, test: Callable[[Pass], bool]) -> Array:
        mask: Array = np.array([test(each) for each in self.passes], bool)[self.pass_index]
        return mask

    def state_mask(self, test: Callable[[PipelineState], bool]) -> Array:
        mask: Array = np.array([test(each) for each in self.states], bool)[self.state_index]
        return mask

    def rows_drawn(self, draws: Array) -> Array:
        """Turns a mask of draws into a mask of the queue's rows: those with such a draw to the target."""
        on_target = self.pass_mask(lambda each: each.target == self.target)
        return np.bincount(self.rows[draws & on_target], minlength=len(self.queue)) > 0

    # Parts and variations

    def pass_groups(self, key: Callable[[Pass], object]) -> Iterator[tuple[Pass, Array]]:
        """Groups the target's passes that follow one another and have equal keys.

        For each group with any draws, it yields the first pass and the indices of the draws.
        """
        on_target = [(at, each) for at, each in enumerate(self.passes) if each.target == self.target]
        for _, alike in groupby(on_target, lambda pair: key(pair[1])):
            indices, passes = zip(*alike, strict=True)
            in_group = np.zeros(len(self.passes), bool)
            in_group[list(indices)] = True
            if len(draws := np.flatnonzero(in_group[self.pass_index])):
                yield passes[0], draws

    def only(self, chosen: Array | slice) -> Self:
        """Returns the frame with just these draws, which are numbered from 0 again."""
        return replace(
            self,
            rows=self.rows[chosen],
            pass_index=self.pass_index[chosen],
            state_index=self.state_index[chosen],
            repeat=self.repeat[chosen],
        )

    def with_backdrop(self, indices: Array) -> Self:
        """Like `only`, but also keeps the draws that make the backdrop."""
        chosen = self.to_backdrop
        chosen[indices] = True
        return self.only(chosen)

    def seen_from(self, view: View) -> Self:
        """Returns the same draws in the same order, to be drawn with another camera."""
        camera = FrameCamera(
            view, cull(self.queue, view)[1], self.passes[0].camera is not None and self.passes[0].camera.float_depth
        )
        return replace(self, passes=tuple(replace(each, camera=camera) for each in self.passes))
