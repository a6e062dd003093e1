float brightest(vec3 color) {
    return max(max(color.r, color.g), color.b);
}

// Straight up to the knee, so that base colours read true; above it, highlights roll off to white.
vec3 toneMap(vec3 color) {
    const float KNEE = 0.8;
    float peak = max(brightest(color), KNEE);
    float rolled = 1.0 - (1.0 - KNEE) * (1.0 - KNEE) / (peak + 1.0 - 2.0 * KNEE);
    float excess = 0.12 * (peak - rolled);
    return (color + excess * peak) * (rolled / (peak + excess * peak));
}

// The curve is a fit, within 0.1 of 255: pow() costs a software rasteriser as much as the lighting.
vec3 encodeSrgb(vec3 color) {
    color = clamp(color, 0.0, 1.0);
    vec3 root = sqrt(color);
    vec3 curve = 0.83377098 * root + 0.29809372 * sqrt(root) - 0.05532378 * color - 0.07690056;
    return mix(curve, color * 12.92, lessThan(color, vec3(0.0031308)));
}

vec3 decodeSrgb(vec3 color) {
    return mix(pow((color + 0.055) / 1.055, vec3(2.4)), color / 12.92, lessThan(color, vec3(0.04045)));
}
