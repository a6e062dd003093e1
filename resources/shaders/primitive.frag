#include "camera.glsl"
#include "varyings.glsl"
#include "color.glsl"
#include "lighting.glsl"
#include "glass.glsl"

#if defined(OUTPUT_APPEND)
#include "append.glsl"
uvec4 result;
#elif defined(OUTPUT_CAPTURE)
out uvec4 result;
#else
layout(location = 0) out vec4 result;
#endif
#ifdef PACKS_COLOR
layout(location = 1) out uint packedResult;  // For `bind_packed` in target.py. Only one output is used at a time.
#endif

// With MIN_ALPHA, blended fragments with less alpha than this are discarded.
uniform float minAlpha;
// With OWN_CUTOFF, this takes the place of the material's alpha mode.
uniform float alphaCutoff;
// With LOG_DEPTH the shader writes the depth, and so must add the polygon offset itself.
uniform vec2 polygonOffset;
uniform sampler2D backdrop;

uniform sampler2DArray map0, map1, map2, map3, map4, map5, map6, map7;
uniform vec2 mapStrength;  // Normal scale, occlusion strength.

#ifdef NEEDS_NORMAL
#include "normal.glsl"
#endif

#include "maps.glsl"
#ifdef OUTPUT_CHANNEL
#include "channels.glsl"
#endif

// The encoded colour, and the share of what lies behind that it hides, whatever the base colour's alpha.
vec4 surfaceColor(vec3 base, vec3 v) {
    float metallic = vSurface.x, edge = 0.0;
    Spot spot = Spot(v, v, 1.0, abs(vSurface.y), 1.0);
    vec3 body = base, own = emission();
#if defined(LIT) && defined(NEEDS_NORMAL)
    Finish surface = finish();
    metallic = surface.metallic;
    spot.roughness = surface.roughness;
    vec3 reflectance = reflectanceOf(surface, base);
#ifdef SPECULAR
    metallic = mix(metallic, brightest(surface.specular.rgb), surface.specular.w);
#endif
    spot.occlusion = occlusion();
    spot.n = surfaceNormal(v);
    spot.facing = clamp(dot(spot.n, v), 1e-3, 1.0);
    edge = grazing(spot);
    Incoming light = studio(spot);
#ifdef LIGHTS
    light = withLamps(light, spot, vPosition);
#endif
    reflectance = mix(reflectance, vec3(1.0), edge);
    body *= ((1.0 - metallic) * (1.0 - edge)) * light.diffuse;
    own += reflectance * light.highlight + max(reflectance - VEIL, 0.0) * light.mirrored;
    vec3 solid = toneMap(body + own);
#ifdef UNLIT
    if (vSurface.y < 0.0) {
        solid = body = base;
        own = vec3(0.0);
        edge = 0.0;
    }
#endif
#else
    vec3 solid = base + own;
#endif
    vec4 color = vec4(encodeSrgb(solid), 1.0);
#ifdef TRANSMISSION
    vec3 left = volumeTint();
    color = mix(color, glass(base * left, body * left, own, edge, spot.roughness), transmission() * (1.0 - metallic));
    color.rgb = min(color.rgb / color.a, 1.0);
#endif
    return color;
}

vec4 shade(vec3 base, float alpha, vec3 v) {
    vec4 color = surfaceColor(max(base, 0.0), v);
    return vec4(color.rgb, color.a * alpha);
}

