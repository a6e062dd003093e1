"""Unlit copies, in which engines can differ only by order and state.

A copy keeps its nodes, shared meshes, triangle order, indices, skins, material names, sides and all alpha.
"""

import numpy as np
from PIL import Image

LINEAR_FILTER = 9729


def still(gltf):
    """Returns a copy in its rest pose, without the lights, variants and VRM data that only some loaders read.

    Some loaders leave the choice of a scene to the application, so only the default scene keeps its meshes.
    """
    gltf = gltf.copy()
    nodes, shown = gltf.all("nodes"), list(gltf.all("scenes")[gltf.json.get("scene", 0)]["nodes"])
    for index in shown:
        shown += nodes[index].get("children", [])
    for index in set(range(len(nodes))) - set(shown):
        nodes[index].pop("mesh", None)
    for key in ("animations", "extensions"):
        gltf.json.pop(key, None)
    for primitive in gltf.primitives:
        primitive.pop("extensions", None)
    for node in gltf.all("nodes"):
        node.get("extensions", {}).pop("KHR_lights_punctual", None)
    return gltf


def unlit_copy(gltf):
    gltf = still(gltf)
    for primitive in gltf.primitives:
        if "material" not in primitive:
            primitive["material"] = gltf.add("materials", {})
    textures = _AlphaTextures(gltf)
    gltf.json["materials"] = [_unlit(each, textures) for each in gltf.all("materials")]
    for number, primitive in enumerate(gltf.primitives):
        is_blended = gltf.json["materials"][primitive["material"]].get("alphaMode") == "BLEND"
        _paint(gltf, primitive["attributes"], number, is_blended)
    return gltf


def _unlit(material, textures):
    glossy = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness")
    source, prefix = (glossy, "diffuse") if glossy else (material.get("pbrMetallicRoughness", {}), "baseColor")
    base = {"baseColorFactor": [1, 1, 1, source.get(f"{prefix}Factor", [1] * 4)[3]]}
    if (texture := source.get(f"{prefix}Texture")) and material.get("alphaMode", "OPAQUE") != "OPAQUE":
        base["baseColorTexture"] = texture | {"index": textures.white(texture["index"])}
    kept = {
        key: material[key] for key in ("name", "alphaMode", "alphaCutoff", "doubleSided", "extras") if key in material
    }
    return kept | {"pbrMetallicRoughness": base, "extensions": {"KHR_materials_unlit": {}}}


class _AlphaTextures:
    """Replaces textures by white ones with the same alpha. Engines make mipmaps differently, so none is used."""

    def __init__(self, gltf):
        self.gltf, self.made = gltf, {}
        self.textures, self.images, self.samplers = (
            gltf.json.pop(key, []) for key in ("textures", "images", "samplers")
        )

    def white(self, index):
        if index not in self.made:
            gltf, old = self.gltf, self.textures[index]
            alpha = gltf.picture(self.images[old["source"]]).convert("RGBA").getchannel("A")
            picture = Image.new("RGBA", alpha.size, "white")
            picture.putalpha(alpha)
            sampler = self.samplers[old["sampler"]] if "sampler" in old else {}
            texture = {
                "source": gltf.add("images", gltf.stored_picture(picture)),
                "sampler": gltf.add("samplers", sampler | {"minFilter": LINEAR_FILTER, "magFilter": LINEAR_FILTER}),
            }
            self.made[index] = gltf.add("textures", texture)
        return self.made[index]


def _paint(gltf, attributes, number, is_blended):
    """Gives a primitive a colour of its own. A blended one's changes along each axis, so that self-overlap shows."""
    positions = gltf.values(attributes["POSITION"]).astype(float)
    phase = number * np.array([2.1, 3.7, 5.9]) + [0.5, 2.6, 4.7] + np.zeros_like(positions)
    if is_blended:
        phase += 3 * (positions - positions.min(0)) / np.maximum(np.ptp(positions, axis=0), 1e-30)
    light = (0.6 + 0.35 * np.sin(phase)) ** 2.2 * (1 if is_blended else 0.4)
    # Godot cuts vertex colours down to 8 bits, which these survive.
    colors = (np.ceil(light * 255) + 0.01) / 255
    if "COLOR_0" in attributes:
        colors = np.hstack([colors, gltf.values(attributes["COLOR_0"])[:, 3:]])
    attributes["COLOR_0"] = gltf.add_values(colors)
