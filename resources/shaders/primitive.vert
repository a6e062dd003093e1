#include "camera.glsl"
#include "varyings.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv0;
layout(location = 3) in vec2 uv1;
layout(location = 4) in vec4 color;
layout(location = 5) in vec2 uv2;
layout(location = 6) in vec2 uv3;
layout(location = 7) in vec4 tangent;
layout(location = 8) in int primitive;

uniform samplerBuffer primitiveTable;  // Three matrix rows; then material, mirroring, 1 / size and topology.
uniform samplerBuffer materialTable;   // Colour, surface, emission, specular colour, absorption, layers.
uniform samplerBuffer tintTable;       // By draw id.
uniform int drawIdOffset;              // Tells the second draw of a primitive instance from its first.
#ifdef UV_COUNT
uniform vec3 uvRows[2 * UV_COUNT];
#endif

// Every variant must cover the same pixels at the same depths.
invariant gl_Position;

void main() {
    vec4 x = texelFetch(primitiveTable, primitive * 4);
    vec4 y = texelFetch(primitiveTable, primitive * 4 + 1);
    vec4 z = texelFetch(primitiveTable, primitive * 4 + 2);
    vec4 facts = texelFetch(primitiveTable, primitive * 4 + 3);
    vec4 local = vec4(position, 1.0);
    vec3 world = vec3(dot(x, local), dot(y, local), dot(z, local));
    gl_Position = viewProjection * vec4(world, 1.0);

    int material = int(facts.x) * 6;
    vColor = texelFetch(materialTable, material);
    vSurface = texelFetch(materialTable, material + 1);
#ifdef VERTEX_COLORS
    vColor *= color;
#endif
#ifdef NEEDS_NORMAL
    // Cofactors turn a normal as the winding turns, mirrored or not. facts.z keeps them near length 1.
    vec3 a = x.xyz * facts.z, b = y.xyz * facts.z, c = z.xyz * facts.z;
    vNormal = vec3(dot(cross(b, c), normal), dot(cross(c, a), normal), dot(cross(a, b), normal));
    if (facts.y > 0.0 && facts.w < 3.0) vNormal = -vNormal;  // Points and lines have no winding.
#ifdef NEEDS_MIRROR
    vMirror = facts.y > 0.0 && facts.w == 3.0 ? -1.0 : 1.0;
#endif
#if defined(NORMAL_TEXTURE) && defined(TANGENTS)
    vTangent = vec4(tangent.xyz * mat3(a, b, c), tangent.w);
#endif
#endif
#ifdef CHANNEL_UV_CHECKER
    vFirstUv = uv0;
#endif
#ifdef NEEDS_POSITION
    vPosition = world - eye.xyz;
#endif
#ifdef EMISSIVE
    vEmissive = texelFetch(materialTable, material + 2).rgb;
#endif
#ifdef SPECULAR
    vSpecular = texelFetch(materialTable, material + 3);
#endif
#ifdef VOLUME
    // A thickness is in the mesh's own units. The matrix's size is its scale times the root of 3.
    vAbsorption = texelFetch(materialTable, material + 4).rgb * (0.57735 / facts.z);
#endif
#ifdef LAYERS
    vLayers = texelFetch(materialTable, material + 5);
#endif
#ifdef UV_COUNT
    vec2 sets[UV_COUNT] = vec2[](UV_SETS);
    for (int i = 0; i < UV_COUNT; i++) {
        vUv[i] = vec2(dot(uvRows[2 * i], vec3(sets[i], 1.0)), dot(uvRows[2 * i + 1], vec3(sets[i], 1.0)));
    }
#endif
#if defined(OUTPUT_TINT) || defined(OUTPUT_FLAT)
    vTint = texelFetch(tintTable, primitive + drawIdOffset);
#endif
#ifdef PACKS_FRAGMENT
    vId = uint(primitive + drawIdOffset + 1) | (facts.y > 0.0 ? BACK_FACE : 0u);
#endif
}
