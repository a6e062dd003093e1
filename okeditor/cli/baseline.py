"""Compares a check with an earlier one, so that only what is new or worse fails."""

import json
import os
from pathlib import Path

from okeditor.core.errors import LoadError
from okeditor.core.reports.verdicts import Result
from okeditor.core.sources import is_url, with_query_hidden

# Drivers differ a little. A finding is worse once it has grown by both: a share of itself, and percent of the view.
GROWTH, LEAST_PERCENT = 0.1, 0.01


def _key(file: str) -> str:
    """A page has the same key whether or not its query is hidden. The name of a canvas may follow a page's."""
    name, separator, canvas = file.partition(" (canvas ")
    file = with_query_hidden(name) + separator + canvas
    return file if is_url(file) else os.path.abspath(file.replace("\\", "/"))


class Baseline:
    """Compares what was seen in any swept view, since which view is the worst can change by chance."""

    def __init__(self, path: Path) -> None:
        from okeditor.core.formats.load_context import decode_text, read_file

        try:
            files = [each for each in json.loads(decode_text(read_file(path)))["files"] if "error" not in each]
            self._known = {
                (_key(each["file"]), each["view"]["engine"], "real" in each): {
                    frozenset(seen["paths"]): float(seen["wrong_percent"]) for seen in each["seen"]
                }
                for each in files
            }
        except LoadError as error:
            raise LoadError(f"{path}: {error}") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise LoadError(f"{path}: it is not the output of 'okeditor check --json' ({error!r})") from None

    def judge_frame(self, result: Result) -> None:
        known = self._known.get((_key(result["file"]), result["engine"], "real" in result))
        if known is None:
            under = "this engine with --real" if "real" in result else "this engine"
            result["notes"].append(f"The baseline does not have this file under {under}, so every finding is new.")
            known = {}
        result["regressions"] = []
        for seen in result["seen"]:
            old, now = known.get(frozenset(seen["paths"]), 0), seen["wrong_percent"]
            if now - old > max(old * GROWTH, LEAST_PERCENT):
                change = f"Worse, from {old:.2g}% to {now:.2g}%" if old else f"New, at {now:.2g}%"
                message = f"{change} of a view: {' and '.join(seen['paths'])}"
                result["regressions"].append(seen | {"baseline_percent": old, "message": message})
        if not result["passed"] and known and not (result["regressions"] or result["lower_bound"]):
            result["passed"] = True
            result["notes"].append("It passes because it is no worse than the baseline.")
