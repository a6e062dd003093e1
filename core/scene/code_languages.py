"""The little that generated code needs to know of each language: comments, literals, and the form of a loop."""

import json
from collections.abc import Callable
from typing import NamedTuple

from okeditor.core.data.engine_settings import Setting, Value


def _json_string(text: str) -> str:
    """It is all ASCII, so it cannot end a line. Nor can it close an HTML script."""
    return json.dumps(text).replace("<", "\\u003c")


def _escaped(text: str, escape: Callable[[str], str]) -> str:
    """A question mark is escaped too, since two of them may start a trigraph."""
    plain = (f"\\{c}" if c in '"\\' else c if " " <= c <= "~" and c != "?" else escape(c) for c in text)
    return f'"{"".join(plain)}"'


def _cpp_string(text: str) -> str:
    return _escaped(text, lambda c: "".join(f"\\{byte:03o}" for byte in c.encode(errors="replace")))


def _rust_string(text: str) -> str:
    return _escaped(text, lambda c: f"\\u{{{ord(c):x}}}")


class Language(NamedTuple):
    """`loop` runs the lines after it with each `target` that the template's function for an {owner} finds."""

    comment: str = "//"
    float_suffix: str = ""
    string: Callable[[str], str] = _json_string
    numbers: str = "[{}]"
    indent: str = "    "
    depth: int = 1  # How many times the statements of the template's function are indented.
    loop: str = ""
    loop_end: str = "}"
    report: str = ""  # The statement that adds a text to the list of what is missing.

    def statement(self, setting: Setting, value: Value, variable: str) -> str:
        if setting.kind is float:
            literal = f"{float(value)!r}{self.float_suffix}"
        elif setting.kind is int:
            literal = str(int(value))
        else:
            literal = str(value).lower() if setting.kind is bool else str(value)
        return setting.code.replace(f"{{{setting.owner}}}", variable).replace("{value}", literal)

    def argument(self, value: str | int | list[int]) -> str:
        if isinstance(value, list):
            return self.numbers.format(", ".join(map(str, value)))
        return self.string(value) if isinstance(value, str) else str(value)


_LANGUAGES = {
    "javascript": Language(indent="  ", loop="for (const target of {owner}s({arguments})) {{"),
    "gdscript": Language("#", indent="\t", loop='for target in _find(model, "{owner}", {arguments}):', loop_end=""),
    "csharp": Language(
        float_suffix="f",
        numbers="new[] {{ {} }}",
        depth=2,
        loop="foreach (var target in model.{Owner}s({arguments})) {{",
        report="model.Missing.Add({});",
    ),
    "cpp": Language(
        float_suffix="f",
        string=_cpp_string,
        loop="{owner}s({arguments}, [&](auto& target) {{",
        loop_end="});",
        report="missing.push_back({});",
    ),
    "rust": Language(
        string=_rust_string,
        loop="{owner}s({arguments}, |target| {{",
        loop_end="});",
        report="missing.borrow_mut().push({}.into());",
    ),
}


def language_named(name: str) -> Language:
    return _LANGUAGES.get(name, Language())
