"""glTF materials, textures and images."""

import math
from urllib.parse import unquote

from okeditor.core.data.extras import okinawa_extras
from okeditor.core.data.material import Image, Material, Texture
from okeditor.core.data.origin import Origin
from okeditor.core.errors import LoadError
from okeditor.core.formats.gltf import schema
from okeditor.core.formats.gltf.buffers import Buffers
from okeditor.core.formats.gltf.schema import pick
from okeditor.core.formats.images import load_image, placeholder
from okeditor.core.formats.reading import Reading

WRAP_NAMES = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
NEAREST, LINEAR = 9728, 9729


class MaterialReader:
    def __init__(self, gltf: schema.Gltf, buffers: Buffers, reading: Reading) -> None:
        self._gltf, self._buffers, self._reading = gltf, buffers, reading
        self._images: dict[int, Image] = {}

    def read_all(self, file: object) -> list[Material]:
        """The file's materials under their own indices, then glTF's default one."""
        sources = [*self._gltf.materials, schema.Material(name="default")]
        return [self._material(source, Origin(file, index)) for index, source in enumerate(sources)]

    def _material(self, source: schema.Material, origin: Origin) -> Material:
        place = f"materials[{origin.entry}]"
        pbr, extensions, ours = source.pbr_metallic_roughness, source.extensions, okinawa_extras(source.extras)
        if glossy := extensions.specular_glossiness:
            pbr = schema.MetallicRoughness(
                base_color_factor=glossy.diffuse_factor,
                base_color_texture=glossy.diffuse_texture,
                metallic_factor=0,
                roughness_factor=1 - glossy.glossiness_factor,
            )
        if source.alpha_mode.upper() not in ("OPAQUE", "MASK", "BLEND"):
            raise LoadError(f"{place}.alphaMode: '{source.alpha_mode}' is not OPAQUE, MASK or BLEND")
        return Material(
            name=source.name or "",
            origin=origin,
            color=pbr.base_color_factor,
            alpha_mode="additive" if ours.get("blend") == "additive" else source.alpha_mode,
            alpha_cutoff=source.alpha_cutoff,
            double_sided=source.double_sided,
            unlit=extensions.unlit is not None,
            depth_write=ours.get("depthWrite") is True,
            overlay=ours.get("overlay") is True,
            metallic=pbr.metallic_factor,
            roughness=pbr.roughness_factor,
            emissive=tuple(value * extensions.emissive.emissive_strength for value in source.emissive_factor),
            transmission=extensions.transmission.transmission_factor,
            normal_scale=source.normal_texture.scale if source.normal_texture else 1.0,
            occlusion_strength=source.occlusion_texture.strength if source.occlusion_texture else 1.0,
            texture=self._texture(pbr.base_color_texture, place),
            metallic_roughness_texture=self._data_map(pbr.metallic_roughness_texture, place),
            normal_texture=self._data_map(source.normal_texture, place),
            occlusion_texture=self._data_map(source.occlusion_texture, place),
            emissive_texture=self._texture(source.emissive_texture, place),
            transmission_texture=self._data_map(extensions.transmission.transmission_texture, place),
        )

    def _data_map(self, info: schema.TextureInfo | None, place: str) -> Texture | None:
        """A checker in place of normals or roughness would only look like a different fault."""
        texture = self._texture(info, place)
        return None if texture and texture.image.problem else texture

    def _texture(self, info: schema.TextureInfo | None, place: str) -> Texture | None:
        if info is None:
            return None
        texture = pick(self._gltf.textures, info.index, "texture", place)
        place = f"textures[{info.index}]"
        sampler = schema.Sampler()
        if texture.sampler is not None:
            sampler = pick(self._gltf.samplers, texture.sampler, "sampler", place)
        sources = (texture.extensions.webp.source, texture.source, texture.extensions.basisu.source)
        source = next((index for index in sources if index is not None), None)
        moved = info.extensions.transform
        cos, sin, (sx, sy) = math.cos(moved.rotation), math.sin(moved.rotation), moved.scale
        uv_set = info.tex_coord if moved.tex_coord is None else moved.tex_coord
        if uv_set > 1:
            self._reading.notice(f"{place} uses UV set {uv_set}, and is drawn with set 0.")
        return Texture(
            placeholder(self._reading, place, "it names no image") if source is None else self._image(source, place),
            wrap=(WRAP_NAMES.get(sampler.wrap_s, "repeat"), WRAP_NAMES.get(sampler.wrap_t, "repeat")),
            smooth=sampler.mag_filter != NEAREST,
            mipmaps=sampler.min_filter not in (NEAREST, LINEAR),
            uv_set=int(uv_set == 1),
            transform=(cos * sx, sin * sy, moved.offset[0], -sin * sx, cos * sy, moved.offset[1]),
        )

    def _image(self, index: int, place: str) -> Image:
        if index not in self._images:
            image = pick(self._gltf.images, index, "image", place)
            self._reading.progress(0.15 + 0.35 * len(self._images) / len(self._gltf.images), "Decoding textures")
            on_disk = image.uri and not image.uri.startswith("data:")
            name = unquote(image.uri or "") if on_disk else image.name or f"images[{index}]"
            self._images[index] = load_image(self._reading, name, lambda: self._buffers.image(index))
        return self._images[index]
