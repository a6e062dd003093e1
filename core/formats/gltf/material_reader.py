"""Reads glTF materials, with their textures and images."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from okeditor.core.data.animation import Channel, Channels
from okeditor.core.data.engine_settings import read_settings
from okeditor.core.data.extras import okinawa_extras
from okeditor.core.data.image import Image
from okeditor.core.data.material import FILTERS, UV_SETS, Material, MToon, Texture, absorption, emission, uv_transform
from okeditor.core.data.origin import Origin
from okeditor.core.errors import LoadError, SceneError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.buffers import Buffers, file_names_of
from okeditor.core.formats.gltf.material_pointers import (
    absorption_parts,
    emission_parts,
    material_animation,
    transform_parts,
)
from okeditor.core.formats.gltf.schema import entry_at
from okeditor.core.formats.gltf.source import SourceFile
from okeditor.core.formats.gltf.vrm_reader import converted, queue_offsets, read_mtoon, read_properties
from okeditor.core.formats.images import ImageSource, placeholder, report_if_unreadable, try_images
from okeditor.core.formats.load_context import LoadContext
from okeditor.core.formats.path_resolution import FileRole
from okeditor.core.scene.engine_settings import problems_in

WRAP_NAMES = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
FILTER_NAMES = dict(zip((9728, 9729, 9984, 9985, 9986, 9987), FILTERS, strict=True))


class MaterialReader:
    def __init__(self, gltf: schema.Gltf, buffers: Buffers, context: LoadContext) -> None:
        self._gltf, self._buffers, self._context = gltf, buffers, context
        self.images: dict[int, Image] = {}
        self.replaced: dict[int, Material] = {}  # The glTF materials that those of VRM 0.x stand in for.

    def read_all(self, file: SourceFile, channels: Channels) -> list[Material]:
        """Returns the file's materials in order, and then glTF's default material. `channels` are keyed by material."""
        sources = [*self._gltf.materials, schema.Material(name="default")]
        materials = list[Material]()
        properties = read_properties(self._gltf, self._context)
        offsets = queue_offsets(properties)
        self._read_images(self._first_choices(channels), file)
        try:
            for index, source in enumerate(sources):
                read = partial(self._material, origin=Origin(file, index), channels=channels.get(index, ()))
                material = read(source, read_mtoon(source, f"materials[{index}]", self._context))
                if index < min(len(properties), len(self._gltf.materials)) and properties[index].is_converted:
                    self.replaced[index], material = material, read(*converted(source, properties[index], offsets))
                materials.append(material)
        except SceneError as error:
            raise LoadError(f"materials[{len(materials)}]: {error}") from None
        return materials

    def _material(
        self, source: schema.Material, mtoon: MToon | None, origin: Origin, channels: Sequence[Channel]
    ) -> Material:
        location = f"materials[{origin.entry}]"
        pbr, extensions, ours = source.pbr_metallic_roughness, source.extensions, okinawa_extras(source.extras)
        if glossy := extensions.specular_glossiness:
            pbr = schema.MetallicRoughness(
                base_color_factor=glossy.diffuse_factor,
                metallic_factor=0,
                roughness_factor=1 - glossy.glossiness_factor,
            )
        if source.alpha_mode.upper() not in ("OPAQUE", "MASK", "BLEND"):
            raise LoadError(f"{location}.alphaMode: '{source.alpha_mode}' is not OPAQUE, MASK or BLEND")
        for problem in problems_in(source.extras, "material"):
            self._context.notice(f"In the extras of {location}, a value is ignored: {problem}.")
        maps = _maps(source, bool(channels))
        textures: dict[str, Any] = {
            name: self._texture(info, origin.source, location) for name, info in maps.items() if info
        }
        return Material(
            name=source.name or "",
            origin=origin,
            animation=material_animation(source, maps, channels) if channels else None,
            engine_settings=read_settings(source.extras),
            mtoon=mtoon,
            color=pbr.base_color_factor,
            alpha_mode="additive" if ours.get("blend") == "additive" else source.alpha_mode,
            alpha_cutoff=source.alpha_cutoff,
            double_sided=source.double_sided,
            unlit=extensions.unlit is not None,
            depth_write=ours.get("depthWrite") is True,
            overlay=ours.get("overlay") is True,
            metallic=pbr.metallic_factor,
            roughness=pbr.roughness_factor,
            emissive=emission(**emission_parts(source)),
            transmission=extensions.transmission.transmission_factor,
            normal_scale=source.normal_texture.scale if source.normal_texture else 1.0,
            occlusion_strength=source.occlusion_texture.strength if source.occlusion_texture else 1.0,
            specular=glossy.specular_factor if glossy else None,
            absorption=absorption(**absorption_parts(source)),
            **textures,
        )

    def _texture(self, info: schema.TextureInfo, file: SourceFile, location: str) -> Texture:
        transform = info.extensions.transform
        uv_set = info.tex_coord if transform.tex_coord is None else transform.tex_coord
        if uv_set >= UV_SETS:
            self._context.notice(
                f"{location} uses TEXCOORD_{uv_set}, but only {UV_SETS} UV sets are drawn: it gets the first."
            )
        texture = entry_at(self._gltf.textures, info.index, "texture", location)
        location = f"textures[{info.index}]"
        sampler = schema.Sampler()
        if texture.sampler is not None:
            sampler = entry_at(self._gltf.samplers, texture.sampler, "sampler", location)
        image = report_if_unreadable(self._context, self._first_readable(texture, file, location))
        image.origin = image.origin or Origin(file, info.index)
        file.textures[info.index] = made = Texture(
            image,
            wrap=(WRAP_NAMES.get(sampler.wrap_s, "repeat"), WRAP_NAMES.get(sampler.wrap_t, "repeat")),
            mag_filter=FILTER_NAMES.get(sampler.mag_filter, "linear").partition("_")[0],
            min_filter=FILTER_NAMES.get(sampler.min_filter, "linear_mipmap_linear"),
            uv_set=uv_set if uv_set < UV_SETS else 0,
            transform=uv_transform(**transform_parts(info)),
        )
        return made

    def _first_readable(self, texture: schema.Texture, file: SourceFile, location: str) -> Image:
        """Returns the first of a texture's alternative images that can be read."""
        image = None
        for index in _alternatives(texture):
            entry_at(self._gltf.images, index, "image", location)
            if index not in self.images:
                self._read_images([index], file)
            if not (image := self.images[index]).problem:
                break
        return image or placeholder(location, "it names no image")

    def _first_choices(self, channels: Channels) -> list[int]:
        """Lists the image that each of the materials' textures tries first. Bad indices are reported later."""
        gltf = self._gltf
        infos = (
            info
            for at, each in enumerate(gltf.materials)
            for info in _maps(each, bool(channels.get(at))).values()
            if info
        )
        textures = (gltf.textures[info.index] for info in infos if info.index < len(gltf.textures))
        images = (index for texture in textures for index in _alternatives(texture)[:1] if index < len(gltf.images))
        return list(dict.fromkeys(images))

    def _read_images(self, indices: list[int], file: SourceFile) -> None:
        sources = []
        for index in indices:
            image = self._gltf.images[index]
            locate = partial(_locate, file, uri) if (uri := _linked_uri(image)) else None
            sources.append(ImageSource(image_name(image, index), partial(self._buffers.image, index), locate))
        for index, made in zip(indices, try_images(self._context, sources), strict=True):
            self._context.progress(0.15 + 0.35 * len(self.images) / len(self._gltf.images), "Decoding textures")
            self.images[index] = made


