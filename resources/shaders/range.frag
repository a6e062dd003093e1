#include "camera.glsl"
#include "varyings.glsl"
#include "lighting.glsl"

#ifdef OUTPUT_CAPTURE
out uvec4 result;
#else
out vec4 result;
#endif

// Fainter fragments than this are dropped, where an output must see through cut-outs.
uniform float faintest;

#ifdef TEXTURED
uniform sampler2D map0, map1, map2, map3, map4, map5;
uniform vec4 uvRows[12];  // Two rows of an affine map for each texture. The first row's w picks the UV set.
uniform vec2 mapStrength; // Normal scale, occlusion strength.

vec2 uvOf(int map) {
    vec3 uv = vec3(mix(vUv.xy, vUv.zw, uvRows[map * 2].w), 1.0);
    return vec2(dot(uvRows[map * 2].xyz, uv), dot(uvRows[map * 2 + 1].xyz, uv));
}
#endif

#ifdef NEEDS_NORMAL
vec3 surfaceNormal(vec3 v) {
    vec3 n = gl_FrontFacing ? vNormal : -vNormal;
#ifdef NEEDS_POSITION
    vec3 dx = dFdx(vPosition), dy = dFdy(vPosition);
    float scale = 1.0 / max(length(dx) + length(dy), 1e-30);
    dx *= scale;
    dy *= scale;
#endif
#ifdef FLAT_NORMALS
    if (vNormal == vec3(0.0)) n = cross(dx, dy);
#endif
    n = dot(n, n) > 1e-30 ? normalize(n) : v;
#ifdef NORMAL_TEXTURE
    // The tangent frame comes from how the UVs change across the face. glTF's V runs down, and its green up.
    vec2 uv = uvOf(2), uvX = dFdx(uv), uvY = dFdy(uv);
    vec3 acrossY = cross(dy, n), acrossX = cross(n, dx);
    vec3 t = acrossY * uvX.x + acrossX * uvY.x, b = -(acrossY * uvX.y + acrossX * uvY.y);
    vec3 bump = texture(map2, uv).xyz * 2.0 - 1.0;
    float reach = mapStrength.x * inversesqrt(max(max(dot(t, t), dot(b, b)), 1e-30));
    n = normalize((t * bump.x + b * bump.y) * reach + n * max(bump.z, 1e-3));
#endif
    return n;
}
#endif

vec4 shade(vec4 base, vec3 v) {
    float transmission = vSurface.w;
#ifdef TRANSMISSION_TEXTURE
    transmission *= texture(map5, uvOf(5)).r;
#endif
    float metallic = vSurface.x, roughness = abs(vSurface.y), occlusion = 1.0, edge = 0.0, cover = 1.0;
#ifdef METALLIC_ROUGHNESS_TEXTURE
    vec4 packedMap = texture(map1, uvOf(1));
    metallic *= packedMap.b;
    roughness *= packedMap.g;
#endif
#if defined(LIT) && defined(NEEDS_NORMAL)
    vec3 n = surfaceNormal(v);
    float facing = clamp(dot(n, v), 1e-3, 1.0);
    edge = grazing(facing, roughness);
#endif
#ifdef TRANSMISSION
    // Glass as a blended layer: the clearer, smoother and paler it is, the less it covers.
    float clear = transmission * (1.0 - metallic) * (1.0 - edge) * (1.0 - 0.5 * roughness);
    cover = 1.0 - clear * (0.35 + 0.53 * clamp(dot(base.rgb, vec3(1.0 / 3.0)), 0.0, 1.0));
#endif
    vec3 color = base.rgb;
#if defined(LIT) && defined(NEEDS_NORMAL)
#ifdef OCCLUSION_TEXTURE
    occlusion = mix(1.0, texture(map3, uvOf(3)).r, mapStrength.y);
#endif
    vec3 reflectance = mix(mix(vec3(0.04), base.rgb, metallic), vec3(1.0), edge);
    vec3 own = reflectance * specularLight(n, v, facing, roughness, occlusion);
#ifdef EMISSIVE_TEXTURE
    own += vEmissive * texture(map4, uvOf(4)).rgb;
#elif defined(EMISSIVE)
    own += vEmissive;
#endif
    color = toneMap(base.rgb * ((1.0 - metallic) * (1.0 - edge)) * diffuseLight(n, occlusion) + own / cover);
#ifdef UNLIT
    if (vSurface.y < 0.0) color = base.rgb;
#endif
#endif
    return vec4(encodeSrgb(color), (vSurface.z == BLEND ? clamp(base.a, 0.0, 1.0) : 1.0) * cover);
}

void main() {
    vec4 base = vColor;
#ifdef TEXTURE
    base *= texture(map0, uvOf(0));
#endif
    vec3 v = normalize(toEye.xyz + toEyeStepX.xyz * gl_FragCoord.x + toEyeStepY.xyz * gl_FragCoord.y);
    bool cut = base.a < vSurface.z;
    float windowDepth = gl_FragCoord.z;
#ifdef LOG_DEPTH
    gl_FragDepth = windowDepth = logDepth(1.0 / gl_FragCoord.w);
#endif
#ifdef WIREFRAME
    // In front of the edge's own faces. A polygon offset would miss a logarithmic depth.
    gl_FragDepth = windowDepth - 1.5 * fwidth(windowDepth) - 0.002 * (1.0 - windowDepth) * (depthRange.w > 0.0 ? 0.2 : 1.0);
#endif

#if defined(OUTPUT_SHADED)
    result = shade(base, v);
#elif defined(OUTPUT_TINT)
    result = vec4(vTint.rgb * (0.55 + 0.45 * abs(dot(surfaceNormal(v), keyLight.xyz))), vTint.a);
#elif defined(OUTPUT_FLAT)
    result = vTint;
#else
    float depth = depthRange.z > 0.0 ? mix(depthRange.x, depthRange.y, gl_FragCoord.z) : 1.0 / gl_FragCoord.w;
    // How much the depth changes across the pixel, as eighths of a halving: rounding grows with it.
    uint slope = uint(clamp(64.0 - 8.0 * log2(max(fwidth(depth) / max(depth, 1e-30), 1e-30)), 0.0, 255.0));
    uvec4 bytes = uvec4(shade(base, v) * 255.0 + 0.5);
    result = uvec4(
        bytes.r | bytes.g << 8 | bytes.b << 16 | bytes.a << 24,
        floatBitsToUint(depth),
        (vId ^ (gl_FrontFacing ? 0u : BACK_FACE)) | (cut ? CUT_OUT : 0u),
        min(uint(round(clamp(windowDepth, 0.0, 1.0) * 16777215.0)), 16777215u) << 8 | slope
    );
#endif

#ifdef MASK
    if (cut) discard;
#endif
#ifdef DROP_FAINT
    if (vSurface.z == BLEND && base.a < faintest) discard;
#endif
}
