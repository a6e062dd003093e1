// What StandardMaterial3D does with the properties that the glTF importer sets, for one layer of a depth peel.
// With FIND it writes the depth of the next layer as a colour. With BLEND it draws the fragments of one layer.

// These have the names of the material's properties, and are copied by those.
uniform vec4 albedo_color : source_color;
uniform sampler2D albedo_texture : source_color, SAMPLING;
uniform float metallic;
uniform float metallic_specular;
uniform sampler2D metallic_texture : hint_default_white, SAMPLING;
uniform int metallic_texture_channel;
uniform float roughness;
uniform sampler2D roughness_texture : hint_default_white, SAMPLING;
uniform int roughness_texture_channel;
uniform float normal_scale;
uniform sampler2D normal_texture : hint_roughness_normal, SAMPLING;
uniform vec4 emission : source_color;
uniform float emission_energy_multiplier;
uniform int emission_operator;
uniform bool emission_on_uv2;
uniform sampler2D emission_texture : source_color, hint_default_black, SAMPLING;
uniform float ao_light_affect;
uniform bool ao_on_uv2;
uniform sampler2D ao_texture : hint_default_white, SAMPLING;
uniform int ao_texture_channel;
uniform bool vertex_color_is_srgb;
uniform vec3 uv1_scale;
uniform vec3 uv1_offset;

uniform bool is_first;
uniform sampler2D nearer_depths : filter_nearest;
uniform sampler2D own_depths : filter_nearest;

// Depth runs from 1 at the near plane to 0 at the far one, so its float has 30 bits. A half float holds 10 of them.
vec3 as_color(float depth) {
	return vec3((uvec3(floatBitsToUint(depth)) >> uvec3(20u, 10u, 0u)) & uvec3(1023u)) / 1024.0;
}

float as_depth(vec3 color) {
	uvec3 bits = uvec3(round(color * 1024.0));
	return uintBitsToFloat((bits.x << 20u) | (bits.y << 10u) | bits.z);
}

float channel(vec4 texel, int index) {
	return dot(texel, vec4(equal(ivec4(index), ivec4(0, 1, 2, 3))));
}

void vertex() {
	UV = UV * uv1_scale.xy + uv1_offset.xy;
	if (vertex_color_is_srgb) {
		COLOR.rgb = mix(pow((COLOR.rgb + 0.055) / 1.055, vec3(2.4)), COLOR.rgb / 12.92, lessThan(COLOR.rgb, vec3(0.04045)));
	}
}

void fragment() {
	vec4 albedo = albedo_color * texture(albedo_texture, UV);
#ifdef VERTEX_COLOR_USE_AS_ALBEDO
	albedo *= COLOR;
#endif
	// Depths that differ only by rounding are one layer, and keep their order. The tolerance is okeditor's own.
	float reach = FRAGCOORD.z * (1.0 + 16.0 / 16777216.0) + fwidth(FRAGCOORD.z) / 128.0;
	ivec2 pixel = ivec2(FRAGCOORD.xy);
	bool is_left_out = albedo.a <= 0.0 || (!is_first && reach >= as_depth(texelFetch(nearer_depths, pixel, 0).rgb));
#ifdef FIND
	ALBEDO = as_color(FRAGCOORD.z);
#else
	is_left_out = is_left_out || reach < as_depth(texelFetch(own_depths, pixel, 0).rgb);
	ALBEDO = albedo.rgb;
	ALPHA = albedo.a;
	METALLIC = metallic * channel(texture(metallic_texture, UV), metallic_texture_channel);
	ROUGHNESS = roughness * channel(texture(roughness_texture, UV), roughness_texture_channel);
	SPECULAR = metallic_specular;
#ifdef NORMAL_ENABLED
	NORMAL_MAP = texture(normal_texture, UV).rgb;
	NORMAL_MAP_DEPTH = normal_scale;
#endif
#ifdef EMISSION_ENABLED
	vec3 glow = texture(emission_texture, emission_on_uv2 ? UV2 : UV).rgb;
	EMISSION = (emission_operator == 0 ? emission.rgb + glow : emission.rgb * glow) * emission_energy_multiplier;
#endif
#ifdef AO_ENABLED
	AO = channel(texture(ao_texture, ao_on_uv2 ? UV2 : UV), ao_texture_channel);
	AO_LIGHT_AFFECT = ao_light_affect;
#endif
#endif
	if (is_left_out) {
		discard;
	}
}
