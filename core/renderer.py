"""The Python API for pictures and verdicts. It needs no window."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import TracebackType
from typing import Any, Self, TypeVar

from okeditor.core.analysis.area_visibility import apply_visibility, sample_visibility
from okeditor.core.analysis.measuring import pixel_history
from okeditor.core.analysis.mode_names import Mode
from okeditor.core.analysis.modes import Legend, paint_mode
from okeditor.core.analysis.report import Report, report_on, report_on_worst, under_each_engine
from okeditor.core.analysis.survey import DEFAULT_SECONDS, survey
from okeditor.core.analysis.sweep import Sweep
from okeditor.core.analysis.temporal import FRAME_RATE, CameraPath, FrameResult, judge_frame, played_frames
from okeditor.core.data.arrays import Array
from okeditor.core.diagnose.advice import Advice
from okeditor.core.diagnose.findings import Finding
from okeditor.core.diagnose.pixel_history import PixelHistory
from okeditor.core.diagnose.root_causes import RootCause
from okeditor.core.document.defaults import MAX_WRONG
from okeditor.core.document.document import Document
from okeditor.core.engines.building import build_frame, build_preview, framed_preview
from okeditor.core.engines.registry import default_fix_engines
from okeditor.core.errors import EditError, SceneError
from okeditor.core.fix.context import FixContext
from okeditor.core.fix.fix import Fix
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.view import View
from okeditor.core.render.backend import GlBackend
from okeditor.core.render.context import GlThread
from okeditor.core.render.pictures import paint_preview, paint_shaded
from okeditor.core.render.target import Target
from okeditor.core.repair.recipe import Recipe
from okeditor.core.repair.repair import Repair
from okeditor.core.repair.scores import Goal
from okeditor.core.repair.trial import Progress, Trial
from okeditor.core.scene.engine_settings import checked_engine
from okeditor.core.scene.object import OkObject
from okeditor.core.scene.scene import OkScene
from okeditor.core.traversal.scene_queue import SceneQueue

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Picture:
    """`image` is uint8, height x width x 4, top row first."""

    image: Array
    draws: Frame
    legend: Legend


class Renderer:
    """Draws offscreen, with no display and no Qt. Its size replaces the size of any view that it is given.

    Where a view is left out, one that frames the scene is made, with the lens and background of `framing`.
    `render`, `pixel` and `check` also take a Frame in place of a scene. That has its own view and size.
    """

    def __init__(self, width: int = 1280, height: int = 720, samples: int = 1, *, framing: View | None = None) -> None:
        self._framing = replace(framing or View(), size=(width, height))
        if samples < 1:
            raise SceneError(f"samples must be at least 1, not {samples}")
        self.size, self.samples = self._framing.size, samples
        self._thread = GlThread()
        weakref.finalize(self, self._thread.close, wait=False)
        self._run(lambda backend: None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        self._thread.close()

    def set_framing(self, framing: View) -> None:
        """Takes another size, lens, background and engine, and keeps what is on the GPU."""
        self._framing, self.size = framing, framing.size

    def render(
        self, scene: OkScene | Frame, view: View | None = None, mode: str = "shaded", until: int | None = None
    ) -> Picture:
        """Renders one frame. With `until`, it stops after the draw with that index."""
        return self._picture(self._frame(scene, view), mode, until, paint_shaded)

    def preview(
        self, node: OkObject, view: View | None = None, mode: str = "shaded", until: int | None = None
    ) -> Picture:
        """Renders a subtree on its own. In the shaded mode it shows back faces too."""
        queue = node.draw().queue
        draws = build_preview(queue, replace(view, size=self.size)) if view else framed_preview(queue, self._framing)
        return self._picture(draws, mode, until, paint_preview)

    def pixel(self, scene: OkScene | Frame, x: int, y: int, view: View | None = None) -> PixelHistory:
        """Lists every fragment at a pixel, whose x and y count from the top left."""
        draws = self._frame(scene, view)
        return self._run(lambda backend: pixel_history(backend, draws, x, y))

    def check(
        self,
        scene: OkScene | Document | Frame,
        view: View | None = None,
        progress: Callable[[int, int], None] | None = None,
        every_moment: bool = False,
        max_wrong: float = MAX_WRONG,
    ) -> Report:
        """Finds the wrong pixels of a view of the scene as it is now, and their causes.

        Without a view it sweeps every variant, clip and scene of a document, and reports on the worst view: that
        with the largest visible error, among those with over `max_wrong` percent of wrong pixels if there are any.
        A scene that has been played is swept at that moment only; with `every_moment`, at it and then from its start.
        """
        if isinstance(scene, Frame):
            return self._run(partial(report_on, frame=self._frame(scene, view)))
        scenes = _scenes_of(scene)
        if not scenes[0].is_active:
            raise SceneError(f"the scene {scenes[0].name!r} is not active, so it draws nothing to check: activate() it")
        scenes[0].engine = (view or self._framing).engine
        if view:
            queue = scenes[0].with_step_errors(scenes[0].queue(viewer=view.eye))
            return self._run(partial(report_on, frame=build_frame(queue, replace(view, size=self.size))))
        sweep = Sweep(survey(scenes, every_moment=every_moment), self._framing, max_wrong=max_wrong)
        while self._run(sweep.step):
            if progress:
                progress(len(sweep.samples), sweep.planned)
        return self._run(partial(report_on_worst, sweep=sweep))

    def play(
        self,
        scene: OkScene,
        path: View | CameraPath,
        seconds: float | None = None,
        frame_rate: float = FRAME_RATE,
    ) -> Iterator[FrameResult]:
        """Plays the scene from its start with the engine's sort interval, and judges each frame.

        `path` is a view, or gives the view at a time. Left out, `seconds` is the length of the animation.
        """

        def view_at(time: float) -> View:
            return replace(path if isinstance(path, View) else path(time), size=self.size)

        earlier = None
        length = scene.duration or DEFAULT_SECONDS if seconds is None else seconds
        for index, (time, draws) in enumerate(played_frames(scene, view_at, length, frame_rate)):
            yield self._run(partial(judge_frame, index=index, time=time, draws=draws, earlier=earlier))
            earlier = draws

    def compute_visibility(self, scene: OkScene) -> None:
        """Fills each area's list of the areas that it sees, from a sample of views, as one undo step."""
        apply_visibility(scene.store, self._run(partial(sample_visibility, queue=scene.queue())))

    def try_fix(
        self,
        scene: OkScene | Document,
        fix: Fix | Recipe | None,
        view: View | None = None,
        progress: Progress | None = None,
        every_moment: bool = False,
        *,
        engines: Sequence[str] = (),
        max_draws: int | None = None,
        max_triangles: int | None = None,
        with_code: bool = False,
        keep_look: bool = False,
    ) -> Repair:
        """Measures a fix or a recipe, or with None finds the best plan, in one view or a sweep. Nothing changes.

        `engines` are by default that of the view. `with_code` lets the plan have settings of that one engine.
        `keep_look` leaves out the fixes that change the exact frame.
        """
        goal = Goal(
            tuple(checked_engine(each).name for each in engines), max_draws, max_triangles, with_code, keep_look
        )
        scene.store.playback.undo_step_edits()
        _scenes_of(scene)[0].engine = engines[0] if engines else (view or self._framing).engine
        wanted = fix.located_in(scene) if isinstance(fix, Fix) else fix
        surveyed = survey(
            _scenes_of(scene)[: 1 if view else None], every_moment=every_moment and not view, with_guards=True
        )
        view, sweep_as = (replace(view, size=self.size), None) if view else (None, self._framing)
        trial = Trial(surveyed, view, sweep_as, goal)
        return self._run(partial(trial.run, wanted=wanted, progress=progress or (lambda doing: None)))

    def compare_engines(self, scene: OkScene, view: View | None = None) -> dict[str, Report]:
        """Checks one view under the order of every engine."""
        own = scene.draw(view and replace(view, size=self.size), framing=self._framing)
        frames = under_each_engine(scene, own.view)
        return {name: self._run(partial(report_on, frame=frame)) for name, frame in frames.items()}

    def _frame(self, scene: OkScene | Frame, view: View | None) -> Frame:
        if not isinstance(scene, Frame):
            return scene.draw(view and replace(view, size=self.size), framing=self._framing)
        if view:
            raise SceneError("a frame has its own view: leave the view out, or use frame.seen_from(view)")
        return scene

    def _picture(
        self, draws: Frame, mode: str, until: int | None, paint: Callable[[GlBackend, Frame, Target, int], None]
    ) -> Picture:
        if mode not in tuple(Mode):
            raise SceneError(f"mode must be one of {', '.join(Mode)}, not {mode!r}")
        if until is not None:
            if until < 0:
                raise SceneError(f"until must be the index of a draw, from 0, not {until}")
            draws = draws.only(slice(until + 1))

        def job(backend: GlBackend) -> Picture:
            target, legend = backend.targets.get("frame", draws.view.size), Legend("Shaded")
            if mode == Mode.SHADED:
                paint(backend, draws, target, self.samples)
            else:
                legend = paint_mode(backend, draws, target, Mode(mode))
            return Picture(target.read_color(), draws, legend)

        return self._run(job)

    def _run(self, job: Callable[[GlBackend], T]) -> T:
        return self._thread.submit(job).result()