def _linked_uri(image: schema.Image) -> str:
    """Returns the URI of the image's own file, or an empty string if it is embedded."""
    return image.uri if image.uri and not image.uri.startswith("data:") else ""


def image_name(image: schema.Image, index: int) -> str:
    return unquote(_linked_uri(image)) or image.name or f"images[{index}]"


def _maps(source: schema.Material, is_animated: bool) -> dict[str, schema.TextureInfo | None]:
    """Returns the textures that a material draws, by the names of MAPS."""
    pbr, extensions = source.pbr_metallic_roughness, source.extensions
    glossy, thickness = extensions.specular_glossiness, extensions.volume.thickness_texture
    if thickness and not is_animated and not any(absorption(**absorption_parts(source))):
        thickness = None
    return {
        "texture": glossy.diffuse_texture if glossy else pbr.base_color_texture,
        "metallic_roughness_texture": None if glossy else pbr.metallic_roughness_texture,
        "normal_texture": source.normal_texture,
        "occlusion_texture": source.occlusion_texture,
        "emissive_texture": source.emissive_texture,
        "transmission_texture": extensions.transmission.transmission_texture,
        "specular_glossiness_texture": glossy.specular_glossiness_texture if glossy else None,
        "thickness_texture": thickness,
    }


def _alternatives(texture: schema.Texture) -> list[int]:
    """Lists a texture's images in the order in which to try them.

    KTX2 comes after the plain image, so that the picture is the same whether or not its decoder is installed.
    """
    extensions = texture.extensions
    holders = (extensions.webp, extensions.avif, texture, extensions.basisu, extensions.dds)
    return [each.source for each in holders if each.source is not None]


def _locate(file: SourceFile, uri: str) -> Path:
    return file.copied_to.get(uri) or file.context.locate(file_names_of(uri), FileRole.IMAGE)
