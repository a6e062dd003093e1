"""The check of a page or of a saved capture."""

from dataclasses import replace
from typing import TYPE_CHECKING

from okeditor.cli.options import origins
from okeditor.core.reports.verdicts import Result
from okeditor.core.sources import is_capture

if TYPE_CHECKING:
    from okeditor.core.capture.capture import Capture
    from okeditor.core.document.defaults import Defaults
    from okeditor.core.web.capturing import PageRequest


def check_captures(file: str, name: str, request: "PageRequest", defaults: "Defaults", pictures: bool) -> list[Result]:
    """Returns a result for each canvas. `name` is what the results call a page."""
    from okeditor.core.capture.capture import load_capture
    from okeditor.core.frame.view_options import command_line
    from okeditor.core.reports.captures import capture_result
    from okeditor.core.web.capturing import capture_every_canvas

    def result(name: str, capture: "Capture", command: str) -> Result:
        said = {"defaults": origins(defaults, "max_wrong")}
        return capture_result(name, capture, command, defaults.max_wrong, pictures) | said

    if is_capture(file):
        return [result(file, load_capture(file), command_line([], file, []))]
    results = []
    for canvas, capture in capture_every_canvas(file, replace(request, size=defaults.size)).items():
        chosen = canvas or request.canvas
        command = command_line(["attach"], name, [] if chosen is None else ["--canvas", str(chosen)])
        results.append(result(f"{name} (canvas {canvas})" if canvas else name, capture, command))
    return results
