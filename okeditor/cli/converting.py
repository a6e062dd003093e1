"""The convert command."""

import click

from okeditor.cli.options import complain, open_document, prints_to_stderr
from okeditor.core.errors import PathError, SaveError, SceneError


@click.command()
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@click.option("--scene", type=int, metavar="N", help="Only this scene, counted from 0.")
@click.option("--node", metavar="PATH", help="Only this subtree, where it is in the world.")
@click.option("--compact", is_flag=True, help="Leave out all that no scene uses, and renumber the rest.")
@prints_to_stderr()
def convert(source: str, target: str, scene: int | None, node: str | None, compact: bool) -> None:
    """Write a model as .glb, .gltf, .vrm or .obj, or as .cpp for Okinawa. From glTF to glTF, nothing is lost."""
    document = open_document(source)
    try:
        if scene is not None:
            document.set_scene(scene)
        objects = (
            [document.scene.find(node)] if node is not None else None if scene is None else list(document.scene.roots)
        )
    except (SceneError, PathError) as error:
        raise SaveError(f"{source}: {error}") from None
    exporting = objects is not None or compact or target.lower().endswith((".obj", ".cpp"))
    for note in document.export(target, objects) if exporting else document.save(target):
        complain(f"{target}: {note}")
