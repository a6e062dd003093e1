#if defined(OUTPUT_CAPTURE) || defined(OUTPUT_APPEND)
#define PACKS_FRAGMENT
#endif

#if defined(OUTPUT_TINT) || defined(CHANNEL_NORMALS) || defined(CHANNEL_FACE_ORIENTATION) || defined(CHANNEL_UV_CHECKER)
#define SHOWS_SHAPE
#endif

// Each varying costs a software rasteriser dearly, so a variant has only those that it uses.
#if (defined(LIT) && (defined(OUTPUT_SHADED) || defined(PACKS_FRAGMENT))) || defined(SHOWS_SHAPE)
#define NEEDS_NORMAL
VARYING vec3 vNormal;
#if defined(FLAT_NORMALS) || defined(NORMAL_TEXTURE) || defined(LIGHTS)
#define NEEDS_POSITION
VARYING vec3 vPosition;  // From the eye.
#endif
#endif

#if defined(NORMAL_TEXTURE) || defined(CHANNEL_FACE_ORIENTATION)
#define NEEDS_MIRROR
flat VARYING float vMirror;  // -1 where the matrix mirrors a triangle, else 1.
#endif
#if defined(NORMAL_TEXTURE) && defined(TANGENTS)
VARYING vec4 vTangent;
#endif
#ifdef CHANNEL_UV_CHECKER
VARYING vec2 vFirstUv;
#endif

#ifdef VERTEX_COLORS
VARYING vec4 vColor;
#else
flat VARYING vec4 vColor;
#endif

// Metallic; roughness, negative if unlit; the cut-off, or OPAQUE or BLEND; transmission.
flat VARYING vec4 vSurface;
const float OPAQUE = -1.0, BLEND = -2.0;

#ifdef EMISSIVE
flat VARYING vec3 vEmissive;
#endif
#ifdef SPECULAR
flat VARYING vec4 vSpecular;  // w is 0 for a metallic-roughness material.
#endif
#ifdef VOLUME
flat VARYING vec3 vAbsorption;
#endif
// Maps with one UV set and transform share their coordinates. Each map's macro is its place here.
#ifdef UV_COUNT
VARYING vec2 vUv[UV_COUNT];
#endif
// Each number holds the layers of two maps in their array textures.
#ifdef LAYERS
flat VARYING vec4 vLayers;
#define LAYER(map) (map % 2 == 0 ? mod(vLayers[map / 2], 4096.0) : floor(vLayers[map / 2] / 4096.0))
#else
#define LAYER(map) 0.0
#endif
#if defined(OUTPUT_TINT) || defined(OUTPUT_FLAT)
flat VARYING vec4 vTint;
#endif
#ifdef PACKS_FRAGMENT
flat VARYING uint vId;
const uint CUT_OUT = 1u << 30, BACK_FACE = 1u << 31;
#endif
