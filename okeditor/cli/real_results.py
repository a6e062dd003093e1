"""What `check --real` adds: which engines can be run, and the result of a model that one has drawn."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from okeditor.cli.options import ViewRequest
from okeditor.cli.results import result_of
from okeditor.core.errors import CaptureError
from okeditor.core.plugins import engine_names
from okeditor.core.reports.verdicts import Result

if TYPE_CHECKING:
    from okeditor.core.analysis.report import Report
    from okeditor.core.document.defaults import Defaults
    from okeditor.core.document.document import Document
    from okeditor.core.real.checking import RealChecker
    from okeditor.core.renderer import Renderer


@dataclass(frozen=True)
class RealRequest:
    timeout: float | None

    def checker(self, renderer: "Renderer", engine: str) -> "RealChecker":
        from okeditor.core.real.checking import RealChecker
        from okeditor.core.web.viewer import TIMEOUT

        return RealChecker(renderer, engine, timeout=self.timeout or TIMEOUT)


def real_request(given: dict[str, Any]) -> RealRequest:
    """Takes out of `given` the one option for pages that also applies here."""
    request, given["timeout"] = RealRequest(given["timeout"]), None
    return request


def web_engines_among(names: tuple[str, ...]) -> tuple[str, ...]:
    """The word "all" stands for those that can be run. Any other engine that is named must be one of them."""
    from okeditor.core.real.packages import WEB_ENGINES, web_engine

    if set(names) == set(engine_names()):
        return tuple(WEB_ENGINES)
    try:
        return tuple(web_engine(each).name for each in names)
    except CaptureError as error:
        raise click.UsageError(f"--real: {error}") from None


def web_engines_of(file: str, defaults: "Defaults") -> tuple[str, ...]:
    """For a file whose engines no option has named."""
    try:
        return web_engines_among(defaults.engines)
    except click.UsageError as error:
        raise CaptureError(f"{file}: {error.message}, with --engine or in okeditor.toml") from None


def real_result(
    file: str, document: "Document", report: "Report", request: ViewRequest, defaults: "Defaults"
) -> Result:
    from okeditor.core.real.report import RealReport
    from okeditor.core.reports.captures import as_captured

    assert isinstance(report, RealReport)
    result = as_captured(result_of(file, document, report, request, defaults), report.capture, report)
    used, profile = report.installation, report.profile
    result["capture"]["program"] = f"{used.title} in {used.origin}"
    result["lower_bound"] |= report.is_lower_bound
    result["real"] = {
        "version": used.version,
        "packages": {name: str(folder) for name, folder in used.packages.items()},
        "cached": used.is_cached,
        "profile": {"wrong_pixels": profile.wrong_pixels, "passed": profile.passed(defaults.max_wrong)},
    }
    return result
