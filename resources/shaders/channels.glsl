// One property of the surface as a colour, without light. core/analysis/surface_modes.py has the legends.

// Dims a surface that turns away from the eye, so that a flat colour still shows its shape.
float relief(vec3 v) {
#ifdef NEEDS_NORMAL
    return 0.6 + 0.4 * abs(dot(surfaceNormal(v), v));
#else
    return 1.0;
#endif
}

// 1 or -1 for the squares of a chequerboard. It fades to 0 where they are smaller than a pixel.
float chequer(vec2 at) {
    vec2 wave = (abs(fract(at * 0.5 + 0.25) - 0.5) - 0.25) * 4.0 / max(fwidth(at), 1e-6);
    vec2 sides = clamp(wave, -1.0, 1.0) * clamp(2.0 - 2.0 * fwidth(at), 0.0, 1.0);
    return sides.x * sides.y;
}

vec3 channel(vec4 base, bool usesAlpha, vec3 v) {
#if defined(CHANNEL_NORMALS)
    return surfaceNormal(v) * 0.5 + 0.5;
#elif defined(CHANNEL_FACE_ORIENTATION)
    // A mirroring matrix reverses the winding, and glTF then takes the other side for the front.
    return (gl_FrontFacing == (vMirror > 0.0) ? vec3(70, 120, 240) : vec3(240, 60, 60)) / 255.0 * relief(v);
#elif defined(CHANNEL_UV_CHECKER)
    vec2 cell = (floor(fract(vFirstUv) * 8.0) + 0.5) / 8.0;
    vec3 color = vec3(0.2 + 0.8 * cell, 0.6) * (0.78 + 0.16 * chequer(vFirstUv * 8.0) + 0.06 * chequer(vFirstUv * 64.0));
    // Rounding makes constant UVs differ a little between pixels.
    bool varies = any(greaterThan(fwidth(vFirstUv), 2e-7 * abs(vFirstUv)));
    return (varies ? color : vec3(128.0 / 255.0)) * relief(v);
#elif defined(CHANNEL_BASE_COLOR)
    return encodeSrgb(base.rgb);
#elif defined(CHANNEL_ALPHA)
    return vec3(usesAlpha ? base.a : 1.0);
#elif defined(CHANNEL_METALLIC)
    return vec3(finish().metallic);
#elif defined(CHANNEL_ROUGHNESS)
    return vec3(finish().roughness);
#elif defined(CHANNEL_SPECULAR)
    return encodeSrgb(reflectanceOf(finish(), base.rgb));
#elif defined(CHANNEL_OCCLUSION)
    return vec3(occlusion());
#elif defined(CHANNEL_EMISSION)
    return encodeSrgb(emission());
#elif defined(CHANNEL_TRANSMISSION)
    return vec3(transmission());
#elif defined(CHANNEL_VOLUME)
    return encodeSrgb(volumeTint());
#endif
}
