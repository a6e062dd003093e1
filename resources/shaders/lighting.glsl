// The studio: a key and a fill light that follow the camera, under a sky that is brighter than the floor.
const vec3 KEY = vec3(0.74, 0.72, 0.68);
const vec3 FILL = vec3(0.16, 0.18, 0.22);
const vec3 SKY = vec3(0.46, 0.48, 0.52);
const vec3 FLOOR = vec3(0.17, 0.16, 0.15);

vec3 surroundings(float up) {
    return mix(FLOOR, SKY, up * 0.5 + 0.5);
}

vec3 diffuseLight(vec3 n, float occlusion) {
    return KEY * max(dot(n, keyLight.xyz), 0.0) + FILL * max(dot(n, fillLight.xyz), 0.0) + surroundings(n.y) * occlusion;
}

// Schlick's term, weakened on rough surfaces, which scatter their grazing reflection.
float grazing(float facing, float roughness) {
    float f = 1.0 - facing, f2 = f * f, gloss = 1.0 - roughness;
    return f2 * f2 * f * gloss * gloss;
}

vec3 specularLight(vec3 n, vec3 v, float facing, float roughness, float occlusion) {
    float alpha = max(roughness * roughness, 0.02), alpha2 = alpha * alpha;
    float nl = max(dot(n, keyLight.xyz), 0.0);
    float nh = dot(n, normalize(keyLight.xyz + v));
    float d = nh * nh * (alpha2 - 1.0) + 1.0;
    // GGX, with a linear fit of Smith's height-correlated visibility.
    float key = 0.5 * alpha2 * nl / (d * d * max(mix(2.0 * nl * facing, nl + facing, alpha), 1e-3));
    float mirrored = clamp((2.0 * facing * n.y - v.y) * 3.0, -1.0, 1.0);
    return KEY * key + surroundings(mix(mirrored, n.y, roughness)) * (1.3 * occlusion);
}

// Straight up to the knee, so that base colours read true; above it, highlights roll off to white.
vec3 toneMap(vec3 color) {
    const float KNEE = 0.8;
    float peak = max(max(color.r, color.g), max(color.b, KNEE));
    float rolled = 1.0 - (1.0 - KNEE) * (1.0 - KNEE) / (peak + 1.0 - 2.0 * KNEE);
    float excess = 0.12 * (peak - rolled);
    return (color / peak + excess) * (rolled / (1.0 + excess));
}

vec3 encodeSrgb(vec3 color) {
    color = clamp(color, 0.0, 1.0);
    return mix(color * 12.92, 1.055 * pow(color, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, color));
}
