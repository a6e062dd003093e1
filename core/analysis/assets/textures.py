"""Lists a model's images: every one of its glTF, and then any others that its materials show."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from okeditor.core.analysis.assets.records import (
    HARD_ALPHA,
    NO_ALPHA,
    SOFT_ALPHA,
    UNKNOWN_ALPHA,
    TextureAsset,
    alike,
    mark_duplicates,
    see_through_ways,
    titled,
)
from okeditor.core.analysis.assets.usage import Usage
from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.image import Image, mip_sizes
from okeditor.core.data.material import MAPS, Material
from okeditor.core.diagnose.alpha import CLEAR_UP_TO, SOLID_FROM, SampledAlpha
from okeditor.core.formats.gltf.contents import contents_of
from okeditor.core.formats.gltf.source import SourceFile
from okeditor.core.formats.images import media_type

_FORMAT_NAMES = {"image/vnd-ms.dds": "DDS", "image/webp": "WebP"}


@dataclass
class _Uses:
    """What is known of one image before it is measured. `slots` is an ordered set."""

    index: int | None = None
    data: bytes = b""
    materials: set[int] = field(default_factory=set)
    slots: dict[str, None] = field(default_factory=dict)
    filters: set[str] = field(default_factory=set)
    belongs_to_model: bool = False


def list_textures(
    usage: Usage, materials: list[int], checkpoint: Checkpoint
) -> tuple[list[TextureAsset], dict[int, list[TextureAsset]]]:
    """Takes the ids of the materials that are listed. Also returns the textures of each."""
    uses = _gather(usage, materials)
    assets, of_material = [], defaultdict[int, list[TextureAsset]](list)
    for image, own in uses.items():
        checkpoint()
        assets.append(_describe(usage, image.latest, own))
        for material in own.materials:
            of_material[material].append(assets[-1])
    for suspects in alike(assets, lambda each: (each.width, each.height, each.file_bytes) if each.file_bytes else None):
        checkpoint()
        for same in alike(suspects, lambda each: uses[each.image.first].data or each.image.pixels.tobytes()):
            mark_duplicates(same)
    return assets, of_material


def _gather(usage: Usage, materials: list[int]) -> dict[Image, _Uses]:
    """The keys are the images' first versions, so that a repainted one stays the same entry."""
    file, uses = usage.file, defaultdict[Image, _Uses](_Uses)
    if file:
        contents = contents_of(file)
        uses.update({each.image: _Uses(index, each.data) for index, each in enumerate(contents.images)})
        for use in contents.other_textures:
            for image in _images(file, use.images):
                uses[image].slots[use.slot], uses[image].belongs_to_model = None, True
    for at in materials:
        material = usage.data.materials[at]
        for name, texture in zip(MAPS, material.maps, strict=True):
            if texture:
                own = uses[texture.image.first]
                own.materials.add(at)
                own.slots[name.removesuffix("texture").replace("_", " ").strip() or "base colour"] = None
                own.filters.add(texture.min_filter)
        for slot, image in _not_drawn(material):
            uses[image].materials.add(at)
            uses[image].slots[slot] = None
    for image, own in uses.items():
        own.data = image.latest.encoded or own.data
    return uses


def _images(source: SourceFile, indices: frozenset[int]) -> list[Image]:
    entries = contents_of(source).images
    return [entries[index].image for index in sorted(indices) if 0 <= index < len(entries)]


def _not_drawn(material: Material) -> Iterator[tuple[str, Image]]:
    """Yields the images that a material has in its file and okeditor does not draw, with what each is for.

    They are those of extensions such as clearcoat, and the other formats in which a drawn texture also comes.
    """
    if not (origin := material.origin) or origin.entry >= len(contents_of(origin.source).material_textures):
        return
    was_drawn = {each.image.first for each in origin.source.materials[origin.entry].maps if each}
    is_drawn = {each.image.first for each in material.maps if each}
    for use in contents_of(origin.source).material_textures[origin.entry]:
        images = _images(origin.source, use.images)
        if was_drawn.isdisjoint(images):
            words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"^_|Texture$", "", use.slot)).lower()
            yield from ((words, image) for image in images)
        elif not is_drawn.isdisjoint(images):
            yield from (("fallback", image) for image in images if image not in was_drawn)


def _describe(usage: Usage, image: Image, uses: _Uses) -> TextureAsset:
    alpha, clear, soft = alpha_content(image)  # First, since decoding may find a problem.
    width, height = (0, 0) if image.problem else image.size
    media = media_type(uses.data) or ""
    file_format = _FORMAT_NAMES.get(media, media.removeprefix("image/").upper())
    file_format = file_format or PurePosixPath(image.name).suffix[1:5].upper()
    mipmapped = not uses.filters or any("mipmap" in each for each in uses.filters)
    in_use = [at for at in uses.materials if at in usage.by_material]
    materials = [usage.data.materials[at] for at in in_use]
    owners = tuple(filter(None, (usage.data.materials[at].name for at in sorted(uses.materials))))
    return TextureAsset(
        name=image.name or "unnamed",
        title=titled(image.name or "unnamed", " ".join([*owners[:1], *list(uses.slots)[:1]])),
        index=uses.index,
        **usage.users(usage.places_of(in_use)),
        file_bytes=len(uses.data),
        gpu_bytes=len(uses.data) if file_format == "DDS" else texture_bytes(width, height, file_format, mipmapped),
        see_through=see_through_ways(each for each in materials if _makes_see_through(image, each, alpha)),
        unused=not in_use and not uses.belongs_to_model,
        width=width,
        height=height,
        format=file_format,
        used_as=tuple(uses.slots),
        materials=owners,
        alpha=alpha,
        clear_share=clear,
        soft_share=soft,
        problem=image.problem,
        image=image,
    )


def _makes_see_through(image: Image, material: Material, alpha: str) -> bool:
    if material.transmission_texture and material.transmission_texture.image.first is image.first:
        return True
    is_color = material.texture is not None and material.texture.image.first is image.first
    return is_color and material.alpha_mode != "opaque" and alpha != NO_ALPHA


def alpha_content(image: Image) -> tuple[str, float, float]:
    """Returns one of ALPHA_CONTENTS, and the shares of the texels that are clear and that are soft."""
    has_alpha = image.has_alpha
    if image.problem and image.may_have_alpha:
        return UNKNOWN_ALPHA, 0, 0
    if not has_alpha:
        return NO_ALPHA, 0, 0
    shares = image.alpha_histogram / image.alpha_histogram.sum()
    clear, soft = float(shares[: CLEAR_UP_TO + 1].sum()), float(shares[CLEAR_UP_TO + 1 : SOLID_FROM].sum())
    is_hard = clear > 0 and SampledAlpha(False, False, soft, float(shares[SOLID_FROM:].sum())).is_cutout
    return HARD_ALPHA if is_hard else SOFT_ALPHA, clear, soft


def texture_bytes(width: int, height: int, file_format: str, mipmapped: bool) -> int:
    """An engine decodes an image to 4 bytes a texel. KTX2 becomes blocks of 4 x 4 texels, of at most 16 bytes each."""
    sizes = mip_sizes((width, height))[: None if mipmapped else 1]
    if file_format == "KTX2":
        return sum(-(-across // 4) * -(-down // 4) * 16 for across, down in sizes)
    return sum(across * down * 4 for across, down in sizes)
