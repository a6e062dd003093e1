"""Gives materials their textures. USD and FBX have an image for each input, where glTF packs several into one."""

from dataclasses import replace

from okeditor.core.data.image import Image
from okeditor.core.data.material import Material, Texture
from okeditor.core.formats.imported.description import Description, Map, Surface
from okeditor.core.formats.load_context import LoadContext, Reference
from okeditor.core.formats.packed_images import ChannelSource, PackedImage, colors_of
from okeditor.core.formats.texture_files import load_images, require_image

_Sources = tuple[ChannelSource | None, ...]


def textured_materials(description: Description, context: LoadContext) -> list[Material]:
    files = [each.file for surface in description.surfaces for each in surface.maps.values()]
    texturing = _Texturing(load_images(files, context, description.embedded), description, context)
    return [texturing.material(surface) for surface in description.surfaces]


class _Texturing:
    def __init__(self, images: dict[Reference, Image], description: Description, context: LoadContext) -> None:
        self._images, self._description, self._context = images, description, context
        self._packed: dict[_Sources, Image] = {}

    def material(self, surface: Surface) -> Material:
        material, maps = surface.material, surface.maps
        for name, each in maps.items():
            if self._images[each.file].missing or name == "opacity":
                require_image(self._context, self._images[each.file])
        # A placeholder would be taken for bumps, shine or shadow.
        readable = {name: each for name, each in maps.items() if not self._images[each.file].problem}
        texture, alpha = self._color_and_opacity(surface)
        metallic, roughness, occlusion = (readable.get(name) for name in ("metallic", "roughness", "occlusion"))
        if metallic and roughness and not _are_aligned(metallic, roughness):
            self._description.leave_out("metal maps that are laid out unlike the roughness")
            metallic = None
        return replace(
            material,
            color=(*material.color[:3], alpha),
            texture=texture,
            metallic=1.0 if metallic else material.metallic,
            roughness=1.0 if roughness else material.roughness,
            metallic_roughness_texture=self._numbers(None, roughness, metallic),
            occlusion_texture=self._numbers(occlusion, None, None),
            normal_texture=self._plain(readable.get("normal")),
            emissive_texture=self._plain(maps.get("emissive")),
        )

    def _color_and_opacity(self, surface: Surface) -> tuple[Texture | None, float]:
        """Returns the base colour texture, and the factor for its alpha."""
        material, color, opacity = surface.material, surface.maps.get("color"), surface.maps.get("opacity")
        colors = color and self._images[color.file]
        if opacity is None:
            # The image's alpha means nothing here, but glTF would multiply the opacity by it.
            if color and colors and material.alpha_mode != "opaque" and colors.has_alpha:
                return _texture(self._pack((*colors_of(colors), None)), color), material.color[3]
            return self._plain(color), material.color[3]
        source = self._source(opacity)
        if source.image.problem:  # A saved model then names the missing file too, and so is not judged either.
            return self._plain(opacity), 1.0
        if color and not _are_aligned(color, opacity):
            self._description.leave_out("colour maps that are laid out unlike the opacity")
            colors = None
        if source.image is colors and source.band == "A" and source.bias == 0 and 0 <= source.scale <= 1:
            return self._plain(opacity), source.scale
        return _texture(self._pack((*colors_of(colors), source)), opacity), 1.0

    def _numbers(self, *maps: Map | None) -> Texture | None:
        """Returns a texture with these maps in its red, green and blue. An image that is laid out so is used as is."""
        if not (present := [each for each in maps if each]):
            return None
        sources = tuple(each and self._source(each) for each in maps)
        image = self._images[present[0].file]
        if any(source and source != own for source, own in zip(sources, colors_of(image), strict=True)):
            image = self._pack((*sources, None))
        return _texture(image, present[0])

    def _plain(self, each: Map | None) -> Texture | None:
        return each and _texture(self._images[each.file], each)

    def _source(self, each: Map) -> ChannelSource:
        return ChannelSource(self._images[each.file], each.channel, each.scale, each.bias)

    def _pack(self, sources: _Sources) -> Image:
        if sources not in self._packed:
            image = self._packed[sources] = PackedImage(sources)
            image.keep_if_room(self._context)
        return self._packed[sources]


def _texture(image: Image, layout: Map) -> Texture:
    return Texture(image, layout.wrap, uv_set=layout.uv_set, transform=layout.transform)


def _are_aligned(a: Map, b: Map) -> bool:
    return (a.uv_set, a.transform) == (b.uv_set, b.transform)
