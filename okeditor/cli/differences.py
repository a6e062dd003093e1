"""The diff command."""

import click

from okeditor.cli.options import complain, json_option, open_document, print_json, prints_to_stderr

MARKS = {"added": "+", "removed": "-", "changed": "~"}


@click.command()
@click.argument("old", metavar="A")
@click.argument("new", metavar="B")
@json_option
def diff(old: str, new: str, as_json: bool) -> int:
    """List the scenes, nodes and materials that differ from A to B. The exit status is 1 if any does."""
    from okeditor.core.document import differences

    with prints_to_stderr():
        documents = open_document(old), open_document(new)
    found = differences.diff(*documents)
    unread = [
        f"{file}: {blocker}"
        for file, document in zip((old, new), documents, strict=True)
        for blocker in differences.not_compared(document)
    ]
    if as_json:
        keys = "subject", "change", "name", "scene", "details"
        print_json(
            {"differences": [{key: getattr(each, key) for key in keys} for each in found], "not_compared": unread}
        )
    else:
        several_scenes, lines = any(len(document.scenes) > 1 for document in documents), []
        for each in found:
            where = f" (scene {each.scene})" if several_scenes and each.scene is not None else ""
            lines += [f"{MARKS[each.change]} {each.subject} {each.name}{where}", *(f"    {it}" for it in each.details)]
        click.echo(
            "\n".join([*lines, f"{differences.summary_of(found)}{', as far as they were read' if unread else ''}."])
        )
    for line in unread:
        complain(f"not compared: {line}")
    return 1 if found else 2 if unread else 0
