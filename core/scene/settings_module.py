"""Writes a source file that applies all of a document's engine settings to the saved model, once that is loaded."""

from collections.abc import Iterator

import numpy as np

from okeditor.core.data.tree_index import preorder
from okeditor.core.scene.code_languages import Language, language_named
from okeditor.core.scene.engine_settings import checked_engine
from okeditor.core.scene.settings_code import settings_code
from okeditor.core.scene.settings_lookups import LoadedLayout, Lookup
from okeditor.core.store.store import Store
from okeditor.resources import FOLDER

TEMPLATES = FOLDER / "settings"


def settings_module(store: Store, engine: str) -> str:
    """Returns complete code, whose first lines say how to call it. It is for the file as it would be saved now.

    An engine that does not declare how its loader lays a model out gets only the statements.
    """
    declared = checked_engine(engine)
    form = declared.module_form
    language = language_named(form.language if form else declared.language)
    heading = f"{language.comment} The settings of one model for {declared.title}, written by okeditor.\n"
    if form is None:
        roots = list(dict.fromkeys(root for key in store.scenes for root in store.data.children[key]))
        return heading + settings_code(store, engine, np.array(preorder(roots, store.data.children), np.int64))

    layout = LoadedLayout(store, engine, form)
    lines = [line for each in layout.lookups() for line in _lines(each, language)]
    body = "\n".join(language.indent * language.depth + each for each in lines or [f"{language.comment} It has none."])
    template = "\n".join((TEMPLATES / each).read_text(encoding="utf-8") for each in form.templates)
    # With nothing to apply, any model will do. The body goes in last, so that no name in it is taken for a marker.
    mesh_count = str(len(layout.meshes)) if lines else "null"
    return heading + template.replace("@MESH_COUNT@", mesh_count).replace("@SETTINGS@", body)


def _lines(lookup: Lookup, language: Language) -> Iterator[str]:
    if lookup.arguments is None:
        yield language.report.format(language.string(lookup.label))
        return
    arguments = ", ".join(map(language.argument, (lookup.label, *lookup.arguments)))
    yield language.loop.format(owner=lookup.owner, Owner=lookup.owner.title(), arguments=arguments)
    yield from (language.indent + language.statement(*each, "target") for each in lookup.values.items())
    if language.loop_end:
        yield language.loop_end
