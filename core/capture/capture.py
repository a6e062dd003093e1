"""A captured frame as a document. The window, the command line and Python all read it through this class."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.analysis.modes import Legend, from_comparison
from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.history import captured_history
from okeditor.core.capture.judging import CaptureReport, judge, shows_the_page
from okeditor.core.capture.listing import CapturedQueue, frame_for, list_draws
from okeditor.core.capture.okframe import read_okframe, write_okframe
from okeditor.core.capture.pictures import alone, coverage, cropped, draws_at, fragments_written, mode_picture
from okeditor.core.capture.record import Record
from okeditor.core.capture.replay import picture_of
from okeditor.core.capture.timeline import Target, Timeline
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted, printable
from okeditor.core.diagnose.pixel_history import PixelHistory
from okeditor.core.diagnose.wording import share
from okeditor.core.document.defaults import MAX_WRONG
from okeditor.core.errors import LoadError, SceneError
from okeditor.core.formats.load_context import one_line
from okeditor.core.frame.frame import Frame

UNJUDGED_COLOR = (90, 190, 255)
STUDIO = (78, 85, 100)


class Capture:
    """`draws` lists all the frame's draws, and `hierarchy` is its tree.

    A *target* is a picture that the frame builds: the canvas, or one offscreen. `targets` names those whose fragments
    were taken, with the main one first. A method that is given no target takes that.
    """

    def __init__(self, record: Record, data: bytes) -> None:
        self.record, self._data, self.timeline = record, data, Timeline(record, data)
        self.draws: Frame = list_draws(self.timeline)
        assert isinstance(self.draws.queue, CapturedQueue)
        self.hierarchy: Hierarchy = self.draws.queue.hierarchy
        taken = [each for each in self.timeline.targets if each.real is not None and each.name]
        if not taken:
            raise LoadError("it has no picture")
        self._targets = {each.name: each for each in sorted(taken, key=self._importance, reverse=True)}
        self._reports: dict[str, CaptureReport] = {}

    def __repr__(self) -> str:
        return f"<Capture of {len(self.draws)} draws: {self.title}>"

    def _importance(self, target: Target) -> tuple[object, ...]:
        """The main target has the scene's blended draws, or else its solid ones. Failing that, it is the canvas.

        Blends that only add up, with nothing solid, are a step of an order-independent technique, and no picture.
        """
        draws = self.timeline.draws_of(target)
        states = [self.timeline.states[at] for at in np.unique(self.timeline.state_index[draws]).tolist()]
        is_solid = any(each.is_solid for each in states)
        is_blended = any(each.is_judged and (is_solid or each.needs_order) for each in states)
        rank = 2 if is_blended else int(is_solid and len(draws) > 1)
        is_canvas, count = target.framebuffer.color == "canvas", len(draws) if rank else 0
        return not self.record.draws[draws[0]].role, rank, is_canvas and not rank, np.prod(target.size), count, draws[0]

    def with_record(self, record: Record) -> "Capture":
        """Returns the same fragments under a record that says more about them."""
        return Capture(record, self._data)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_okframe(Path(path), self.record, self._data)

    # What it holds

    @property
    def targets(self) -> list[str]:
        return list(self._targets)

    @property
    def title(self) -> str:
        """The engine or the API, such as "three.js r188"."""
        engine = self.hierarchy.engine
        return printable(f"{engine.title} {self.record.scene.version}".strip() if engine else self.record.api)

    def target(self, name: str | None = None) -> Target:
        if name is not None and name not in self._targets:
            raise SceneError(f"this capture has no target '{printable(name)}': choose from {', '.join(self.targets)}")
        return self._targets[name or self.targets[0]]

    def target_of(self, draw: int) -> str:
        """Names the target that a draw goes to. It is among `targets` only if its fragments were taken."""
        return self.timeline.targets[int(self.timeline.target_index[draw])].name

    @cached_property
    def draw_counts(self) -> Array:
        """The number of draws of each node, without those of its descendants."""
        return np.bincount(self.draws.node, minlength=len(self.hierarchy))

    def draws_under(self, nodes: int | Sequence[int]) -> Array:
        """Returns a mask of the draws of one or more nodes and their descendants."""
        mask: Array = self.hierarchy.subtree(nodes)[self.draws.node]
        return mask

    def passes_of(self, node: int) -> list[str]:
        return self._passes_by_node.get(node, [])

    @cached_property
    def _passes_by_node(self) -> dict[int, list[str]]:
        names: dict[int, dict[str, None]] = {}
        for node, at in zip(self.draws.node.tolist(), self.draws.pass_index.tolist(), strict=True):
            names.setdefault(node, {})[self.draws.passes[at].name] = None
        return {node: list(own) for node, own in names.items()}

    def why_not_drawn(self, node: int) -> str:
        """Returns the reason for an object with a mesh and no draw but for shadows. Otherwise it is empty."""
        own = self.hierarchy.object_at(node)
        if not (own and (own.materials or own.has_mesh)) or set(self.passes_of(node)) - {"shadow"}:
            return ""
        unready = " or its shader was not ready" if self.record.is_of_page else ""
        return self.hierarchy.obstacle(node) or f"no setting hides it, so it was culled{unready}"

    @property
    def skipped(self) -> list[tuple[str, str]]:
        """The path of each object that was not drawn, and the reason."""
        reasons = enumerate(map(self.why_not_drawn, range(len(self.hierarchy.objects))))
        return [(self.hierarchy.paths.of(node), reason) for node, reason in reasons if reason]

    # Verdicts

    def report(self, target: str | None = None, checkpoint: Checkpoint = never_cancelled) -> CaptureReport:
        """Returns the report on one target. `check` gives the verdict on them all."""
        own = self.target(target)
        if own.name not in self._reports:
            self._reports[own.name] = judge(self.timeline, own, frame_for(self.draws, own), self.hierarchy, checkpoint)
        return self._reports[own.name]

    def reports(self, checkpoint: Checkpoint = never_cancelled) -> list[CaptureReport]:
        """Returns the report on the main target, and on each other that has blended draws to judge, or a fault."""
        found = [self.report(None, checkpoint)]
        for name in self.targets[1:]:
            draws = self.timeline.draws_of(self._targets[name])
            may_tear = len(draws) > 1 and not self.record.draws[draws[0]].role
            if self.timeline.is_judged[draws].any() or (may_tear and self.report(name, checkpoint).findings):
                found.append(self.report(name, checkpoint))
        return found

    def check(self, max_wrong: float = MAX_WRONG, checkpoint: Checkpoint = never_cancelled) -> CaptureReport:
        """Returns the report on the first target that fails or cannot be judged, or else on the main one."""
        reports = [each.under_limit(max_wrong) for each in self.reports(checkpoint)]
        chosen = max(reports, key=lambda each: (not each.passed(max_wrong), not each.not_judged))
        notes = [
            f"In the target '{each.target}', {counted(each.wrong_pixels, 'pixel is', 'pixels are')} wrong "
            f"({share(each.wrong_share)})."
            for each in reports
            if each is not chosen and each.wrong_pixels
        ]
        if not self.timeline.is_judged.any():
            notes.append("No draw of this frame is blended with a depth test, so it has no order to judge.")
        blockers = [*chosen.not_judged, *self._missed_targets()]
        doubts = [*map(printable, self.record.doubts), *self._stale_picture()]
        if chosen.passed(max_wrong):
            blockers += doubts
        else:
            notes += [f"More may be wrong: {each}." for each in doubts]
        return replace(
            chosen,
            not_judged=blockers,
            capture_notes=[*chosen.capture_notes, *notes, *map(printable, self.record.notes)],
        )

    def _stale_picture(self) -> list[str]:
        """A page may draw its scene offscreen now and then, and in other frames only show that picture."""
        only_shows = all(each.name in ("full screen", "copy") for each in self.draws.passes) or len(self.draws) == 1
        if not (only_shows and (frame := self.record.last_blended_frame)) or self.timeline.is_judged.any():
            return []
        return [f"this frame only shows what an earlier one drew. Try --frame {frame}, which had blended draws"]

    def _missed_targets(self) -> list[str]:
        timeline = self.timeline
        return [
            f"the target '{each.name}' has blended draws, and its fragments could not be captured"
            for each in timeline.targets
            if each.real is None and each.name and not each.name.startswith("shadow")
            if timeline.is_judged[timeline.draws_of(each)].any()
        ]

    # Pictures

    def picture(
        self, mode: str = "shaded", until: int | None = None, solo: str | None = None, target: str | None = None
    ) -> tuple[Array, Legend]:
        """Returns RGBA bytes and their legend. `until` is the last draw to show, and `solo` the only pass.

        The whole shaded picture is the real one. The exact frame and the errors are always of the whole frame.
        """
        own = self.target(target)
        if mode not in tuple(Mode):
            raise SceneError(f"mode must be one of {', '.join(Mode)}, not {mode!r}")
        if mode in (Mode.EXACT, Mode.ERRORS):
            return self._judged_picture(self.report(target), Mode(mode))
        shown = self._shown(until, solo)
        if mode == Mode.SHADED and shown is None and own.real is not None:
            # A canvas with alpha gets the background that it was judged over, as the exact frame does.
            is_clear = shows_the_page(self.timeline, own)
            return self.report(target).frame.copy() if is_clear else picture_of(own.real, own), Legend("Shaded")
        return mode_picture(self.timeline, own, self.draws, Mode(mode), shown)

    def _shown(self, until: int | None, solo: str | None) -> Array | None:
        shown = None if until is None else np.arange(len(self.draws)) <= until
        if solo is not None:
            shown = self.draws.pass_mask(lambda each: each.name == solo) & (True if shown is None else shown)
        return shown

    @staticmethod
    def _judged_picture(report: CaptureReport, mode: Mode) -> tuple[Array, Legend]:
        image, legend = from_comparison(report.comparison, mode)
        if count := report.self_check.unjudged_pixels:
            where = " They are blue." if mode == Mode.ERRORS else ""
            legend = replace(legend, note=f"{legend.note} {counted(count, 'pixel')} could not be judged.{where}")
            if mode == Mode.ERRORS:
                image[report.self_check.unjudged] = (*UNJUDGED_COLOR, 255)
        return image, legend

    def thumbnail(
        self, node: int, target: str | None = None, background: tuple[int, int, int] = STUDIO
    ) -> Array | None:
        """Returns a subtree's own fragments, hidden ones too, cropped to them. Without any, it returns None."""
        shown = self.draws_under(node)
        for name in [target] if target else self.targets:
            if shown[self.timeline.draws_of(self.target(name))].any():
                image, covered = alone(self.timeline, self.target(name), shown, background)
                if covered.any():
                    return cropped(image, covered)
        return None

    def coverage(self, draws: Array, target: str | None = None) -> Array:
        """Takes a mask of draws, and returns one of the pixels where they have a fragment: height x width."""
        return coverage(self.timeline, self.target(target), draws)

    def nodes_at(
        self, x: int, y: int, until: int | None = None, solo: str | None = None, target: str | None = None
    ) -> list[int]:
        """Returns the nodes that have a fragment at a pixel of that picture, with the one on top first."""
        draws = draws_at(self.timeline, self.target(target), x, y, self._shown(until, solo))
        return list(dict.fromkeys(self.draws.node[draws].tolist()))

    def pixels_written(self, checkpoint: Checkpoint = never_cancelled) -> Array:
        """Returns how many fragments of each draw passed the tests, or -1 where its fragments were not taken."""
        return fragments_written(self.timeline, list(self._targets.values()), checkpoint)

    def pixel(self, x: int, y: int, target: str | None = None) -> PixelHistory:
        """Lists the fragments at a pixel, whose x and y count from the top left."""
        return captured_history(self.timeline, self.target(target), self.report(target).comparison, x, y)


def load_capture(path: str | os.PathLike[str]) -> Capture:
    """Opens an .okframe file. Raises LoadError, which names the file and the cause."""
    try:
        return Capture(*read_okframe(Path(path)))
    except LoadError as error:
        raise LoadError(one_line(f"{os.fspath(path)}: {error}")) from None
