// Even the clearest pane must be seen, and a rough one is milky.
const float LEAST_HAZE = 0.05, ROUGH_HAZE = 0.45;
// One alpha cannot filter each channel apart, so what a tint lets through beyond it is taken to be this bright.
const float BEHIND = 0.7;
// A pure red pane blocks two channels, and must still be seen through.
const float LEAST_CLEAR = 0.33;

// Glass as a layer to blend: its encoded colour times its alpha, and its alpha.
// `body` is its light if it were solid, and `own` is what it mirrors and emits.
vec4 glass(vec3 tint, vec3 body, vec3 own, float edge, float roughness) {
    vec3 passes = encodeSrgb(tint);
    float keeps = max(min(min(passes.r, passes.g), passes.b), LEAST_CLEAR * brightest(passes));
    vec4 layer = vec4(max(passes - keeps, 0.0) * BEHIND, 1.0 - keeps);
    layer = mix(layer, vec4(encodeSrgb(toneMap(body)), 1.0), LEAST_HAZE + ROUGH_HAZE * roughness);
    vec3 shine = encodeSrgb(toneMap(own));
    float hides = max(brightest(shine), edge);
    return vec4(shine, hides) + layer * (1.0 - hides);
}
