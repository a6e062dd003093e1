"""The HTML report: one page that needs no other file."""

from collections.abc import Callable, Sequence

import jinja2

from okeditor.core.data.text import printable
from okeditor.core.reports.verdicts import Result, is_said
from okeditor.resources import FOLDER


def report_page(
    results: list[Result], skipped: Sequence[Result] = (), table_of: Callable[[list[Result]], object] | None = None
) -> bytes:
    """`table_of` makes the table of files by engines, from the results with the anchors of their sections."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"is_said": is_said, "printable": printable}
    worst_first = sorted(
        results, key=lambda each: (each["passed"], "error" not in each, -each.get("wrong_percent", 101))
    )
    # A file that cannot be opened fails in the same way under every engine, and gets one section for all.
    sections: dict[object, Result] = {}
    numbered = []
    for each in worst_first:
        key = each["file"], each["engine"] if "summary" in each else each["error"]
        section = sections.setdefault(key, each | {"anchor": f"file-{len(sections) + 1}", "engines": []})
        section["engines"] += filter(None, [each["engine"]])
        numbered.append(each | {"anchor": section["anchor"]})
    page = environment.from_string((FOLDER / "report.html").read_text(encoding="utf-8")).render(
        results=sections.values(), table=table_of and table_of(numbered), skipped=skipped
    )
    return page.encode()
