"""Captures a model in a real engine, view after view, and keeps track of what the engine has failed to draw."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TypeVar

import numpy as np

from okeditor.core.analysis.states import SceneState
from okeditor.core.capture.capture import Capture
from okeditor.core.data.arrays import Array
from okeditor.core.errors import CaptureError
from okeditor.core.frame.frame import Frame
from okeditor.core.frame.frustum import Planes
from okeditor.core.real.naming import named
from okeditor.core.real.packages import Installation
from okeditor.core.real.served_model import LoadedModel, ServedModel
from okeditor.core.web.browser import Browser
from okeditor.core.web.viewer import TIMEOUT, Part, Viewer

T = TypeVar("T")
NAMED_OBJECTS = 3
# An empty picture varies by up to this many levels, where the engine dithers it.
DITHER = 4


def file_key(state: SceneState) -> Hashable:
    """States with the same key differ only in their time, and are drawn from one load."""
    return state.scene, state.variant, state.playing


def in_load_order(states: Sequence[SceneState]) -> list[int]:
    """Returns the indices of the states, with those together that one load of the model serves."""
    keys = [file_key(each) for each in states]
    return sorted(range(len(keys)), key=lambda at: keys.index(keys[at]))


def _is_varied(picture: Array) -> bool:
    return bool(np.ptp(picture[..., :3], axis=(0, 1)).max() > DITHER)


def _shows_something(capture: Capture, draws: Array) -> bool:
    """An offscreen target with no blended draw is not captured, so then only the picture tells."""
    return any(
        _is_varied(capture.picture(target=each)[0]) or capture.coverage(draws, each).any() for each in capture.targets
    )


class Stage:
    def __init__(self, viewer: Viewer, installation: Installation, model: ServedModel) -> None:
        self._viewer, self.installation, self._model = viewer, installation, model
        self._loaded: tuple[Hashable, LoadedModel] | None = None
        # The meshes that have been drawn in each scene and variant, and an object's path for each that was in view.
        self._drawn: set[Hashable] = set()
        self._in_view: dict[Hashable, str] = {}
        self._has_pixels = False

    @property
    def blockers(self) -> list[str]:
        """Says why the frames so far may not show the model."""
        title = self.installation.title
        found = [f"{title} reported a problem: {each.removesuffix('.')}" for each in self._viewer.problems]
        missing = list({path: None for mesh, path in self._in_view.items() if mesh not in self._drawn})
        if not self._has_pixels:
            found.append(f"{title} drew no pixel of the model")
        elif missing:
            more = f" and {len(missing) - NAMED_OBJECTS:,} more" if len(missing) > NAMED_OBJECTS else ""
            found.append(f"{title} did not draw {', '.join(missing[:NAMED_OBJECTS])}{more}, although in view")
        return found

    def capture(self, state: SceneState, expected: Frame, planes: Planes | None = None) -> Capture | None:
        """`expected` is the profile's frame, whose camera is used. Returns None if the engine has drawn nothing."""
        capture, parts = self._draw(state, expected, planes or expected.camera.planes, self._viewer.capture)
        if capture is None or not any(parts):
            return None
        capture = named(capture, parts, self._load(state, expected))
        self._has_pixels = self._has_pixels or _shows_something(capture, np.array([bool(each) for each in parts]))
        return capture

    def picture(self, state: SceneState, expected: Frame, planes: Planes) -> Array:
        """Returns only the canvas, as RGBA bytes. That is many times faster than a capture."""
        picture, parts = self._draw(state, expected, planes, self._viewer.picture)
        self._has_pixels = self._has_pixels or (any(parts) and _is_varied(picture))
        return picture

    def offscreen_picture(self, state: SceneState, expected: Frame, planes: Planes, target: str) -> Array | None:
        """Only a capture can read an offscreen target. Returns None if that is not the capture's main one."""
        capture = self.capture(state, expected, planes)
        return capture.picture()[0] if capture and capture.targets[0] == target else None

    def _draw(
        self, state: SceneState, expected: Frame, planes: Planes, take: Callable[[], tuple[T, list[Part | None]]]
    ) -> tuple[T, list[Part | None]]:
        model = self._load(state, expected)
        try:
            if state.playing:
                self._viewer.pose([each.local_time(state.time or 0) for each in state.playing])
            self._viewer.show(expected.camera.view, *planes)
            taken, parts = take()
        except CaptureError as error:
            raise CaptureError(f"{self.installation.title} could not draw it: {error}") from None
        self._note_draws((state.scene, state.variant), model, expected, parts)
        return taken, parts

    def _load(self, state: SceneState, expected: Frame) -> LoadedModel:
        if self._loaded and self._loaded[0] == file_key(state):
            return self._loaded[1]
        viewer, engine, model = self._viewer, self.installation.engine, self._model.loaded_as(state)
        doing = "start"
        try:
            if self._loaded is None or engine.needs_new_page:
                viewer.start(engine.module)
            doing = "load it"
            viewer.load(model.glb, model.statements)
            if state.playing:  # Some engines keep the bounds that a skinned mesh has in its first frame.
                viewer.show(expected.view, *expected.camera.planes)
        except CaptureError as error:
            raise CaptureError(f"{self.installation.title} could not {doing}: {error}") from None
        self._loaded = file_key(state), model
        return model

    def _note_draws(self, where: Hashable, model: LoadedModel, expected: Frame, parts: list[Part | None]) -> None:
        """An engine may draw all the users of a mesh in one call, so it is meshes that are counted."""
        known, queue, (view, planes, _) = set(model.nodes), expected.queue, expected.camera
        self._drawn.update((where, model.mesh_of(node)) for node, _ in set(filter(None, parts)) if node in known)
        # No way of culling drops an object whose middle is in the picture.
        x, y, depth = view.project(queue.centres(expected.rows)).T
        is_inside = (x > 0) & (x < view.size[0]) & (y > 0) & (y < view.size[1])
        for node in np.unique(expected.node[is_inside & (planes.near < depth) & (depth < planes.far)]).tolist():
            path = queue.paths.of(node)
            self._in_view.setdefault((where, model.mesh_of(model.paths.find(path))), path)


@contextmanager
def open_stage(
    browser: Browser, installation: Installation, model: ServedModel, timeout: float = TIMEOUT
) -> Iterator[Stage]:
    """Gives a model a page of its own."""
    with closing(Viewer(browser, installation.packages, timeout)) as viewer:
        yield Stage(viewer, installation, model)