def _scenes_of(subject: OkScene | Document) -> list[OkScene]:
    """Lists the scenes, with the current one first."""
    return [subject] if isinstance(subject, OkScene) else list(dict.fromkeys([subject.scene, *subject.scenes]))


def check(scene: OkScene | Document, view: View | None = None) -> Report:
    """Finds the wrong pixels of a view, at its size, and their causes. Without a view, it takes a sweep's worst."""
    with Renderer(*(view or View()).size) as renderer:
        return renderer.check(scene, view)


def fixes_for(scene: OkScene | Document, entry: RootCause | Finding | Advice) -> list[Fix]:
    """Returns the fixes that are on offer for a root cause, a finding or advice about this scene as it is now."""
    if not isinstance(queue := entry.queue, SceneQueue):
        raise SceneError("it is about a frame that was built without a scene, so no fix can be made for it")
    if queue.snapshot.version != scene.store.version:
        raise SceneError("the scene has changed since it was checked: check it again")
    return FixContext(scene.store, queue).fixes_for(entry)


def fix(
    scene: OkScene | Document,
    view: View | None = None,
    *,
    engines: Sequence[str] = (),
    recipe: Recipe | None = None,
    **limits: Any,
) -> Repair:
    """Applies the plan that leaves the least visible error in a view or a sweep, as one undo step.

    With neither a view nor `engines`, it is the best plan across Okinawa and the engines that have been run.
    `limits` are those of `Renderer.try_fix`. A recipe that would make the scene worse raises EditError.
    """
    engines = engines or (recipe.engines if recipe else ()) or (() if view else default_fix_engines())
    with Renderer(*(view or View()).size) as renderer:
        repair = renderer.try_fix(scene, recipe, view, engines=engines, **limits)
    if repair.plan.harms:
        raise EditError(f"the recipe makes a view worse: {repair.plan.harms[0]}")
    repair.apply(scene)
    return repair
