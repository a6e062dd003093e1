"""Writes engine settings as the statements that a game's code needs, since no loader reads them."""

import json
import re
from collections import Counter

from okeditor.core.data.arrays import Array
from okeditor.core.data.text import printable
from okeditor.core.scene.code_languages import language_named
from okeditor.core.scene.engine_settings import checked_engine, in_use, materials_of
from okeditor.core.store.store import Store


def _quoted(name: str) -> str:
    """Makes a name from a file safe in a comment: it cannot end the line, continue it, or close an HTML script."""
    return printable(json.dumps(name, ensure_ascii=False)).replace("<", "\\u003c")


def _variable(name: str, owner: str, taken: Counter[str]) -> str:
    """Returns a name such as glass_material. Its last word keeps it from being a keyword."""
    words = re.findall("[a-z0-9]+", name[:40].lower())
    variable = "_".join([*words, owner]).lstrip("0123456789_")
    variable = f"the_{owner}" if variable == owner else variable
    taken[variable] += 1
    return variable if taken[variable] == 1 else f"{variable}_{taken[variable]}"


def settings_code(store: Store, engine: str, nodes: Array) -> str:
    """Returns the statements for these nodes and their materials. A comment says what each variable stands for."""
    language = language_named(checked_engine(engine).language)
    lines, taken = list[str](), Counter[str]()
    for (owner, index), values in in_use(store.snapshot(), engine, nodes, materials_of(store, nodes)).items():
        name = store.data.names[index] if owner == "object" else store.data.materials[index].name
        variable, known_as = _variable(name, owner, taken), store.path(index) if owner == "object" else name
        lines.append(f"{language.comment} {variable} is {_quoted(known_as)}")
        if owner == "object" and (count := len(store.data.primitives_of(index))) > 1:
            lines.append(f"{language.comment} If the loader makes {count} meshes of it, do this for each of those.")
        lines += [language.statement(setting, value, variable) for setting, value in values.items()]
    return "".join(f"{line}\n" for line in lines)
