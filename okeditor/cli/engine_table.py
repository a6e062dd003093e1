"""The results of a check under several engines, as a table of files by engines."""

from collections.abc import Sequence

from okeditor.cli.results import as_text, verdict_word
from okeditor.core.data.text import printable
from okeditor.core.reports.verdicts import Result


def _has_caveat(result: Result) -> bool:
    return bool(result["passed"] and result["caveats"])


def wrong_share(result: Result) -> str:
    from okeditor.core.diagnose.wording import share

    if "error" in result:
        return ""
    bound, caveat = ">" if result["lower_bound"] else "", " !" if _has_caveat(result) else ""
    return bound + share(result["wrong_percent"] / 100) + caveat


def _notes(result: Result) -> list[str]:
    caveats = [f"It passes, but {' and '.join(result['caveats'])}."] if _has_caveat(result) else []
    return [*result["notes"], *caveats]


def file_details(results: list[Result]) -> list[str]:
    """Returns what the table cannot hold about one file: each failure in short, and each note once."""
    failures: dict[str, Result] = {}  # What keeps a file from being judged mostly does so under every engine.
    for each in results:
        if not each["passed"]:
            failures.setdefault(each.get("error") or each["engine"], each)
    lines = [as_text(each, briefly=True) for each in failures.values()]
    notes = {each["engine"]: _notes(each) for each in results}
    for note in dict.fromkeys(note for own in notes.values() for note in own):
        engines = [engine for engine, own in notes.items() if note in own]
        under = f" (engine {','.join(engines)})" if len(engines) < len(results) else ""
        lines.append(f"note {printable(results[0]['file'])}: {note}{under}")
    return lines


class EngineTable:
    """Rows and columns come in the order of the results, unless `engines` gives that of the columns."""

    wrong_share = staticmethod(wrong_share)  # For the HTML report.

    def __init__(self, results: list[Result], engines: Sequence[str] = ()) -> None:
        self.engines = engines or list(dict.fromkeys(each["engine"] for each in results if each["engine"]))
        self._only_read = {each["engine"] for each in results if each.get("evidence") == "read"}
        self._programs = {each["capture"]["program"]: None for each in results if "real" in each}
        self._limits = {each["file"]: f"{each['max_wrong']:g}%" for each in results if "max_wrong" in each}
        self.limits_differ = len(set(self._limits.values())) > 1
        self.rows: dict[str, dict[str | None, Result]] = {}
        for each in results:
            self.rows.setdefault(each["file"], {})[each["engine"]] = each

    def heading(self, engine: str) -> str:
        return f"{engine}*" if engine in self._only_read else engine

    def limit(self, file: str) -> str:
        return self._limits.get(file, "")

    def cells(self, file: str) -> list[Result | None]:
        """A file whose engines are not known has failed under all."""
        return [self.rows[file].get(engine, self.rows[file].get(None)) for engine in self.engines]

    @property
    def legend(self) -> list[str]:
        lines = ["A cell has the share of wrong pixels in the worst view that was checked; another may be worse."]
        if self._limits and not self.limits_differ:
            lines[0] += f" The limit is {next(iter(self._limits.values()))}."
        if any(None in self.cells(file) for file in self.rows):
            lines.append("A dash marks an engine that is not among the file's.")
        if any(_has_caveat(each) for row in self.rows.values() for each in row.values()):
            lines.append("! It passes, but with a caveat. The advice under that engine says more.")
        lines += [f"Drawn by the real {program}." for program in self._programs]
        if self._only_read:
            lines.append("* This engine's profile was only read from its source or docs, and not run.")
        return lines

    def as_text(self) -> str:
        rows = [["file", *map(self.heading, self.engines), "limit" if self.limits_differ else ""]]
        for file in self.rows:
            cells = (f"{verdict_word(each)} {wrong_share(each)}" if each else "-" for each in self.cells(file))
            rows.append([printable(file), *cells, self.limit(file) if self.limits_differ else ""])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join(["", *lines, "", *self.legend])