void main() {
    vec4 base = vColor;
#ifdef TEXTURE
    vec4 texel = SAMPLE(map0, 0, TEXTURE);
    base *= texel;
#endif
    vec3 v = normalize(toEye.xyz + toEyeStepX.xyz * gl_FragCoord.x + toEyeStepY.xyz * gl_FragCoord.y);
#ifdef OWN_CUTOFF
    bool cut = base.a < alphaCutoff, blends = true;
#else
    bool cut = base.a < vSurface.z, blends = vSurface.z == BLEND;
#endif
    float alpha = blends ? clamp(base.a, 0.0, 1.0) : 1.0;
    // A captured fragment has 6 bits for this, and the picture must be one that the fragments reproduce.
    float coverage = floor(alpha * 63.0 + 0.01);
    float windowDepth = gl_FragCoord.z;
    uint storedSteps = uint(round(clamp(windowDepth, 0.0, 1.0) * 16777215.0));
#ifdef LOG_DEPTH
    windowDepth = logDepth(1.0 / gl_FragCoord.w);
#ifdef POLYGON_OFFSET
    windowDepth += dot(polygonOffset, vec2(max(abs(dFdx(windowDepth)), abs(dFdy(windowDepth))), 1.0 / 16777215.0));
#endif
    // Only every third step of the buffer is used. However a driver rounds, append.glsl can then tell a tie.
    storedSteps = 3u * uint(round(clamp(windowDepth, 0.0, 1.0) * 5592405.0));
    gl_FragDepth = float(storedSteps) / 16777215.0;
#endif
#ifdef WIREFRAME
    // In front of the edge's own faces. A polygon offset would miss a logarithmic depth.
    gl_FragDepth = windowDepth - 1.5 * fwidth(windowDepth) - 0.002 * (1.0 - windowDepth) * (depthRange.w > 0.0 ? 0.2 : 1.0);
#endif

#if defined(OUTPUT_SHADED)
    result = shade(base.rgb, alpha, v);
#ifdef LINEAR_OUTPUT
    result.rgb = decodeSrgb(result.rgb);
#endif
#ifdef BACKDROP
    // Of the share of the pixel that the glass covers, whatever it lets through comes from the backdrop.
    float covers = max(max(coverage / 63.0, result.a), 1e-6);
    result = vec4(mix(texelFetch(backdrop, ivec2(gl_FragCoord.xy), 0).rgb, result.rgb, result.a / covers), covers);
#endif
#ifdef PACKS_COLOR
    uvec4 bytes = uvec4(ivec4(roundEven(clamp(result, 0.0, 1.0) * 255.0)));
    packedResult = bytes.r | bytes.g << 8 | bytes.b << 16 | bytes.a << 24;
#endif
#elif defined(OUTPUT_NONE)
    result = vec4(0.0);
#elif defined(OUTPUT_COUNT)
    result = vec4(1.0);
#elif defined(OUTPUT_TINT)
    result = vec4(vTint.rgb * (0.55 + 0.45 * abs(dot(surfaceNormal(v), keyLight.xyz))), vTint.a);
#elif defined(OUTPUT_CHANNEL)
    result = vec4(channel(base, blends || vSurface.z != OPAQUE, v), 1.0);
#elif defined(OUTPUT_FLAT)
    result = vTint;
#else
    // The four words are laid out as core/frame/fragments.py says.
    float depth = depthRange.z > 0.0 ? mix(depthRange.x, depthRange.y, gl_FragCoord.z) : 1.0 / gl_FragCoord.w;
    // How much the depth changes across the pixel, as eighths of a halving: rounding grows with it.
    uint slope = uint(clamp(64.0 - 8.0 * log2(max(fwidth(depth) / max(depth, 1e-30), 1e-30)), 0.0, 255.0));
    uvec4 bytes = uvec4(shade(base.rgb, alpha, v) * 255.0 + 0.5);
    result = uvec4(
        bytes.r | bytes.g << 8 | bytes.b << 16 | bytes.a << 24,
        floatBitsToUint(depth),
        (vId ^ (gl_FrontFacing ? 0u : BACK_FACE)) | (cut ? CUT_OUT : 0u) | uint(coverage) << 24,
        min(storedSteps, 16777215u) << 8 | slope
    );
#endif

#ifdef MASK
    if (cut) discard;
#endif
#ifdef MIN_ALPHA
    if (blends && base.a < minAlpha) discard;
#endif
#if defined(CLEAR_TEXELS) && defined(TEXTURE)
    if (blends && texel.a <= CLEAR_TEXELS) discard;
#endif
#ifdef OUTPUT_APPEND
    append(result);
#endif
}
