"""The render command."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from okeditor.cli.options import ViewRequest, view_options
from okeditor.cli.pages import open_capture, refuse_target, target_option
from okeditor.core.analysis.mode_names import Mode
from okeditor.core.errors import SceneError
from okeditor.core.sources import is_capture

if TYPE_CHECKING:
    from PIL.Image import Image

    from okeditor.core.analysis.modes import Legend
    from okeditor.core.capture.capture import Capture
    from okeditor.core.data.arrays import Array

SUFFIXES = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP", ".bmp": "BMP"}


@click.command()
@click.argument("file")
@click.option("-o", "--output", required=True, metavar="OUT.png", type=click.Path(path_type=Path), help="The image.")
@view_options
@click.option("--node", metavar="PATH", help="Draw only this subtree, as its thumbnail does.")
@click.option("--mode", type=click.Choice([mode.value for mode in Mode]), default="shaded", help="What to picture.")
@click.option("--legend", is_flag=True, help="Add the mode's legend below the picture, as well as printing it.")
@click.option("--until", type=click.IntRange(0), metavar="N", help="Draw only indices 0 to N.")
@click.option("--samples", type=click.IntRange(1), default=1, metavar="N", help="Multisampling of the shaded mode.")
@target_option
def render(
    file: str,
    target_name: str | None,
    output: Path,
    node: str | None,
    mode: str,
    legend: bool,
    until: int | None,
    samples: int,
    **options: Any,
) -> None:
    """Draw one frame to an image."""
    import PIL.Image

    from okeditor.core.formats.atomic_write import write_atomically
    from okeditor.core.formats.input_protection import refuse_to_replace

    if output.suffix.lower() not in SUFFIXES:
        raise click.UsageError(f"{output}: the output must end in one of {', '.join(SUFFIXES)}")
    if is_capture(file):
        if samples > 1:
            raise click.UsageError(f"--samples needs a scene, and {file} is a frame as its program drew it")
        pixels, shown = _of_capture(open_capture(file, ViewRequest(**options)), node, mode, until, target_name)
    else:
        refuse_target(target_name)
        with ViewRequest(**options).opened(file) as (scene, view, request), request.renderer(samples) as renderer:
            refuse_to_replace(output, scene.store.document.inputs)
            if node is None:
                picture = renderer.render(scene, view, mode, until)
            else:
                picture = renderer.preview(scene.find(node), view, mode, until)
        pixels, shown = picture.image, picture.legend
    image = PIL.Image.fromarray(pixels).convert("RGB")
    encoded = io.BytesIO()
    (_with_legend(image, shown) if legend else image).save(encoded, SUFFIXES[output.suffix.lower()])
    write_atomically(output, encoded.getvalue())
    if mode != Mode.SHADED:
        click.echo(shown)


def _of_capture(
    capture: "Capture", node: str | None, mode: str, until: int | None, target: str | None
) -> tuple["Array", "Legend"]:
    from okeditor.core.analysis.modes import Legend

    if node is None:
        return capture.picture(mode, until, target=target)
    if mode != Mode.SHADED or until is not None:
        raise click.UsageError("a subtree of a capture is drawn only whole and shaded: leave out --mode and --until")
    if (image := capture.thumbnail(capture.hierarchy.paths.find(node), target)) is None:
        raise SceneError(f"{node} has no fragment in this frame")
    return image, Legend("Shaded")


def _with_legend(picture: "Image", legend: "Legend") -> "Image":
    import PIL.Image
    import PIL.ImageDraw
    import PIL.ImageFont

    font, line = PIL.ImageFont.load_default(14), 20
    width = max(picture.width, int(font.getlength(legend.note)) + 16, 440)
    image = PIL.Image.new("RGB", (width, picture.height + 3 * line + 8), (20, 22, 28))
    image.paste(picture)
    pen, x, y = PIL.ImageDraw.Draw(image), 8.0, picture.height + 4
    pen.text((x, y), legend.title, font=font)
    pen.text((x, y + 2 * line), legend.note, font=font)
    for at, (color, label) in enumerate(legend.entries):
        if legend.gradient and at == 0:
            pen.text((x, y + line), label, font=font)
            x, label = x + font.getlength(label) + 6, ""
        pen.rectangle((x, y + line + 2, x + 20, y + line + 15), color)
        pen.text((x + 26, y + line), label, font=font)
        x += 40 + font.getlength(label) if label else 20
    return image
