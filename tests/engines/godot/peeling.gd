# Draws a model's exact frame by depth peeling, with Godot's own lights and blending.
#
# First each layer's depth is found, from near to far. Then one frame draws every blended surface once for each layer,
# from far to near, and keeps only the fragments of that layer. Opaque and cut-out materials stay as they were imported.
extends RefCounted

# Each layer needs a render_priority of its own.
const MOST_LAYERS := 255
const CULLING := ["cull_back", "cull_front", "cull_disabled"]
const FILTERS := [
	"filter_nearest",
	"filter_linear",
	"filter_nearest_mipmap",
	"filter_linear_mipmap",
	"filter_nearest_mipmap_anisotropic",
	"filter_linear_mipmap_anisotropic",
]
const SWITCHES := ["vertex_color_use_as_albedo", "normal_enabled", "emission_enabled", "ao_enabled"]

static var shaders := {}

var surfaces := []  # Each is a MeshInstance3D and the index of one of its surfaces.
var blended := {}  # The materials to peel, as keys.


func _init(model: Node) -> void:
	for node in model.find_children("*", "MeshInstance3D", true, false):
		for index in node.mesh.get_surface_count():
			surfaces.append([node, index])
			var material := node.mesh.surface_get_material(index) as BaseMaterial3D
			if material and material.transparency in [material.TRANSPARENCY_ALPHA, material.TRANSPARENCY_ALPHA_DEPTH_PRE_PASS]:
				blended[material] = true


# Returns the exact frame, or null if it has too many layers. `finder` has the same world and lens as `viewport`.
func exact(viewport: SubViewport, finder: SubViewport, take: Callable) -> Image:
	var depths := await layer_depths(finder, take)
	if depths.size() > MOST_LAYERS:
		return null
	var chains := {}
	for material in blended:
		for layer in depths.size():
			var copy := copy_of(material, "BLEND", depths[layer - 1] if layer else null)
			copy.set_shader_parameter("own_depths", depths[layer])
			copy.render_priority = Material.RENDER_PRIORITY_MAX - layer
			copy.next_pass = chains.get(material)
			chains[material] = copy
	override(chains, null)
	var picture: Image = await take.call(viewport)
	override({}, null)
	return picture


func layer_depths(finder: SubViewport, take: Callable) -> Array:
	var hidden := ShaderMaterial.new()
	hidden.shader = shader_of("shader_type spatial; render_mode unshaded; void vertex() { VERTEX = vec3(0.0); }")
	var copies := {}
	for material in blended:
		copies[material] = copy_of(material, "FIND", null)
	override(copies, hidden)
	var depths := []
	while depths.size() <= MOST_LAYERS:
		var found: Image = await take.call(finder)
		found.convert(Image.FORMAT_RGBH)
		if found.get_data().count(0) == found.get_data_size():
			break
		depths.append(ImageTexture.create_from_image(found))
		for copy in copies.values():
			copy.set_shader_parameter("nearer_depths", depths.back())
			copy.set_shader_parameter("is_first", false)
	override({}, null)
	return depths


func override(replacements: Dictionary, otherwise: Material) -> void:
	for surface in surfaces:
		var own: Material = surface[0].mesh.surface_get_material(surface[1])
		surface[0].set_surface_override_material(surface[1], replacements.get(own, otherwise))


# Godot gives a script no access to the code of a standard material, so peeling.gdshaderinc repeats it.
func copy_of(material: BaseMaterial3D, stage: String, nearer_depths: Texture2D) -> ShaderMaterial:
	var modes := [CULLING[material.cull_mode], "diffuse_burley", "specular_schlick_ggx"]
	if stage == "FIND" or material.shading_mode == material.SHADING_MODE_UNSHADED:
		modes.append("unshaded")
	var repeat := "repeat_enable" if material.texture_repeat else "repeat_disable"
	var lines := ["shader_type spatial;", "render_mode %s;" % ", ".join(modes), "#define " + stage]
	lines.append("#define SAMPLING %s, %s" % [FILTERS[material.texture_filter], repeat])
	for name in SWITCHES.filter(material.get):
		lines.append("#define " + name.to_upper())
	lines.append('#include "res://peeling.gdshaderinc"')
	var copy := ShaderMaterial.new()
	copy.shader = shader_of("\n".join(lines))
	for uniform in copy.shader.get_shader_uniform_list():
		if uniform.name in material:
			copy.set_shader_parameter(uniform.name, material.get(uniform.name))
	copy.set_shader_parameter("nearer_depths", nearer_depths)
	copy.set_shader_parameter("is_first", nearer_depths == null)
	return copy


func shader_of(code: String) -> Shader:
	if code not in shaders:
		shaders[code] = Shader.new()
		shaders[code].code = code
	return shaders[code]
