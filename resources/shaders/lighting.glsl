// The studio: a key and a fill light that follow the camera, under a sky that is brighter than the floor.
const vec3 KEY = vec3(0.74, 0.72, 0.68);
const vec3 FILL = vec3(0.16, 0.18, 0.22);
const vec3 SKY = vec3(0.46, 0.48, 0.52);
const vec3 FLOOR = vec3(0.17, 0.16, 0.15);
// A sky mirrored in full by every surface would lay a grey veil over dark and pure colours.
const float VEIL = 0.032;

// `facing` is the cosine between the normal and the way to the eye, `v`.
struct Spot {
    vec3 n, v;
    float facing, roughness, occlusion;
};

// What reaches a spot: to be scattered, mirrored from lights, and mirrored from the surroundings.
struct Incoming {
    vec3 diffuse, highlight, mirrored;
};

vec3 surroundings(float up) {
    return mix(FLOOR, SKY, up * 0.5 + 0.5);
}

// Schlick's term, weakened on rough surfaces, which scatter their grazing reflection.
float grazing(Spot spot) {
    float f = 1.0 - spot.facing, f2 = f * f, gloss = 1.0 - spot.roughness;
    return f2 * f2 * f * gloss * gloss;
}

// GGX, with a linear fit of Smith's height-correlated visibility. `nl` is the cosine towards the light, `l`.
float highlight(Spot spot, vec3 l, float nl) {
    float alpha = max(spot.roughness * spot.roughness, 0.02), alpha2 = alpha * alpha;
    float sum = nl + spot.facing, nh2 = min(sum * sum / max(2.0 + 2.0 * dot(l, spot.v), 1e-6), 1.0);
    float d = nh2 * (alpha2 - 1.0) + 1.0;
    return 0.5 * alpha2 * nl / (d * d * max(mix(2.0 * nl * spot.facing, sum, alpha), 1e-3));
}

Incoming studio(Spot spot) {
    vec3 n = spot.n;
    float key = max(dot(n, keyLight.xyz), 0.0), fill = max(dot(n, fillLight.xyz), 0.0);
    float reflected = clamp((2.0 * spot.facing * n.y - spot.v.y) * 3.0, -1.0, 1.0);
    return Incoming(
        KEY * key + FILL * fill + surroundings(n.y) * spot.occlusion,
        KEY * highlight(spot, keyLight.xyz, key),
        surroundings(mix(reflected, n.y, spot.roughness)) * (1.3 * spot.occlusion)
    );
}

#ifdef LIGHTS
struct Lamp {
    vec4 place;  // From the eye, with w = 1; or the way to a directional light, with w = 0.
    vec4 color;  // Times intensity and exposure. w is 1 / range squared.
    vec4 cone;   // Its dot product with (the way to the light, 1) is 0 at the outer cone and 1 at the inner.
};

layout(std140) uniform Lights {
    float studioShare, brightestLight;
    Lamp lamps[LIGHTS];
};

Incoming withLamps(Incoming rest, Spot spot, vec3 position) {
    vec3 diffuse = vec3(0.0), shine = vec3(0.0);
    for (int i = 0; i < LIGHTS; i++) {
        Lamp lamp = lamps[i];
        vec3 way = lamp.place.xyz - position * lamp.place.w;
        float squared = max(dot(way, way), 1e-20), nearness = inversesqrt(squared);
        vec3 l = way * nearness;
        float far = squared * lamp.color.w, inside = clamp(dot(lamp.cone, vec4(l, 1.0)), 0.0, 1.0);
        float nl = max(dot(spot.n, l), 0.0);
        vec3 arriving = lamp.color.rgb * (max(1.0 - far * far, 0.0) * inside * inside * nearness * nearness);
        diffuse += arriving * nl;
        shine += arriving * highlight(spot, l, nl);
    }
    float gain = brightestLight / (brightestLight + brightest(diffuse));
    return Incoming(
        rest.diffuse * studioShare + diffuse * gain,
        rest.highlight * studioShare + shine * gain,
        // A metal shows nothing but what it mirrors, and would go dark before anything else.
        rest.mirrored * sqrt(studioShare)
    );
}
#endif
