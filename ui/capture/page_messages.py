"""The banners about an attached program: why it cannot be captured, what a change did, and that it has gone."""

from collections.abc import Callable
from functools import partial

from okeditor.core.context.capture_list import Listed
from okeditor.core.data.text import printable
from okeditor.ui.capture.workspace import CaptureWorkspace

STILL = (
    "The page is not drawing, so the capture waits for its next frame. "
    "Make it draw: bring it to the front, and move its camera."
)


def _sentence(text: str) -> str:
    return printable(text[:1].upper() + text[1:]).removesuffix(".") + "."


class PageMessages:
    def __init__(self, workspace: CaptureWorkspace, attach_again: Callable[[], object]) -> None:
        context, self._banners, self._outputs = workspace.context, workspace.banners, workspace.outputs
        self._context, self._attachment, self._attach_again = context, context.attachment, attach_again
        self._standing, self._told = "", set[int]()
        self._attachment.changed.connect(self._show_state)
        self._attachment.refused.connect(self._show_refusal)
        self._attachment.changes_lost.connect(self._show_reload)
        self._attachment.ended.connect(self._show_end)
        context.scene_changed.connect(self._show_effect)
        context.captures.judged.connect(lambda entry: self._show_effect())
        context.captures.wanted.connect(lambda entry: self._dismiss_old_news())

    def _dismiss_old_news(self) -> None:
        for topic in ("edit", "reload"):
            self._banners.dismiss(topic)

    def _show_state(self) -> None:
        """A standing message goes by itself once it no longer holds."""
        attachment, state = self._attachment, self._attachment.state
        problem = state.problem and _sentence(f"the {attachment.noun} cannot be captured: {state.problem}")
        text = (problem or (STILL if state.is_still else "")) if attachment.is_open else ""
        if text != self._standing or attachment.is_starting:
            self._standing = text
            self._banners.say("page", [text] if text else [], error=bool(problem))

    def _show_refusal(self, reason: str) -> None:
        if reason == self._attachment.state.problem:  # It has a banner already, which may have been dismissed.
            self._banners.say("page", [self._standing], error=True)
        else:
            self._banners.say("edit", [_sentence(reason)], error=True)

    def _copying(self, code: str) -> dict[str, Callable[[], object]]:
        return {"Copy the code": partial(self._outputs.copy, code, "the code")} if code else {}

    def _show_reload(self, code: str) -> None:
        text = "The page was loaded again, which took back your changes. Your captures are all still here."
        self._banners.dismiss("effect")
        self._banners.say("reload", [text], buttons=self._copying(code))

    def _show_end(self, error: str) -> None:
        kept = " Your captures are all still here." if self._context.captures.entries else ""
        buttons = {"Try again" if error else "Attach again": self._attach_again} | self._copying(self._attachment.code)
        self._banners.dismiss("effect")
        ended = "The browser was closed." if self._attachment.page else f"The {self._attachment.noun} has ended."
        said = (printable(error).removesuffix(".") + "." if kept else printable(error)) if error else ended
        self._banners.say("page", [said + kept], bool(error), buttons)

    def _show_effect(self) -> None:
        """Says once what a change has done, when both captures are judged."""
        entry = self._context.current
        if entry is None or entry.number not in self._told:
            self._banners.dismiss("effect")
        if entry and entry.number not in self._told and entry.effect and not _awaits_verdict(entry.before):
            self._told.add(entry.number)
            self._banners.say("effect", [entry.effect], buttons=self._copying(self._attachment.code))


def _awaits_verdict(entry: Listed | None) -> bool:
    return entry is not None and not (entry.verdict or entry.failure)
