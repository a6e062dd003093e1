"""Judges fixes in a web engine as `fix --real` does, but with one browser for many models."""

from engines.real import BROWSER_ARGUMENTS, ENGINES, HERE, TIMEOUT
from okeditor import CaptureError
from okeditor.core.real.confirming import compare_fixed
from okeditor.core.real.references import take_references
from okeditor.core.real.served_model import ServedModel
from okeditor.core.real.stage import open_stage
from okeditor.core.web.browser import Browser
from okeditor.core.web.viewer import PAGE


class WebJudge:
    """Each method yields a result or a CaptureError for each of its models."""

    def __init__(self, name):
        self._engine = ENGINES[name]
        self.sources = (PAGE / "shared.js", PAGE / f"{name}.js")

    @property
    def title(self):
        return self._engine.installation.title

    def references(self, subjects):
        """Takes each original with its samples."""
        return self._each(take_references, subjects)

    def confirmations(self, subjects):
        """Takes each fixed document with the references of its original."""
        return self._each(compare_fixed, subjects)

    def _each(self, work, subjects):
        with Browser(arguments=BROWSER_ARGUMENTS) as browser:
            for document, views in subjects:
                try:
                    model = ServedModel(document, self._engine.installation.engine)
                    with open_stage(browser, model.installation(HERE), model, TIMEOUT) as stage:
                        result = work(stage, document, views)
                except CaptureError as error:
                    result = error
                yield result
