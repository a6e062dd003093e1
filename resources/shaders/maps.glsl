// The material's values at this fragment: each factor times its map, if the variant has that.
#define SAMPLE(map, unit, coordinates) texture(map, vec3(vUv[coordinates], LAYER(unit)))

vec3 emission() {
#if defined(EMISSIVE_TEXTURE)
    return vEmissive * SAMPLE(map4, 4, EMISSIVE_TEXTURE).rgb;
#elif defined(EMISSIVE)
    return vEmissive;
#else
    return vec3(0.0);
#endif
}

// A specular-glossiness material has a `specular` colour, whose w is then 1.
struct Finish {
    float metallic, roughness;
    vec4 specular;
};

Finish finish() {
    Finish own = Finish(vSurface.x, abs(vSurface.y), vec4(0.0));
#ifdef METALLIC_ROUGHNESS_TEXTURE
    vec4 metalMap = SAMPLE(map1, 1, METALLIC_ROUGHNESS_TEXTURE);
    own.metallic *= metalMap.b;
    own.roughness *= metalMap.g;
#endif
#ifdef SPECULAR
    own.specular = vSpecular;
#ifdef SPECULAR_GLOSSINESS_TEXTURE
    vec4 glossMap = SAMPLE(map6, 6, SPECULAR_GLOSSINESS_TEXTURE);
    own.specular.rgb *= glossMap.rgb;
    own.roughness = 1.0 - (1.0 - own.roughness) * glossMap.a;
#endif
#endif
    return own;
}

// The colour of reflections, seen head on.
vec3 reflectanceOf(Finish own, vec3 base) {
    vec3 reflectance = mix(vec3(0.04), base, own.metallic);
#ifdef SPECULAR
    reflectance = mix(reflectance, own.specular.rgb, own.specular.w);
#endif
    return reflectance;
}

float occlusion() {
#if defined(OCCLUSION_IN_METALLIC_MAP)
    // The two are usually channels of one image. Through one sampler, the compiler reads that only once.
    return mix(1.0, SAMPLE(map1, 1, OCCLUSION_TEXTURE).r, mapStrength.y);
#elif defined(OCCLUSION_TEXTURE)
    return mix(1.0, SAMPLE(map3, 3, OCCLUSION_TEXTURE).r, mapStrength.y);
#else
    return 1.0;
#endif
}

float transmission() {
#ifdef TRANSMISSION_TEXTURE
    return vSurface.w * SAMPLE(map5, 5, TRANSMISSION_TEXTURE).r;
#else
    return vSurface.w;
#endif
}

// The share of each colour that is left after crossing the volume.
vec3 volumeTint() {
#if defined(THICKNESS_TEXTURE)
    return exp(-vAbsorption * SAMPLE(map7, 7, THICKNESS_TEXTURE).g);
#elif defined(VOLUME)
    return exp(-vAbsorption);
#else
    return vec3(1.0);
#endif
}
