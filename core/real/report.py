"""The verdict on a model as a real engine drew it."""

from dataclasses import dataclass
from functools import cached_property

from okeditor.core.analysis.report import Report
from okeditor.core.capture.capture import Capture
from okeditor.core.capture.judging import CaptureReport
from okeditor.core.diagnose.advice import Advice
from okeditor.core.frame.view import View
from okeditor.core.real.packages import Installation


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RealReport(CaptureReport):
    """`capture` is the frame that was judged. `profile` is the report on the same view by okeditor's own rules.

    The advice and the caveats are the profile's, since they are about the model, and a capture has no textures.
    """

    installation: Installation
    capture: Capture
    profile: Report
    is_lower_bound: bool  # Some view, or some kind of fault, could not be judged.

    @property
    def view(self) -> View:
        return self.profile.view

    @property
    def engine(self) -> str:
        return self.installation.engine.name

    @cached_property
    def quick_caveats(self) -> list[str]:
        return [*super().quick_caveats, *self.profile.quick_caveats]

    @cached_property
    def _advised(self) -> tuple[list[Advice], list[str]]:
        return self.profile.advice, []
