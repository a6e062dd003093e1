"""The exact frames of a model in a real engine, which a fixed copy of that model is then held against."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from okeditor.core.analysis.states import SceneState
from okeditor.core.analysis.survey import survey
from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.analysis.worst_view import is_over
from okeditor.core.capture.capture import Capture
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.exact import visible_error
from okeditor.core.diagnose.wording import share
from okeditor.core.document.defaults import MAX_WRONG
from okeditor.core.document.document import Document
from okeditor.core.engines.building import build_frame
from okeditor.core.errors import SceneError
from okeditor.core.frame.frustum import Planes
from okeditor.core.frame.view import View
from okeditor.core.real.stage import Stage, in_load_order


@dataclass(frozen=True)
class Moment:
    """A state by the indices of its scene and its clips, which are the same in a model and in its fixed copy."""

    scene: int
    variant: str | None
    clips: tuple[int, ...]
    time: float | None

    @classmethod
    def of(cls, state: SceneState, document: Document) -> "Moment":
        """The state may be from another load of the document's file, which has the same keys and names."""
        keys, names = [each.key for each in document.scenes], [each.name for each in document.store.data.animations]
        if state.scene not in keys or any(each.name not in names for each in state.playing):
            raise SceneError("a view is of a scene or a clip that the original does not have")
        clips = tuple(names.index(each.name) for each in state.playing)
        return cls(keys.index(state.scene), state.variant, clips, state.time)

    def state_in(self, document: Document) -> SceneState:
        scenes, clips = document.scenes, document.store.data.animations
        has_variant = self.variant is None or self.variant in document.variants
        if not has_variant or self.scene >= len(scenes) or any(each >= len(clips) for each in self.clips):
            raise SceneError("a view is of a scene, a variant or a clip that the model does not have")
        return SceneState(scenes[self.scene].key, self.variant, tuple(clips[each] for each in self.clips), self.time)


@dataclass(frozen=True, eq=False)
class Reference:
    """One view of the original. The pictures are RGBA bytes, and `unjudged` is a mask of height x width.

    `target` names the offscreen target that the pictures are of. It is None if they are of the canvas.
    """

    name: str
    moment: Moment
    view: View
    planes: Planes
    exact: Array
    drawn: Array
    unjudged: Array
    target: str | None = None

    def error_of(self, picture: Array) -> Array:
        """Returns the visible error of each pixel. Where the exact frame is not known, it is 0."""
        return np.where(self.unjudged, 0, visible_error(picture, self.exact))


@dataclass(frozen=True, eq=False)
class References:
    """`title` names the engine and its version. `blockers` say why the exact frames may not be true."""

    title: str
    views: list[Reference]
    blockers: list[str]


def take_references(
    stage: Stage, original: Document, samples: Sequence[Sample], after_view: Callable[[], None] = lambda: None
) -> References:
    """Captures each sample. The stage must have the original."""
    moments, copy = [Moment.of(each.state, original) for each in samples], survey(original.scenes).copy
    states = [each.state_in(original) for each in moments]
    views, blockers = dict[int, Reference](), list[str]()
    for at in in_load_order(states):
        name, state = samples[at].name, states[at]
        view = replace(samples[at].view, engine=stage.installation.engine.name, listener=None)
        expected = build_frame(copy.queue(state), view)
        where = name, moments[at], view, expected.camera.planes
        if (capture := stage.capture(state, expected)) is None:
            # An empty picture is its own exact frame. The stage objects if something should have been drawn.
            picture = stage.picture(state, expected, expected.camera.planes)
            views[at] = Reference(*where, picture, picture, np.zeros(picture.shape[:2], bool))
        else:
            report = capture.report()
            target = None if capture.target().framebuffer.color == "canvas" else report.target
            pictures = report.comparison.exact, report.comparison.drawn
            views[at] = Reference(*where, *pictures, report.self_check.unjudged, target)
            blockers += [f"{each} ({name})" if name else each for each in _doubts(capture)]
        after_view()
    return References(stage.installation.title, [views[at] for at in sorted(views)], [*stage.blockers, *blockers])


def _doubts(capture: Capture) -> list[str]:
    """A frame that fails has its doubts only as notes, so it is checked under a limit that every frame passes."""
    doubts, report = list(capture.check(max_wrong=100).not_judged), capture.report()
    if is_over(unjudged := report.self_check.unjudged_pixels / report.wrong.size, MAX_WRONG):
        doubts.append(
            f"{share(unjudged)} of the pixels could not be judged. {report.not_understood[0].removesuffix('.')}"
        )
    return doubts
